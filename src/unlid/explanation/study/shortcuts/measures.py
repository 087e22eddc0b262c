"""Simple properties of a picture, each robust to a small mark such as a watermark.

Scales are logarithmic where a property acts as a factor, so that differences can be compared.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from unlid.estimates import Floats

Pixels = NDArray[np.float32]  # Height × width × 3, from 0 to 255.

JPEG_BLOCK = 8
SMALLEST_SIDE = 16

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# Orthonormal axes of colour: red against cyan, and green against blue.
CHROMA = np.array([[2, -1, -1], [0, 1, -1]], np.float32) / np.sqrt([[6], [2]], dtype=np.float32)

_FLAT = 10  # Levels by which a border's pixel may differ from its colour, as in a JPEG file.
_WIDEST_BORDER = 0.3  # Of the side.


def luma(pixels: Pixels) -> Pixels:
    return pixels @ _LUMA


def colour_cast(pixels: Pixels) -> Floats:
    """The grey-world estimate of the light's colour, as log gains along `CHROMA`."""
    return np.asarray(CHROMA @ np.log(_mean_colour(pixels) + 8), float)


def saturation(pixels: Pixels) -> float:
    """The mean distance from grey once the cast is taken out, so that a tint does not count."""
    means = _mean_colour(pixels) + 8
    chroma = (pixels + 8) @ (CHROMA * (means.mean() / means)).T
    return float(np.log(np.hypot(chroma[..., 0], chroma[..., 1]).mean() + 1))


def brightness(pixels: Pixels) -> float:
    return float(np.log(luma(pixels).mean() + 1))


def contrast(pixels: Pixels) -> float:
    """The mean absolute deviation of the luma."""
    grey = luma(pixels)
    return float(np.log(np.abs(grey - grey.mean()).mean() + 1))


def sharpness(pixels: Pixels) -> float:
    """Fine gradients over coarse ones, in the median tile of those with more detail.

    The ratio does not depend on contrast, and fourth powers let edges outweigh noise.
    """
    grey = luma(pixels)
    fine, coarse = (
        _tiles(_squared_gradient(ndimage.gaussian_filter(grey, sigma)) ** 2, 5) + 1e-3
        for sigma in (0.6, 2.0)
    )
    return float(np.median(np.log(fine / coarse)[coarse >= np.median(coarse)]) / 4)


def noise(pixels: Pixels) -> Floats:
    """Immerkær's estimate of the noise's standard deviation, in the smoother tiles.

    Then its correlation between channels: 1 for grey grain, and 0 for coloured speckle.
    """
    residual, mean = np.diff(np.diff(pixels, 2, axis=0), 2, axis=1), np.full(3, 1 / 3, "f4")
    sigma, grey = (
        np.quantile(_tiles(sizes, 8), 0.2) * np.sqrt(np.pi / 2) / 6
        for sizes in (np.abs(residual) @ mean, np.abs(residual @ mean))
    )
    return np.array([np.log(sigma + 0.3), np.clip(1.5 * (grey / (sigma or 1)) ** 2 - 0.5, 0, 1)])


def blockiness(pixels: Pixels) -> float:
    """Steps across JPEG's grid over steps elsewhere, wherever a crop has left that grid."""
    grey, ratios = luma(pixels), []
    for lines in (grey, grey.T):
        steps = np.sqrt(np.abs(np.diff(lines, axis=0))).mean(1)  # Roots keep real edges small.
        phases = steps[: len(steps) // JPEG_BLOCK * JPEG_BLOCK].reshape(-1, JPEG_BLOCK).mean(0)
        ratios.append((phases.max() + 0.1) / (np.median(phases) + 0.1))
    return float(np.log(ratios).mean())


def border(pixels: Pixels) -> Floats:
    """The widths of flat bands at the top, bottom, left and right, as shares; then their colour."""
    across = pixels.swapaxes(0, 1)
    sides = [pixels, pixels[::-1], across, across[::-1]]
    colours = [np.median(side[0], 0) for side in sides]
    widths = [_band(side, colour) / len(side) for side, colour in zip(sides, colours, strict=True)]
    return np.array([*widths, *colours[int(np.argmax(widths))]], float)


def margins(pixels: Pixels, found: Floats) -> tuple[int, int, int, int]:
    """A `border`'s widths in pixels."""
    top, bottom, left, right = np.rint(found[:4] * np.repeat(pixels.shape[:2], 2)).astype(int)
    return top, bottom, left, right


def inside(found: Floats, pixels: Pixels) -> tuple[slice, slice]:
    """Where the picture lies within its `border`, and past the lines that blend the two."""
    top, bottom, left, right = (width + 2 * (width > 0) for width in margins(pixels, found))
    return np.s_[top : pixels.shape[0] - bottom, left : pixels.shape[1] - right]


def _band(lines: Pixels, colour: Pixels) -> int:
    """How many lines are flat. A clear sky or a plain ground ends gradually, and is no border."""

    def differing(some: Pixels) -> Floats:
        return np.asarray((np.abs(some - colour).max(-1) > _FLAT).mean(-1))

    if differing(lines[0]) > 0.15:
        return 0
    shares = differing(lines[: int(_WIDEST_BORDER * len(lines))])
    width = int(np.argmax(shares > 0.15))
    return width if shares[width : width + 3].max() > 0.5 else 0


def _mean_colour(pixels: Pixels) -> Pixels:
    return np.asarray(pixels.mean(0).mean(0))


def _squared_gradient(grey: Pixels) -> Pixels:
    return np.asarray(np.diff(grey, axis=0)[:, 1:] ** 2 + np.diff(grey, axis=1)[1:] ** 2)


def _tiles(values: Pixels, count: int) -> Pixels:
    """The means of up to count × count tiles."""
    rows, columns = (min(count, side) for side in values.shape)
    height, width = values.shape[0] // rows, values.shape[1] // columns
    whole = values[: rows * height, : columns * width]
    return np.asarray(whole.reshape(rows, height, columns, width).mean((1, 3)))
