"""From counts to the table of one grouping: rates, gaps, verdicts and impact."""

from dataclasses import dataclass

import numpy as np

from unlid.estimates import Estimate, Share, estimates
from unlid.fairness.audit import gaps, rates
from unlid.fairness.audit.counts import Counts
from unlid.fairness.audit.groups import Grouping
from unlid.fairness.audit.impact import impacts
from unlid.fairness.audit.impossibility import impossibility
from unlid.fairness.audit.result import Effect, Gap, Group, GroupTable, Impact, Key, Scores
from unlid.fairness.audit.scores import Scale, calibration

_JUDGED = 5  # Selection, the two error rates, precision, and calibration.


@dataclass(frozen=True, eq=False)
class Tabulator:
    counts: Counts
    scale: Scale | None
    outcomes: bool
    effects: tuple[Effect, ...]
    tolerance: float
    tables: int

    @property
    def families(self) -> int:
        """Each table's tests of one measure are a family, and all share one risk of a false gap."""
        return self.tables * (_JUDGED if self.outcomes else 1)

    def table(self, grouping: Grouping, decision_class: str | None) -> GroupTable:
        size, reference = len(grouping.keys), grouping.reference
        decision, outcome = self.counts.binary(decision_class)
        confusion = rates.confusion(grouping.owners, decision, outcome, self.counts.people, size)
        shares = rates.shares(confusion, outcomes=self.outcomes)
        favoured = {
            effect: impacts(shares["selection"], grouping.is_known, effect, self.families)
            for effect in self.effects
        }
        impact: list[dict[Effect, Impact]] = [
            {effect: found for effect, (_, each) in favoured.items() if (found := each[at])}
            for at in range(size)
        ]
        *groups, overall = self._groups(
            [*grouping.keys, ()],
            np.concatenate([confusion, confusion.sum(0, keepdims=True)]),
            [*self._gaps(grouping, shares), {}],
            [*impact, {}],
            self._profiles(grouping),
        )
        criteria = rates.criteria(outcomes=self.outcomes, scores=self.scale is not None)
        return GroupTable(
            by=grouping.by,
            decision=decision_class,
            reference=grouping.keys[reference],
            groups=tuple(groups),
            overall=overall,
            criteria={
                name: gaps.worst(
                    each.gaps[key].verdict for each in groups if each.gaps for key in keys
                )
                for name, keys in criteria.items()
            },
            most_favoured={effect: grouping.keys[best] for effect, (best, _) in favoured.items()},
            impossibility=(
                impossibility(groups, groups[reference])
                if self.outcomes and len(grouping.by) == 1
                else None
            ),
        )

    def _gaps(self, grouping: Grouping, shares: dict[str, Share]) -> list[dict[str, Gap]]:
        sizes, reference = shares["selection"].whole, grouping.reference
        found = gaps.judged(
            gaps.Comparison.of(shares, reference), sizes, reference, self.tolerance, self.families
        )
        if self.scale is None or not self.outcomes:
            return found
        comparison = calibration(self.scale.counts(grouping.owners, len(sizes)), reference)
        families = self.families * len(comparison.names)
        more = gaps.judged(comparison, sizes, reference, self.tolerance, families)
        return [one | other for one, other in zip(found, more, strict=True)]

    def _profiles(self, grouping: Grouping) -> list[Scores | None]:
        """Of each group and of everyone. Intersections have none."""
        if self.scale is None or len(grouping.by) > 1:
            return [None] * (len(grouping.keys) + 1)
        return [*self.scale.profiles(grouping.owners, len(grouping.keys)), self.scale.overall]

    def _groups(
        self,
        keys: list[Key],
        confusion: rates.Confusion,
        gaps: list[dict[str, Gap]],
        impact: list[dict[Effect, Impact]],
        profiles: list[Scores | None],
    ) -> list[Group]:
        shares = rates.shares(confusion, outcomes=self.outcomes)
        figures: list[Estimate] = estimates(Share.stacked(shares.values()).interval)
        groups = []
        for at, (declined, selected) in enumerate(confusion.tolist()):
            (tn, fn, _), (fp, tp, _) = (declined, selected) if self.outcomes else [[None] * 3] * 2
            own = dict(zip(shares, figures[at :: len(keys)], strict=True))
            count = sum(declined + selected)
            groups.append(
                Group(
                    keys[at],
                    count,
                    sum(selected),
                    tp,
                    fp,
                    tn,
                    fn,
                    own,
                    gaps[at],
                    impact[at],
                    profiles[at],
                )
            )
        return groups
