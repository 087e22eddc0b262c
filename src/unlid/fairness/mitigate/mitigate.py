"""`unlid.mitigate`: the frontier of accuracy against a gap, and a rule that lies on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Unpack, get_args

import numpy as np

from unlid import progress
from unlid.errors import InputError, check_choice, checked_seed
from unlid.estimates import Integers, Mean, estimates, proportion
from unlid.fairness.members import Members
from unlid.fairness.mitigate.criteria import Criterion, criterion_named, gaps, group_shares
from unlid.fairness.mitigate.regulariser import Problem
from unlid.fairness.mitigate.result import Choice, GroupRates, Method, Mitigation
from unlid.fairness.mitigate.rules import Cutoff, LinearRule, ThresholdRule, members_for
from unlid.fairness.mitigate.thresholds import Ladder, group_thresholds, shared_threshold
from unlid.files.tables.arguments import Names, PerColumn, several, share
from unlid.files.tables.features import take, usable_features
from unlid.files.tables.options import Reading
from unlid.files.tables.rows import Rows, open_rows
from unlid.models.tabular.design import Term, design_matrix
from unlid.models.tabular.learners import split

_FEWEST_ROWS = 200
_FEWEST_IN_GROUP = 50  # Training rows. A smaller group's rates are too coarse to be held to a gap.
_MOST_FITTED = 200_000
_HELD_OUT = 0.3
_STOPS = (0.75, 0.5, 0.3, 0.15, 0.05)  # Along the frontier, as shares of the first gap.

_Rule = LinearRule | ThresholdRule
_Search = Callable[[float], _Rule]  # From a tolerance.


@dataclass(frozen=True, eq=False)
class _Training:
    rows: Rows
    chosen: Integers
    outcome: Integers
    owners: Integers  # −1 in a group that is too small.
    criterion: Criterion


def mitigate(
    source: Any,
    *,
    group: Names,
    outcome: str,
    score: str | None = None,
    positive: PerColumn | None = None,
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
        criterion: "demographic-parity", "equal-opportunity" or "equalized-odds".
        tolerance: The largest difference between any two groups, on the training rows.
        method: "regulariser" or "threshold", by whether there is a `score`; or "group-thresholds".
        features: The columns to train on. The default is all that have no other part.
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
    ) as rows:
        rows = rows.having(outcome, rows.yes_or_no(outcome, positive)[0] >= 0, _FEWEST_ROWS)
        if score is not None:
            rows = rows.having(score, ~np.isnan(rows[score].numbers()), _FEWEST_ROWS)
        truth, members = rows.yes_or_no(outcome, positive)[0], Members.of(rows, groups, bands)
        train, test = _split(rows, held_out, truth, seed)
        is_large = (
            np.bincount(members.owners[train], minlength=len(members.keys)) >= _FEWEST_IN_GROUP
        )
        if is_large.sum() < 2:
            raise InputError(f"This takes two groups with {_FEWEST_IN_GROUP} training rows each.")
        owners = np.where(is_large[members.owners], members.owners, -1)
        training = _Training(rows, train, truth[train], owners[train], goal)
        search = (
            _regulariser(training)
            if score is None
            else _thresholds(training, score, members, method)
        )

        def shares_of(decision: Integers, chosen: Integers) -> dict[str, Any]:
            return group_shares(
                decision[chosen], truth[chosen], members.owners[chosen], len(is_large)
            )

        def gaps_of(decision: Integers, chosen: Integers) -> dict[str, Any]:
            return gaps(
                {name: each[is_large] for name, each in shares_of(decision, chosen).items()}
            )

        progress.step("Finding the frontier")
        rules = {1.0: search(1.0), tolerance: search(tolerance)}
        before = rules[1.0].decide(rows)
        first_gap = gaps_of(before, train)[goal].value or 0
        stops = [round(each * first_gap, 3) for each in _STOPS]
        rules |= {
            each: search(each) for each in stops if each and abs(each - tolerance) > 0.3 * tolerance
        }
        frontier, rates = [], {}
        for limit in sorted(rules, reverse=True):
            progress.step(f"Testing a gap of {limit:.1%}")
            decision = before if limit == 1 else rules[limit].decide(rows)
            is_right = (decision == truth)[test]
            frontier.append(
                Choice(
                    tolerance=limit,
                    training_gap=gaps_of(decision, train)[goal].value or 0,
                    accuracy=proportion(is_right.sum(), len(test)),
                    cost=(Mean.of((before == truth)[test]) - Mean.of(is_right)).estimate(),
                    selection=proportion(decision[test].sum(), len(test)),
                    gaps=gaps_of(decision, test),
                )
            )
            rates[limit] = {
                name: estimates(each.interval) for name, each in shares_of(decision, test).items()
            }

    sizes = np.bincount(members.owners[test], minlength=len(is_large)).tolist()
    rule = rules[tolerance]
    result = Mitigation(
        source=rows.table.name,
        count=len(rows),
        seed=seed,
        reading=tuple(rows.notes),
        method=method,
        criterion=goal,
        tolerance=tolerance,
        by=members.by,
        tested=len(test),
        majority=proportion((truth[test] == round(truth[train].mean())).sum(), len(test)),
        frontier=tuple(frontier),
        groups=tuple(
            GroupRates(
                key,
                sizes[at],
                bool(is_large[at]),
                *(
                    {name: each[at] for name, each in rates[limit].items()}
                    for limit in (1.0, tolerance)
                ),
            )
            for at, key in enumerate(members.keys)
        ),
        linear=rule if isinstance(rule, LinearRule) else None,
        thresholds=rule if isinstance(rule, ThresholdRule) else None,
    )
    result.protect(*rows.table.paths)
    return result


def _split(rows: Rows, held_out: str | None, truth: Integers, seed: int) -> Sequence[Integers]:
    test, train = split(len(rows), seed, _HELD_OUT, most=len(rows))
    if held_out is not None:
        is_test = rows.yes_or_no(held_out, None)[0] == 1
        order = np.r_[train, test]
        train, test = order[~is_test[order]], order[is_test[order]]
    if len(train) > _MOST_FITTED:
        rows.notes.append(f"The rule was fitted to {_MOST_FITTED:,} of the training rows.")
    if len(np.unique(truth[train := train[:_MOST_FITTED]])) < 2:
        raise InputError("The training rows have a single class.")
    return train, test


def _regulariser(training: _Training) -> _Search:
    progress.step("Training")
    features = take(usable_features(training.rows), training.chosen)
    terms = tuple(map(Term.of, features))
    problem = Problem(
        design_matrix(terms, features), training.outcome, training.owners, training.criterion
    )
    return lambda tolerance: LinearRule(terms, tuple(problem.within(tolerance).weights.tolist()))


def _thresholds(training: _Training, name: str, members: Members, method: Method) -> _Search:
    values, outcome, owners = training.rows[name], training.outcome, training.owners
    score = values.numbers()[training.chosen]
    if np.ptp(score) == 0:
        raise InputError(f"“{values.name}” is constant, so it has no thresholds.")
    if Mean.auc(score, outcome == 1).estimate().is_below(0.5):
        raise InputError(
            f"Higher values of “{values.name}” go with the negative outcome. Name the one that "
            "they predict with `positive`."
        )

    def finite(threshold: float) -> float | None:
        return threshold if np.isfinite(threshold) else None

    def shared(tolerance: float) -> ThresholdRule:
        found = shared_threshold(score, outcome, owners, training.criterion, tolerance)
        return ThresholdRule(values.name, finite(found), {}, ())

    if method == "threshold":
        return shared
    bands = {each: attribute.edges for each, attribute in members.attributes.items()}
    keys, large, free = (
        members_for(training.rows, bands).keys,
        np.unique(owners[owners >= 0]),
        shared(1),
    )
    ladders = [
        Ladder.of(score[owners == each], outcome[owners == each], training.criterion)
        for each in large
    ]

    def separate(tolerance: float) -> ThresholdRule:
        found = zip(large, group_thresholds(ladders, tolerance), strict=True)
        return ThresholdRule(
            values.name,
            free.default,
            bands,
            tuple(Cutoff(keys[at], finite(each)) for at, each in found),
        )

    return lambda tolerance: free if tolerance == 1 else separate(tolerance)
