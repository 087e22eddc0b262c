"""k-means over hypercolumns that are never built.

A pixel's hypercolumn holds its values in several layers, each resized bilinearly to the picture.
Resizing is linear, so both steps of Lloyd's algorithm can work at each layer's own size and resize
k channels in place of thousands.
"""

from collections.abc import Sequence
from itertools import groupby

import torch
from torch import Tensor

from unlid.explanation.image.grids import Grid, resize, resizer

_STARTS = 4
_MOST_STEPS = 100


class Hypercolumns:
    """Layers' maps, each channels × height × width, standing for their hypercolumns."""

    def __init__(self, maps: Sequence[Tensor]) -> None:
        # Neighbours of one size are stacked. Centring moves no pixel to another cluster, and keeps
        # float32 from losing the differences among large products.
        stacks = [
            torch.cat(list(same))
            for _, same in groupby(maps, lambda layer_map: layer_map.shape[1:])
        ]
        self._stacks = [stack.sub_(stack.mean((1, 2), keepdim=True)) for stack in stacks]

    def sample(self, grid: Grid) -> Tensor:
        """Pixels × channels: the hypercolumns themselves, for a coarse grid only."""
        return torch.cat([resize(stack, grid).flatten(1) for stack in self._stacks]).T

    def closeness(self, centres: Tensor, grid: Grid) -> Tensor:
        """Centres × height × width, largest for each pixel's nearest centre."""
        parts = centres.split([len(stack) for stack in self._stacks], dim=1)
        total = -0.5 * centres.square().sum(1)[:, None, None]
        for part, stack in zip(parts, self._stacks, strict=True):
            total = total + resize((part @ stack.flatten(1)).view(-1, *stack.shape[1:]), grid)
        return total

    def means(self, labels: Tensor) -> Tensor:
        """The mean hypercolumn of each label that occurs in a height × width map of labels."""
        counts = labels.flatten().bincount()
        present = counts.nonzero()[:, 0]
        sums = pooled(self._stacks, labels == present[:, None, None])
        return torch.cat(sums, dim=1) / counts[present, None]

    def lloyd(self, centres: Tensor, grid: Grid, tolerance: float = 0.002) -> tuple[Tensor, Tensor]:
        """Labels and centres, once a step moves no more than that share of the pixels."""
        labels = torch.full(grid, -1)
        for _ in range(_MOST_STEPS):
            previous, labels = labels, self.closeness(centres, grid).max(0).indices
            centres = self.means(labels)
            if (labels != previous).sum() <= tolerance * labels.numel():
                break
        return labels, centres

    def start(self, count: int, grid: Grid, generator: torch.Generator) -> Tensor:
        """Up to `count` centres: the best of a few k-means++ runs on a coarse grid's pixels."""
        points = self.sample(grid)
        gram = points @ points.T
        labels = _kmeans_plus_plus(gram, count, generator)
        for _ in range(_MOST_STEPS):
            members = (labels[:, None] == torch.arange(count)[:, None]).float()
            sizes = members.sum(2, keepdim=True)
            weights = members / sizes.clamp(min=1)
            products = weights @ gram  # starts × centres × points
            norms = (products * weights).sum(2, keepdim=True)
            closeness = (products - norms / 2).masked_fill(sizes == 0, -torch.inf)
            previous, labels = labels, closeness.max(1).indices
            if torch.equal(previous, labels):
                break
        best = int((sizes * norms).sum((1, 2)).argmax())  # The least inertia.
        return weights[best, sizes[best, :, 0] > 0] @ points


def pooled(maps: Sequence[Tensor], masks: Tensor) -> list[Tensor]:
    """For each map, masks × channels: its sum over each mask, as if it had the masks' size."""
    members, sums = masks.float(), []
    for layer_map in maps:
        rows, columns = map(resizer, layer_map.shape[1:], masks.shape[1:])
        sums.append((rows.T @ (members @ columns)).flatten(1) @ layer_map.flatten(1).T)
    return sums


def _kmeans_plus_plus(gram: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """Starts × points: the nearest seed, where each seed is the best of three weighted draws."""
    squares = gram.diagonal()
    distances = (squares[:, None] + squares - 2 * gram).clamp(min=0)
    nearest = distances[torch.randint(len(gram), (_STARTS,), generator=generator)]
    labels = torch.zeros(nearest.shape, dtype=torch.long)
    for label in range(1, count):
        drawn = torch.multinomial(nearest + 1e-30, 3, replacement=True, generator=generator)
        outcomes = torch.minimum(distances[drawn], nearest[:, None])
        chosen = outcomes[torch.arange(_STARTS), outcomes.sum(2).argmin(1)]
        labels[chosen < nearest] = label
        nearest = chosen
    return labels
