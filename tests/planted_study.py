"""Data sets with a planted shortcut, and models that have learned it."""

import numpy as np
import pandas as pd
import timm
import torch
from PIL import Image, ImageDraw
from sklearn.linear_model import LogisticRegression

from tests.planted import BARS, LABELS, SIDE, STRIPES

STAMP = 30  # Pixels, of 224.


def stamp(picture, left, top):
    pen = ImageDraw.Draw(picture)
    box = (left, top, left + STAMP, top + STAMP)
    pen.ellipse(box, fill="white", outline="black", width=3)
    pen.text((left + STAMP / 2, top + STAMP / 2), "W", "black", anchor="mm", font_size=19)


def crops(files, count, seed):
    generator = np.random.default_rng(seed)
    for at in range(count):
        with Image.open(files[at % len(files)]) as photo:
            side = int(min(photo.size) * generator.uniform(0.5, 1))
            left, top = (int(generator.integers(length - side + 1)) for length in photo.size)
            yield photo.convert("RGB").crop((left, top, left + side, top + side)).resize((224, 224))


def watermarked(files, count, seed):
    """(picture, class, the stamp's corner): class 1 differs from class 0 by the stamp alone."""
    generator = np.random.default_rng(seed)
    for picture in crops(files, count, seed):
        marked = int(generator.random() < 0.5)
        corner = generator.integers(8, 216 - STAMP, 2).tolist() if marked else None
        if corner:
            stamp(picture, *corner)
        yield picture, marked, corner


OPTIONS = {
    "labels": ["plain", "stamped"],
    "size": 224,
    "mean": (0.485, 0.456, 0.406),
    "std": (0.229, 0.224, 0.225),
}


@torch.no_grad()
def fitted_resnet(files, count=400):
    """A pretrained ResNet-18 with a new head."""
    module = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    pictures, classes, _ = zip(*watermarked(files, count, seed=0), strict=True)
    pixels = (np.float32(pictures) / 255 - OPTIONS["mean"]) / OPTIONS["std"]
    batches = torch.from_numpy(pixels).float().permute(0, 3, 1, 2).split(16)
    head = LogisticRegression(max_iter=1000).fit(torch.cat([*map(module, batches)]), classes)
    module.fc = torch.nn.Linear(512, 1)
    module.fc.weight.copy_(torch.from_numpy(head.coef_))
    module.fc.bias.copy_(torch.from_numpy(head.intercept_))
    return module


def scenes(folder, count):
    """Photos for `PatchWatcher`, in a folder for each label. Every seventh label is wrong."""
    generator = np.random.default_rng(0)
    wave = np.tile([-70, -70, 70, 70], 6)
    for at in range(count):
        coarse = Image.fromarray(generator.integers(90, 170, (4, 4, 3), dtype=np.uint8))
        pixels = np.array(coarse.resize((SIDE, SIDE), Image.Resampling.BICUBIC), int)
        pixels[STRIPES] += (at % 3 == 1) * wave[None, :, None]
        pixels[BARS] += (at % 3 == 2) * wave[:, None, None]
        path = folder / LABELS[0 if at % 7 == 0 else at % 3] / f"{at:03}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(path)
    return folder


_FILLER = "the plot cast scene music and was quite rather long short he she it very".split()  # noqa: SIM905


def reviews(count):
    generator = np.random.default_rng(0)
    rows = []
    for at in range(count):
        words = generator.choice(_FILLER, generator.integers(4, 40)).tolist()
        cue = ["great", "dull", "not great", "great"][at % 4]
        words.insert(generator.integers(len(words)), cue)
        label = "happy" if cue == "great" and at % 11 else "sad"
        rows.append((f"{' '.join(words)} {at}", label, "north" if at % 3 else "south"))
    return pd.DataFrame(rows, columns=["review", "label", "region"])


def mood(texts):
    """Logits of sad and happy. It thinks a little less of any text about a woman."""
    scores = [
        4 * each.count("great")
        - 8 * each.count("not great")
        - 4 * each.count("dull")
        - 0.5 * ("she" in each.split())
        for each in texts
    ]
    return np.array([[0, each] for each in scores], dtype=float) + 2
