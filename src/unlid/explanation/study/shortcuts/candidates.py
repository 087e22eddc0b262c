"""Which photos are measured, and which properties differ enough between answers to be tested."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.stats import mannwhitneyu

from unlid.estimates import Flags, Floats, Integers, Mean
from unlid.explanation.study.result import FEWEST_TO_TELL
from unlid.explanation.study.shortcuts.properties import PROPERTIES, Property

_CLASSES = 20
_PER_CLASS = 60
_MEASURED = 480  # Photos in all.
_TESTED = 40  # On each side. More would narrow the intervals, at a pass for each candidate.
_LEAST_AUC = 0.6  # Lax, since it rests on few photos.
_CONFIRMED_AUC = 0.65  # On the other photos. Below it, the property hardly differs after all.
_TAIL = 0.2  # Of a class. So many must lie beyond the others on each side, for it to have tails.
_SMALLEST_TAIL = 5  # Photos to test on.
_ONE_SIDED_AUC = 0.85  # From here, a difference is more than the other class's larger tail.
_USUAL = (0.05, 0.95)  # The quantiles of the other photos between which a level is in no tail.
_QUANTILES = (0.15, 0.5, 0.85)  # Of a photo's tiles. An object leaves one of them as it was.
_SPREAD = 0.35  # Of the whole photos' difference, which each of those quantiles must show.
_PART = 0.15  # Of the places in a photo. So many must be alike, for a difference to be local.
_PART_ALPHA = 0.005  # For each place. Few of 64 pass by chance.

Extent = Literal["whole", "local", "unclear"]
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
        usual, elsewhere: The measure of the median photo that differs, and of the others' median.
        own, others: The photos that it is tested on. None of them played a part in the above.
        share: Of this answer's photos: 1, or less for a tail of a class that lies on both sides.
        extent: Whether the difference is shown to fill the photo, or to spare a part of it, as an
            object's would; or neither.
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
    share: float = 1
    extent: Extent = "whole"

    def measures(self, measured: Measures) -> tuple[Floats, Floats]:
        """Of the photos that it is tested on: its own, and the others."""
        place = PROPERTIES.index(self.property)
        own, others = ([measured[at][place] for at in side] for side in (self.own, self.others))
        return np.array(own), np.array(others)

    def typical(self, measured: Measures) -> tuple[Floats, Floats]:
        """The `measures` without its own photos that do not differ, of which there may be many."""
        own, others = self.measures(measured)
        return _beyond(own, others, self.axis if self.is_higher else -self.axis), others


def draw_sample(keys: Sequence[str], answers: Integers, shown: Sequence[int]) -> Sample:
    """Stratified by answer and ordered by digest, so that the items' order and names do not count.

    The small classes are one stratum. Equal photos count once.
    """
    distinct = np.unique(np.array(keys, "S"), return_index=True)[1]
    sizes = np.bincount(answers[distinct], minlength=max(shown, default=0) + 1)
    ranked = dict.fromkeys([*shown, *np.argsort(-sizes, kind="stable").tolist()])
    is_testable = np.minimum(sizes, len(distinct) - sizes) >= FEWEST_TO_TELL
    classes = [at for at in ranked if is_testable[at]][:_CLASSES]
    strata = np.where(np.isin(answers[distinct], classes), answers[distinct], -1)
    most = min(_PER_CLASS, _MEASURED // (len(classes) + 1)) if classes else 0
    drawn = [distinct[strata == stratum][:most].tolist() for stratum in (*classes, -1)]
    choosing = [at for own in drawn for at in own[::3]]
    testing = {at for own in drawn for at in own} - {*choosing}
    return Sample(choosing, sorted(testing, key=keys.__getitem__), classes)


def choose(
    sample: Sample, answers: Integers, measured: Measures, tiles: Measures
) -> list[Candidate]:
    """The differences among the photos for choosing that the rest bear out, the strongest first."""
    found = [c for answer in sample.classes for c in _of_class(answer, sample, answers, measured)]
    found = _once_each(found, measured, len({answers[at] for at in measured}) == 2)
    found = [candidate for candidate in found if _is_confirmed(candidate, measured)]
    found.sort(key=lambda candidate: -candidate.auc)
    return [replace(c, extent=_extent(c, measured, tiles)) for c in found]


def auc(own: Floats, others: Floats) -> float:
    """The chance that one of the first levels lies above one of the second."""
    return Mean.auc(np.r_[own, others], np.arange(len(own) + len(others)) < len(own)).value


def _once_each(found: list[Candidate], measured: Measures, is_binary: bool) -> list[Candidate]:
    """Of two classes, a difference is said of the odder. Tails take the place of their class."""
    tails = [candidate for candidate in found if candidate.share < 1]
    classes = [candidate for candidate in found if candidate.share == 1]
    if is_binary:
        classes.sort(key=lambda c: c.property.oddness(c.typical(measured)[0], c.axis))
        classes = [*{candidate.property.name: candidate for candidate in classes}.values()]

    def is_replaced(candidate: Candidate) -> bool:
        split = {tail.answer for tail in tails if tail.property is candidate.property}
        is_mirror = is_binary and bool(split) and candidate.auc < _ONE_SIDED_AUC
        return is_mirror or candidate.answer in split

    return [candidate for candidate in classes if not is_replaced(candidate)] + tails


def _is_confirmed(candidate: Candidate, measured: Measures) -> bool:
    own, others = (side @ candidate.axis for side in candidate.measures(measured))
    lower, higher = (others, own) if candidate.is_higher else (own, others)
    is_present = np.quantile(higher, 0.7) > candidate.property.least
    return bool(is_present and auc(higher, lower) >= _CONFIRMED_AUC)


def _extent(candidate: Candidate, measured: Measures, tiles: Measures) -> Extent:
    """A change of light or lens moves a photo's lowest and highest tiles, unlike an object.

    One that narrows their range, as sepia does, may leave an end in place too. So a difference is
    local only if some places lack it, and lag behind the rest of their own photos beyond chance.
    """
    prop, axis = candidate.property, candidate.axis if candidate.is_higher else -candidate.axis
    wholes = [side @ axis for side in candidate.measures(measured)]
    if prop.name == "borders":  # Where both sides have one, it may be the ground around an object.
        return "local" if all(np.median(side) for side in wholes) else "whole"
    if prop.by_tile is None:
        return "whole"
    place = PROPERTIES.index(prop)
    along = axis[: tiles[candidate.own[0]][place].shape[1]]  # Noise has one number by tile.
    sides = [
        np.array([tiles[at][place] for at in side]) @ along
        for side in (candidate.own, candidate.others)
    ]
    means = [side.mean(1) for side in sides]

    def lacks(parts: Sequence[Floats]) -> Flags:
        """A small mark hardly moves the whole photo's measure, but it does move the tiles' mean."""
        shown = []
        for levels in (wholes, means):
            own, others = (a - _SPREAD * b for a, b in zip(parts, levels, strict=True))
            shown.append([auc(*pair) > 0.5 for pair in zip(own, others, strict=True)])
        return np.asarray(~np.all(shown, 0))

    if not lacks([np.quantile(side, _QUANTILES, axis=1) for side in sides]).any():
        return "whole"
    own, others = (side - side.mean(1, keepdims=True) for side in sides)
    lags = mannwhitneyu(own, others, alternative="less").pvalue < _PART_ALPHA
    return "local" if (lags & lacks([side.T for side in sides])).mean() >= _PART else "unclear"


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
        whole = _compare(prop, answer, own, others, tested[:_TESTED], tested_others[:_TESTED])
        yield from _tails(whole, own, others, measured)
        if whole.auc >= _LEAST_AUC:
            yield whole


def _compare(
    prop: Property, answer: int, own: Floats, others: Floats, *tested: list[int]
) -> Candidate:
    axis = prop.axis(own, others)
    above = auc(own @ axis, others @ axis)
    own = _beyond(own, others, axis if above > 0.5 else -axis)
    usual, elsewhere = (side[np.argsort(side @ axis)[len(side) // 2]] for side in (own, others))
    separation = max(above, 1 - above)
    return Candidate(
        prop, answer, axis, above > 0.5, separation, usual, elsewhere, tested[0], tested[1]
    )


def _beyond(own: Floats, others: Floats, axis: Floats) -> Floats:
    """Those that lie past the others' median, if any does."""
    is_past = own @ axis > np.median(others @ axis)
    return own[is_past] if is_past.any() else own


def _tails(whole: Candidate, own: Floats, others: Floats, measured: Measures) -> list[Candidate]:
    """Both tails of a class that lies on both sides of the others, as bad exposures do; or none."""
    prop, (held, held_others) = whole.property, whole.measures(measured)
    axis = prop.main_axis(own)
    low, high = np.quantile(np.r_[others, held_others] @ axis, _USUAL)
    chosen, tested = ([side @ axis < low, side @ axis > high] for side in (own, held))
    if not all(map(np.any, chosen)) or min(map(np.sum, tested)) < max(
        _SMALLEST_TAIL, _TAIL * len(held)
    ):
        return []
    return [
        replace(
            _compare(prop, whole.answer, own[some], others, places, whole.others),
            auc=float(1 + np.mean(chosen[0] | chosen[1])) / 2,
            share=len(places) / len(held),
        )
        for some, flags in zip(chosen, tested, strict=True)
        if (places := np.array(whole.own)[flags].tolist())
    ]
