"""Judges who never tire, and the see-saw that the order of their cases draws.

The figures are those that Weinshall-Margel and Shapard gave for an Israeli parole board:
prisoners with a lawyer are heard first and granted parole 67% of the time, the others 39%; a lawyer
has 4.1 clients on average, and presents the strongest first. The rest is made up.

    python examples/hungry_judge.py [FOLDER]
"""

import csv
import sys
from pathlib import Path
from statistics import NormalDist

import numpy as np
from matplotlib.figure import Figure

import unlid

DAYS, SESSIONS = 2000, 3
GRANTED = {True: 0.67, False: 0.39}


def session(generator):
    """Each case's strength alone decides it. Yields (has a lawyer, turn with them, granted)."""
    for _ in range(generator.integers(1, 3)):
        strengths = np.sort(generator.normal(size=1 + generator.poisson(3.1)))[::-1]
        for turn, strength in enumerate(strengths, 1):
            yield True, turn, strength > NormalDist().inv_cdf(1 - GRANTED[True])
    for _ in range(1 + generator.poisson(3)):
        yield False, 0, generator.random() < GRANTED[False]


def simulate(path, seed=0):
    generator = np.random.default_rng(seed)
    cases = [
        (sitting, position, *case)
        for _ in range(DAYS)
        for sitting in range(SESSIONS)
        for position, case in enumerate(session(generator), 1)
    ]
    with path.open("w", newline="") as file:
        header = ("session", "position", "has_lawyer", "turn_with_lawyer", "granted")
        csv.writer(file).writerows([header, *cases])
    return np.array(cases, dtype=int)


def draw(cases, path, longest=12):
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    axes = figure.add_subplot(ylim=(0, 1), xticks=[], ylabel="Share granted parole")
    for sitting in range(SESSIONS):
        own = cases[cases[:, 0] == sitting]
        shares = [own[own[:, 1] == at, -1].mean() for at in range(1, longest + 1)]
        axes.plot(np.arange(longest) + sitting * (longest + 1), shares, "o-", color="#1766d6")
    axes.set(title="Judges who never tire", xlabel="Cases through the day, with two breaks")
    figure.savefig(path, dpi=110)


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    draw(simulate(folder / "judges.csv"), folder / "judges.png")
    order = ["has_lawyer", "turn_with_lawyer"]
    result = unlid.confounders(
        folder / "judges.csv", trend="position", outcome="granted", features=order
    )
    report = result.report()
    print(report.finding, *report.summary, sep="\n")
    print(
        f"The order of the cases accounts for {result.contrasts[0].adjusted.share.value:.0%} of "
        "the trend."
    )
    print("Saved", result.save(folder / "judges.html"), "and", folder / "judges.png")
    return result


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo"))
