"""The most accurate thresholds within a gap, found exactly."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from unlid.estimates import Floats, Integers
from unlid.fairness.mitigate.criteria import STRATA, Criterion

_SLACK = 1e-12
_BOXES_PER_STEP = 4096  # More are quicker to split together, and prune later.


@dataclass(frozen=True, eq=False)
class ThresholdCurve:
    """A group's thresholds from the highest down, so that its rates only rise."""

    thresholds: Floats  # The first selects nobody.
    right: Integers  # Correct decisions at each threshold.
    rates: Floats  # The criterion's rates × thresholds. NaN where there is nobody to count.

    @classmethod
    def of(
        cls, score: Floats, outcome: Integers, criterion: Criterion, steps: Floats | None = None
    ) -> "ThresholdCurve":
        steps = np.unique(score) if steps is None else steps
        places = len(steps) - np.searchsorted(steps, score)
        negative, positive = (
            np.bincount(places[outcome == label], minlength=len(steps) + 1).cumsum()
            for label in (0, 1)
        )
        selected = np.array(
            [
                {None: negative + positive, 0: negative, 1: positive}[stratum]
                for stratum in STRATA[criterion]
            ]
        )
        rates = selected / np.where(selected[:, -1:] > 0, selected[:, -1:], np.nan)
        return cls(np.r_[np.inf, steps[::-1]], positive + negative[-1] - negative, rates)

    def best(self, lows: Floats, highs: Floats) -> Integers:
        """For each window of rates, the most accurate threshold's place in it; −1 if none is."""
        first, end = np.zeros(len(lows), np.int64), np.full(len(lows), len(self.right))
        for rates, low, high in zip(self.rates, lows.T, highs.T, strict=True):
            if not np.isnan(rates[0]):
                first = np.maximum(first, np.searchsorted(rates, low - _SLACK))
                end = np.minimum(end, np.searchsorted(rates, high + _SLACK, side="right"))
        level = np.frexp(np.maximum(end - first, 1))[1] - 1
        one, other = (
            self._peaks[level, np.minimum(first, len(self.right) - 1)],
            self._peaks[level, end - 2**level],
        )
        return np.where(end > first, np.where(self.right[one] >= self.right[other], one, other), -1)

    @cached_property
    def _peaks(self) -> Any:
        """A sparse table for range-maximum queries over `right`."""
        levels = [np.arange(len(self.right), dtype=np.int32)]
        while (half := 2 ** (len(levels) - 1)) * 2 <= len(self.right):
            last, later = levels[-1], np.roll(levels[-1], -half)
            levels.append(np.where(self.right[last] >= self.right[later], last, later))
        return np.array(levels)


def shared_threshold(
    score: Floats, outcome: Integers, group_ids: Integers, criterion: Criterion, tolerance: float
) -> float:
    """One threshold for everyone. Rows whose group id is −1 are in no group."""
    everyone = ThresholdCurve.of(score, outcome, criterion)
    highest, lowest = np.full((2, *everyone.rates.shape), np.nan)
    for group_id in np.unique(group_ids[group_ids >= 0]):
        own = ThresholdCurve.of(
            score[group_ids == group_id],
            outcome[group_ids == group_id],
            criterion,
            everyone.thresholds[:0:-1],
        )
        highest, lowest = np.fmax(highest, own.rates), np.fmin(lowest, own.rates)
    gaps = np.nan_to_num(highest - lowest).max(0)
    return float(
        everyone.thresholds[np.where(gaps <= tolerance + _SLACK, everyone.right, -1).argmax()]
    )


def group_thresholds(curves: Sequence[ThresholdCurve], tolerance: float) -> list[float]:
    """Branch and bound over where the window of allowed rates lies.

    The best window starts at some group's rate. A box of such starts can do no better than the
    one window that covers all of theirs, and is dropped once that is no better than the best found.
    """
    starts = [
        np.unique(np.nan_to_num(np.concatenate([curve.rates[at] for curve in curves])))
        for at in range(len(curves[0].rates))
    ]

    def right(first: Integers, last: Integers) -> tuple[Integers, Integers]:
        lows, highs = (
            np.column_stack([edges[at] for edges, at in zip(starts, ends.T, strict=True)])
            for ends in (first, last)
        )
        places = np.array([curve.best(lows, highs + tolerance) for curve in curves])
        total = sum(curve.right[at] for curve, at in zip(curves, places, strict=True))
        return np.where((places >= 0).all(0), total, -1), places

    boxes = np.array([[[0] * len(starts), [len(edges) - 1 for edges in starts]]])
    totals, places = right(boxes[:, 0], boxes[:, 0])  # To select nobody has no gap.
    most, chosen, bounds = totals[0], places[:, 0], np.array([np.inf])
    while len(boxes):
        order = np.argsort(-bounds, kind="stable")
        now, later = _halved(boxes[order[:_BOXES_PER_STEP]]), order[_BOXES_PER_STEP:]
        totals, places = right(now.sum(1) // 2, now.sum(1) // 2)
        if totals.max() > most:
            most, chosen = totals.max(), places[:, totals.argmax()]
        boxes, bounds = (
            np.r_[now, boxes[later]],
            np.r_[right(now[:, 0], now[:, 1])[0], bounds[later]],
        )
        boxes, bounds = boxes[bounds > most], bounds[bounds > most]
    return [float(curve.thresholds[at]) for curve, at in zip(curves, chosen, strict=True)]


def _halved(boxes: Integers) -> Integers:
    """Each along its longest side."""
    rows, side = np.arange(len(boxes)), (boxes[:, 1] - boxes[:, 0]).argmax(1)
    lower, upper, middle = boxes.copy(), boxes.copy(), boxes[rows, :, side].sum(1) // 2
    lower[rows, 1, side], upper[rows, 0, side] = (
        middle,
        np.minimum(middle + 1, boxes[rows, 1, side]),
    )
    return np.concatenate([lower, upper])
