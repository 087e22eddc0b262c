"""Where a variant of the picture gains or loses most, read from one pass and its gradient."""

from collections.abc import Sequence

import torch
from torch import Tensor

from unlid.explanation.image.grids import Grid, smooth, unit
from unlid.explanation.image.perturbation import FILLS, Fill, Perturber
from unlid.explanation.targets.classes import ClassTarget
from unlid.models.image.layers import Layer
from unlid.models.image.network import ImageNetwork

PASSES_PER_VARIANT = 2  # Forward and back. No weight needs a gradient, so the two cost alike.


class GradientProbe:
    """At each place of a layer: (the photo's features − the fill's) · the log-odds' gradient.

    To first order, that is what the photo is worth there over the fill, in the company of whatever
    the variant shows. Inner layers give it without the noise of a gradient over pixels.
    """

    def __init__(
        self,
        perturber: Perturber,
        network: ImageNetwork,
        layers: Sequence[Layer],
        question: ClassTarget,
    ) -> None:
        """Takes one pass for each fill."""
        self._perturber, self._network, self._layers = perturber, network, layers
        self._question = question
        nothing = torch.zeros(len(FILLS), *perturber.grid, dtype=torch.bool)
        blank = network.trace(perturber.variants(nothing, FILLS), layers, None).maps
        self._contrasts = [
            (perturber.sitting.maps[layer].to(fills.device) - fills)
            .to(fills.dtype)
            .permute(0, 2, 3, 1)
            .contiguous()
            for layer, fills in zip(layers, blank, strict=True)
        ]

    def __call__(
        self, kept: Tensor, fills: Sequence[Fill], grid: Grid, smoothing: float
    ) -> tuple[Tensor, Tensor]:
        """Each variant's log-odds, and its map of worth on `grid`. Layers have an equal say."""
        batch = self._perturber.variants(kept, fills)
        trace = self._network.trace(batch, self._layers, self._log_odds)
        which = [FILLS.index(fill) for fill in fills]
        total = torch.zeros(len(kept), *grid)
        for contrasts, gradients in zip(self._contrasts, trace.gradients, strict=True):
            pairs = zip(which, gradients.permute(0, 2, 3, 1), strict=True)
            worth = torch.stack([(contrasts[fill] * each).sum(2) for fill, each in pairs])
            worth = worth.cpu().float().nan_to_num(0, 0, 0)[:, None]
            resized = torch.nn.functional.interpolate(worth, grid, mode="bilinear", antialias=True)
            total += unit(smooth(resized[:, 0], smoothing))
        return self._log_odds(trace.scores), unit(total)

    def _log_odds(self, scores: Tensor) -> Tensor:
        log_probabilities = self._perturber.sitting.head.log_probabilities(scores)
        return self._question.differentiable_log_odds(log_probabilities)
