"""Searching a table's other columns for the subgroups that the model fails most.

Half of the people guide the search. The other half confirm what it finds, and give every figure.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from unlid.estimates import ALPHA, Flags, Floats, Integers, Proportion, adjusted, estimates
from unlid.slices.result import Slice
from unlid.slices.sample import Column, Sample

_DEPTH = 3  # Conditions in a slice. More find narrower ones, which are harder to read.
_BEAM = 6  # The width of the beam search.
_ROUNDS = 8  # The most slices.
_FEWEST = 30  # People, in the half that is searched.
_GAIN = 1.1  # A further condition has to raise the score by this factor.
_LEAST_SCORE = 2.0  # Standard errors
_OVERLAP = 0.5  # A slice that shares more of its people with earlier ones is a duplicate.


@dataclass(frozen=True)
class _Condition:
    column: int
    first: int  # Codes, inclusive.
    last: int


@dataclass(frozen=True, eq=False)
class _Candidate:
    score: float
    conditions: tuple[_Condition, ...]
    cells: Integers


def find_slices(sample: Sample, seed: int) -> tuple[Slice, ...]:
    searched = np.random.default_rng(seed).binomial(sample.people, 0.5)
    held_out, is_wrong = sample.people - searched, sample.decision != sample.outcome
    found = list(_distinct(sample.columns, searched, is_wrong))
    if not found:
        return ()
    grouping = np.array([inside for _, inside in found])
    errors = held_out * is_wrong
    ours = Proportion(grouping @ errors, grouping @ held_out)
    others = Proportion(errors.sum() - ours.part, held_out.sum() - ours.whole)
    adjusted_p = adjusted(ours.differs_from(others))
    false_positives = grouping @ (errors * (sample.outcome == 0))
    own, elsewhere = estimates(ours.interval), estimates(others.interval)
    confirmed = (adjusted_p < ALPHA) & (ours.interval[0] > others.interval[0])
    return tuple(
        Slice(
            conditions=_described(sample.columns, found[at][0]),
            count=int(ours.whole[at]),
            share=float(ours.whole[at] / held_out.sum()),
            false_positives=int(false_positives[at]),
            false_negatives=int(ours.part[at] - false_positives[at]),
            error=own[at],
            error_elsewhere=elsewhere[at],
            adjusted_p=float(adjusted_p[at]),
        )
        for at in np.argsort(-ours.interval[1], kind="stable")
        if confirmed[at]
    )


def _distinct(
    columns: list[Column], people: Integers, is_wrong: Flags
) -> Iterator[tuple[tuple[_Condition, ...], Flags]]:
    """Each round searches among the people that no earlier slice holds."""
    rate = people[is_wrong].sum() / max(people.sum(), 1)
    covered = np.zeros(len(people), dtype=bool)
    for _ in range(_ROUNDS if 0 < rate < 1 else 0):
        best = _best(columns, people, is_wrong, np.flatnonzero(~covered & (people > 0)), rate)
        if not best.conditions:
            return
        inside = np.all(
            [_meets(columns, condition, slice(None)) for condition in best.conditions], axis=0
        )
        if people[inside & covered].sum() <= _OVERLAP * people[inside].sum():
            yield best.conditions, inside
        covered |= inside


def _best(
    columns: list[Column], people: Integers, is_wrong: Flags, cells: Integers, rate: float
) -> _Candidate:
    best = _Candidate(_LEAST_SCORE / _GAIN, (), cells)
    beam = [best]
    for _ in range(_DEPTH):
        options = {}
        for parent in beam:
            weights = people[parent.cells]
            errors = weights * is_wrong[parent.cells]
            for place, column in enumerate(columns):
                score, condition = _narrowing(column, place, parent.cells, weights, errors, rate)
                if score > _GAIN * parent.score:
                    options[frozenset([*parent.conditions, condition])] = score, parent, condition
        beam = [
            _Candidate(
                score,
                (*parent.conditions, condition),
                parent.cells[_meets(columns, condition, parent.cells)],
            )
            for score, parent, condition in sorted(options.values(), key=lambda option: -option[0])[
                :_BEAM
            ]
        ]
        best = max([best, *beam], key=lambda candidate: candidate.score)
    return best


def _narrowing(
    column: Column, place: int, cells: Integers, people: Integers, errors: Integers, rate: float
) -> tuple[float, _Condition]:
    """The best condition on a column, scored by its errors above `rate` in standard errors."""
    codes, firsts, lasts = column.codes[cells], *column.ranges.T

    def within(weights: Integers) -> Floats:
        reached = np.r_[0, np.bincount(codes, weights, column.ranges.max() + 1).cumsum()]
        return np.asarray(reached[lasts + 1] - reached[firsts])

    sizes = within(people)
    scores = (within(errors) - rate * sizes) / np.sqrt(np.maximum(sizes, 1) * rate * (1 - rate))
    best = int((scores := np.where(sizes >= _FEWEST, scores, 0)).argmax())
    return float(scores[best]), _Condition(place, int(firsts[best]), int(lasts[best]))


def _meets(columns: list[Column], condition: _Condition, cells: Integers | slice) -> Flags:
    codes = columns[condition.column].codes[cells]
    return (condition.first <= codes) & (codes <= condition.last)


def _described(columns: list[Column], conditions: tuple[_Condition, ...]) -> tuple[str, ...]:
    """Two conditions on one column are one range."""
    ranges: dict[int, tuple[int, int]] = {}
    for condition in conditions:
        first, last = ranges.get(condition.column, (condition.first, condition.last))
        ranges[condition.column] = max(first, condition.first), min(last, condition.last)
    return tuple(columns[place].described(*ranges[place]) for place in sorted(ranges))
