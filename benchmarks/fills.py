"""Fills for scoring. unlid's search and checks use none of them."""

import numpy as np
import torch
from PIL import Image, ImageFilter
from torch.nn import functional

_NOISE = 0.01  # Of the range of a channel, as in ROAD (Rong et al. 2022).


def inpainted(pixels, kept):
    """For each mask, the holes filled smoothly from their surroundings, with a little noise.

    `pixels` is 3 × height × width, from 0 to 1, and `kept` is masks × 1 × height × width.
    """
    noise = torch.randn(pixels.shape, generator=torch.Generator().manual_seed(0))
    weights = kept.float()
    filled = _pulled_and_pushed(pixels * weights, weights, pixels.mean((1, 2), keepdim=True))
    return torch.where(kept, pixels, (filled + _NOISE * noise).clamp(0, 1))


def _pulled_and_pushed(sums, weights, default):
    """Each level of a pyramid is filled from the coarser one, where it has too little itself."""
    if max(sums.shape[2:]) > 1:
        halves = (functional.avg_pool2d(level, 2, ceil_mode=True) for level in (sums, weights))
        coarser = _pulled_and_pushed(*halves, default)
        default = functional.interpolate(coarser, sums.shape[2:], mode="bilinear")
    trust = (4 * weights).clamp(max=1) if max(sums.shape[2:]) > 1 else (weights > 0).float()
    return trust * sums / weights.clamp(min=1e-9) + (1 - trust) * default


def grounds(size, other):
    """Light grey, smooth colour noise, and the photo `other` blurred."""
    colours = np.random.default_rng(0).integers(256, size=(7, 7, 3), dtype=np.uint8)
    return [
        Image.new("RGB", size, (200, 200, 200)),
        Image.fromarray(colours).resize(size, Image.Resampling.BICUBIC),
        other.resize(size).filter(ImageFilter.GaussianBlur(10 / 224 * max(size))),
    ]
