"""A study's speed beside `explain`, and its memory as the data set grows.

python -m benchmarks.study PHOTOS speed|memory|summary [--model NAME]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import unlid
from unlid.explanation.study.shards import VECTOR_SIZE, Shards, to_shard
from unlid.explanation.study.sources.collect import collect


def speed(photos, model, scratch):
    """Seconds a photo, by the clock and on the processor: a whole study, and `explain` on each."""
    files = sorted(file for file in photos.iterdir() if file.suffix.lower() in (".jpg", ".jpeg"))
    unlid.study(files[:4], model, folder=scratch / "warm")
    ways = {
        "study": lambda: unlid.study(files, model, folder=tempfile.mkdtemp(dir=scratch)),
        "explain": lambda: [unlid.explain(f, model, effort="quick", checks=False) for f in files],
    }
    for name in ("study", "explain", "explain", "study"):
        start = np.array([time.perf_counter(), time.process_time()])
        ways[name]()
        wall, processor = ([time.perf_counter(), time.process_time()] - start) / len(files)
        print(f"{name}: {wall:.3f} s a photo, {processor:.3f} s of the processor", flush=True)


def peak(*arguments):
    """The megabytes and seconds of `unlid study`, in a process of its own."""
    start = time.perf_counter()
    words = [sys.executable, "-m", "benchmarks.study", "--command", *map(str, arguments)]
    printed = subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout
    return int(printed.split()[-1]) / 1024, time.perf_counter() - start


def memory(photos, model, scratch):
    files = sorted(photos.glob("*.J*"))
    for count in (100, 1000):
        folder = scratch / f"photos-{count}"
        folder.mkdir()
        for at in range(count):
            with Image.open(files[at % len(files)]) as photo:
                cut = at // len(files)
                photo.crop((cut, cut, *photo.size)).convert("RGB").save(folder / f"{at}.jpg")
        size, seconds = peak(
            folder, "--model", model, "--folder", scratch / f"s{count}", "--out", scratch / "a.html"
        )
        print(f"{count:,} photos: {size:,.0f} MB, {seconds:.0f} s")


def summary(photos, model, scratch, count=100_000):
    """Stores varied copies of real explanations, since making so many would take ten hours."""
    real = collect(photos).items
    shards = Shards(unlid.study(photos, model, folder=scratch / "study").folders[0], "photos")
    rows, generator = (
        shards.table([each.key for each in real]).to_pylist(),
        np.random.default_rng(0),
    )
    (folder := scratch / "photos").mkdir()
    checked = 1 + count // 12  # A study runs its model again on these.
    for at in range(count):
        content = Path(real[at % len(real)].content).read_bytes() if at % checked == 0 else b""
        (folder / f"{at:06}.jpg").write_bytes(content + str(at).encode())
    items = collect(folder).items
    for start in range(0, count, 16):
        batch = []
        for at, item in enumerate(items[start : start + 16], start):
            row = rows[at % len(rows)]
            vectors = np.frombuffer(row["vectors"], "<f2")
            noise = generator.normal(0, 0.5 / VECTOR_SIZE**0.5, len(vectors))
            batch.append(
                row | {"key": item.key, "vectors": (vectors + noise).astype("<f2").tobytes()}
            )
        shards.add([each["key"] for each in batch], to_shard(batch, "photos"))
    size, seconds = peak(
        folder, "--model", model, "--folder", scratch / "study", "--out", scratch / "a.html"
    )
    assert len(list((scratch / "study").iterdir())) == 1
    page = (scratch / "a.html").stat().st_size / 2**20
    stored = sum(each.stat().st_size for each in set(shards.paths.values())) / count / 1024
    print(
        f"{count:,} stored photos: {size:,.0f} MB, {seconds:.0f} s, a page of {page:.1f} MB, "
        f"{stored:.0f} kB each"
    )


if __name__ == "__main__" and sys.argv[1] == "--command":
    from unlid.cli import main

    main(["study", *sys.argv[2:]])
    print(
        next(
            line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line
        ).split()[1]
    )
elif __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("part", choices=["speed", "memory", "summary"])
    parser.add_argument("--model", default="timm/resnet50.a1_in1k")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        globals()[arguments.part](arguments.photos, arguments.model, Path(scratch))
