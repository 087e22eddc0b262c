"""The features of a picture, and its variants: some pixels are replaced by a perturbation."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from unlid.estimates import Flags, Floats
from unlid.explanation.core.engine import Engine
from unlid.explanation.core.evaluator import Evaluator, Fill
from unlid.explanation.core.target import Target
from unlid.explanation.image.changes import CHANGES, Change
from unlid.explanation.image.pictures import blurred
from unlid.models.image.preprocessing import Frame
from unlid.models.image.runner import ImageRunner

T = TypeVar("T")

# Any function from a picture to what shows where its pixels are taken away.
Perturbation = Callable[[Image.Image], Image.Image]


def fill_for(change: Change) -> Fill:
    """Its name in an `Evaluator`."""
    return {"blur": "removal", "mean colour": "background"}.get(change, change)


class Perturber:
    """Works on the model's input. Normalising is the same for every pixel, so it may come first."""

    def __init__(
        self,
        runner: ImageRunner,
        frame: Frame,
        removal: Perturbation = blurred,
        background: Perturbation | None = None,
    ) -> None:
        """The default background is the mean colour: some models still know a blurred picture."""
        preprocessing, picture = runner.preprocessing, frame.picture
        self.runner, self.grid = runner, (picture.height, picture.width)
        self.picture = picture
        self.has_flat_background = background is None
        self.batch_size = runner.batch_size(frame)
        self._device = runner.device(frame) if runner.network else torch.device("cpu")
        flat = Image.new("RGB", picture.size, preprocessing.mean_colour)
        self._perturbations = {fill_for(name): change for name, change in CHANGES.items()}
        self._perturbations |= {"removal": removal, "background": background or (lambda _: flat)}
        self._photo, self._fills = self._placed(frame.inputs), dict[Fill, Tensor]()

    def of(self, picture: Image.Image) -> "Perturber":
        """For another picture of the same size."""
        inputs = self.runner.preprocessing.normalise(picture)
        return Perturber(self.runner, Frame(picture, inputs, (0, 0, 1, 1)))

    def _placed(self, inputs: Tensor) -> Tensor:
        return inputs.permute(1, 2, 0).contiguous().to(self._device)  # Channels last.

    def _fill(self, fill: Fill) -> Tensor:
        if fill not in self._fills:
            changed = self._perturbations[fill](self.picture)
            self._fills[fill] = self._placed(self.runner.preprocessing.normalise(changed))
        return self._fills[fill]

    def evaluator(self, labels: Tensor, engine: Engine, target: Target) -> Evaluator["Regions"]:
        exact, quick = _Forward(self.runner, False), _Forward(self.runner, True)
        return Evaluator(engine, target, Regions(self, labels), exact, quick)

    @staticmethod
    def batch(variants: Sequence[tuple["Perturber", Tensor, Fill]]) -> Tensor:
        """Of any photos of one size, from height × width masks, or weights, of what is kept."""
        first = variants[0][0]._photo
        batch = first.new_empty(len(variants), *first.shape)
        for row, (own, mask, fill) in zip(batch, variants, strict=True):
            kept = mask.to(batch.device)[..., None]
            if kept.is_floating_point():
                torch.lerp(own._fill(fill), own._photo, kept.to(row.dtype), out=row)
            else:
                torch.where(kept, own._photo, own._fill(fill), out=row)
        return batch.permute(0, 3, 1, 2)


class Regions:
    """The features in a height × width map of labels 0, 1, 2, …"""

    def __init__(self, perturber: Perturber, labels: Tensor) -> None:
        self.perturber, self.labels = perturber, labels.numpy()
        self.sizes = np.bincount(self.labels.ravel())

    def variant(self, kept: Flags, fill: Fill) -> "_Variant":
        return _Variant(self, kept.tobytes(), fill)


class _Variant(NamedTuple):
    """A recipe. The pixels are made a batch at a time."""

    regions: Regions
    kept: bytes
    fill: Fill

    def pixels_key(self) -> Hashable:
        """The flat background alone is the same picture for all photos of one size."""
        perturber = self.regions.perturber
        is_flat = perturber.has_flat_background and self.fill == "background" and not any(self.kept)
        return perturber.grid if is_flat else self

    def mask(self) -> Tensor:
        return torch.from_numpy(np.frombuffer(self.kept, bool).take(self.regions.labels))


@dataclass(frozen=True)
class _Forward:
    runner: ImageRunner
    low_precision: bool

    def __call__(self, variants: list[_Variant]) -> list[Floats]:
        distinct, outputs = {variant.pixels_key(): variant for variant in variants}, list[Floats]()
        for rows in in_batches([*distinct.values()], lambda variant: variant.regions.perturber):
            batch = Perturber.batch([(row.regions.perturber, row.mask(), row.fill) for row in rows])
            outputs.extend(self.runner.outputs(batch, low_precision=self.low_precision))
        found = dict(zip(distinct, outputs, strict=True))
        return [found[variant.pixels_key()] for variant in variants]


def in_batches(rows: Sequence[T], perturber_of: Callable[[T], Perturber]) -> Iterator[list[T]]:
    """Neighbours of one model and one size of picture, in batches of nearly equal length."""
    for _, group in groupby(rows, lambda row: (perturber_of(row).runner, perturber_of(row).grid)):
        same = list(group)
        count = -(-len(same) // perturber_of(same[0]).batch_size)
        for indices in np.array_split(np.arange(len(same)), count):
            yield [same[index] for index in indices]
