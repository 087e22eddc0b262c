"""`unlid.audit`: from a table of decisions to who is treated differently."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Unpack, get_args

from unlid.errors import InputError, check_choice, checked_seed
from unlid.fairness.audit.counts import Counts, count
from unlid.fairness.audit.gates import Rule
from unlid.fairness.audit.groups import groupings
from unlid.fairness.audit.result import Audit, Effect, GroupTable, Settings
from unlid.fairness.audit.roles import Roles
from unlid.fairness.audit.sample import sample
from unlid.fairness.audit.scores import Scale
from unlid.fairness.audit.slices import find_slices
from unlid.fairness.audit.tables import Tabulator
from unlid.files.tables.arguments import PerColumn, band_edges, number, several, share
from unlid.files.tables.options import Reading, TableOptions
from unlid.files.tables.part import counted
from unlid.files.tables.table import open_table

EXAMPLE = Path(__file__).parents[2] / "data" / "compas.csv"


def audit(
    source: Any = None,
    *,
    group: str | Iterable[str] | None = None,
    decision: str | None = None,
    score: str | None = None,
    threshold: float | str | None = None,
    outcome: str | None = None,
    positive: PerColumn | None = None,
    weight: str | None = None,
    effect: Effect | None = None,
    reference: PerColumn | None = None,
    tolerance: float | str = 0.05,
    bands: PerColumn | None = None,
    slices: bool = False,
    seed: int = 0,
    fail_if: str | Iterable[str] | None = None,
    example: bool = False,
    **reading: Unpack[Reading],
) -> Audit:
    """Show who is treated differently by a table's decisions, how surely, and what cannot be fixed.

    Args:
        source: A CSV, TSV, Parquet, JSON Lines or Excel file, compressed or not; a pattern or a
            list of them; or a pandas, Polars or Arrow frame.
        group: The columns that sort people into groups.
        decision: The column of decisions.
        score: The column of scores.
        threshold: A score at or above this is a positive decision. Without it or `decision`, a
            score above the median is.
        outcome: The column of what really happened. Without it, selection alone is audited.
        positive: The values that count as positive, or a mapping from each column to its own.
            The usual spellings of yes need no naming.
        weight: The column that says how many people each row stands for.
        effect: Whether a positive decision "helps" or "harms". The default shows both.
        reference: The group that others are compared with, for each attribute. The default is
            the largest.
        tolerance: The largest difference in a rate that counts as no gap.
        bands: Where a column of numbers is cut, as {"age": [25, 45]}; None to leave it uncut.
        slices: Search the other columns for the subgroups with the most errors.
        seed: For the rows that this search holds out.
        fail_if: Rules such as "equalized-odds>0.1", which set the result's `failed`.
        example: Audit the bundled COMPAS counts, in place of `source`.
        **reading: `columns`, `missing`, `encoding`, `delimiter`, `decimal` and `sheet`.

    Raises:
        InputError: The table or an argument cannot be used.
    """
    if (source is None) != example:
        raise InputError("Give one thing to audit: a table, or `example`.")
    if example:
        source, score, outcome, weight = EXAMPLE, "decile_score", "two_year_recid", "count"
        threshold, effect = 5 if threshold is None else threshold, effect or "harms"
        reference = reference or (None if group else "Caucasian")
        group = group or ["race", "sex"]
    check_choice("effect", effect, (None, *get_args(Effect)))
    seed, tolerance = checked_seed(seed), share("tolerance", tolerance)
    decision, score, outcome, weight = (
        None if each is None else str(each) for each in (decision, score, outcome, weight)
    )
    cut = None if threshold is None else number("threshold", threshold)
    roles = Roles(several(group), decision, score, cut, outcome, weight)
    if slices and outcome is None:
        raise InputError("`slices` looks for errors, so it needs `outcome`.")
    rules = [Rule.parsed(each, roles, effect, tolerance) for each in several(fail_if)]
    options = TableOptions.checked(**reading)

    with open_table(source, roles.names, options, all_columns=slices) as table:
        roles = roles.found_in(table)
        counts = count(table, roles, positive, band_edges(bands, roles.groups))
        others = sample(table, roles, counts) if slices else None

    ways, skipped = groupings(counts, reference)
    scale = (
        None if counts.score is None else Scale.of(counts.score, counts.outcome, counts.people, cut)
    )
    classes: tuple[str | None, ...] = counts.classes.names or (None,)
    effects = (effect,) if effect else get_args(Effect)
    tabulator = Tabulator(
        counts, scale, outcome is not None, effects, tolerance, len(ways) * len(classes)
    )
    tables = tuple(tabulator.table(way, each) for each in classes for way in ways)
    result = Audit(
        source=table.name,
        settings=Settings(
            decision=roles.decision,
            score=roles.score,
            threshold=cut,
            median=counts.median,
            outcome=roles.outcome,
            weight=roles.weight,
            positive_decisions=counts.classes.positives(0) if decision else (),
            positive_outcomes=counts.classes.positives(-1) if outcome else (),
            effect=effect,
            tolerance=tolerance,
            seed=seed,
        ),
        rows=counts.rows,
        count=tables[0].overall.count,
        left_out=counts.left_out,
        tables=tables,
        score_bands=scale.described if scale else None,
        slices=find_slices(others, seed) if others else None,
        gates=tuple(each.applied(tables) for each in rules),
        notes=(*_notes(counts, roles, tables[0]), *skipped),
        reading=(*counts.reading, *(others.notes if others else ())),
    )
    result.protect(*table.paths)
    return result


def _notes(counts: Counts, roles: Roles, table: GroupTable) -> list[str]:
    notes = [
        f"Left out {counted(rows, 'row')} {reason}."
        for reason, rows in counts.left_out.items()
        if reason.startswith(("with no", "of totals"))
    ]
    for name, attribute in counts.attributes.items():
        if people := counts.people[attribute.codes < 0].sum():
            notes.append(
                f"“{name}” is missing for {people:,} of the people, who are a group of their own."
            )
    if roles.outcome and (people := counts.people[counts.outcome < 0].sum()):
        notes.append(
            f"“{roles.outcome}” is missing for {people:,} of the people. They count towards "
            "selection alone. The other rates mislead if it is the decision that hides an outcome."
        )
    rates = table.overall.rates
    if (
        roles.outcome
        and not table.decision
        and (rates["true_positive"].high or 1) < (rates["false_positive"].low or 0)
    ):
        notes.append(
            "Positive decisions go with negative outcomes. If the two columns point opposite ways, "
            "name the outcome that a positive decision predicts, with `positive`."
        )
    return notes
