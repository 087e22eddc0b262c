"""Named changes to a whole picture: fills, the removal of a cue, and harmless controls.

Each depends on the picture alone, so a report can draw again what the model was shown.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageFilter, ImageStat

from unlid.explanation.image.pictures import blurred

Change = Literal[
    "blur",
    "mean colour",
    "usual colour",
    "white",
    "negative",
    "grey",
    "opposite hues",
    "tinted",
    "darker",
    "much darker",
    "much lighter",
    "more contrast",
    "smoothed",
    "detail turned",
    "detail slanted",
    "grain",
    "hatching",
    "nudged",
    "shuffled",
    "warped",
    "rippled",
    "sheared",
    "shifted",
    "shifted back",
]

_Pixels = NDArray[np.float32]

_DETAIL = 3 / 224  # Of the picture's side: what is finer than this counts as texture.
_FILTER_SIDE = 256  # Larger pictures are smoothed at this size.
_EDGE = 25.0  # Levels. The bilateral filter does not smooth across a larger step.
_GRAIN = 24.0  # The standard deviation of added grain, in levels.
_DARKER = (8.0, 32.0)  # The least and most levels by which the control of colour darkens.
_MUCH = 80  # Levels, by which brightness is changed.
_TINT = (30, 0, -30)
_PATCHES = 8  # Along each side of a shuffled picture.
_HATCHING = 40.0  # Its amplitude, in levels.
_WAVE = 0.065  # The amplitude of a warp, as a share of the side.


def _pixels(picture: Image.Image) -> _Pixels:
    return np.asarray(picture, dtype=np.float32)


def _picture(pixels: NDArray[np.floating]) -> Image.Image:
    return Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8))


def _detail_size(picture: Image.Image) -> float:
    return max(1.5, _DETAIL * float(np.sqrt(picture.width * picture.height)))


def _grey(picture: Image.Image) -> Image.Image:
    return picture.convert("L").convert("RGB")


def _usual_colour(picture: Image.Image) -> Image.Image:
    return Image.new("RGB", picture.size, tuple(ImageStat.Stat(picture).median))


def _added(picture: Image.Image, *, levels: int | tuple[int, ...]) -> Image.Image:
    return _picture(_pixels(picture) + np.array(levels))


def _darker(picture: Image.Image) -> Image.Image:
    """By as much as greyscale changes the pixels."""
    size = np.sqrt(np.square(_pixels(picture) - _pixels(_grey(picture))).mean())
    return _picture(_pixels(picture) - np.clip(size, *_DARKER))


def _more_contrast(picture: Image.Image) -> Image.Image:
    """By as much as grain adds, with no new texture."""
    pixels = _pixels(picture)
    mean, spread = pixels.mean((0, 1)), float(pixels.std((0, 1)).mean())
    return _picture(mean + (pixels - mean) * np.hypot(1, _GRAIN / max(spread, 1)))


def _smoothed(picture: Image.Image) -> Image.Image:
    """A rolling guidance filter (Zhang et al. 2014): fine detail goes, and outlines come back."""
    small = picture.copy()
    small.thumbnail((_FILTER_SIDE, _FILTER_SIDE))
    sigma, pixels = _detail_size(small), _pixels(small).transpose(2, 0, 1)
    guide = _pixels(small.filter(ImageFilter.GaussianBlur(sigma))).transpose(2, 0, 1)
    for _ in range(2):
        down = _bilateral_down(pixels, guide, sigma).swapaxes(1, 2)
        guide = _bilateral_down(down, guide.swapaxes(1, 2), sigma).swapaxes(1, 2)
    return _picture(guide.transpose(1, 2, 0)).resize(picture.size, Image.Resampling.BICUBIC)


def _bilateral_down(pixels: _Pixels, guide: _Pixels, sigma: float) -> _Pixels:
    """A joint bilateral filter down the columns, of channels × height × width."""
    reach, height = round(2.5 * sigma), pixels.shape[1]
    pixels, guide = (
        np.pad(np.ascontiguousarray(array), ((0, 0), (reach, reach), (0, 0)), "symmetric")
        for array in (pixels, guide)
    )
    centre = guide[:, reach : reach + height]
    sums, weights = np.zeros_like(centre), np.zeros_like(centre[0])
    for start in range(2 * reach + 1):
        steps = np.square(guide[:, start : start + height] - centre).mean(0)
        weight = np.exp(-(steps / _EDGE**2 + ((start - reach) / sigma) ** 2) / 2)
        sums += weight * pixels[:, start : start + height]
        weights += weight
    return np.asarray(sums / weights)


def _detail_moved(picture: Image.Image, *, slant: bool) -> Image.Image:
    """Fine detail is transposed or sheared in small tiles, so that stripes run another way."""
    base, tile = _pixels(_smoothed(picture)), round(5 * _detail_size(picture))
    rows, columns = np.indices(base.shape[:2])
    offsets = columns % tile - rows % tile
    if slant:
        places = np.array([rows, columns + rows % tile - tile // 2])
    else:
        places = np.array([rows + offsets, columns - offsets])
    return _picture(np.add(base, _sampled(_pixels(picture) - base, *places)))


def _hatching(picture: Image.Image) -> Image.Image:
    """Fine stripes in four directions, and dots, which take turns from patch to patch."""
    places, patch = _patch_grid(picture)
    kinds = (places[0] // patch[0] + 2 * (places[1] // patch[1])) % 5
    rows, columns = 2 * np.pi * places / (3 * _detail_size(picture))
    stripes = np.sin(rows * np.sin(kinds * np.pi / 4) + columns * np.cos(kinds * np.pi / 4))
    stripes = np.where(kinds == 4, np.sin(rows) * np.sin(columns), stripes)
    return _picture(_pixels(picture) + _HATCHING * stripes[..., None])


def _grain(picture: Image.Image) -> Image.Image:
    cell = max(1.0, _detail_size(picture) / 2)
    shape = [max(1, round(side / cell)) for side in picture.size[::-1]]
    noise = Image.fromarray(np.random.RandomState(0).normal(0, _GRAIN, shape).astype(np.float32))
    enlarged = _pixels(noise.resize(picture.size, Image.Resampling.BICUBIC))
    return _picture(_pixels(picture) + enlarged[..., None])


def _sampled(pixels: _Pixels, rows: NDArray[np.integer], columns: NDArray[np.integer]) -> _Pixels:
    """The pixels at those places. The picture is mirrored beyond its edges."""

    def mirrored(places: NDArray[np.integer], length: int) -> NDArray[np.integer]:
        return np.asarray(np.minimum(places % (2 * length), (-1 - places) % (2 * length)))

    return np.asarray(pixels[mirrored(rows, len(pixels)), mirrored(columns, pixels.shape[1])])


def _nudged(picture: Image.Image) -> Image.Image:
    """Moved by the size of its fine detail, which changes those pixels and keeps the texture."""
    rows, columns = np.indices(picture.size[::-1]) + round(_detail_size(picture))
    return _picture(_sampled(_pixels(picture), rows, columns))


def _patch_grid(picture: Image.Image) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
    """Each pixel's row and column, and the height and width of a patch."""
    shape = picture.size[::-1]
    return np.indices(shape), -(-np.reshape(shape, (2, 1, 1)) // _PATCHES)


def _shuffled(picture: Image.Image) -> Image.Image:
    """In each block of 2 × 2 patches, the diagonals swap. Colour and texture stay near by."""
    places, patch = _patch_grid(picture)
    return _picture(_sampled(_pixels(picture), *places + patch * (1 - 2 * (places // patch % 2))))


def _shifted(picture: Image.Image, *, direction: int) -> Image.Image:
    """Moved as far as the patches, with their seams drawn on it and its shapes whole."""
    places, patch = _patch_grid(picture)
    seams = (places % patch == 0).any(0)[..., None]
    moved = _sampled(_pixels(picture), *places + direction * patch)
    return _picture(np.where(seams, _sampled(_pixels(picture), *places - direction * patch), moved))


def _warped(picture: Image.Image, *, waves: int) -> Image.Image:
    """Rows and columns are slid along waves, so that no line stays straight or round."""
    (rows, columns), side = np.indices(picture.size[::-1]), np.sqrt(np.prod(picture.size))

    def wave(places: NDArray[np.integer]) -> NDArray[np.integer]:
        return np.asarray(np.rint(_WAVE * side * np.sin(2 * np.pi * waves * places / side)), int)

    return _picture(_sampled(_pixels(picture), rows + wave(columns), columns + wave(rows)))


def _sheared(picture: Image.Image) -> Image.Image:
    rows, columns = np.indices(picture.size[::-1])
    return _picture(_sampled(_pixels(picture), rows, columns + (rows - picture.height // 2) // 2))


# The mean colour is the model's own, so it is no function of the picture.
CHANGES: dict[Change, Callable[[Image.Image], Image.Image]] = {
    "blur": blurred,
    "usual colour": _usual_colour,
    "white": lambda picture: Image.new("RGB", picture.size, "white"),
    "negative": lambda picture: ImageChops.invert(blurred(blurred(picture))),
    "grey": _grey,
    "opposite hues": lambda picture: _picture(2 * _pixels(_grey(picture)) - _pixels(picture)),
    "tinted": partial(_added, levels=_TINT),
    "darker": _darker,
    "much darker": partial(_added, levels=-_MUCH),
    "much lighter": partial(_added, levels=_MUCH),
    "more contrast": _more_contrast,
    "smoothed": _smoothed,
    "detail turned": partial(_detail_moved, slant=False),
    "detail slanted": partial(_detail_moved, slant=True),
    "hatching": _hatching,
    "grain": _grain,
    "nudged": _nudged,
    "shuffled": _shuffled,
    "warped": partial(_warped, waves=2),
    "rippled": partial(_warped, waves=4),
    "sheared": _sheared,
    "shifted": partial(_shifted, direction=1),
    "shifted back": partial(_shifted, direction=-1),
}
