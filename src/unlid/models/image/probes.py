"""Perturbed inputs on which a model of pictures is checked."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from unlid.estimates import Floats
from unlid.models.selfcheck import is_saturated

_BLOCKS = 12  # Along each side of the pattern.
_FADING = 0.6
_UNCHANGED = 1e-3  # Of the largest change.
_LOCAL = 0.3  # Of a map. A change that is wider than this does not show where it came from.
_NEAR = 0.8  # Of the change, in the four ninths around the pattern. Scattered, it would be 0.44.


def probes(sample: Tensor) -> Iterator[Tensor]:
    """The sample faded; that with a pattern in its top right ninth; the pattern; nothing.

    The first two differ in range, which matters to a model that is quantised batch by batch.
    """
    height, width = sample.shape[2:]
    palette = torch.tensor([sample.min(), sample.max(), 0, 1], dtype=sample.dtype)
    draws = np.random.default_rng(0).integers(4, size=(sample.shape[1], _BLOCKS, _BLOCKS))
    rows, columns = (np.arange(side) * _BLOCKS // side for side in (height, width))
    pattern = palette[torch.from_numpy(draws[:, rows][:, :, columns])][None]
    faded = sample.float().lerp(sample.float().mean(), _FADING).to(sample.dtype)
    corner, marked = np.s_[..., : -(-height // 3), 2 * width // 3 :], faded.clone()
    marked[corner] = pattern[corner]
    yield from (faded, marked, pattern, torch.zeros_like(sample))


def unlike_pictures(sample: Tensor) -> Iterator[Tensor]:
    """Pictures that may have other answers: plain, recoloured, enlarged in part, and the probes."""
    low, high, (height, width) = sample.min(), sample.max(), sample.shape[2:]
    for channel in range(sample.shape[1]):
        plain = torch.zeros_like(sample) + low
        plain[:, channel] = high
        yield plain
    yield from (high - sample + low, sample.roll(1, 1), sample.flip(2), sample.flip(3))
    rows, columns = torch.arange(height) // 3, torch.arange(width) // 3
    for down, across in np.ndindex(3, 3):
        yield sample[:, :, rows + down * height // 3][:, :, :, columns + across * width // 3]
    yield from probes(sample)


def reference(sample: Tensor, run: Callable[[Tensor], Floats]) -> tuple[Tensor, Floats]:
    """A batch of two probes, or more until one is not saturated; and their scores alone."""
    batch, scores = [], []
    for probe in probes(sample):
        batch.append(probe)
        scores.append(run(probe))
        if len(batch) > 1 and not all(map(is_saturated, scores)):
            break
    return torch.cat(batch), np.concatenate(scores)


def lines_up(before: Tensor, after: Tensor) -> bool | None:
    """Whether two maps of channels × height × width differ where the first two probes do.

    They do not if the layer ran on a mirrored view, or on reordered tokens. It is None where they
    differ all over, as in a deep layer, or nowhere.
    """
    change = (after.float() - before.float()).abs().sum(0).cpu().nan_to_num(0, 0, 0)
    is_changed, (height, width) = change > _UNCHANGED * change.max(), change.shape
    if not 0 < is_changed.float().mean() <= _LOCAL:
        return None
    return bool(change[: -(-2 * height // 3), width // 3 :].sum() > _NEAR * change.sum())
