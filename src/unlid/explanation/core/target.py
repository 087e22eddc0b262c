"""The number that is explained."""

from abc import ABC, abstractmethod

import numpy as np

from unlid.estimates import Flags, Floats

_STEP = 1e-5  # Of the finite differences: smaller is more exact, until rounding takes over.


class Target(ABC):
    """Turns a model's outputs into one number. A new kind of target needs only `score`."""

    @abstractmethod
    def score(self, outputs: Floats) -> Floats:
        """The number, for outputs along the last axis.

        Methods read it like log-odds: the answer tips near 0, and a few units are decisive.
        """

    def probability(self, outputs: Floats) -> Floats:
        """The height of the curves."""
        return sigmoid(self.score(outputs))

    def holds(self, outputs: Floats) -> Flags:
        """Whether the answer that is being explained still stands."""
        return self.score(outputs) > 0

    def gradient(self, outputs: Floats) -> Floats:
        """Of the score, for each output. The default takes central differences."""
        steps, rows = _STEP * np.eye(outputs.shape[-1]), outputs[..., None, :]
        return (self.score(rows + steps) - self.score(rows - steps)) / (2 * _STEP)


def sigmoid(scores: Floats | float) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, np.negative(scores))))
