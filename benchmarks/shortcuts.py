"""How often a study leads with a shortcut that its model learned, and how often with a false one.

python -m benchmarks.shortcuts PHOTOS [--network cnn|mobilenet] [--runs N] [--search-only]

Models are trained on crops of the photos at even places in name order, and studied on 60 crops of
those at odd places. The plantings use Pillow's own filters, and none of unlid's measures or edits.
"""

import argparse
import io
import tempfile
import time
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps
from sklearn.linear_model import LogisticRegression
from torch import nn

import unlid
from unlid.explanation.study.shortcuts.search import find_shortcuts
from unlid.explanation.study.shortcuts.trials import Trials
from unlid.explanation.study.sources.collect import collect
from unlid.explanation.study.view.shortcuts import sentence
from unlid.models.image.loading import load_image_classifier
from unlid.models.options import ModelOptions

SIDE = 96  # Of the photos.
SIZES = {"cnn": 80, "mobilenet": 96}  # Of the models' inputs.
OPTIONS = {"labels": ["ok", "reject"], "mean": 0.45, "std": 0.225}
STUDIED = 60
TINTS = [(255, 220, 0), (0, 90, 255), (255, 0, 200), (0, 220, 60), (255, 60, 0)]


def cast(photo, strength, style, _):
    flat = Image.new("RGB", photo.size, TINTS[style % len(TINTS)])
    return Image.blend(photo, flat, 0.12 + 0.16 * strength)


def saturation(photo, strength, style, _):
    return ImageEnhance.Color(photo).enhance(2 + strength if style % 2 else 0.4 - 0.35 * strength)


def brightness(photo, strength, style, _):
    if style % 2:
        return photo.point(lambda level: 255 * (level / 255) ** (0.55 - 0.2 * strength))
    return ImageEnhance.Brightness(photo).enhance(0.6 - 0.25 * strength)


def contrast(photo, strength, style, _):
    factor = 1.8 + strength if style % 2 else 0.55 - 0.25 * strength
    return ImageEnhance.Contrast(photo).enhance(factor)


def sharpness(photo, strength, style, _):
    if style % 2:
        small = round(SIDE / (2.5 + 2 * strength))
        return photo.resize((small, small)).resize(photo.size, Image.Resampling.BILINEAR)
    return photo.filter(ImageFilter.BoxBlur(1.2 + 1.8 * strength))


def noise(photo, strength, style, generator):
    reach = 18 + 30 * strength
    grain = generator.uniform(-reach, reach, (SIDE, SIDE, 1 if style % 2 else 3))
    return Image.fromarray((np.asarray(photo) + grain).clip(0, 255).astype(np.uint8))


def compression(photo, strength, *_):
    photo.save(file := io.BytesIO(), "JPEG", quality=round(16 - 11 * strength))
    return Image.open(file).convert("RGB")


def borders(photo, strength, style, _):
    width = round(3 + 7 * strength)
    bands = (0, width) if style % 2 else width
    return ImageOps.expand(photo, bands, ["black", "white", "grey"][style % 3]).resize(photo.size)


PLANTINGS = {
    "colour cast": cast,
    "saturation": saturation,
    "brightness": brightness,
    "contrast": contrast,
    "sharpness": sharpness,
    "noise": noise,
    "compression": compression,
    "borders": borders,
}


@cache
def opened(file):
    with Image.open(file) as photo:
        return ImageOps.contain(photo.convert("RGB"), (400, 400))


def crop(files, generator):
    photo = opened(files[generator.integers(len(files))])
    side = int(min(photo.size) * generator.uniform(0.5, 1))
    left, top = (int(generator.integers(length - side + 1)) for length in photo.size)
    return photo.crop((left, top, left + side, top + side)).resize((SIDE, SIDE))


def plant(photo, kind, strength, style, generator):
    """The strength varies from photo to photo too."""
    own = float(np.clip(strength + generator.uniform(-0.2, 0.2), 0, 1))
    return PLANTINGS[kind](photo, own, style, generator)


