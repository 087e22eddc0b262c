"""The insertion and deletion curves of a picture's regions."""

import numpy as np
import torch

from unlid.explanation.core.checks import Curves
from unlid.explanation.core.engine import Steps
from unlid.explanation.core.evaluator import Evaluator
from unlid.explanation.image.grids import resize, scaled_grid, smooth
from unlid.explanation.image.perturbation import Regions
from unlid.explanation.image.regions import WORKING_SIDE

_SHARES = (0.05, 0.12, 0.25, 0.45, 0.7)  # The curves stop at the regions' nearest borders.


def region_curves(regions: Evaluator[Regions], generator: torch.Generator) -> Steps[Curves]:
    """Of the regions in their order, and of a smooth random order, on the mean colour."""
    perturber = regions.features.perturber
    borders = np.r_[0, regions.shares.cumsum()[:-1], 1]
    nearest = np.abs(borders[:, None] - _SHARES).argmin(0)
    counts = np.unique(np.r_[0, nearest, len(borders) - 1])
    tops = np.arange(len(borders) - 1) < counts[:, None]
    ours = yield from regions.outputs(np.vstack([tops, ~tops]), "background")

    grid = scaled_grid(perturber.grid, WORKING_SIDE)
    noise = torch.randn(grid, generator=generator, dtype=torch.float32)
    ranks = resize(smooth(noise, 0.04), perturber.grid).numpy().ravel().argsort().argsort()
    bands = np.searchsorted(borders[counts[1:]], (ranks + 0.5) / len(ranks))
    labels = torch.from_numpy(bands).view(perturber.grid)
    tops = np.arange(len(counts) - 1) < np.arange(len(counts))[:, None]
    random = perturber.evaluator(labels, regions.engine, regions.target)
    chance = yield from random.outputs(np.vstack([tops, ~tops]), "background")
    heights = regions.target.probability(np.vstack([ours, chance])).reshape(4, -1)
    return Curves(tuple(borders[counts].tolist()), *map(tuple, heights.tolist()))
