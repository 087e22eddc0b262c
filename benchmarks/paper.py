"""`--method paper` on VGG-16, beside the paper's own recipe. Linux only, as it reads /proc."""

import argparse
import ctypes
import re
import time
from pathlib import Path

import numpy as np
import torch
from PIL import ImageFilter
from sklearn.cluster import KMeans

import unlid
from benchmarks.measure import Case, held_out
from unlid.explanation.image.hypercolumns import Hypercolumns
from unlid.explanation.image.regions import paper_regions

MODEL = "timm/vgg16.tv_in1k"
GRID = (224, 224)


@torch.no_grad()
def last_ten_maps(case):
    maps, values = [], case.frame.inputs[None]
    for layer in case.stock.features:
        values = layer(values)
        if isinstance(layer, torch.nn.ReLU):
            maps.append(values[0])
    return maps[-10:]


def materialised(maps):
    resized = [torch.nn.functional.interpolate(each[None], GRID, mode="bilinear") for each in maps]
    return torch.cat([each[0].flatten(1).T for each in resized], 1).numpy()


def recipe_regions(maps):
    return KMeans(10, n_init=1, random_state=0).fit(materialised(maps)).labels_


def unlid_regions(maps):
    generator = torch.Generator().manual_seed(0)
    return paper_regions(Hypercolumns(maps), 10, GRID, generator).flatten().numpy()


def recipe_indices(case, labels):
    """IR and IRP, one picture a pass."""
    sharp, soft = map(np.asarray, (case.picture, case.picture.filter(ImageFilter.GaussianBlur(10))))
    masks = [labels.reshape(*GRID, 1) == each for each in range(-1, 10)]  # The first is empty.
    before, *after = (
        case.predict(case.normalise([np.where(mask, soft, sharp)]), "stock")[0] for mask in masks
    )
    ratios = before / np.array(after)
    return ratios[:, case.target], ratios[:, case.target] / (ratios @ before)


def inertia(points, labels):
    clusters = (points[labels == each] for each in np.unique(labels))
    return sum(np.square(each - each.mean(0)).sum(dtype=np.float64) for each in clusters)


def megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def measured(function, *arguments, **options):
    """The result, the seconds, and how far the process's memory rose at its peak."""
    ctypes.CDLL(None).malloc_trim(0)  # Or memory that was freed earlier would be used unseen.
    Path("/proc/self/clear_refs").write_text("5")
    before, start = megabytes("VmRSS"), time.perf_counter()
    result = function(*arguments, **options)
    return result, time.perf_counter() - start, megabytes("VmHWM") - before


def compare(path):
    case = Case(MODEL, path)
    maps = last_ten_maps(case)
    theirs, their_seconds, their_memory = measured(recipe_regions, maps)
    their_whole = their_seconds + measured(recipe_indices, case, theirs)[1]
    ours, our_seconds, our_memory = measured(unlid_regions, maps)
    our_whole = measured(unlid.explain, path, MODEL, method="paper", checks=False)[1]
    points = materialised(maps)
    excess = inertia(points, ours) / inertia(points, theirs) - 1
    return their_seconds, our_seconds, their_whole, our_whole, their_memory, our_memory, excess


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of photos")
    parser.add_argument("--count", type=int, default=6)
    arguments = parser.parse_args()
    paths = held_out(arguments.photos, arguments.count)
    unlid.explain(paths[0], MODEL, method="paper", checks=False)
    rows = np.array([compare(path) for path in paths])
    mean, most = rows.mean(0), rows.max(0)
    print("| | The paper's recipe | unlid | Ratio |\n|---|---|---|---|")
    for name, (theirs, ours) in {"Regions": mean[:2], "Whole explanation": mean[2:4]}.items():
        print(f"| {name} | {theirs:.1f} s | {ours:.2f} s | {theirs / ours:.1f}× |")
    print(f"| Peak memory for the regions | {most[4]:,.0f} MB | {most[5]:.0f} MB | |")
    print(f"| Inertia against the recipe's | | {mean[6]:+.2%} (worst {most[6]:+.2%}) | |")


if __name__ == "__main__":
    main()
