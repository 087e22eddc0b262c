"""What each rule, from the most accurate to the fairest, does to the held-out rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from unlid import progress
from unlid.estimates import (
    FEWEST_SHOWN,
    UNDEFINED,
    Estimate,
    Flags,
    Integers,
    Mean,
    Proportion,
    estimates,
    proportion,
)
from unlid.fairness.grouping import Grouping
from unlid.fairness.mitigate.criteria import Criterion, gaps, group_shares
from unlid.fairness.mitigate.result import Choice, GroupRates
from unlid.fairness.mitigate.rules import LinearRule, ThresholdRule

# From a tolerance, a rule and its decision on each row.
Search = Callable[[float], tuple[LinearRule | ThresholdRule, Integers]]

_CURVE_SHARES = (0.75, 0.5, 0.3, 0.15, 0.05)  # Along the frontier, as shares of the first gap.


@dataclass(frozen=True, eq=False)
class Frontier:
    truth: Integers
    grouping: Grouping
    is_held: Flags  # For each group, whether its rates count in a gap.
    criterion: Criterion
    train: Integers
    test: Integers

    def explore(
        self, search: Search, tolerance: float, chosen: Integers
    ) -> tuple[tuple[Choice, ...], tuple[GroupRates, ...]]:
        """`chosen` holds the decisions of the rule at `tolerance`."""
        before = search(1.0)[1]
        first_gap = self._gaps(before, self.train)[self.criterion].value or 0
        stops = {round(share * first_gap, 3) for share in _CURVE_SHARES} - {0}
        limits = {
            1.0,
            tolerance,
            *(stop for stop in stops if abs(stop - tolerance) > 0.3 * tolerance),
        }
        known, choices = {1.0: before, tolerance: chosen}, []
        for limit in sorted(limits, reverse=True):
            progress.step(f"Testing a gap of {limit:.1%}")
            decision = known[limit] if limit in known else search(limit)[1]
            choices.append(self._choice(limit, decision, before))
        return tuple(choices), self._groups(before, chosen)

    def _shares(self, decision: Integers, rows: Integers) -> dict[str, Proportion]:
        group_ids = self.grouping.group_ids[rows]
        return group_shares(decision[rows], self.truth[rows], group_ids, len(self.is_held))

    def _gaps(self, decision: Integers, rows: Integers) -> dict[str, Estimate]:
        shares = self._shares(decision, rows)
        is_used = self.is_held & (shares["selection"].whole >= FEWEST_SHOWN)
        return gaps({name: share[is_used] for name, share in shares.items()})

    def _choice(self, limit: float, decision: Integers, before: Integers) -> Choice:
        test = self.test
        is_right, was_right = ((answers == self.truth)[test] for answers in (decision, before))
        return Choice(
            tolerance=limit,
            training_gap=self._gaps(decision, self.train)[self.criterion].value or 0,
            accuracy=proportion(is_right.sum(), len(test)),
            cost=(Mean.of(was_right) - Mean.of(is_right)).estimate(),
            selection=proportion(decision[test].sum(), len(test)),
            gaps=self._gaps(decision, test),
        )

    def _groups(self, before: Integers, after: Integers) -> tuple[GroupRates, ...]:
        sizes = np.bincount(
            self.grouping.group_ids[self.test], minlength=len(self.is_held)
        ).tolist()
        rates = [
            {
                name: estimates(share.interval)
                for name, share in self._shares(answers, self.test).items()
            }
            for answers in (before, after)
        ]

        def shown(figures: dict[str, list[Estimate]], at: int) -> dict[str, Estimate]:
            is_shown = sizes[at] >= FEWEST_SHOWN
            return {name: found[at] if is_shown else UNDEFINED for name, found in figures.items()}

        return tuple(
            GroupRates(
                key, sizes[at], bool(self.is_held[at]), shown(rates[0], at), shown(rates[1], at)
            )
            for at, key in enumerate(self.grouping.keys)
        )
