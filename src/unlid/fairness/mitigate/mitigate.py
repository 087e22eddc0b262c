"""`unlid.mitigate`: the frontier of accuracy against a gap, and a rule that lies on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack, get_args

import numpy as np

from unlid import progress
from unlid.errors import InputError, check_choice, checked_seed
from unlid.estimates import FEWEST_SHOWN, Integers, Mean, proportion
from unlid.fairness.disclosure import without_lone_groups
from unlid.fairness.grouping import Grouping
from unlid.fairness.mitigate.criteria import Criterion, criterion_named
from unlid.fairness.mitigate.frontier import Frontier, Search
from unlid.fairness.mitigate.inputs import rule_inputs
from unlid.fairness.mitigate.regulariser import PenalisedLogistic
from unlid.fairness.mitigate.result import Method, Mitigation
from unlid.fairness.mitigate.rules import (
    Cutoff,
    LinearRule,
    ThresholdRule,
    attributes_for,
    values_seen,
)
from unlid.fairness.mitigate.thresholds import ThresholdCurve, group_thresholds, shared_threshold
from unlid.files.tables.arguments import Names, PerColumn, several, share
from unlid.files.tables.direction import Direction, settled, sign
from unlid.files.tables.features import Feature, take
from unlid.files.tables.options import Reading
from unlid.files.tables.rows import Rows, open_rows
from unlid.models.tabular.bounds import plausible_bounds
from unlid.models.tabular.design import Term, design_matrix
from unlid.models.tabular.learners import split
from unlid.report.table_result import logged

_FEWEST_ROWS = 200
_FEWEST_IN_GROUP = 50  # Training rows. A smaller group's rates are too coarse to be held to a gap.
_MOST_FITTED = 200_000
_HELD_OUT = 0.3
_ALMOST_NOBODY = 0.05  # A share of the people; and under a quarter of what the outcomes suggest.


@dataclass(frozen=True, eq=False)
class _Training:
    rows: Rows
    chosen: Integers
    outcome_name: str
    outcome: Integers
    group_ids: Integers  # −1 in a group that is too small, or unknown.
    criterion: Criterion


def mitigate(
    source: Any,
    *,
    group: Names,
    outcome: str,
    score: str | None = None,
    direction: Direction | None = None,
    positive: PerColumn | None = None,
    blank: PerColumn | None = None,
    criterion: str = "demographic-parity",
    tolerance: float | str = 0.01,
    method: Method | None = None,
    features: Names | None = None,
    drop: Names | None = None,
    held_out: str | None = None,
    bands: PerColumn | None = None,
    weight: str | None = None,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Mitigation:
    """Show what accuracy it costs to close a gap, and give a rule that closes it.

    Args:
        source: A table, as for `audit`, which has the arguments that are not described here.
        score: An existing model's scores, to find thresholds for. Without it, a model is trained.
        direction: Whether "higher" scores, the default, or "lower" ones get a positive decision.
        criterion: "demographic-parity", "equal-opportunity" or "equalized-odds".
        tolerance: The largest difference between any two groups, on the training rows.
        method: "regulariser" or "threshold", by whether there is a `score`; or "group-thresholds".
        features: The columns to train on. The default is all that have no other part, less those
            that name a protected attribute or restate the outcome.
        drop: Columns not to train on.
        held_out: A yes-or-no column that marks the test rows. The default is 30% at random.
    """
    goal, tolerance, seed = (
        criterion_named(criterion),
        share("tolerance", tolerance),
        checked_seed(seed),
    )
    method = method or ("regulariser" if score is None else "threshold")
    check_choice("method", method, get_args(Method))
    check_choice("direction", direction, (None, *get_args(Direction)))
    if (method == "regulariser") != (score is None):
        raise InputError("The `method` regulariser trains a model, and the others need a `score`.")
    if not (groups := several(group)):
        raise InputError("Name a column of groups with `group`.")
    named = [*groups, outcome, score, held_out]
    with open_rows(
        source,
        named,
        reading,
        features=score is None and (features or None),
        drop=drop,
        weight=weight,
        bands=bands,
        blank=blank,
    ) as rows:
        rows = rows.having(outcome, rows.yes_or_no(outcome, positive)[0] >= 0, _FEWEST_ROWS)
        if score is not None:
            rows = rows.having(score, ~np.isnan(rows.numbers(score)), _FEWEST_ROWS)
        truth, grouping = rows.yes_or_no(outcome, positive)[0], Grouping.of(rows, groups, bands)
        train, test = _split(rows, held_out, truth, seed)
        sizes = np.bincount(grouping.group_ids[train], minlength=len(grouping.keys))
        is_held = grouping.is_known & (sizes >= _FEWEST_IN_GROUP)
        if is_held.sum() < 2:
            raise InputError(f"This takes two groups with {_FEWEST_IN_GROUP} training rows each.")
        group_ids = np.where(is_held[grouping.group_ids], grouping.group_ids, -1)
        training = _Training(rows, train, rows[outcome].name, truth[train], group_ids[train], goal)
        protected: tuple[str, ...] = ()
        if score is None:
            inputs, protected = rule_inputs(
                rows, grouping, truth, train, seed, named=bool(features)
            )
            search = _regulariser(training, inputs)
        else:
            search = _thresholds(training, score, direction, grouping, method)
        progress.step("Finding the frontier")
        rule, decision = search(tolerance)
        train, test = _judged(rows, grouping, decision, train, test)
        frontier = Frontier(truth, grouping, is_held, goal, train, test)
        choices, groups_rates = frontier.explore(search, tolerance, decision)

    is_usable = not _is_degenerate(decision[train].mean(), truth[train].mean())
    result = Mitigation(
        source=rows.table.name,
        count=len(rows),
        seed=seed,
        **logged(rows.log),
        method=method,
        criterion=goal,
        tolerance=tolerance,
        by=grouping.by,
        tested=len(test),
        majority=proportion((truth[test] == round(truth[train].mean())).sum(), len(test)),
        frontier=choices,
        groups=groups_rates,
        linear=rule if is_usable and isinstance(rule, LinearRule) else None,
        thresholds=rule if is_usable and isinstance(rule, ThresholdRule) else None,
        protected=protected,
    )
    result.protect(*rows.table.paths)
    return result


def _judged(
    rows: Rows, grouping: Grouping, decision: Integers, train: Integers, test: Integers
) -> tuple[Integers, Integers]:
    """The rows that the rule decides, less the held-out ones that subtraction would reveal."""
    if undecided := int((decision < 0).sum()):
        rows.log.assume(
            f"The rule leaves {undecided:,} of these rows undecided, for a blank or odd value. "
            "They are in no figure."
        )
    is_tested = np.bincount(test, minlength=len(rows)) * (decision >= 0)
    test = test[without_lone_groups([grouping], is_tested, FEWEST_SHOWN)[test] > 0]
    if not len(test) or not (decision[train] >= 0).any():
        raise InputError("Too few rows are left to test the rule on. Name fewer `features`.")
    return train[decision[train] >= 0], test


def _is_degenerate(selected: float, positive: float) -> bool:
    """Whether all but a few get one decision, though the other outcome is common."""
    return any(
        share < min(_ALMOST_NOBODY, outcomes / 4)
        for share, outcomes in ((selected, positive), (1 - selected, 1 - positive))
    )


def _split(rows: Rows, held_out: str | None, truth: Integers, seed: int) -> Sequence[Integers]:
    test, train = split(len(rows), seed, _HELD_OUT, most=len(rows))
    if held_out is not None:
        is_test = replace(rows, blanks={None: "no"}).yes_or_no(held_out, None)[0] == 1
        order = np.r_[train, test]
        train, test = order[~is_test[order]], order[is_test[order]]
    if len(train) > _MOST_FITTED:
        rows.log.note(f"The rule was fitted to {_MOST_FITTED:,} of the training rows.")
    if len(np.unique(truth[train := train[:_MOST_FITTED]])) < 2:
        raise InputError("The training rows have a single class.")
    return train, test


def _regulariser(training: _Training, inputs: list[Feature]) -> Search:
    progress.step("Training")
    features = take(inputs, training.chosen)
    terms = tuple(map(Term.of, features))
    used = np.all([*map(Term.can_read, terms, features)], axis=0)
    if len(np.unique(training.outcome[used])) < 2:
        raise InputError("Too few rows have a common value in every column. Name fewer `features`.")
    problem = PenalisedLogistic(
        design_matrix(terms, take(features, used)),
        training.outcome[used],
        training.group_ids[used],
        training.criterion,
    )
    table = training.rows.table
    units = {term.column: unit for term in terms if (unit := table.unit_of(term.column))}

    def fitted(tolerance: float) -> LinearRule:
        return LinearRule(terms, tuple(problem.within(tolerance).weights.tolist()), units)

    encoded = fitted(1).encode(training.rows)
    return lambda tolerance: ((rule := fitted(tolerance)), rule.decide_encoded(*encoded).codes)


def _thresholds(
    training: _Training, name: str, given: Direction | None, grouping: Grouping, method: Method
) -> Search:
    rows, outcome, group_ids = training.rows, training.outcome, training.group_ids
    name, score = rows[name].name, rows[name].numbers()[training.chosen]
    if np.ptp(score) == 0:
        raise InputError(f"“{name}” is constant, so it has no thresholds.")
    direction = settled(
        given, Mean.auc(score, outcome == 1).estimate(), name, training.outcome_name
    )
    score, bounds = sign(direction) * score, plausible_bounds(rows[name].numbers())

    def finite(threshold: float) -> float | None:
        return sign(direction) * threshold + 0 if np.isfinite(threshold) else None

    def shared(tolerance: float) -> ThresholdRule:
        found = shared_threshold(score, outcome, group_ids, training.criterion, tolerance)
        return ThresholdRule(name, finite(found), {}, (), direction, bounds=bounds)

    def decided(rule: ThresholdRule) -> tuple[ThresholdRule, Integers]:
        return rule, rule.decide(rows).codes

    if method == "threshold":
        return lambda tolerance: decided(shared(tolerance))
    bands = {column: attribute.edges for column, attribute in grouping.attributes.items()}
    attributes, held, free = (
        attributes_for(rows, bands),
        np.unique(group_ids[group_ids >= 0]),
        shared(1),
    )
    keys = Grouping.crossed(attributes).keys
    seen = {column: values_seen(rows[column], found) for column, found in attributes.items()}
    curves = [
        ThresholdCurve.of(
            score[group_ids == group_id], outcome[group_ids == group_id], training.criterion
        )
        for group_id in held
    ]

    def separate(tolerance: float) -> ThresholdRule:
        found = zip(held, group_thresholds(curves, tolerance), strict=True)
        cutoffs = tuple(Cutoff(keys[at], finite(threshold)) for at, threshold in found)
        return ThresholdRule(name, free.default, bands, cutoffs, direction, seen, bounds)

    return lambda tolerance: decided(free if tolerance == 1 else separate(tolerance))
