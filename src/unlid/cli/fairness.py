"""`unlid mitigate`, `apply`, `proxies` and `triage`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import unlid
from unlid.cli.output import Json, Out, say, working, written
from unlid.cli.running import run
from unlid.cli.tables import (
    Bands,
    Blank,
    Direction,
    Drop,
    Features,
    Files,
    Groups,
    MinGroup,
    Positive,
    Reading,
    Seed,
    Weight,
)
from unlid.errors import InputError


def mitigate(
    *files: Files,
    group: Groups = None,
    outcome: str,
    positive: Positive = None,
    blank: Blank = None,
    score: str | None = None,
    direction: Direction = None,
    criterion: Literal[
        "demographic-parity", "equal-opportunity", "equalized-odds"
    ] = "demographic-parity",
    tolerance: str = "0.01",
    method: Literal["regulariser", "threshold", "group-thresholds"] | None = None,
    features: Features = None,
    drop: Drop = None,
    held_out: str | None = None,
    bands: Bands = None,
    weight: Weight = None,
    seed: Seed = 0,
    out: Out = None,
    json: Json = False,
    reading: Reading | None = None,
) -> None:
    """Show what accuracy it costs to close a gap, and find a rule that closes it.

    Example: unlid mitigate loans.csv --group sex --outcome repaid -o report.html -o rule.json

    Parameters
    ----------
    outcome
        The column of what really happened.
    score
        An existing model's scores, to find a threshold for. Without it, a model is trained.
    criterion
        The gap to close.
    tolerance
        The largest difference between any two groups, on the training rows.
    method
        With --score the default is one threshold for everyone. Some laws forbid group-thresholds.
    held_out
        A yes-or-no column that marks the test rows. The default is 30% at random.
    """
    run(unlid.mitigate, locals())


def apply(
    rule: Path,
    /,
    *files: Files,
    out: Annotated[Path, Parameter(alias="-o")],
    json: Json = False,
    reading: Reading | None = None,
) -> None:
    """Decide new rows by a rule that mitigate saved.

    Example: unlid apply rule.json applicants.csv --out decided.csv

    Parameters
    ----------
    rule
        The JSON file of a mitigation.
    out
        A CSV file, for the table with a column of decisions.
    """
    saved = unlid.load(rule)
    if not isinstance(saved, unlid.Mitigation):
        raise InputError(f"{rule} holds no rule. Give a JSON file that unlid mitigate saved.")
    with working("Deciding"):
        decisions = saved.decide(list(files), out, **asdict(reading or Reading()))
    positive, negative, undecided = (int((decisions.codes == code).sum()) for code in (1, 0, -1))
    if json:
        rows = len(decisions.codes)
        written(out, json, positive=positive, negative=negative, undecided=undecided, rows=rows)
        return
    left = f", and {undecided:,} left undecided" * bool(undecided)
    say(f"{positive:,} positive and {negative:,} negative decisions{left}.")
    for name, count in decisions.unreadable.items():
        say(f"“{name}” is blank, or unknown to the rule, in {count:,} of the rows.")
    if decisions.by_default:
        say(f"{decisions.by_default:,} got the shared threshold: their group has none of its own.")
    say(f"Saved {out.resolve()}")


def proxies(
    *files: Files,
    group: str,
    features: Features = None,
    drop: Drop = None,
    bands: Bands = None,
    weight: Weight = None,
    seed: Seed = 0,
    out: Out = None,
    json: Json = False,
    reading: Reading | None = None,
) -> None:
    """Show how well the other columns recover a masked attribute, and which of them do it.

    Example: unlid proxies loans.csv --group race --drop repaid

    Parameters
    ----------
    group
        The attribute.
    """
    run(unlid.proxies, locals())


def triage(
    *files: Files,
    score: str,
    direction: Direction = None,
    outcome: str | None = None,
    positive: Positive = None,
    blank: Blank = None,
    group: Groups = None,
    capacity: str | None = None,
    miss_cost: str | None = None,
    alarm_cost: str | None = None,
    threshold: str | None = None,
    queue: Path | None = None,
    context: list[str] | None = None,
    verdicts: Path | None = None,
    bands: Bands = None,
    min_group: MinGroup = 5,
    seed: Seed = 0,
    out: Out = None,
    json: Json = False,
    reading: Reading | None = None,
) -> None:
    """Pick the score at which people review a case, and write their queue.

    Example: unlid triage cases.csv --score risk --capacity 200 --queue queue.csv --context id

    Parameters
    ----------
    score
        The column of any model's scores. Higher is more urgent, unless --direction is lower.
    outcome
        Whether past cases were real. Rows that lack it are the open cases.
    capacity
        How many open cases reviewers can take, or a share such as 5%.
    miss_cost
        What a real case costs if it is not reviewed.
    alarm_cost
        What a false alarm costs. The default is 1.
    threshold
        A threshold of your own. Of several limits, the strictest holds.
    queue
        A new CSV file, for the cases to review.
    context
        A column that reviewers are shown. May be repeated.
    verdicts
        Such a queue, with yes or no in its verdict column.
    """
    run(unlid.triage, locals())
