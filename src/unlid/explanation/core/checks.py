"""Testing an attribution on the model: sufficient and necessary sets, and two curves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.core.engine import Steps
from unlid.explanation.core.evaluator import Evaluator, Fill

CURVE_SHARES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.55, 0.75, 1.0)
NOTICEABLE_RATIO = 1.1  # Odds, or an index, that move by less than this factor count as unmoved.
NOTICEABLE = float(np.log(NOTICEABLE_RATIO))  # The same, as a change of score.
ENOUGH_SHARE = 0.5  # Of its probability, which a target keeps on a set that is enough.

PLAIN_MOVE = 0.02  # A probability that moves this far has moved, whatever the ratio.
_STRONGER = 5  # Times the smallest set's size: "not at all bad" is a better reason than "at".
_CHANCE_MARGIN = 0.1  # The least gap that beats chance, as a share of the curves' height.

_Test = Callable[[Flags], Steps[Flags]]


@dataclass(frozen=True)
class Curves:
    """The target's probability as the top shares of the input are kept alone, or taken away.

    Attributes:
        shares: Of the input, at each point.
        insertion, deletion: With that share kept alone, and with it taken away.
        random_insertion, random_deletion: The same for a random order.
    """

    shares: tuple[float, ...]
    insertion: tuple[float, ...]
    deletion: tuple[float, ...]
    random_insertion: tuple[float, ...]
    random_deletion: tuple[float, ...]

    @property
    def gap(self) -> float:
        """The area under the insertion curve less that under the deletion curve."""
        return float(np.trapezoid(np.subtract(self.insertion, self.deletion), self.shares))

    @property
    def random_gap(self) -> float:
        difference = np.subtract(self.random_insertion, self.random_deletion)
        return float(np.trapezoid(difference, self.shares))

    @property
    def beats_chance(self) -> bool:
        """Chance has a gap of 0 on average, and the random order shows how far it may stray."""
        height = max(*self.insertion, *self.deletion)
        return self.gap > max(abs(self.random_gap), _CHANCE_MARGIN * height)


def fall(before: Floats | float, after: Floats | float) -> Floats:
    """1 where a probability plainly falls, −1 where it plainly rises, and 0 elsewhere."""
    high, low = np.maximum(before, after), np.minimum(before, after)
    has_moved = (high - low >= PLAIN_MOVE) | (high > NOTICEABLE_RATIO * low)
    return np.asarray(np.sign(np.subtract(before, after)) * has_moved)


def curves(
    evaluator: Evaluator[Any], fill: Fill, bands: Integers, random_bands: Integers
) -> Steps[Curves]:
    """Insertion and deletion. A feature's band is the first step of the curve that includes it."""
    steps = np.arange(len(CURVE_SHARES))[:, None]
    tops = [bands <= steps, random_bands <= steps]
    kept = np.concatenate([masks for top in tops for masks in (top, ~top)])
    heights = evaluator.target.probability((yield from evaluator.outputs(kept, fill))).reshape(
        4, -1
    )
    return Curves(CURVE_SHARES, *map(tuple, heights.tolist()))


def sufficiency_test(
    evaluator: Evaluator[Any], probability: Callable[[Floats], Floats]
) -> Steps[Callable[[Floats], Flags]]:
    """Whether outputs keep the answer, and half of its `probability`."""
    target, full = evaluator.target, evaluator.full_score
    half = ENOUGH_SHARE * probability(evaluator.engine.original)
    nothing = np.zeros((1, len(evaluator.shares)), bool)
    (blank,) = yield from evaluator.outputs(nothing, "background")
    # The answer may hold for an empty input. Then a set has to raise the score above that.
    empty = target.score(blank)
    least = (empty + full) / 2 if target.holds(blank) and full > empty + NOTICEABLE else -np.inf
    return lambda outputs: (
        target.holds(outputs) & (target.score(outputs) >= least) & (probability(outputs) >= half)
    )


def sufficient_set(
    evaluator: Evaluator[Any],
    order: Integers,
    probability: Callable[[Floats], Floats] | None = None,
    candidates: Flags | None = None,
) -> Steps[Flags | None]:
    """The smallest set found, short of the whole, that keeps the answer when shown alone.

    It also keeps half of the `probability`, which by default is the target's. Of the listed
    groups, only the `candidates` are tried singly.
    """
    test = yield from sufficiency_test(evaluator, probability or evaluator.target.probability)

    def is_sufficient(sets: Flags) -> Steps[Flags]:
        return test((yield from evaluator.outputs(sets, "background")))

    found = yield from _smallest(is_sufficient, order, evaluator, candidates)
    return None if found is None or found.all() else found


def necessary_set(evaluator: Evaluator[Any], order: Integers) -> Steps[Flags | None]:
    """The smallest set found whose removal changes whether the answer holds."""
    held = bool(evaluator.target.holds(evaluator.engine.original))
    if not held and evaluator.listed == len(order):  # It is the evidence against that has to go.
        order = np.argsort(-(yield from evaluator.without(evaluator.singles)), kind="stable")
    elif not held:
        order = order[::-1]

    def flips(sets: Flags) -> Steps[Flags]:
        outputs = yield from evaluator.outputs(~sets, "removal")
        return np.asarray(evaluator.target.holds(outputs) != held)

    return (yield from _smallest(flips, order, evaluator))


def _smallest(
    works: _Test, order: Integers, evaluator: Evaluator[Any], candidates: Flags | None = None
) -> Steps[Flags | None]:
    """Add groups in `order` until the set works, then prune it by backward elimination.

    A single group that works and is smaller wins; those variants have mostly been run already.
    So does one that is listed before the whole set and is not much larger.
    Past the number of listed groups, the set grows by a third at a time and is not pruned.
    """
    singles, shares, ranks = evaluator.singles, evaluator.shares, np.argsort(order)
    tried = singles if candidates is None else singles[candidates]
    working = tried[(yield from works(tried))]
    found = list(working)
    counts = [*range(len(singles) + 1)]
    while counts[-1] < len(order):
        counts.append(min(len(order), counts[-1] + -(-counts[-1] // 3)))
    for count in counts:
        chosen = ranks < count
        if found and shares[chosen].sum() > 2 * min(shares[single].sum() for single in found):
            break
        if (yield from works(chosen[None]))[0]:
            while count <= len(singles) and chosen.any():
                weakest_first = order[chosen[order]][::-1]
                smaller = chosen & (np.arange(len(chosen)) != weakest_first[:, None])
                if not len(smaller := smaller[(yield from works(smaller))]):
                    break
                chosen = smaller[np.argmin((smaller @ shares).round(12))]
            found.append(chosen)
            break
    best = min(found, key=lambda chosen: shares[chosen].sum().round(12), default=None)
    if best is None or not best.any():
        return best
    stronger: list[Flags] = [own for own in working if own.argmax() < best.argmax()]
    return next((own for own in stronger if shares @ own <= _STRONGER * shares @ best), best)
