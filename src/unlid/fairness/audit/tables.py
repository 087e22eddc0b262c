"""From counts to the table of one grouping: rates, gaps, verdicts and impact."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unlid.estimates import UNDEFINED, Flags, Integers, Proportion, estimates
from unlid.fairness.audit import gaps, rates
from unlid.fairness.audit.counts import Counts
from unlid.fairness.audit.impact import impacts
from unlid.fairness.audit.impossibility import impossibility
from unlid.fairness.audit.pairs import pair_gaps
from unlid.fairness.audit.result import Effect, Gap, Group, GroupTable, Scores
from unlid.fairness.audit.scores import BinnedScores, calibration
from unlid.fairness.grouping import Grouping
from unlid.files.tables.direction import Direction

_JUDGED = 5  # Selection, the two error rates, precision, and calibration.
_WITHHELD = Gap(UNDEFINED, UNDEFINED, None, None, "withheld", None)


@dataclass(frozen=True, eq=False)
class TableBuilder:
    counts: Counts
    people: Integers  # Of each cell: 0 where they are left out to keep them from being known.
    outcomes: bool
    threshold: float | None
    direction: Direction
    effects: tuple[Effect, ...]
    tolerance: float
    fewest: int  # People, below which a group is compared with no other.
    tables: int

    @property
    def families(self) -> int:
        """Each table's tests of one measure are a family, and all share one risk of a false gap."""
        return self.tables * (_JUDGED if self.outcomes else 1)

    @cached_property
    def scale(self) -> BinnedScores | None:
        return self._scale(self.people)

    def _scale(self, people: Integers) -> BinnedScores | None:
        scores = self.counts.scores
        if scores is None or not people[np.isfinite(scores)].any():
            return None
        return BinnedScores.of(scores, self.counts.outcome, people, self.threshold, self.direction)

    def table(self, grouping: Grouping, reference: int, decision_class: str | None) -> GroupTable:
        size = len(grouping.keys)
        decision, outcome = self.counts.binary(decision_class)
        confusion = rates.confusion(grouping.group_ids, decision, outcome, self.people, size)
        sizes = confusion.sum((1, 2))
        is_shown, known = sizes >= self.fewest, int(sizes[grouping.is_known].sum())
        is_judged = is_shown & grouping.is_known
        # The last row is everyone. Small groups take no part in any test.
        confusion = np.concatenate([confusion * is_shown[:, None, None], [confusion.sum(0)]])
        shares = rates.shares(confusion, outcomes=self.outcomes)
        unknowable = rates.unknowable(confusion, is_judged) if self.outcomes else {}
        for name, is_unknowable in unknowable.items():
            shares[name] = Proportion(
                shares[name].part * ~is_unknowable, shares[name].whole * ~is_unknowable
            )
        own = {name: share[:-1] for name, share in shares.items()}
        favoured = {
            effect: impacts(own["selection"], is_judged, known, effect, self.families)
            for effect in self.effects
        }
        found = [*self._gaps(grouping, own, is_shown, reference, unknowable), {}]
        profiles = self._profiles(grouping, unknowable.get("base"))
        figures = estimates(Proportion.stacked(shares.values()).interval)
        groups = []
        for at, (key, (declined, selected)) in enumerate(
            zip([*grouping.keys, ()], confusion.tolist(), strict=True)
        ):
            (tn, fn, _), (fp, tp, _) = (declined, selected) if self.outcomes else [[None] * 3] * 2
            has_impact = at < size and is_judged[at]
            groups.append(
                Group(
                    key,
                    int(sizes[at]) if at < size else sum(declined + selected),
                    sum(selected),
                    *(tp, fp, tn, fn),
                    rates=dict(zip(shares, figures[at :: size + 1], strict=True)),
                    gaps=found[at],
                    impact={effect: row[at] for effect, (_, row) in favoured.items() if has_impact},
                    scores=profiles[at],
                )
            )
        overall = groups.pop()
        compared = [group for group in groups if group.gaps and None not in group.group]
        criteria = rates.criteria(outcomes=self.outcomes, scores=self.scale is not None)
        measures = dict.fromkeys(key for keys in criteria.values() for key in keys if key in shares)
        pairs = pair_gaps(compared, measures, known, self.tolerance, self.families)
        return GroupTable(
            by=grouping.by,
            decision=decision_class,
            reference=grouping.keys[reference],
            groups=tuple(groups),
            overall=overall,
            criteria={
                name: "gap"
                if any(pair.measure in keys for pair in pairs)
                else gaps.worst(group.gaps[key].verdict for group in compared for key in keys)
                for name, keys in criteria.items()
            },
            most_favoured={effect: grouping.keys[best] for effect, (best, _) in favoured.items()},
            impossibility=(
                impossibility(groups, groups[reference])
                if self.outcomes and len(grouping.by) == 1
                else None
            ),
            pairs=pairs,
        )

    def _gaps(
        self,
        grouping: Grouping,
        shares: dict[str, Proportion],
        is_shown: Flags,
        reference: int,
        unknowable: dict[str, Flags],
    ) -> list[dict[str, Gap]]:
        sizes, is_known = shares["selection"].whole, grouping.is_known
        comparison = gaps.Comparison.of(shares, reference, is_known)
        found = gaps.judged(comparison, sizes, is_known, reference, self.tolerance, self.families)
        for name, is_unknowable in unknowable.items():
            for at in np.flatnonzero(is_unknowable[:-1] | is_unknowable[reference]):
                found[at] = found[at] and found[at] | {name: _WITHHELD}
        if self.scale is None or not self.outcomes:
            return found
        # The bands are those of the known groups' scores, so that the unknown do not move them.
        scale = (
            self.scale
            if is_known.all()
            else self._scale(self.people * is_known[grouping.group_ids])
        )
        counts = (scale or self.scale).counts(grouping.group_ids, len(sizes), self.people)
        comparison = calibration(counts * is_shown[:, None, None], reference, is_known)
        if self.direction == "lower":
            overall, first, second = comparison.names
            comparison = replace(comparison, names=(overall, second, first))
        families = self.families * len(comparison.names)
        more = gaps.judged(comparison, sizes, is_known, reference, self.tolerance, families)
        return [one | other for one, other in zip(found, more, strict=True)]

    def _profiles(self, grouping: Grouping, is_partial: Flags | None) -> list[Scores | None]:
        """Of each group and of everyone. Intersections have none.

        An AUC needs the outcomes of both decisions, and is undefined where they are `is_partial`.
        """
        if self.scale is None or len(grouping.by) > 1:
            return [None] * (len(grouping.keys) + 1)
        profiles = [
            *self.scale.profiles(grouping.group_ids, len(grouping.keys)),
            self.scale.overall,
        ]
        return [
            replace(profile, auc=UNDEFINED)
            if is_partial is not None and is_partial[at]
            else profile
            for at, profile in enumerate(profiles)
        ]
