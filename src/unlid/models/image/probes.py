"""Perturbed inputs on which a model of pictures is checked."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from unlid.estimates import Floats
from unlid.models.selfcheck import is_saturated

_BLOCKS = 12  # Along each side of the pattern.
_FADING = 0.6


def probes(sample: Tensor) -> Iterator[Tensor]:
    """The sample with a pattern in its top right ninth; the sample faded; the pattern; nothing.

    The first two differ in range, which matters to a model that is quantised batch by batch.
    """
    height, width = sample.shape[2:]
    palette = torch.tensor([sample.min(), sample.max(), 0, 1], dtype=sample.dtype)
    draws = np.random.default_rng(0).integers(4, size=(sample.shape[1], _BLOCKS, _BLOCKS))
    rows, columns = (np.arange(side) * _BLOCKS // side for side in (height, width))
    pattern = palette[torch.from_numpy(draws[:, rows][:, :, columns])][None]
    corner, marked = np.s_[..., : -(-height // 3), 2 * width // 3 :], sample.clone()
    marked[corner] = pattern[corner]
    faded = sample.float().lerp(sample.float().mean(), _FADING).to(sample.dtype)
    yield from (marked, faded, pattern, torch.zeros_like(sample))


def reference(sample: Tensor, run: Callable[[Tensor], Floats]) -> tuple[Tensor, Floats]:
    """A batch of two probes, or more until one is not saturated; and their scores alone."""
    batch, scores = [], []
    for probe in probes(sample):
        batch.append(probe)
        scores.append(run(probe))
        if len(batch) > 1 and not all(map(is_saturated, scores)):
            break
    return torch.cat(batch), np.concatenate(scores)


def lines_up(before: Tensor, after: Tensor) -> bool:
    """Whether a map of channels × height × width changed where the first probe did.

    It does not if its layer ran on a mirrored or rotated view of the picture.
    """
    change = (after.float() - before.float()).abs().sum(0).cpu().nan_to_num(0, 0, 0)
    grid = torch.nn.functional.adaptive_avg_pool2d(change[None], 12)[0]
    ninths = grid.view(3, 4, 3, 4).transpose(1, 2).reshape(9, 16)
    # The median ignores a transformer's few tokens of high norm, which change wherever they lie.
    return bool(ninths.median(1).values.max() <= 3 * ninths[2].mean())
