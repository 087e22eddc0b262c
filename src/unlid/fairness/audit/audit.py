"""From a table of decisions to who is treated differently."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack, get_args

from unlid.errors import InputError, check_choice, checked_int, checked_seed
from unlid.estimates import Integers, tally
from unlid.fairness.audit.counts import Counts, Meanings, count
from unlid.fairness.audit.gates import Rule
from unlid.fairness.audit.groups import groupings, references
from unlid.fairness.audit.notes import first_screen
from unlid.fairness.audit.questions import add_questions, direction_of
from unlid.fairness.audit.result import Audit, Effect, Gate, GroupTable, Settings
from unlid.fairness.audit.roles import Roles
from unlid.fairness.audit.sample import sample
from unlid.fairness.audit.tables import TableBuilder
from unlid.fairness.audit.withholding import disclosure_safe_tables, without_lone_results
from unlid.files.tables.arguments import PerColumn, band_edges, number, several, share
from unlid.files.tables.direction import Direction
from unlid.files.tables.headcounts import chosen_weight, headcount_doubt
from unlid.files.tables.options import Reading, TableOptions
from unlid.files.tables.questions import Questions
from unlid.files.tables.table import open_table
from unlid.slices.search import find_slices

EXAMPLE = Path(__file__).parents[2] / "data" / "compas.csv"


def audit_table(
    source: Any,
    *,
    group: str | Iterable[str] | None,
    decision: str | None,
    score: str | None,
    threshold: float | str | None,
    direction: Direction | None,
    outcome: str | None,
    positive: PerColumn | None,
    blank: PerColumn | None,
    weight: str | None,
    effect: Effect | None,
    reference: PerColumn | None,
    tolerance: float | str,
    bands: PerColumn | None,
    min_group: int,
    slices: bool,
    seed: int,
    fail_if: str | Iterable[str] | None,
    example: bool,
    **reading: Unpack[Reading],
) -> Audit:
    """See `unlid.audit`."""
    if (source is None) != example:
        raise InputError("Give one thing to audit: a table, or `example`.")
    if example:
        source, score, outcome, weight = EXAMPLE, "decile_score", "two_year_recid", "count"
        threshold, effect = 5 if threshold is None else threshold, effect or "harms"
        reference = reference or (None if group else "Caucasian")
        group = group or ["race", "sex"]
    check_choice("effect", effect, (None, *get_args(Effect)))
    check_choice("direction", direction, (None, *get_args(Direction)))
    fewest = checked_int("min_group", min_group, 1, 10**6)
    seed, tolerance = checked_seed(seed), share("tolerance", tolerance)
    decision, score, outcome = (
        None if column is None else str(column) for column in (decision, score, outcome)
    )
    cut = None if threshold is None else number("threshold", threshold)
    roles = Roles(several(group), decision, score, cut, outcome, chosen_weight(weight), direction)
    if slices and outcome is None:
        raise InputError("`slices` looks for errors, so it needs `outcome`.")
    rules = [Rule.parsed(text, roles, effect, tolerance) for text in several(fail_if)]
    options = TableOptions.checked(**reading)

    with open_table(source, roles.names, options, all_columns=slices) as table:
        roles, questions = roles.found_in(table), Questions()
        meanings = Meanings(positive, blank, band_edges(bands, roles.groups))
        counts = count(table, roles, meanings, questions)
        add_questions(counts, roles, effect, tolerance, questions)
        with questions.gathering():
            direction = direction_of(counts, roles)
        questions.ask()
        doubt = headcount_doubt(table, roles.names) if weight is None else None
        others = sample(table, roles, counts) if slices else None

    ways, classes = groupings(counts), _classes(counts, fewest)
    counts = without_lone_results(counts, ways, fewest)
    builder = TableBuilder(
        counts=counts,
        people=counts.people,
        outcomes=outcome is not None,
        threshold=cut,
        direction=direction or "higher",
        effects=(effect,) if effect else get_args(Effect),
        tolerance=tolerance,
        fewest=fewest,
        tables=len(ways) * len(classes),
    )

    def tabulate(people: Integers) -> list[GroupTable]:
        nonlocal builder
        builder = replace(builder, people=people)
        compared = [*zip(ways, references(ways, counts, people, reference, fewest), strict=True)]
        return [builder.table(*way, name) for name in classes for way in compared]

    tables = disclosure_safe_tables(ways, counts.people, fewest, tabulate)
    everyone = tables.shown[0].overall
    if everyone.selected in (0, everyone.count) and not counts.classes.names:
        raise InputError(
            f"Outside groups of under {fewest} people, everyone has the same decision, so no gap "
            "could show. Lower `min_group` to see those groups."
        )
    gates = [rule.applied(tables.whole, tables.shown) for rule in rules]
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
            direction=builder.direction,
            min_group=fewest,
        ),
        rows=counts.rows,
        count=int(counts.people.sum()),
        left_out=counts.left_out,
        tables=tuple(tables.shown),
        score_bands=builder.scale.described if builder.scale else None,
        slices=find_slices(others, seed) if others else None,
        gates=tuple(Gate(gate.rule, False, "", False, doubt) if doubt else gate for gate in gates),
        notes=first_screen(counts, roles, tables, fewest),
        reading=tuple(counts.log.notes),
        read_as=tuple(counts.log.columns.values()),
        doubt=doubt,
    )
    result.protect(*table.paths)
    return result


def _classes(counts: Counts, fewest: int) -> list[str | None]:
    """Each that is set against the rest. A rare one may name a person, and has no table."""
    names = counts.classes.names
    if not names:
        return [None]
    sizes = tally(counts.decision, counts.people, len(names))
    common: list[str | None] = [names[at] for at, size in enumerate(sizes) if size >= fewest]
    if not common:
        raise InputError(
            f"No class of decisions has {fewest} people. Name the positive ones with "
            "`positive`, or lower `min_group`."
        )
    if rare := len(names) - len(common):
        counts.log.assume(
            f"{rare:,} of the classes went to under {fewest} people, and have no table."
        )
    return common
