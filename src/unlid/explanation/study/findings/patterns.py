"""What each class rests on, and what the wrong answers do."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from unlid.estimates import (
    ALPHA,
    UNDEFINED,
    Estimate,
    Flags,
    Floats,
    Integers,
    Mean,
    Proportion,
    proportion,
)
from unlid.explanation.study.findings.chance import FEWEST_LEADS, p_values
from unlid.explanation.study.findings.table import Occurrences, StudyTable
from unlid.explanation.study.result import ClassFindings, Fault, Pattern

SHOWN_CLASSES = 6

_FEWEST = 5  # Items, for a class to have patterns of its own.
_LISTED = {"concept": 8, "word": 12, "phrase": 5}
_ILLUSTRATED = {"concept": (3, 5), "word": (6, 1), "phrase": (2, 1)}  # Patterns, and examples.
_SPECIFIC = 2.0
_WIDE = (0.5, 0.6)  # Of a photo, which a wide concept covers in half or a quarter of its leads.
_FAULTS = 6


class Patterns:
    """Sums up occurrences by class, and collects the items that are cited as examples."""

    def __init__(self, table: StudyTable, occurrences: Occurrences) -> None:
        self._table, self._occurrences = table, occurrences
        self._answers = table.answers[occurrences.item]
        self._sizes = np.bincount(table.answers)
        self._kinds = np.array(occurrences.kinds)
        self._counts = self._by_pattern(np.arange(len(occurrences.item)))
        self._totals = self._by_pattern(np.arange(len(occurrences.item)), occurrences.weight)
        self._is_thin = 2 * self._sizes[self._sizes >= _FEWEST].sum() < len(table)
        self._tested = int((self._sizes >= _FEWEST).sum()) + self._is_thin  # Classes.
        self.cited: dict[int, int] = {}  # The place among the examples of each item that is one.

    def cite(self, items: Sequence[int] | Integers) -> tuple[int, ...]:
        return tuple(self.cited.setdefault(int(item), len(self.cited)) for item in items)

    def classes(self, shown: Sequence[int]) -> tuple[ClassFindings, ...]:
        """The `shown` ones first, and then the largest. Only the first have examples."""
        by_size = np.argsort(-self._sizes, kind="stable")[: np.count_nonzero(self._sizes)].tolist()
        order = [*dict.fromkeys([*shown, *by_size])]
        found = [self._class(None, True)] if self._is_thin else []
        for place, index in enumerate(order):
            found.append(self._class(index, place < (len(shown) or SHOWN_CLASSES)))
        return tuple(found)

    def _class(self, index: int | None, illustrated: bool) -> ClassFindings:
        table, occurrences = self._table, self._occurrences
        members: Flags = np.ones(len(table), bool) if index is None else table.answers == index
        size, labelled = int(members.sum()), members & table.is_labelled
        correct = proportion((labelled & ~table.is_wrong).sum(), labelled.sum())
        patterns = []
        if size >= _FEWEST or index is None:
            rows = np.flatnonzero(members[occurrences.item])
            counts, own = self._by_pattern(rows), self._by_pattern(rows, occurrences.weight)
            relative = np.maximum(0, 2 * own - self._totals)
            score = np.where(self._kinds == "concept", own, relative)
            ranked = np.lexsort((-own, -score))
            ranked = ranked[
                (counts[ranked] >= min(2 + (size >= 30), counts.max(initial=0))) & (own[ranked] > 0)
            ]
            listed = [
                at
                for kind, most in _LISTED.items()
                for at in ranked[self._kinds[ranked] == kind][:most]
            ]
            is_beyond = p_values(table, occurrences, members, listed) * self._tested < ALPHA
            beyond = {at for at, flag in zip(listed, is_beyond, strict=True) if flag}
            # Neighbours often decide together by chance, so a phrase needs a word that stands out.
            words = [occurrences.names[at] for at in beyond if self._kinds[at] == "word"]
            beyond = {
                at
                for at in beyond
                if self._kinds[at] != "phrase"
                or any(word in occurrences.names[at] for word in words)
            }
            for kind, (first, examples) in _ILLUSTRATED.items():
                own_kind = [at for at in listed if self._kinds[at] == kind]
                for place, at in enumerate(sorted(own_kind, key=lambda at: at not in beyond)):
                    own_rows = rows[occurrences.pattern[rows] == at]
                    # A headline may point to an example of any class.
                    cited = examples * (illustrated and place < first) or int(
                        at in beyond and kind == "concept"
                    )
                    patterns.append(
                        self._pattern(own_rows, size, relative[at], cited, at in beyond)
                    )
        name = None if index is None else table.labels[index]
        return ClassFindings(name, size, correct, tuple(patterns))

    def _pattern(
        self, rows: Integers, size: int, gri: float, examples: int, beyond_chance: bool
    ) -> Pattern:
        occurrences, others = self._occurrences, len(self._table) - size
        pattern, count = occurrences.pattern[rows[0]], len(rows)
        outside = self._counts[pattern] - count
        here, there = (
            Proportion(*np.array([[a], [b]])) for a, b in ((count, size), (outside, others))
        )
        _, low, high = here.over(there)[:, 0]
        # Regions may look alike, and gather in one class, without being evidence for it.
        is_specific = low > _SPECIFIC and beyond_chance
        specific = bool(is_specific) if others and (is_specific or high < _SPECIFIC) else None
        precision = mean_of(occurrences.npirp[rows]).value
        if len(self._table.labels) == 2:
            precision = float(count / self._counts[pattern])
        is_text = occurrences.kinds[pattern] != "concept"
        # Spread over the stronger half, so that they are typical as well as clear.
        by_strength = rows[np.lexsort((-occurrences.weight[rows], ~occurrences.leads[rows]))]
        chosen = by_strength[:: max(1, count // 2 // max(1, examples))][:examples]
        leading, needed, is_wide = rows[occurrences.leads[rows]], None, False
        if occurrences.is_needed is not None and occurrences.area is not None and len(leading):
            needed = int(occurrences.is_needed[leading].sum())
            is_wide = bool((np.quantile(occurrences.area[leading], (0.5, 0.75)) > _WIDE).any())
            # Sentences point to the first example, and the strongest is often just the largest.
            by_area = leading[np.argsort(occurrences.area[leading], kind="stable")]
            typical = by_area[len(leading) // 2]
            chosen = np.r_[typical, chosen[chosen != typical]][:examples]
        return Pattern(
            occurrences.names[pattern],
            occurrences.kinds[pattern],
            count,
            len(leading),
            proportion(count, size),
            proportion(outside, others),
            specific,
            mean_of(occurrences.influence[rows]),
            precision,
            float(occurrences.weight[rows].sum()) if is_text else None,
            float(gri) if is_text else None,
            self.cite(occurrences.item[chosen]),
            beyond_chance,
            needed,
            is_wide,
        )

    def faults(self) -> tuple[Fault, ...]:
        """Ranked by the mistakes beyond those that the model's overall error rate would give."""
        table, occurrences = self._table, self._occurrences
        rows = np.flatnonzero(occurrences.leads & table.is_labelled[occurrences.item])
        answers = self._answers[rows] * (not self._is_thin)
        groups = np.unique(
            answers * len(occurrences.names) + occurrences.pattern[rows], return_inverse=True
        )[1]
        is_wrong = table.is_wrong[occurrences.item[rows]]
        wrong, led = np.bincount(groups, is_wrong), np.bincount(groups)
        excess = wrong - led * table.is_wrong.sum() / max(1, table.is_labelled.sum())
        ranked = np.lexsort((-wrong, -excess))
        here = Proportion(wrong, led)
        rest = Proportion(table.is_wrong.sum() - wrong, table.is_labelled.sum() - led)
        found = []
        for group in ranked[wrong[ranked] >= 2][:_FAULTS]:
            p_value = here[[group]].differs_from(rest[[group]])[0] * (led >= 2).sum()
            own_rows = rows[(groups == group) & is_wrong]
            own_rows = own_rows[np.argsort(-occurrences.weight[own_rows], kind="stable")]
            labels = Counter(
                table.labels[index] for index in table.truth[occurrences.item[own_rows]]
            )
            found.append(
                Fault(
                    occurrences.names[occurrences.pattern[own_rows[0]]],
                    None if self._is_thin else table.labels[self._answers[own_rows[0]]],
                    len(own_rows),
                    proportion(len(own_rows), led[group]),
                    tuple(name for name, _ in labels.most_common(3)),
                    self.cite(
                        occurrences.item[own_rows[: 5 if occurrences.kinds[0] == "concept" else 1]]
                    ),
                    bool(excess[group] > 0 and wrong[group] >= FEWEST_LEADS and p_value < ALPHA),
                )
            )
        return tuple(found)

    def _by_pattern(self, rows: Integers, weights: Floats | None = None) -> Floats:
        chosen = None if weights is None else weights[rows]
        return np.bincount(
            self._occurrences.pattern[rows], chosen, len(self._occurrences.names)
        ).astype(float)


def mean_of(values: Floats, limits: tuple[float, float] = (-np.inf, np.inf)) -> Estimate:
    """Of those that are known. One value has no interval, and stands for all three figures."""
    known = values[np.isfinite(values)]
    return Mean.of(known).estimate(limits) if len(known) else UNDEFINED
