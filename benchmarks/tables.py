"""Time and peak memory of the commands that fit a model, on a CSV of 1 M rows × 20 columns."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

COMMANDS = [
    "mitigate rows.csv --group sex --outcome y --drop score -o rule.json",
    "apply rule.json rows.csv -o decided.csv",
    "mitigate rows.csv --group c3 --outcome y --score score --method group-thresholds --criterion "
    "equalized-odds",
    "proxies rows.csv --group sex",
    "confounders rows.csv --group sex --outcome y",
    "baselines rows.csv --outcome y --score score",
    "drift rows.csv --time row --outcome y",
    "triage rows.csv --score score --outcome y --group sex --capacity 5% --queue queue.csv "
    "--context c4",
]


def write_table(path):
    import duckdb
    import numpy as np

    from benchmarks.drift import table

    generator = np.random.default_rng(0)
    rows = table(generator, 10**6, 17)
    rows["sex"] = np.where(rows.c0 + generator.normal(size=len(rows)) > 0, "male", "female")
    rows["score"] = 1 / (1 + np.exp(-rows.c0 - rows.c5 * (rows.c3 == "a")))
    rows["y"] = generator.random(len(rows)) < rows.score
    duckdb.from_df(rows).to_csv(str(path))


def main():
    print("| Command | Seconds | Peak memory |\n|---|---|---|")
    with TemporaryDirectory() as folder:
        # In a process of its own, since a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, "-m", __spec__.name, Path(folder, "rows.csv")], check=True)
        for command in COMMANDS:
            start = time.perf_counter()
            child = subprocess.Popen(
                [sys.executable, "-m", "unlid", *command.split()],
                cwd=folder,
                stdout=subprocess.DEVNULL,
            )
            _, status, usage = os.wait4(child.pid, 0)
            assert status == 0, command
            name = command.split()[0] + ", group thresholds" * ("--method" in command)
            print(f"| {name} | {time.perf_counter() - start:.1f} | {usage.ru_maxrss >> 10:,} MB |")


if __name__ == "__main__":
    write_table(sys.argv[1]) if sys.argv[1:] else main()
