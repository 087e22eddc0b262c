"""Resizing and smoothing maps, each as one small matrix for rows and one for columns."""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor

Grid = tuple[int, int]


def scaled_grid(grid: Sequence[int], side: int) -> Grid:
    """A grid of the same shape with about side × side cells, and never a finer one."""
    scale = min(1.0, side / (grid[0] * grid[1]) ** 0.5)
    return max(1, round(grid[0] * scale)), max(1, round(grid[1] * scale))


@lru_cache(maxsize=128)
def resizer(source: int, target: int) -> Tensor:
    """Target × source: the matrix of linear interpolation along one side."""
    identity = torch.eye(source, dtype=torch.float32)[None]
    return torch.nn.functional.interpolate(identity, target, mode="linear")[0].T.contiguous()


def resize(maps: Tensor, grid: Grid) -> Tensor:
    """Bilinear resizing of the last two dimensions."""
    if maps.shape[-2:] == grid:
        return maps
    return resizer(maps.shape[-2], grid[0]) @ (maps @ resizer(maps.shape[-1], grid[1]).T)


@lru_cache(maxsize=128)
def _smoother(length: int, sigma: float) -> Tensor:
    distances = (torch.arange(length)[:, None] - torch.arange(length)).float()
    weights = (-((distances / sigma) ** 2) / 2).exp() * (distances.abs() < 4 * sigma)
    return weights / weights.sum(1, keepdim=True)


def smooth(maps: Tensor, width: float) -> Tensor:
    """A Gaussian blur of the last two dimensions. Its sigma is `width` times their mean side."""
    rows, columns = maps.shape[-2:]
    sigma = width * (rows * columns) ** 0.5
    return _smoother(rows, sigma) @ (maps @ _smoother(columns, sigma).T)


def rms_normalised(maps: Tensor) -> Tensor:
    maps = maps / (maps.abs().amax((-2, -1), keepdim=True) + 1e-35)
    return maps / (maps.square().mean((-2, -1), keepdim=True).sqrt() + 1e-12)
