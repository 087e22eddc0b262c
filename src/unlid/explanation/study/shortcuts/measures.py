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
_DARKEST = 0.05  # The quantile of the luma that is the black level.
_TILES = 8  # Along each side, to tell a whole photo's property from an object's.


def luma(pixels: Pixels) -> Pixels:
    return pixels @ _LUMA


def colour_cast(pixels: Pixels) -> Floats:
    """The grey-world estimate of the light's colour, as log gains along `CHROMA`."""
    return np.asarray(CHROMA @ np.log(_mean_colour(pixels) + 8), float)


def saturation(pixels: Pixels) -> float:
    """The tiles' mean distance from grey, without the cast. Neither a tint nor speckle counts."""
    means = _mean_colour(pixels) + 8
    chroma = (_tiles(pixels, _TILES) + 8) @ (CHROMA * (means.mean() / means)).T
    return float(np.log(np.hypot(chroma[..., 0], chroma[..., 1]).mean() + 1))


def brightness(pixels: Pixels) -> float:
    return float(np.log(luma(pixels).mean() + 1))


def contrast(pixels: Pixels) -> float:
    """The mean absolute deviation of the luma."""
    grey = luma(pixels)
    return float(np.log(np.abs(grey - grey.mean()).mean() + 1))


def black_level(pixels: Pixels) -> float:
    """The darkest tones, on a scale on which a white veil moves all tones alike."""
    return float(_veil(np.quantile(luma(pixels), _DARKEST)))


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
    residual, mean = _residual(pixels), np.full(3, 1 / 3, "f4")
    sigma, grey = (
        np.quantile(_tiles(sizes, 8), 0.2) * np.sqrt(np.pi / 2) / 6
        for sizes in (np.abs(residual) @ mean, np.abs(residual @ mean))
    )
    return np.array([np.log(sigma + 0.3), np.clip(1.5 * (grey / (sigma or 1)) ** 2 - 0.5, 0, 1)])


def blockiness(pixels: Pixels) -> float:
    """Steps across JPEG's grid over steps elsewhere, wherever a crop has left that grid.

    It is that of the median row of blocks, since a frame or a label has straight edges too.
    """
    grey, ratios = luma(pixels), []
    for lines in (grey, grey.T):
        steps = np.sqrt(np.abs(np.diff(lines, axis=0))).mean(1)  # Roots keep real edges small.
        blocks = steps[: len(steps) // JPEG_BLOCK * JPEG_BLOCK].reshape(-1, JPEG_BLOCK) + 0.1
        phases = np.sort(np.median(blocks / np.median(blocks, 1, keepdims=True), 0))
        ratios.append(phases[-1] / phases[-3])  # The grid is a sharp peak, unlike a soft edge.
    return float(np.log(ratios).mean())


def cast_by_tile(pixels: Pixels) -> Floats:
    """Like the other measures by tile, it has a row for each, which depends on that tile alone."""
    return np.asarray(np.log(_tiles(pixels, _TILES).reshape(-1, 3) + 8) @ CHROMA.T, float)


def saturation_by_tile(pixels: Pixels) -> Floats:
    return _log_of_tiles(np.linalg.norm(_tiles(pixels, _TILES) @ CHROMA.T, axis=-1), 1)


def brightness_by_tile(pixels: Pixels) -> Floats:
    return _log_of_tiles(_tiles(luma(pixels), _TILES), 1)


def contrast_by_tile(pixels: Pixels) -> Floats:
    """Its tiles are larger, since a small one is often flat in any contrast."""
    return _log_of_tiles(_tiled(luma(pixels), _TILES // 2).std((1, 3)), 0.3)


def black_level_by_tile(pixels: Pixels) -> Floats:
    return _veil(np.quantile(_tiled(luma(pixels), _TILES), _DARKEST, (1, 3))).reshape(-1, 1)


def detail_by_tile(pixels: Pixels) -> Floats:
    """Blur lowers the finest detail, wherever there is any."""
    return _log_of_tiles(_tiles(np.abs(_residual(pixels)).mean(-1), _TILES), 1.5)


def noise_by_tile(pixels: Pixels) -> Floats:
    """The median of the finest detail, so that an edge does not count."""
    sizes = _tiled(np.abs(_residual(pixels)).mean(-1), _TILES)
    return _log_of_tiles(np.median(sizes, (1, 3)), 1.5)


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


def _veil(levels: Pixels | np.floating) -> Floats:
    return np.asarray(-np.log(1 - levels / 270), float)  # Past 255, so that white is finite.


def _mean_colour(pixels: Pixels) -> Pixels:
    return np.asarray(pixels.mean(0).mean(0))


def _squared_gradient(grey: Pixels) -> Pixels:
    return np.asarray(np.diff(grey, axis=0)[:, 1:] ** 2 + np.diff(grey, axis=1)[1:] ** 2)


def _residual(pixels: Pixels) -> Pixels:
    return np.diff(np.diff(pixels, 2, axis=0), 2, axis=1)


def _log_of_tiles(values: Pixels, floor: float) -> Floats:
    return np.asarray(np.log(values + floor).reshape(-1, 1), float)


def _tiles(values: Pixels, count: int) -> Pixels:
    """The means of up to count × count tiles."""
    return np.asarray(_tiled(values, count).mean((1, 3)))


def _tiled(values: Pixels, count: int) -> Pixels:
    rows, columns = (min(count, side) for side in values.shape[:2])
    height, width = values.shape[0] // rows, values.shape[1] // columns
    whole = values[: rows * height, : columns * width]
    return whole.reshape(rows, height, columns, width, *values.shape[2:])
