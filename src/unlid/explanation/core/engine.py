"""Runs a model on variants of one input, where a variant is a choice of features to keep."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from unlid.estimates import Flags, Floats, Integers


class Engine:
    """Variants are built a batch at a time, and none is run twice."""

    def __init__(
        self, run: Callable[[Flags], Floats], features: int, batch_size: int, original: Floats
    ) -> None:
        """`run` turns variants × features into variants × classes; `original` keeps them all."""
        self.features = features
        self.listed = features  # The first so many features are measured one by one.
        self.original = original
        self.passes = 0
        self._run = run
        self._batch_size = batch_size
        self._known = {np.ones(features, dtype=bool).tobytes(): original}

    def __call__(self, kept: Flags) -> Floats:
        """The log-probabilities, variants × classes."""
        keys = [row.tobytes() for row in kept]
        rows = {key: index for index, key in enumerate(keys) if key not in self._known}
        new = np.fromiter(rows.values(), dtype=int)
        if len(new):
            for batch in np.array_split(new, -(-len(new) // self._batch_size)):
                answers = self._run(kept[batch])
                self._known.update(zip((keys[index] for index in batch), answers, strict=True))
        self.passes += len(new)
        return np.array([self._known[key] for key in keys]).reshape(-1, len(self.original))

    def grouped(self, group_ids: Integers, listed: int | None = None) -> "Engine":
        """An engine whose feature `group_ids[i]` holds feature `i`. This one runs its passes."""
        engine = Engine(
            lambda kept: self(kept[:, group_ids]), group_ids.max() + 1, 2**30, self.original
        )
        engine.listed = listed or engine.features
        return engine

    def without_each(self) -> Floats:
        return self(~np.eye(self.listed, self.features, dtype=bool))

    def each_alone(self) -> Floats:
        return self(np.eye(self.listed, self.features, dtype=bool))

    def with_none(self) -> Floats:
        return self(np.zeros((1, self.features), dtype=bool))


@dataclass(frozen=True)
class Engines:
    """The two ways to try the same features, which may fill the gaps differently."""

    removing: Engine  # For taking a few features away.
    keeping: Engine  # For showing a few features alone.

    @property
    def passes(self) -> int:
        return sum(each.passes for each in {self.removing, self.keeping})

    def grouped(self, group_ids: Integers, listed: int | None = None) -> "Engines":
        return Engines(
            self.removing.grouped(group_ids, listed), self.keeping.grouped(group_ids, listed)
        )

    def reordered(self, order: Integers) -> "Engines":
        return self.grouped(np.argsort(order))
