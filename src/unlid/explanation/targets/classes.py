"""The log-odds of one class, against another or against all the rest."""

from dataclasses import dataclass, replace

import numpy as np

from unlid.estimates import Flags, Floats
from unlid.explanation.core.target import Target, sigmoid

_SUREST = -1e-300  # The largest log-probability that leaves the other classes anything.


@dataclass(frozen=True)
class ClassTarget(Target):
    """Reads log-probabilities. A sure model's probability barely moves, but its log-odds do.

    Attributes:
        index: The class.
        against: The class that it is compared with, if not with all others.
        multi_label: Whether the model may answer with several classes.
        floor: The least probability that counts. A 0 that comes of rounding is no endless log-odds.
    """

    index: int
    against: int | None = None
    multi_label: bool = False
    floor: float = 0.0

    def floored(self, outputs: Floats) -> Floats:
        return outputs.clip(np.log(self.floor), np.log1p(-self.floor)) if self.floor else outputs

    def score(self, outputs: Floats) -> Floats:
        own = self.floored(outputs[..., self.index])
        if self.against is not None:
            return own - self.floored(outputs[..., self.against])
        return np.asarray(own - np.log(-np.expm1(np.minimum(own, _SUREST))))

    def probability(self, outputs: Floats) -> Floats:
        return sigmoid(replace(self, floor=0).score(outputs))

    def gradient(self, outputs: Floats) -> Floats:
        gradient, own = np.zeros_like(outputs), outputs[..., self.index]
        if self.against is None:
            gradient[..., self.index] = -1 / np.expm1(np.where(own > _SUREST, -np.inf, own))
        else:
            gradient[..., [self.index, self.against]] = 1, -1
        return gradient

    def holds(self, outputs: Floats) -> Flags:
        """Whether the model's answer is this class, or for a multi-label head includes it."""
        least = np.log(0.5) if self.multi_label else outputs.max(-1)
        return np.asarray(outputs[..., self.index] >= least)

    def flips(self, before: Floats, after: Floats) -> bool:
        """Whether the model's answer is another one."""
        if self.multi_label:
            return bool(self.holds(after) != self.holds(before))
        return bool(after.argmax() != before.argmax())
