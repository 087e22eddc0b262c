"""A heatmap's insertion and deletion curves."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from unlid.estimates import Integers
from unlid.explanation.core.checks import CURVE_SHARES, curves
from unlid.explanation.image.grids import resize, scaled_grid, smooth
from unlid.explanation.image.perturbation import Perturber
from unlid.explanation.image.regions import WORKING_SIDE
from unlid.explanation.result import Curves
from unlid.explanation.targets.classes import ClassTarget


def heatmap_curves(
    perturber: Perturber, question: ClassTarget, heatmap: Tensor, generator: torch.Generator
) -> tuple[Curves, int]:
    """The curves and their passes. The random order is smooth, as the heatmap is."""
    noise = torch.randn(scaled_grid(perturber.grid, WORKING_SIDE), generator=generator)
    random = resize(smooth(noise, 0.04), perturber.grid).numpy().ravel()

    def bands(*keys: NDArray[np.float32]) -> Integers:
        places = np.lexsort(keys)[::-1].argsort() / len(random)
        return np.searchsorted(CURVE_SHARES, places, side="right")

    steps = len(CURVE_SHARES)
    pairs = bands(random, heatmap.numpy().ravel()) * steps + bands(random)
    present, labels = np.unique(pairs, return_inverse=True)
    engine = perturber.engine(torch.from_numpy(labels).view(perturber.grid), "mean")
    return curves(engine, question, *np.divmod(present, steps)), engine.passes
