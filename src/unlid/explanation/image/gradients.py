"""Where a variant of the picture gains or loses most, read from one pass and its gradient."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from unlid.errors import is_out_of_memory
from unlid.estimates import Floats
from unlid.explanation.core.engine import Request, Steps
from unlid.explanation.core.evaluator import Fill
from unlid.explanation.core.target import Target
from unlid.explanation.image.grids import Grid, rms_normalised, smooth
from unlid.explanation.image.perturbation import Perturber, in_batches
from unlid.explanation.image.thresholds import FILLS
from unlid.models.image.layers import Layer

_CAP = 3.0  # In RMS units. No spike of one trial outweighs what the others agree on.


class GradientProbe:
    """At each place of a layer: (the photo's features − the fill's) · the score's gradient.

    To first order, that is the photo's attribution there against the fill, given whatever else the
    variant shows. Inner layers give it without the noise of a gradient over pixels.
    """

    def __init__(self, perturber: Perturber, maps: Mapping[Layer, Tensor], target: Target) -> None:
        """Takes one pass for each fill."""
        self.perturber, self.layers, self.target = perturber, tuple(maps), target
        nothing = torch.zeros(perturber.grid, dtype=torch.bool)
        batch = Perturber.batch([(perturber, nothing, fill) for fill in FILLS])
        _, blanks = perturber.runner.trace(batch, self.layers)
        self._contrasts = [
            (own.to(blank.device) - blank).to(blank.dtype).permute(0, 2, 3, 1).contiguous()
            for own, blank in zip(maps.values(), blanks, strict=True)
        ]

    def __call__(
        self, masks: Sequence[Tensor], fills: Sequence[Fill], grid: Grid, smoothing: float
    ) -> Steps[list[tuple[float, Tensor]] | None]:
        """Each variant's score and attribution map; or None if the model has no gradients.

        Each layer's map is RMS-normalised before summing.
        """
        rows = yield Request(_trace, [*map(_Probe, [self] * len(masks), masks, fills)])
        if None in rows:
            return None
        outputs, layer_maps = zip(*rows, strict=True)
        total = torch.zeros(len(masks), *grid, dtype=torch.float32)
        for maps in zip(*layer_maps, strict=True):
            stacked = torch.stack(maps).cpu().float().nan_to_num(0, 0, 0)[:, None]
            large = torch.nn.functional.interpolate(stacked, grid, mode="bilinear", antialias=True)
            total += rms_normalised(smooth(large[:, 0], smoothing))
        capped = rms_normalised((rms_normalised(total) / _CAP).tanh())
        return [*zip(self.target.score(np.array(outputs)), capped, strict=True)]

    def attributions(self, fill: Fill, gradients: Sequence[Tensor]) -> list[Tensor]:
        pairs = zip(self._contrasts, gradients, strict=True)
        return [(own[FILLS.index(fill)] * grad.permute(1, 2, 0)).sum(2) for own, grad in pairs]


class _Probe(NamedTuple):
    owner: GradientProbe
    mask: Tensor
    fill: Fill


def _trace(probes: list[_Probe]) -> Iterator[tuple[Floats, list[Tensor]] | None]:
    """For each, the model's outputs and every layer's attribution map."""
    for rows in in_batches(probes, lambda probe: probe.owner.perturber):
        first, targets = rows[0].owner, [row.owner.target.gradient for row in rows]
        batch = Perturber.batch([(row.owner.perturber, row.mask, row.fill) for row in rows])
        try:
            outputs, gradients = first.perturber.runner.trace(batch, first.layers, targets)
        except RuntimeError as error:  # Some step of the model has no derivative.
            if is_out_of_memory(error):
                raise MemoryError(str(error)) from error
            yield from [None] * len(rows)
            continue
        for row, own, *layers in zip(rows, outputs, *gradients, strict=True):
            yield own, row.owner.attributions(row.fill, layers)
