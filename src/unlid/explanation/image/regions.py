"""From a network's feature maps to regions of the picture."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from unlid.estimates import Flags, Integers
from unlid.explanation.image.grids import Grid, resize, rms_normalised, scaled_grid, smooth
from unlid.explanation.image.hypercolumns import Hypercolumns

WORKING_SIDE = 56  # Regions and evidence need no finer grid than this.

_SMALLEST_SHARE = 0.008
_SMOOTHING = 0.018
_GUIDE_SMOOTHING = 0.03
_GUIDE_WEIGHT = 1.5  # The weight of the heatmap, beside each layer, in where regions part.


def paper_regions(
    columns: Hypercolumns, count: int, grid: Grid, generator: torch.Generator
) -> Tensor:
    """Labels by k-means on every pixel. Most steps are taken first on coarser grids."""
    centres = columns.start(count, scaled_grid(grid, 28), generator)
    _, centres = columns.lloyd(centres, scaled_grid(grid, WORKING_SIDE))
    return renumbered(columns.lloyd(centres, grid)[0])


def unit_directions(feature_map: Tensor) -> Tensor:
    """Each pixel's direction from the layer's mean, so that no layer or bright spot dominates."""
    centred = feature_map - feature_map.mean((1, 2), keepdim=True)
    lengths = centred.square().sum(0).sqrt_()
    return centred.div_(lengths.clamp(min=1e-5 * float(feature_map.max().abs()) + 1e-20))


def guided_regions(
    maps: Sequence[Tensor], heatmap: Tensor, count: int, grid: Grid, generator: torch.Generator
) -> Tensor:
    """Labels of up to `count` regions to try out, parting where the features or heatmap do."""
    broad = smooth(heatmap - heatmap.mean(), _GUIDE_SMOOTHING)
    guide = _GUIDE_WEIGHT * (rms_normalised(broad) / 2).tanh()[None]
    columns, working = Hypercolumns([*maps, guide]), scaled_grid(grid, WORKING_SIDE)
    centres = columns.start(count, scaled_grid(grid, 16), generator)
    _, centres = columns.lloyd(centres, working, tolerance=0.02)
    return cleaned(columns.closeness(centres, working).max(0).indices, grid)


def cleaned(labels: Tensor, grid: Grid) -> Tensor:
    """Labels at the size of `grid`, with smooth borders and no specks."""

    def memberships(labels: Tensor) -> Tensor:
        return smooth((labels == labels.unique()[:, None, None]).float(), _SMOOTHING)

    labels = _without_specks(memberships(labels).max(0).indices)
    return renumbered(resize(memberships(labels), grid).max(0).indices)


def neighbours(labels: Integers) -> Flags:
    """Labels × labels: whether the two touch."""
    touching = np.zeros((labels.max() + 1,) * 2, bool)
    touching[labels[1:], labels[:-1]] = touching[labels[:, 1:], labels[:, :-1]] = True
    return np.asarray(touching | touching.T)


def pieces_of(labels: Integers) -> tuple[Integers, Integers]:
    """Labels of the connected pieces, in the order of their regions; and each piece's region."""
    pieces, owners = np.zeros_like(labels), list[int]()
    for label in range(labels.max() + 1):
        own, count = ndimage.label(labels == label)
        pieces += np.where(own > 0, own - 1 + len(owners), 0)
        owners += [label] * count
    return pieces, np.array(owners)


def _without_specks(labels: Tensor) -> Tensor:
    """Each piece that is too small to read joins whatever lies nearest."""
    array = labels.numpy()
    specks = np.zeros(array.shape, dtype=bool)
    for label in np.unique(array):
        pieces = ndimage.label(array == label)[0]
        sizes = np.bincount(pieces.ravel())
        least = max(_SMALLEST_SHARE * array.size, sizes[1:].max() / 6)
        specks |= (pieces > 0) & (sizes[pieces] < least)
    if specks.all():
        return labels
    nearest = ndimage.distance_transform_edt(specks, return_distances=False, return_indices=True)
    return torch.from_numpy(array[tuple(nearest)])


def renumbered(labels: Tensor) -> Tensor:
    """Labels 0, 1, 2, … without gaps."""
    return ((labels.flatten().bincount() > 0).cumsum(0) - 1)[labels]