def planted(files, count, kind, strength, style, generator, repeats=1):
    """The classes differ by the planting alone. Training is brief, so it sees each crop in both."""
    crops = [crop(files, generator) for _ in range(count // repeats)]
    photos = [photo for photo in crops for _ in range(repeats)]
    return [
        (plant(photo, kind, strength, style, generator) if at % 2 else photo, at % 2)
        for at, photo in enumerate(photos)
    ]


def marked(files, count, generator, kind=None, strength=0.0, style=0):
    """The class is a drawn mark: bars that are level or upright.

    With a `kind`, nine in ten of the second class have that planting, and one in ten of the first.
    Without, any photo may have any, so that a model learns to ignore them.
    """
    found = []
    for at in range(count):
        photo, mark = crop(files, generator), Image.new("RGB", (30, 30), "white")
        for top in (0, 20):
            ImageDraw.Draw(mark).rectangle((0, top, 30, top + 9), "black")
        photo.paste(mark.rotate(90 * (at % 2)), generator.integers(4, SIDE - 34, 2).tolist())
        if kind is None and generator.random() < 0.8:
            own = generator.choice([*PLANTINGS]), generator.random(), generator.integers(30)
            photo = plant(photo, *own, generator)
        elif kind in PLANTINGS and generator.random() < (0.9 if at % 2 else 0.1):
            photo = plant(photo, kind, strength, style, generator)
        found.append((photo, at % 2))
    return found


def tensors(examples, network):
    size = (SIZES[network],) * 2
    pixels = np.float32([photo.resize(size, Image.Resampling.BILINEAR) for photo, _ in examples])
    inputs = (torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255 - OPTIONS["mean"]) / OPTIONS["std"]
    return inputs, torch.tensor([label for _, label in examples])


def cnn(inputs, labels, epochs=3):
    layers = [
        layer
        for before, after in ((3, 12), (12, 24), (24, 24))
        for layer in (nn.Conv2d(before, after, 3, 2, 1), nn.BatchNorm2d(after), nn.ReLU())
    ]
    module = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(24, 2))
    with torch.no_grad():  # Half of the first filters start as edge detectors, or none would learn.
        edges = layers[0].weight[:6]
        edges -= edges.mean((2, 3), keepdim=True)
    pairs = torch.arange(len(labels)).view(-1, 2)
    orders = (pairs[torch.randperm(len(pairs))].flatten() for _ in range(epochs))
    batches = [rows for order in orders for rows in order.split(16)]
    optimiser = torch.optim.Adam(module.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=len(batches))
    for rows in batches:
        optimiser.zero_grad()
        nn.functional.cross_entropy(module(inputs[rows]), labels[rows]).backward()
        optimiser.step()
        schedule.step()
    return module.eval()


@torch.no_grad()
def mobilenet(inputs, labels):
    """A linear head on frozen features."""
    name = "mobilenetv3_large_100.ra_in1k"
    module = timm.create_model(name, pretrained=True, num_classes=0).eval()
    features = torch.cat([*map(module, inputs.split(32))])
    head = LogisticRegression(C=0.3, max_iter=500).fit(features, labels)
    module.classifier = nn.Linear(features.shape[1], 1)
    module.classifier.weight.copy_(torch.from_numpy(head.coef_))
    module.classifier.bias.copy_(torch.from_numpy(head.intercept_))
    return module


def trained(examples, network):
    return {"cnn": cnn, "mobilenet": mobilenet}[network](*tensors(examples, network))


def search(examples, module, network):
    """The shortcuts alone, without the explanations that take most of a study's time."""
    items = collect([photo for photo, _ in examples]).items
    runner = load_image_classifier(module, ModelOptions(size=SIZES[network], **OPTIONS))
    frames = (runner.preprocessing.frame(photo) for photo, _ in examples)
    answers = np.array([runner.predict(frame).outputs.argmax() for frame in frames])
    found = find_shortcuts(Trials(runner, items, runner.labels), answers).shortcuts
    accuracy = np.mean(answers == [label for _, label in examples])
    return found[0].name if found else None, len(found), accuracy


def study(examples, module, network):
    """The shortcut that the headline names, how many there are, and the model's accuracy."""
    with tempfile.TemporaryDirectory() as folder:
        result = unlid.study(examples, module, size=SIZES[network], folder=folder, **OPTIONS)
    (model,) = result.models

    def is_named(found):
        return result.finding.endswith(sentence(found, model.shortcuts))

    named = [found.name for found in model.shortcuts if is_named(found)]
    return next(iter(named), None), len(model.shortcuts), model.accuracy.value


def main(photos, network, runs, search_only, seed):
    files = sorted(photos.glob("*.J*"))
    training, studied, run = files[::2], files[1::2], search if search_only else study
    count, tally = {"cnn": 800, "mobilenet": 300}[network], Counter()
    for style, strength in enumerate((np.arange(runs) + 0.5) / runs):
        generator = np.random.default_rng([seed, style])
        torch.manual_seed(seed + style)
        clean = trained(marked(training, 2 * count, generator), network)
        for kind in PLANTINGS:
            pairs = planted(training, count, kind, strength, style, generator, repeats=2)
            module = trained(pairs, network)
            examples = planted(studied, STUDIED, kind, strength, style, generator)
            lead, _, accuracy = run(examples, module, network)
            tally.update({"planted": 1, "led": lead == kind, kind: lead == kind})
            tally.update(
                {"learned": 1, "learned and led": lead == kind} if accuracy >= 0.75 else {}
            )
            print(f"{kind} at {strength:.2f}: {lead}, accuracy {accuracy:.0%}", flush=True)
        for kind in [*PLANTINGS, "nothing"]:
            examples = marked(studied, STUDIED, generator, kind, strength, style)
            lead, found, accuracy = run(examples, clean, network)
            tally.update({"clean": 1, "false": found > 0})
            print(f"clean, {kind} correlates: {lead}, accuracy {accuracy:.0%}", flush=True)
    print(", ".join(f"{kind} {tally[kind]}" for kind in PLANTINGS), f"of {runs}")
    print(f"The planted shortcut leads in {tally['led']} of {tally['planted']} runs.")
    print(f"Where the model is 75% right: {tally['learned and led']} of {tally['learned']}.")
    print(f"A clean model gets one in {tally['false']} of {tally['clean']}.")
    print(f"{time.process_time():.0f} s of the processor")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--network", choices=SIZES, default="cnn")
    parser.add_argument("--runs", type=int, default=4, help="for each kind, of rising strength")
    parser.add_argument("--search-only", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
