"""Time and memory of an audit by race and sex, beside Fairlearn, Aequitas and a bare group-by."""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd
from fairlearn import metrics
from sklearn.metrics import accuracy_score, precision_score

import unlid

GROUPS = ["race", "sex"]
DECIDED = {"group": GROUPS, "decision": "flagged", "outcome": "two_year_recid"}
SCORED = {"group": GROUPS, "score": "decile_score", "threshold": 5, "outcome": "two_year_recid"}
SMOOTH = SCORED | {"score": "risk", "threshold": 0.4}
AEQUITAS = """
import sys, time, pandas as pd
from aequitas.group import Group
rows = pd.read_parquet(sys.argv[1])
rows = pd.DataFrame({"score": rows.flagged, "label_value": rows.two_year_recid,
                     "group": (rows.race + " " + rows.sex).astype(object)})
times = []
for _ in range(9):
    start = time.perf_counter()
    Group().get_crosstabs(rows)
    times.append(time.perf_counter() - start)
print(sorted(times)[4])
"""
PEAK = """
import re, sys, time, unlid
start = time.perf_counter()
unlid.audit(sys.argv[1], **{options})
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(f"{{time.perf_counter() - start:.1f}} s | {{int(peak) / 1024:.0f}} MB")
"""


def resampled(compas, rows, path):
    """With a decision, and a score of many values, beside the table's own columns."""
    duckdb.sql(
        f"""COPY (SELECT c.* EXCLUDE at_, (decile_score >= 5)::INT AS flagged,
            round((decile_score - random()) / 10, 8) AS risk
        FROM range({rows}) r JOIN (SELECT *, row_number() OVER () - 1 AS at_ FROM '{compas}') c
        ON hash(r.range) % 7214 = c.at_) TO '{path}'"""
    )
    return path


def medians(ways, runs):
    """The ways take turns, so that a busy spell falls on all of them."""
    times = {name: [] for name in ways}
    for _ in range(runs):
        for name, way in ways.items():
            start = time.perf_counter()
            way()
            times[name].append(time.perf_counter() - start)
    return {name: np.median(each) for name, each in times.items()}


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def print_times(title, times, base):
    print(f"\n| {title} | Seconds | Over “{base}” |\n|---|---|---|")
    for name, seconds in times.items():
        print(f"| {name} | {seconds:.3f} | {seconds / times[base]:.2f}× |")


def in_memory(path, aequitas):
    rows = pd.read_parquet(path)
    ours = {"unlid": DECIDED, "unlid, with scores": SCORED, "unlid, with many scores": SMOOTH}
    times = medians({name: lambda o=each: unlid.audit(rows, **o) for name, each in ours.items()}, 9)
    rates = {
        "selection": metrics.selection_rate,
        "false_positive": metrics.false_positive_rate,
        "false_negative": metrics.false_negative_rate,
        "precision": precision_score,
        "accuracy": accuracy_score,
    }
    data = {
        "y_true": rows.two_year_recid,
        "y_pred": rows.flagged,
        "sensitive_features": rows[GROUPS],
    }
    times |= medians({"Fairlearn": lambda: metrics.MetricFrame(metrics=rates, **data)}, 1)
    if aequitas:
        times["Aequitas"] = float(output(aequitas, "-c", AEQUITAS, path))
    print_times("1 M rows in memory", times, "unlid")


def from_csv(path):
    bare = f"SELECT race, sex, flagged, two_year_recid, count(*) FROM '{path}' GROUP BY ALL"
    ways = {
        "DuckDB": lambda: duckdb.sql(bare).fetchall(),
        "unlid": lambda: unlid.audit(path, **DECIDED),
        "unlid, with scores": lambda: unlid.audit(path, **SCORED),
        "unlid, with many scores": lambda: unlid.audit(path, **SMOOTH),
    }
    print_times("10 M rows of CSV", medians(ways, 5), "DuckDB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compas", type=Path, help="the COMPAS table, a row for each person")
    parser.add_argument("--aequitas", help="the Python of an environment that has it")
    parser.add_argument("--parts", nargs="+", default=["memory", "csv", "parquet", "command"])
    arguments = parser.parse_args()
    compas, parts = arguments.compas, arguments.parts
    with TemporaryDirectory() as folder:
        if "memory" in parts:
            in_memory(resampled(compas, 10**6, f"{folder}/small.parquet"), arguments.aequitas)
        if "csv" in parts:
            from_csv(resampled(compas, 10**7, f"{folder}/large.csv"))
        if "parquet" in parts:
            path = resampled(compas, 10**8, f"{folder}/large.parquet")
            print("\n| 100 M rows of Parquet | Time | Peak memory |\n|---|---|---|")
            for name, options in (("unlid", DECIDED), ("unlid, with many scores", SMOOTH)):
                used = output(sys.executable, "-c", PEAK.format(options=options), path)
                print(f"| {name} | {used} |")
        if "command" in parts:
            options = "--group race --group sex --score decile_score --threshold 5"
            command = ["audit", compas, *options.split(), "--outcome", "two_year_recid"]
            ways = {
                "import fairlearn.metrics": lambda: output(
                    sys.executable, "-c", "import fairlearn.metrics"
                ),
                "unlid audit": lambda: output(
                    sys.executable, "-m", "unlid", *command, "-o", f"{folder}/a.html"
                ),
            }
            print_times("The command on COMPAS", medians(ways, 7), "import fairlearn.metrics")


if __name__ == "__main__":
    main()
