"""Measuring variants of one picture, for its checks and its cues."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse.csgraph import connected_components

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.core.engine import Steps
from unlid.explanation.core.evaluator import Evaluator
from unlid.explanation.image.changes import CHANGES, Change
from unlid.explanation.image.perturbation import Regions, fill_for
from unlid.explanation.image.places import SPECK
from unlid.explanation.image.regions import neighbours, pieces_of
from unlid.explanation.image.result import Outcome
from unlid.explanation.targets.classes import ClassTarget
from unlid.explanation.targets.figures import class_score
from unlid.models.labels import Labels

_CLEAR_MOVE = 0.5  # In log-odds. Any change at all swaps two classes that are nearly tied.
_IN_THE_RUNNING = 0.5  # Of the top class's probability, or of what the leader of the two had.

# Whether a claim holds for a set of these variants' regions.
SetTest = Callable[["Variants", Flags], Steps[bool]]


class Narrowed(NamedTuple):
    """A set without its spare pieces: the `regions` that it touches, and its `pixels`."""

    pieces: "Variants"
    chosen: Flags
    regions: Flags
    pixels: Flags


@dataclass(frozen=True)
class Variants:
    """Masks have an entry for each region, in the report's order.

    Attributes:
        regions, target, labels: The picture's own.
        rival: The class that was asked for, the winner, or a close runner-up.
    """

    regions: Evaluator[Regions]
    target: ClassTarget
    labels: Labels
    rival: int | None

    @property
    def original(self) -> Floats:
        return self.regions.engine.original

    @cached_property
    def touching(self) -> Flags:
        return neighbours(self.regions.group_ids[self.regions.features.labels])

    def has_swapped(self, outputs: Floats) -> Flags:
        """Whether the one that trailed, of the target and its rival, now clearly leads.

        It must also be in the running: a change that ruins the picture may leave both nothing.
        """
        assert self.rival is not None
        first, second = sorted((self.target.index, self.rival), key=lambda at: -self.original[at])
        lead = outputs[..., second] - outputs[..., first]
        move = lead + self.original[first] - self.original[second]
        bar = np.minimum(outputs.max(-1), self.original[first]) + np.log(_IN_THE_RUNNING)
        return np.asarray((lead > 0) & (move >= _CLEAR_MOVE) & (outputs[..., second] >= bar))

    def share(self, chosen: Flags) -> float:
        return float(self.regions.shares @ chosen)

    def mask(self, places: Iterable[int] = ()) -> Flags:
        return np.isin(np.arange(self.regions.listed), [*places])

    def prefixes(self, order: Integers) -> Flags:
        """Masks of the first region in `order`, of the first two, and so on."""
        return np.asarray(self.regions.singles[order].cumsum(0) > 0)

    def is_cached(self, kept: Flags, change: Change) -> bool:
        return self.regions.is_cached(kept, fill_for(change))

    def outputs(self, kept: Flags, change: Change) -> Steps[Floats]:
        return np.asarray((yield from self.regions.outputs(kept[None], fill_for(change)))[0])

    def outcome(self, kept: Flags, change: Change) -> Steps[Outcome]:
        after = yield from self.outputs(kept, change)
        return Outcome(
            change,
            float(np.exp(after[self.target.index])),
            class_score(int(after.argmax()), self.labels, after),
            None if self.rival is None else float(np.exp(after[self.rival])),
        )

    def silhouette(self, kept: Flags) -> Steps[Floats]:
        """The outputs for that cut-out of a plain picture. A model may react to its outline."""
        return np.asarray((yield from self._plain.outputs(kept[None], "background"))[0])

    @cached_property
    def _plain(self) -> Evaluator[Regions]:
        own = self.regions.features
        plain = own.perturber.of(CHANGES["usual colour"](own.perturber.picture))
        regions = plain.evaluator(torch.from_numpy(own.labels), self.regions.engine, self.target)
        return regions.grouped(self.regions.group_ids)

    def holds(
        self, kept: Flags, fills: Sequence[Change], test: Callable[[Floats], Flags]
    ) -> Steps[bool]:
        """On every fill. Those that cost no pass are tried first."""
        for fill in sorted(fills, key=lambda fill: not self.is_cached(kept, fill)):
            if not test((yield from self.outputs(kept, fill))):
                return False
        return True

    def first(self, candidates: Iterable[Flags], works: SetTest) -> Steps[Flags | None]:
        """The first set that works, less the groups of regions that it can spare."""
        for chosen in candidates:
            if (yield from works(self, chosen)):
                return (yield from self._without_spare_areas(chosen, works))
        return None

    def narrowed(self, chosen: Flags, works: SetTest) -> Steps[Narrowed | None]:
        """A region may lie in several places, of which only some count. None if all do."""
        pieces, owners = self._pieces
        if chosen[owners].sum() == chosen.sum():
            return None
        left = yield from pieces._without_spare_areas(chosen[owners], works)
        if np.array_equal(left, chosen[owners]):
            return None
        return Narrowed(pieces, left, self.mask(owners[left]), left[pieces.regions.features.labels])

    @cached_property
    def _pieces(self) -> tuple["Variants", Integers]:
        """With each connected piece as a region; and the region that each belongs to."""
        own = self.regions.features
        labels, owners = pieces_of(self.regions.group_ids[own.labels])
        pieces = own.perturber.evaluator(torch.from_numpy(labels), self.regions.engine, self.target)
        return replace(self, regions=pieces), owners

    def _without_spare_areas(self, chosen: Flags, works: SetTest) -> Steps[Flags]:
        places = np.flatnonzero(chosen)
        count, areas = connected_components(self.touching[np.ix_(places, places)])
        for area in reversed(range(count)):  # They are numbered by their strongest region.
            spare = self.mask(places[areas == area])
            is_named = SPECK <= self.share(spare) < self.share(chosen)
            if is_named and (yield from works(self, chosen & ~spare)):
                chosen = chosen & ~spare
        return chosen
