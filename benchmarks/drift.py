"""Drift: its time beside Evidently's report, and how often it raises a false alarm."""

import argparse
import os
import subprocess
import time
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import unlid

EVIDENTLY = """
import sys, time, pandas as pd
from evidently import Report
from evidently.presets import DataDriftPreset
old, new = (pd.read_parquet(f"{sys.argv[1]}/{name}.parquet") for name in ("old", "new"))
Report([DataDriftPreset()]).run(new[:2000], old[:2000])
start = time.perf_counter()
Report([DataDriftPreset()]).run(new, old)
print(time.perf_counter() - start)
"""


def table(generator, rows, columns):
    """Bell curves, long tails, counts, a few categories, and many of which most are rare."""
    kinds = [
        lambda: generator.normal(size=rows),
        lambda: np.where(generator.random(rows) < 0.05, np.nan, generator.lognormal(size=rows)),
        lambda: generator.poisson(6, rows),
        lambda: generator.choice(["a", "b", "c"], rows, p=[0.8, 0.18, 0.02]),
        lambda: np.char.add("k", np.minimum(generator.zipf(1.7, rows), 60).astype(str)),
    ]
    return pd.DataFrame({f"c{at}": kinds[at % len(kinds)]() for at in range(columns)})


def false_alarms(runs):
    generator = np.random.default_rng(0)
    return sum(
        unlid.drift(table(generator, 5000, 50), table(generator, 100, 50)).drifted
        for _ in range(runs)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evidently", help="the Python of an environment that has it")
    parser.add_argument("--runs", type=int, default=400)
    arguments, generator = parser.parse_args(), np.random.default_rng(0)
    old, new = table(generator, 10**6, 20), table(generator, 10**6, 20)
    unlid.drift(old[:2000], new[:2000])
    start = time.perf_counter()
    unlid.drift(old, new)
    print(
        "unlid, on two tables of 1 M rows × 20 columns: "
        f"{(ours := time.perf_counter() - start):.1f} s"
    )
    if arguments.evidently:
        with TemporaryDirectory() as folder:
            old.to_parquet(f"{folder}/old.parquet")
            new.to_parquet(f"{folder}/new.parquet")
            quiet = os.environ | {"DO_NOT_TRACK": "1"}
            theirs = float(
                subprocess.check_output([arguments.evidently, "-c", EVIDENTLY, folder], env=quiet)
            )
        print(f"Evidently: {theirs:.1f} s, which is {theirs / ours:.1f}× as long")
    print(
        f"False alarms on 50 unchanged columns: {false_alarms(arguments.runs)} of {arguments.runs} "
        "runs"
    )


if __name__ == "__main__":
    main()
