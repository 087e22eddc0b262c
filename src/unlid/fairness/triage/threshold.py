"""Where review starts: by what reviewers can take, or by what each error costs."""

from dataclasses import dataclass

import numpy as np

from unlid.estimates import Flags, Floats, Integers


@dataclass(frozen=True, order=True)
class Threshold:
    """Cases are ranked by score, and equal scores by a random tie-breaker from 0 to 1."""

    score: float
    tie_breaker: float = 0.0

    def passes(self, score: Floats, tie_breakers: Floats) -> Flags:
        return np.where(score == self.score, tie_breakers >= self.tie_breaker, score > self.score)


def for_capacity(score: Floats, tie_breakers: Floats, capacity: int) -> Threshold:
    last = np.lexsort([tie_breakers, score])[-min(capacity, len(score))]
    splits_tie = (score >= score[last]).sum() > capacity
    return Threshold(float(score[last]), float(tie_breakers[last]) if splits_tie else 0.0)


def for_costs(score: Floats, outcome: Integers, miss: float, alarm: float) -> Threshold:
    """The cheapest. It is infinite if that is to review nothing."""
    steps, places = np.unique(-score, return_inverse=True)
    saved = np.bincount(places, np.where(outcome == 1, miss, -alarm)).cumsum()
    return Threshold(float(-steps[saved.argmax()]) if saved.max() > 0 else np.inf)
