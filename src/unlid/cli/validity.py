"""`unlid confounders`, `baselines` and `drift`."""

from pathlib import Path
from typing import Literal

import unlid
from unlid.cli.output import Json, Out
from unlid.cli.running import run
from unlid.cli.tables import (
    Bands,
    Blank,
    DateFormat,
    Drop,
    Features,
    Files,
    Positive,
    Reading,
    Seed,
    Weight,
)


def confounders(
    *files: Files,
    outcome: str,
    group: str | None = None,
    trend: str | None = None,
    positive: Positive = None,
    blank: Blank = None,
    reference: str | None = None,
    features: Features = None,
    drop: Drop = None,
    bands: Bands = None,
    weight: Weight = None,
    seed: Seed = 0,
    out: Out = None,
    json: Json = False,
    reading: Reading | None = None,
) -> None:
    """Show whether a gap or a trend survives holding other columns fixed.

    Example: unlid confounders admissions.csv --group gender --outcome admitted

    Parameters
    ----------
    outcome
        A column of yes or no, or of numbers.
    group
        The column whose groups are compared.
    trend
        In its place, a column of numbers along which the outcome rises or falls.
    reference
        The default is the largest group; of two, the one with the lower outcome.
    """
    run(unlid.confounders, locals())


def baselines(
    *files: Files,
    outcome: str,
    positive: Positive = None,
    blank: Blank = None,
    task: Literal["classes", "numbers"] | None = None,
    score: list[str] | None = None,
    threshold: str | None = None,
    decision: list[str] | None = None,
    features: Features = None,
    drop: Drop = None,
    time: str | None = None,
    date_format: DateFormat = None,
    split_by: str | None = None,
    weight: Weight = None,
    seed: Seed = 0,
    out: Out = None,
    json: Json = False,
    reading: Reading | None = None,
) -> None:
    """Show whether an outcome is predictable at all, and how your predictions compare.

    Example: unlid baselines loans.csv --outcome repaid --score risk --time issued

    Parameters
    ----------
    outcome
        The column to predict.
    task
        By default, numbers with up to 12 values are classes.
    score
        A column of your own scores or predicted numbers. May be repeated.
    threshold
        Where those scores become decisions, for their accuracy.
    decision
        A column of your own predicted classes. May be repeated.
    time
        Train on the earlier half by this column, or by "row" for the table's order.
    split_by
        Keep the rows that share this column's value on one side of the split.
    """
    run(unlid.baselines, locals())


def drift(
    old: Path,
    new: Path | None = None,
    /,
    *,
    outcome: str | None = None,
    positive: Positive = None,
    blank: Blank = None,
    time: str | None = None,
    at: str | None = None,
    date_format: DateFormat = None,
    tolerance: str = "0.05",
    features: Features = None,
    drop: Drop = None,
    weight: Weight = None,
    seed: Seed = 0,
    out: Out = None,
    json: Json = False,
    reading: Reading | None = None,
) -> None:
    """Show which columns differ between two tables, or two periods of one.

    Example: unlid drift 2025.csv 2026.csv --outcome repaid

    Parameters
    ----------
    old
        A table, or a quoted pattern.
    new
        Another, unless --time splits the first, or --sheet names two of its sheets.
    outcome
        Also test whether this column relates to the others as it did.
    time
        The column that orders the rows, or "row" for the table's order.
    at
        Where the new period starts. The default is the middle.
    tolerance
        The share of a column's rows that has to move before it counts.
    """
    arguments = dict(locals())
    run(unlid.drift, {"files": (arguments.pop("old"),), **arguments})
