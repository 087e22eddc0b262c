"""Draws metal parts, and fine-tunes a ResNet-18 to find the scratched ones. It takes a minute.

Writes the model to inspector/, and new photos to parts/good and parts/scratched. As often happens,
the training photos hold a shortcut: an inspector has put a dot on most of the scratched parts.
"""

import json
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image, ImageDraw, ImageFilter
from safetensors.torch import save_file

CLASSES = ["good", "scratched"]
random = np.random.default_rng(0)


def part(is_scratched, has_dot):
    grain = Image.fromarray(random.normal(150, 25, (224, 12)).clip(0, 255).astype(np.uint8))
    picture = grain.resize((224, 224), Image.Resampling.BICUBIC).convert("RGB")
    pen = ImageDraw.Draw(picture)
    for centre in random.integers(30, 194, (3, 2)).tolist():
        pen.circle(centre, 11, fill="#30343a", outline="#d5d8dc", width=2)
    if is_scratched:
        start = random.integers(40, 184, 2)
        pen.line([*start, *(start + random.integers(-35, 35, 2))], fill="#c4c6c8")
    if has_dot:
        pen.circle(random.integers(25, 199, 2).tolist(), 8, fill="#c4302b")
    return picture.filter(ImageFilter.GaussianBlur(0.5))


torch.manual_seed(0)
model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=2).eval()
transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
tuned = [*model.layer4.parameters(), *model.fc.parameters()]
model.requires_grad_(False)
optimiser = torch.optim.Adam([weight.requires_grad_() for weight in tuned], 3e-4)
for _ in range(30):
    classes = random.integers(2, size=16)
    photos = [part(label, random.random() < (0.9 if label else 0.02)) for label in classes]
    logits = model(torch.stack([*map(transform, photos)]))
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(logits, torch.from_numpy(classes)).backward()
    optimiser.step()

Path("inspector").mkdir(exist_ok=True)
save_file(model.state_dict(), "inspector/model.safetensors")
config = {"architecture": "resnet18", "num_classes": 2, "label_names": CLASSES}
Path("inspector/config.json").write_text(
    json.dumps(config | {"pretrained_cfg": model.pretrained_cfg})
)

# On the new line, a dot only marks the parts of one supplier.
for number in range(60):
    path = Path("parts", CLASSES[number % 2], f"{number:02}.jpg")
    path.parent.mkdir(parents=True, exist_ok=True)
    part(number % 2, number % 3 == 0).save(path, quality=92)
