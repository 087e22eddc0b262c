"""The time that unlid spends outside the model, and the time of whole commands."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image

import unlid
from benchmarks.measure import held_out
from unlid.models.image.network import ImageNetwork

UNLID = Path(sys.executable).with_name("unlid")


def share_outside(paths, **options):
    """Seconds a photo, and the share of them not in the model's forward and backward passes."""
    seconds = Counter()

    def clocked(function, name):
        def run(*arguments, **keywords):
            start = time.perf_counter()
            result = function(*arguments, **keywords)
            seconds[name] += time.perf_counter() - start
            return result

        return run

    unlid.explain(paths[0], **options)
    with (
        patch.object(ImageNetwork, "_run", clocked(ImageNetwork._run, "model")),
        patch.object(torch.autograd, "grad", clocked(torch.autograd.grad, "model")),
    ):
        for path in paths:
            clocked(unlid.explain, "all")(path, **options)
    return seconds["all"] / len(paths), 1 - seconds["model"] / seconds["all"]


def wall_time(command, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return np.median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of photos")
    paths = held_out(parser.parse_args().photos, 10)
    with tempfile.TemporaryDirectory() as folder:
        large, page, saved = (Path(folder, each) for each in ("large.jpg", "a.html", "a.json"))
        Image.open(paths[0]).resize((6000, 4000)).save(large, quality=92)
        print("| `unlid.explain` | Seconds | Outside the model |\n|---|---|---|")
        for name, (photos, options) in {
            "as it comes": (paths, {}),
            "`checks=False`": (paths, {"checks": False}),
            '`checks=False, effort="quick"`': (paths, {"checks": False, "effort": "quick"}),
            '`checks=False, method="paper"`': (paths, {"checks": False, "method": "paper"}),
            "as it comes, 24 megapixels": ([large] * 3, {}),
        }.items():
            print("| {} | {:.2f} | {:.1%} |".format(name, *share_outside(photos, **options)))

        unlid.explain(paths[0]).save(saved)
        print("\n| Command | Seconds |\n|---|---|")
        for name, (command, repeats) in {
            '`python -c "import numpy"`': ([sys.executable, "-c", "import numpy"], 15),
            "`unlid --help`": ([UNLID, "--help"], 15),
            '`python -c "import timm"`': ([sys.executable, "-c", "import timm"], 3),
            "`unlid explain photo.jpg`": ([UNLID, "explain", paths[0], "--out", page], 3),
            "the same, 24 megapixels": ([UNLID, "explain", large, "--out", page], 3),
            "`unlid render result.json`": ([UNLID, "render", saved, "--out", page], 3),
        }.items():
            print(f"| {name} | {wall_time(command, repeats):.2f} |")


if __name__ == "__main__":
    main()
