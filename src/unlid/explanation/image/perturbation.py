"""Variants of a picture, with some pixels replaced by a fill."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from unlid.estimates import Flags, Floats
from unlid.explanation.core.engine import Engine, Engines
from unlid.explanation.image.pictures import blurred
from unlid.models.image.preprocessing import Frame
from unlid.models.image.runner import ImageRunner

Fill = Literal["blur", "mean"]
FILLS: tuple[Fill, ...] = ("mean", "blur")


class Perturber:
    """Works on the model's input. Normalising is the same for every pixel, so it may come first."""

    def __init__(self, sitting: ImageRunner, frame: Frame | None = None) -> None:
        """Of the sitting's own photo, or of another `frame`."""
        self.sitting = sitting
        preprocessing, frame = sitting.classifier.preprocessing, frame or sitting.frame
        self.grid = (frame.picture.height, frame.picture.width)
        fills: dict[Fill, Tensor] = {
            "blur": preprocessing.normalise(blurred(frame.picture)),
            "mean": preprocessing.normalise(
                Image.new("RGB", frame.picture.size, preprocessing.mean_colour)
            ),
        }
        self._photo = self._channels_last(frame.inputs)
        self._fills = {name: self._channels_last(fill) for name, fill in fills.items()}

    def variants(self, kept: Tensor, fills: Sequence[Fill]) -> Tensor:
        """A batch from variants × height × width flags, and a fill for each variant."""
        return self.mixed([(self, mask, fill) for mask, fill in zip(kept, fills, strict=True)])

    @staticmethod
    def mixed(variants: Sequence[tuple["Perturber", Tensor, Fill]]) -> Tensor:
        """A batch of variants of several photos of one size."""
        first = variants[0][0]._photo
        batch = first.new_empty(len(variants), *first.shape)
        for row, (own, mask, fill) in zip(batch, variants, strict=True):
            torch.where(mask.to(batch.device)[..., None], own._photo, own._fills[fill], out=row)
        return batch.permute(0, 3, 1, 2)

    def engines(self, labels: Tensor, *, rough: bool = False) -> Engines:
        """A region is alone only on a plain ground: some models still know a blurred picture."""
        return Engines(
            self.engine(labels, "blur", rough=rough), self.engine(labels, "mean", rough=rough)
        )

    def engine(self, labels: Tensor, fill: Fill, *, rough: bool = False) -> Engine:
        """An engine whose features are the parts in a height × width map of labels 0, 1, 2, …"""
        sitting, lookup = self.sitting, labels.numpy()

        def run(kept: Flags) -> Floats:
            masks = torch.from_numpy(np.take(kept, lookup, axis=1))
            return sitting.log_probabilities(self.variants(masks, [fill] * len(kept)), rough=rough)

        return Engine(run, int(lookup.max()) + 1, sitting.batch_size, sitting.original)

    def _channels_last(self, inputs: Tensor) -> Tensor:
        return (
            inputs.permute(1, 2, 0)
            .contiguous()
            .to(self.sitting.device if self.sitting.network else "cpu")
        )
