"""`unlid audit`."""

import sys
from typing import Annotated, Literal

from cyclopts import Group, Parameter

import unlid
from unlid.cli import models
from unlid.cli.output import Json, Out, print_error
from unlid.cli.running import run
from unlid.cli.tables import (
    Bands,
    Blank,
    Direction,
    Files,
    Groups,
    MinGroup,
    Positive,
    Reading,
    Seed,
    Weight,
)

_JUDGING = Parameter(group=Group("Judging", sort_key=2))
_MODEL = Parameter(group=Group("With a model", sort_key=3))
_ANY = Parameter(allow_leading_hyphen=True)


def audit(
    *files: Files,
    group: Groups = None,
    decision: str | None = None,
    score: str | None = None,
    threshold: Annotated[str | None, _ANY] = None,
    direction: Direction = None,
    outcome: str | None = None,
    positive: Positive = None,
    blank: Blank = None,
    weight: Weight = None,
    example: Annotated[bool, Parameter(show_default=False)] = False,
    out: Out = None,
    json: Json = False,
    effect: Annotated[Literal["helps", "harms"] | None, _JUDGING] = None,
    reference: Annotated[list[str] | None, _JUDGING] = None,
    tolerance: Annotated[str, _JUDGING] = "0.05",
    bands: Annotated[Bands, _JUDGING] = None,
    min_group: Annotated[MinGroup, _JUDGING] = 5,
    slices: Annotated[bool, _JUDGING, Parameter(show_default=False)] = False,
    seed: Annotated[Seed, _JUDGING] = 0,
    fail_if: Annotated[list[str] | None, _JUDGING] = None,
    model: Annotated[str | None, _MODEL] = None,
    target: Annotated[str | None, _MODEL] = None,
    inputs: Annotated[models.Inputs, _MODEL] = None,
    drop: Annotated[models.Drop, _MODEL] = None,
    labels: Annotated[str | None, _MODEL] = None,
    head: Annotated[Literal["softmax", "value"] | None, _MODEL] = None,
    outputs: Annotated[Literal["logits", "probabilities"] | None, _MODEL] = None,
    trust_pickle: Annotated[bool, _MODEL, Parameter(show_default=False)] = False,
    effort: Annotated[Literal["quick", "normal", "thorough"] | None, _MODEL] = None,
    reading: Reading | None = None,
) -> None:
    """Show who is treated differently by a table's decisions, and how surely.

    Example: unlid audit loans.csv --group race --group sex --decision approved --outcome repaid

    Example: unlid audit loans.csv --group race --model model.json --threshold 0.5

    Parameters
    ----------
    decision
        The column of decisions.
    score
        The column of scores.
    threshold
        A score at or above this is a positive decision. The default is any score above the median.
    outcome
        The column of what really happened. Without it, selection alone is audited.
    example
        Audit the bundled COMPAS counts, in place of a file.
    effect
        What a positive decision does to a person. The default shows impact ratios both ways.
    reference
        The group that others are compared with, or COLUMN=VALUE. The default is the largest.
    tolerance
        The largest difference in a rate that counts as no gap. It shrinks for rare events.
    slices
        Search the other columns for the subgroups with the most errors.
    fail_if
        Exit with 1 if this is found: gap, equalized-odds, 'false-positive>0.1', four-fifths…
        Exit with 2 if it cannot be judged.
    model
        A model of the table, as for `unlid explain`. It scores the rows, and the report says which
        columns make each gap.
    target
        Its class that is a positive decision. Of no and yes, or 0 and 1, it is the second.
    labels
        Its class names, in order.
    head
        Give value if its numbers are a quantity.
    outputs
        What it returns. The default is to tell from the values.
    trust_pickle
        Open a model file that can run code, such as a .joblib.
    effort
        How many rows and model calls the columns' parts may take.
    """
    result = run(unlid.audit, locals(), "compas" * example)
    for gate in result.gates:
        if gate.failed:
            print_error(f"{gate.rule}. {gate.reason}", "Failed")
    if result.failed:
        sys.exit(1)
