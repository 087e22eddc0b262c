"""Which photos are measured, and which properties differ enough between answers to be tested."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unlid.estimates import Floats, Integers, Mean
from unlid.explanation.study.shortcuts.properties import PROPERTIES, Property

FEWEST = 9  # Photos on each side: three to choose on, and six to test on.

_CLASSES = 20
_PER_CLASS = 60
_MEASURED = 480  # Photos in all.
_TESTED = 40  # On each side. More would narrow the intervals, at a pass for each candidate.
_CANDIDATES = 8
_LEAST_AUC = 0.6  # Lax, since it rests on few photos.
_CONFIRMED_AUC = 0.65  # On the other photos. Below it, the property hardly differs after all.

Measures = Mapping[int, Sequence[Floats]]  # Of each photo, for each of the `PROPERTIES`.


class Sample(NamedTuple):
    """Places among the explained photos, and the classes that have enough of them."""

    choosing: list[int]
    testing: list[int]
    classes: list[int]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A property that differs between the photos given one `answer` and the others.

    Attributes:
        axis, is_higher: Along which it is compared, and whether this answer's photos lie higher.
        usual, elsewhere: The measure of the median photo with this answer, and with another.
        own, others: The photos that it is tested on. None of them played a part in the above.
    """

    property: Property
    answer: int
    axis: Floats
    is_higher: bool
    auc: float
    usual: Floats
    elsewhere: Floats
    own: list[int]
    others: list[int]


def draw_sample(keys: Sequence[str], answers: Integers, shown: Sequence[int]) -> Sample:
    """Stratified by answer and ordered by digest, so that the items' order and names do not count.

    The small classes are one stratum. Equal photos count once.
    """
    distinct = np.unique(np.array(keys, "S"), return_index=True)[1]
    sizes = np.bincount(answers[distinct], minlength=max(shown, default=0) + 1)
    ranked = dict.fromkeys([*shown, *np.argsort(-sizes, kind="stable").tolist()])
    classes = [at for at in ranked if FEWEST <= sizes[at] <= len(distinct) - FEWEST][:_CLASSES]
    strata = np.where(np.isin(answers[distinct], classes), answers[distinct], -1)
    most = min(_PER_CLASS, _MEASURED // (len(classes) + 1)) if classes else 0
    drawn = [distinct[strata == stratum][:most].tolist() for stratum in (*classes, -1)]
    choosing = [at for own in drawn for at in own[::3]]
    testing = {at for own in drawn for at in own} - {*choosing}
    return Sample(choosing, sorted(testing, key=keys.__getitem__), classes)


def choose(sample: Sample, answers: Integers, measured: Measures) -> list[Candidate]:
    """The strongest differences among the photos for choosing, if the rest bear them out."""
    found = [c for answer in sample.classes for c in _of_class(answer, sample, answers, measured)]
    if len({answers[at] for at in measured}) == 2:  # Each difference is there from both sides.
        found.sort(key=lambda c: c.property.oddness(c.usual, c.axis))
        found = [*{candidate.property.name: candidate for candidate in found}.values()]
    found = [candidate for candidate in found if _is_confirmed(candidate, measured)]
    return sorted(found, key=lambda candidate: -candidate.auc)[:_CANDIDATES]


def auc(own: Floats, others: Floats) -> float:
    """The chance that one of the first levels lies above one of the second."""
    return Mean.auc(np.r_[own, others], np.arange(len(own) + len(others)) < len(own)).value


def _is_confirmed(candidate: Candidate, measured: Measures) -> bool:
    place, axis = PROPERTIES.index(candidate.property), candidate.axis
    own, others = (
        np.array([measured[at][place] @ axis for at in side])
        for side in (candidate.own, candidate.others)
    )
    lower, higher = (others, own) if candidate.is_higher else (own, others)
    is_present = np.quantile(higher, 0.7) > candidate.property.least
    return bool(is_present and auc(higher, lower) >= _CONFIRMED_AUC)


def _of_class(
    answer: int, sample: Sample, answers: Integers, measured: Measures
) -> Iterator[Candidate]:
    def sides(places: list[int]) -> list[list[int]]:
        known = [at for at in places if at in measured]
        return [[at for at in known if (answers[at] == answer) == own] for own in (True, False)]

    choosing, (tested, tested_others) = sides(sample.choosing), sides(sample.testing)
    if not all([*choosing, tested, tested_others]):
        return
    for place, prop in enumerate(PROPERTIES):
        own, others = (np.array([measured[at][place] for at in side]) for side in choosing)
        axis = prop.axis(own, others)
        above = auc(own @ axis, others @ axis)
        if (separation := max(above, 1 - above)) >= _LEAST_AUC:
            usual, elsewhere = (
                side[np.argsort(side @ axis)[len(side) // 2]] for side in (own, others)
            )
            yield Candidate(
                prop,
                answer,
                axis,
                above > 0.5,
                separation,
                usual,
                elsewhere,
                tested[:_TESTED],
                tested_others[:_TESTED],
            )
