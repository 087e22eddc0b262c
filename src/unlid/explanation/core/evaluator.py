"""What a method works with: a target's score for any subset of an item's features."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Generic, Protocol, TypeVar

import numpy as np

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.core.engine import Engine, Model, Steps
from unlid.explanation.core.target import Target

# A perturbation's name. Every item has "removal", which takes a few features away, and
# "background", on which a few are shown alone. A kind of input may add others.
Fill = str


class Features(Protocol):
    """The parts of one item. It knows how to take them away, and nothing of the model."""

    sizes: Integers  # Of each feature, in any unit.

    def variant(self, kept: Flags, fill: Fill) -> Hashable:
        """The model's input, with all other features perturbed."""


F = TypeVar("F", bound=Features)


@dataclass(frozen=True)
class Evaluator(Generic[F]):
    """Joins a model, a target and an item's features. Masks have a column for each group.

    Attributes:
        engine, target, features: The item's own.
        model, low_precision_model: The second may guide a search, and is never reported.
        group_ids: The group of each feature. At first, each is a group of its own.
        listed: How many of the groups, from the first, are measured one by one.
    """

    engine: Engine
    target: Target
    features: F
    model: Model
    low_precision_model: Model | None = None
    group_ids: Integers = field(default_factory=lambda: np.arange(0))
    listed: int = 0

    def __post_init__(self) -> None:
        if not len(self.group_ids):
            object.__setattr__(self, "group_ids", np.arange(len(self.features.sizes)))
        object.__setattr__(self, "listed", self.listed or len(self.shares))

    def grouped(self, group_ids: Integers, listed: int = 0) -> "Evaluator[F]":
        return replace(self, group_ids=group_ids, listed=listed)

    def in_low_precision(self) -> "Evaluator[F]":
        return replace(self, model=self.low_precision_model or self.model)

    @property
    def shares(self) -> Floats:
        """Each group's share of the item."""
        return np.asarray(
            np.bincount(self.group_ids, self.features.sizes) / self.features.sizes.sum()
        )

    @property
    def singles(self) -> Flags:
        """A mask for each listed group."""
        return np.eye(self.listed, self.group_ids.max() + 1, dtype=bool)

    @property
    def full_score(self) -> float:
        return float(self.target.score(self.engine.original))

    def outputs(self, kept: Flags, fill: Fill) -> Steps[Floats]:
        masks = kept[:, self.group_ids]
        variants = [None if mask.all() else self.features.variant(mask, fill) for mask in masks]
        return self.engine.outputs(self.model, variants)

    def is_cached(self, kept: Flags, fill: Fill) -> bool:
        """Whether one variant's outputs would cost no pass."""
        return self.engine.has(self.model, self.features.variant(kept[self.group_ids], fill))

    def scores(self, kept: Flags, fill: Fill) -> Steps[Floats]:
        return self.target.score((yield from self.outputs(kept, fill)))

    def without(self, chosen: Flags) -> Steps[Floats]:
        return self.scores(~chosen, "removal")

    def alone(self, chosen: Flags) -> Steps[Floats]:
        return self.scores(chosen, "background")

    def empty_score(self) -> Steps[float]:
        return float((yield from self.alone(np.zeros((1, len(self.shares)), bool)))[0])

    def influence(self, removal: Fill = "removal") -> Steps[Floats]:
        """For each listed group, the mean of its effects when added last and when added first.

        Taking a group away shows nothing where others repeat its evidence. Keeping it alone does.
        """
        last = self.full_score - (yield from self.scores(~self.singles, removal))
        first = (yield from self.alone(self.singles)) - (yield from self.empty_score())
        return (last + first) / 2


@dataclass(frozen=True)
class Attribution(Generic[F]):
    """What every method returns.

    Attributes:
        evaluator: Grouped so that the listed groups come first, strongest first.
        influence: Of each listed group.
        scores: The finest attribution that the method has: of each pixel, or of each word.
        search: How it was found, where the method has several ways.
    """

    evaluator: Evaluator[F]
    influence: Floats
    scores: Floats
    search: str | None = None

    @classmethod
    def ranked(
        cls,
        evaluator: Evaluator[F],
        influence: Floats,
        scores: Floats,
        search: str | None = None,
        by: Floats | None = None,
    ) -> "Attribution[F]":
        """With the groups in falling order of `by`, or else of their influence."""
        order = np.argsort(-(influence if by is None else by), kind="stable")
        grouped = evaluator.grouped(renumbered(evaluator.group_ids, order), len(order))
        return cls(grouped, influence[order], scores, search)


def renumbered(group_ids: Integers, first: Integers) -> Integers:
    """The groups `first` become 0, 1, 2, …, and the rest follow in their old order."""
    order = np.r_[first, np.setdiff1d(group_ids, first)]
    new_ids = np.zeros(group_ids.max() + 1, dtype=np.int64)
    new_ids[order] = np.arange(len(order))
    return new_ids[group_ids]
