"""From a model's raw output to the probabilities or the value that it reports."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from unlid.estimates import Floats

LinkKind = Literal[
    "probability",  # One output is the probability of the second of two classes.
    "sigmoid",  # One output: the second class's log-odds, over `scale`.
    "softmax",
    "one-vs-rest",  # A sigmoid of each output, divided by their sum.
    "margin",  # Scores of classes, with no probabilities. One output above 0 is the second class.
    "value",
    "exp",  # The output is the logarithm of the value.
]


@dataclass(frozen=True)
class Link:
    kind: LinkKind
    scale: float = 1.0

    @property
    def has_classes(self) -> bool:
        return self.kind not in ("value", "exp")

    def __call__(self, raw: Floats) -> Floats:
        """From rows × outputs to rows × classes, or to rows × values."""
        if self.kind == "exp":
            return np.exp(raw)
        if self.kind in ("value", "margin", "probability"):
            if self.kind == "value" or raw.shape[1] > 1:
                return raw
            return np.hstack([(self.kind == "probability") - raw, raw])
        logits = self.scale * raw
        if self.kind == "sigmoid":
            logits = np.hstack([np.zeros_like(logits), logits])
        elif self.kind == "one-vs-rest":
            logits = -np.logaddexp(0, -logits)
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return np.asarray(odds / odds.sum(1, keepdims=True))
