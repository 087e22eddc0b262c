"""`unlid audit`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

import unlid
from unlid.cli.output import Json, Out, complain, destinations, show, working

_JUDGING = Parameter(group=Group("Judging", sort_key=2))
_READING = Parameter(group=Group("For a table that does not describe itself", sort_key=3))
_ANY = Parameter(allow_leading_hyphen=True)


def audit(
    *files: Path,
    group: list[str] | None = None,
    decision: str | None = None,
    score: str | None = None,
    threshold: Annotated[str | None, _ANY] = None,
    outcome: str | None = None,
    positive: list[str] | None = None,
    weight: str | None = None,
    example: Annotated[bool, Parameter(show_default=False)] = False,
    out: Out = None,
    json: Json = False,
    effect: Annotated[Literal["helps", "harms"] | None, _JUDGING] = None,
    reference: Annotated[list[str] | None, _JUDGING] = None,
    tolerance: Annotated[str, _JUDGING] = "0.05",
    bands: Annotated[list[str] | None, _JUDGING] = None,
    slices: Annotated[bool, _JUDGING, Parameter(show_default=False)] = False,
    seed: Annotated[int, _JUDGING] = 0,
    fail_if: Annotated[list[str] | None, _JUDGING] = None,
    columns: Annotated[str | None, _READING] = None,
    missing: Annotated[list[str] | None, _READING] = None,
    encoding: Annotated[str | None, _READING] = None,
    delimiter: Annotated[str | None, _READING] = None,
    decimal: Annotated[str | None, _READING] = None,
    sheet: Annotated[str | None, _READING] = None,
) -> None:
    """Show who is treated differently by a table's decisions, and how surely.

    Example: unlid audit loans.csv --group race --group sex --decision approved --outcome repaid

    Parameters
    ----------
    files
        CSV, TSV, Parquet, JSON Lines or Excel files, compressed or not, or a pattern.
    group
        A column that sorts people into groups. May be repeated.
    decision
        The column of decisions.
    score
        The column of scores.
    threshold
        A score at or above this is a positive decision. The default is any score above the median.
    outcome
        The column of what really happened. Without it, selection alone is audited.
    positive
        A value that counts as positive, or COLUMN=VALUE. Yes, true and 1 need no naming.
    weight
        The column that says how many people each row stands for.
    example
        Audit the bundled COMPAS counts, in place of a file.
    effect
        What a positive decision does to a person. The default shows impact ratios both ways.
    reference
        The group that others are compared with, or COLUMN=VALUE. The default is the largest.
    tolerance
        The largest difference in a rate that counts as no gap.
    bands
        Where a column of numbers is cut, as age=25,45; or zip=none to leave it uncut.
    slices
        Search the other columns for the subgroups with the most errors.
    seed
        For the rows that this search holds out.
    fail_if
        Exit with 1 if this is found: gap, equalized-odds, 'false-positive>0.1', four-fifths…
    columns
        The names of the columns, as age,sex,hired, for a file without a header.
    missing
        Another value that marks a missing one, such as 999.
    encoding
        The file's, such as cp1252. The default is UTF-8.
    delimiter
        What parts the cells. The default is to tell from the file.
    decimal
        The decimal mark, where a number such as 1,234 could be read both ways.
    sheet
        The sheet of a workbook. The default is the one that has the columns.
    """
    name = (
        Path("compas")
        if example
        else files[0]
        if len(files) == 1 and files[0].is_file()
        else Path("audit")
    )
    paths = destinations(out, json, name, slide=False)
    with working("Auditing"):
        result = unlid.audit(
            list(files) or None,
            group=group,
            decision=decision,
            score=score,
            threshold=threshold,
            outcome=outcome,
            positive=positive,
            weight=weight,
            effect=effect,
            reference=reference,
            tolerance=tolerance,
            bands=bands,
            slices=slices,
            seed=seed,
            fail_if=fail_if,
            example=example,
            columns=columns,
            missing=missing,
            encoding=encoding,
            delimiter=delimiter,
            decimal=decimal,
            sheet=sheet,
        )
    show(result, paths, json)
    for gate in result.gates:
        if gate.failed:
            complain(f"{gate.rule}. {gate.reason}", "Failed")
    if result.failed:
        sys.exit(1)
