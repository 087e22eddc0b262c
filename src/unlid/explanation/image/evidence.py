"""Regions that carry a heatmap's evidence: superpixels, merged by their rank in it."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from scipy.spatial.distance import cdist
from torch import Tensor

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.image.grids import Grid
from unlid.explanation.image.hypercolumns import Hypercolumns
from unlid.explanation.image.regions import cleaned, neighbours, renumbered

_SUPERPIXELS = 10  # Along each side.
# The weights of a pixel's place, rank and colour, beside 1 for each layer, in where they part.
_PLACE, _RANK, _COLOUR = 7.0, 7.0, 3.0
_TOP_DETAIL = 10.0  # How many times finer than the last ranks the first are told apart.
_APART = 0.25  # The difference in rank that it is worth to keep the strongest places connected.
_LOOKS = 0.002  # The weight of a difference in looks, which decides only between like ranks.


def evidence_regions(
    maps: Sequence[Tensor],
    heatmap: Tensor,
    picture: Image.Image,
    count: int,
    *,
    two_sided: bool = False,
) -> Tensor:
    """Labels of up to `count` regions, which are small where the evidence is strong.

    If `two_sided`, they are small where it is strongly against the target too.
    """
    grid: Grid = heatmap.shape[0], heatmap.shape[1]
    ranks = _ranks(heatmap)
    levels = (_warped(ranks) + 1 - _warped(1 - ranks)) / 2 if two_sided else _warped(ranks)
    rows, columns = torch.from_numpy(np.indices(grid) / np.reshape(grid, (2, 1, 1))).float()
    colours = np.array(picture.resize(grid[::-1], Image.Resampling.BOX), np.float32) / 255
    guides = [_PLACE * rows, _PLACE * columns, _RANK * levels]
    guides += torch.from_numpy(_COLOUR * colours).unbind(2)
    pixels = Hypercolumns([*maps, torch.stack(guides)])
    cells = (rows * _SUPERPIXELS).long() * _SUPERPIXELS + (columns * _SUPERPIXELS).long()
    labels, centres = pixels.lloyd(pixels.means(cells), grid, tolerance=0.03)
    superpixels = renumbered(labels).numpy()

    sizes = np.bincount(superpixels.ravel())
    means = np.bincount(superpixels.ravel(), levels.ravel()) / sizes
    points = np.c_[means, math.sqrt(_LOOKS) * centres.numpy()]
    groups = _merged(points, sizes, neighbours(superpixels), count, two_sided)
    return cleaned(torch.from_numpy(groups[superpixels]), (picture.height, picture.width))


def _ranks(heatmap: Tensor) -> Tensor:
    """The share of the picture that has more evidence than each place."""
    lower = torch.searchsorted(heatmap.flatten().sort().values, heatmap.contiguous(), right=True)
    return 1 - lower.float() / heatmap.numel()


def _warped(ranks: Tensor) -> Tensor:
    return (_TOP_DETAIL * ranks).log1p() / math.log1p(_TOP_DETAIL)


def _merged(
    points: Floats, sizes: Integers, touching: Flags, count: int, two_sided: bool
) -> Integers:
    """Ward's clustering, with a cost for joining strong places that do not touch.

    A point's first coordinate is its level, from 0 for the strongest evidence to 1.
    """
    groups, weights = np.arange(len(points)), sizes.astype(float)
    distances, is_merged = cdist(points, points, "sqeuclidean"), np.eye(len(points), dtype=bool)
    for _ in range(len(points) - count):
        strength = _APART * np.abs(1 - points[:, 0] * (1 + two_sided))
        costs = distances + np.outer(strength, strength) * ~touching
        costs /= 1 / weights + 1 / weights[:, None]
        kept, gone = np.unravel_index(np.where(is_merged, np.inf, costs).argmin(), costs.shape)
        points[kept] = np.average(points[[kept, gone]], 0, weights[[kept, gone]])
        weights[kept] += weights[gone]
        distances[kept] = distances[:, kept] = np.square(points - points[kept]).sum(1)
        touching[kept] = touching[:, kept] = touching[kept] | touching[gone]
        is_merged[gone] = is_merged[:, gone] = True
        groups[groups == gone] = kept
    return groups
