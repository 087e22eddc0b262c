"""Whether the cue that a model was trained to use is the one that unlid names.

Each picture has one figure on a crop of a photo. Its colour, texture and shape are drawn at random,
and one of the three is the class. A small network learns that from scratch.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageEnhance
from torch import nn

import unlid

SIDE = 96
CUES = ("colour", "texture", "shape")
_COLOURS = np.array([(190, 70, 70), (70, 150, 80), (80, 100, 200), (170, 150, 50)])
_CORNERS = (32, 4, 3, 5)  # A disc, a square, a triangle and a pentagon.
_CLASSES = ((0, 1), (2, 3), (0, 1, 2))


def pattern(number, rng):
    """Upright stripes, slanting stripes, none, or dots."""
    rows, columns = np.indices((SIDE, SIDE)) * 2 * np.pi / rng.uniform(3.5, 5)
    waves = (
        np.sin(columns),
        np.sin(0.7 * (rows + columns)),
        0 * rows,
        np.sin(rows) * np.sin(columns),
    )
    return waves[number] * rng.uniform(20, 45)


def picture(values, grounds, rng, saturation):
    """`values` has the number of the figure's colour, texture and shape."""
    colour, texture, shape = values
    ground = grounds[rng.integers(len(grounds))]
    left, top = rng.integers(ground.width - SIDE, size=2).tolist()
    pixels = np.array(ground.crop((left, top, left + SIDE, top + SIDE)), float)
    mask, radius = Image.new("L", (SIDE, SIDE)), rng.uniform(19, 28)
    centre = rng.uniform(radius, SIDE - radius, 2)
    ImageDraw.Draw(mask).regular_polygon(
        (*centre, radius), _CORNERS[shape], rng.uniform(-10, 10), 1
    )
    figure = _COLOURS[colour] * rng.uniform(0.6, 1) + rng.normal(0, 8, 3)
    figure = figure + pattern(texture, rng)[..., None]
    pixels = np.where(np.array(mask, bool)[..., None], figure, 0.6 * pixels + 90)
    return ImageEnhance.Color(Image.fromarray(pixels.clip(0, 255).astype(np.uint8))).enhance(
        saturation
    )


def tensors(pictures):
    return torch.from_numpy(np.array(pictures)).permute(0, 3, 1, 2) / 64 - 2


def trained(cue, classes, grounds, rng, steps=600):
    torch.manual_seed(int(rng.integers(2**31)))
    layers = []
    for inputs, outputs in ((3, 12), (12, 24), (24, 32), (32, 48)):
        layers += [nn.Conv2d(inputs, outputs, 3, 2, 1), nn.BatchNorm2d(outputs), nn.ReLU()]
    model = nn.Sequential(
        *layers, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(48, len(classes))
    )
    labels, inputs = examples(cue, classes, grounds, rng, 4000)
    inputs, optimiser = tensors(inputs), torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps)
    for _ in range(steps):
        rows = rng.integers(len(labels), size=32)
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(inputs[rows]), torch.from_numpy(labels[rows])).backward()
        optimiser.step()
        schedule.step()
    return model.eval()


def examples(cue, classes, grounds, rng, count):
    labels, values = rng.integers(len(classes), size=count), rng.integers(4, size=(count, 3))
    values[:, CUES.index(cue)] = np.take(classes, labels)
    # Unless some pictures are pale, a network finds the figure by its colour, and needs that too.
    saturations = np.ones(count) if cue == "colour" else rng.uniform(-0.2, 1.2, count).clip(0, 1)
    return labels, [*map(picture, values, [grounds] * count, [rng] * count, saturations)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of photos")
    parser.add_argument("--count", type=int, default=15, help="pictures for each model")
    parser.add_argument("--tuning", action="store_true", help="use the photos and seed for tuning")
    arguments = parser.parse_args()
    paths = sorted(arguments.photos.iterdir())[int(not arguments.tuning) :: 2]
    grounds = [Image.open(path).convert("RGB").resize((200, 200)) for path in paths]
    rng, totals = np.random.default_rng(int(not arguments.tuning)), np.zeros(4, int)
    print("| Planted | Classes | Pictures | Named alone | With another | Another | None |")
    print("|---" * 7 + "|")
    for cue in CUES:
        for classes in _CLASSES:
            model, counts = trained(cue, classes, grounds, rng), np.zeros(4, int)
            for label, shown in zip(
                *examples(cue, classes, grounds, rng, arguments.count), strict=True
            ):
                result = unlid.explain(shown, model, size=SIDE, mean=128 / 255, std=64 / 255)
                named = [name for name in CUES if f" {name}" in result.finding]
                if result.target_index == label:  # A wrong answer has no planted cause.
                    counts[3 if not named else 2 if cue not in named else int(len(named) > 1)] += 1
            print(f"| {cue} | {len(classes)} | {counts.sum()} | {' | '.join(map(str, counts))} |")
            totals += counts
    print(f"Named alone: {totals[0] / totals.sum():.0%} of {totals.sum()}")


if __name__ == "__main__":
    main()
