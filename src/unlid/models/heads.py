"""From whatever a model returns to log-probabilities, in NumPy."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats

HeadKind = Literal["softmax", "multi-label"]
OutputKind = Literal["logits", "probabilities"]

# A rounded 0 or 1 is kept at the edge of what float32 can tell apart from it.
_LEAST, _MOST = float(np.finfo(np.float32).tiny), 1 - 2**-25


@dataclass(frozen=True)
class Head:
    """How a model's scores become probabilities. A single score stands for two classes.

    Attributes:
        slack: How far below and above 1 a softmax may sum, given how it is rounded.
        floor: For rounded probabilities, what a 0 counts as in log-odds; otherwise 0.
    """

    kind: HeadKind | Literal["single-score"]
    outputs: OutputKind
    slack: tuple[float, float] = field(default=(5e-3, 5e-3), compare=False)
    floor: float = field(default=0.0, compare=False)

    def log_probabilities(self, scores: Floats) -> Floats:
        """Rows × classes, precise enough near 0 to give the log-odds of a sure class."""
        logits = self._logits(scores)
        if self.kind == "multi-label":
            return np.asarray(-np.logaddexp(0, -logits))
        shifted = logits - logits.max(1, keepdims=True)
        others = np.exp(shifted)
        others[np.arange(len(logits)), logits.argmax(1)] = 0
        logs = shifted - np.log1p(others.sum(1, keepdims=True))
        if self.outputs == "probabilities" and self.kind == "softmax":
            # Rounded ones are kept as the model gave them, not scaled to sum to 1.
            is_rounded = np.abs(scores.sum(1, keepdims=True) - 1) > 1e-5
            logs = np.where(is_rounded & (scores < 1), logits, logs)
        return np.asarray(logs)

    def backward(self, scores: Floats, gradient: Callable[[Floats], Floats]) -> Floats:
        """The chain rule: from a gradient for the log-probabilities to one for the scores."""
        logs = self.log_probabilities(scores)
        found = gradient(logs)
        if self.kind == "multi-label":
            found = found * -np.expm1(logs)
        else:
            found = found - np.exp(logs) * found.sum(1, keepdims=True)
            top = np.arange(len(logs)), logs.argmax(1)
            found[top] = 0  # For a sure class that difference is all rounding, but rows sum to 0.
            found[top] = -found.sum(1)
        found = found[:, -scores.shape[1] :]
        if self.outputs == "probabilities":
            most, rest = (np.inf, 1) if self.kind == "softmax" else (_MOST, 1 - scores)
            found = found / np.where((scores >= _LEAST) & (scores <= most), scores * rest, np.inf)
        return found

    def _logits(self, scores: Floats) -> Floats:
        if (np.isnan(scores) | np.isposinf(scores)).any():
            raise InputError(
                "The model returned NaN or infinity. Check its weights and its preprocessing."
            )
        if self.outputs == "probabilities":
            self._check_probabilities(scores)
            scores = scores.clip(_LEAST, None if self.kind == "softmax" else _MOST)
            scores = np.log(scores if self.kind == "softmax" else scores / (1 - scores))
        scores = scores.clip(min=-1e9)  # Models rule classes out with minus infinity.
        return np.c_[np.zeros_like(scores), scores] if self.kind == "single-score" else scores

    def _check_probabilities(self, scores: Floats) -> None:
        taken = "The model's outputs were taken for probabilities"
        if not in_unit_range(scores):
            raise InputError(f"{taken}, but some lie outside 0 to 1. Pass `outputs` as logits.")
        if self.kind == "softmax" and not sum_to_one(scores, self.slack):
            raise InputError(f"{taken}, but they do not sum to 1. Pass `head` as multi-label.")


def in_unit_range(scores: Floats) -> bool:
    return bool(((scores >= 0) & (scores <= 1 + 1e-6)).all())


def sum_to_one(scores: Floats, slack: tuple[float, float]) -> bool:
    sums = scores.sum(1)
    return bool(((sums > 1 - slack[0]) & (sums < 1 + slack[1])).all())
