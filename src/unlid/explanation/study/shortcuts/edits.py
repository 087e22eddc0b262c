"""Edits that lower or raise one property of a picture, by an `amount` from −1 to 1."""

import io

import numpy as np
from PIL import Image
from scipy import fft, ndimage

from unlid.estimates import Floats
from unlid.explanation.study.shortcuts import measures
from unlid.explanation.study.shortcuts.measures import CHROMA, JPEG_BLOCK, Pixels, luma
from unlid.files.images import encode_image

_MOST_FACTOR = 4.0  # Of brightness, contrast and haze. More would look like no real photo.
_MOST_NOISE = 80  # Levels, as a standard deviation.
_MOST_GAIN = 10  # Of fine detail, in sharpening. More would mostly bring out rounding errors.
_MOST_DEBLOCKING = 0.7  # Of the strongest compression. More would smear the picture.
_SHIFT = 0.025  # Of the side.


def as_pixels(picture: Image.Image) -> Pixels:
    return np.asarray(picture, np.float32)


def as_picture(pixels: Pixels) -> Image.Image:
    return Image.fromarray(pixels.clip(0, 255).round().astype(np.uint8))


def tint(pixels: Pixels, amount: float, hue: Floats) -> Pixels:
    """Channel gains along a unit vector in `CHROMA`, which keep the mean luma."""
    tinted = pixels * np.exp(2 * amount * hue @ CHROMA).astype(np.float32)
    return np.asarray(tinted * ((luma(pixels).mean() + 1) / (luma(tinted).mean() + 1)))


def saturate(pixels: Pixels, amount: float) -> Pixels:
    grey = luma(pixels)[..., None]
    return np.asarray(grey + (pixels - grey) * (1 + amount) ** 3)


def brighten(pixels: Pixels, amount: float) -> Pixels:
    return np.asarray(pixels * _MOST_FACTOR**amount)


def stretch(pixels: Pixels, amount: float) -> Pixels:
    mean = luma(pixels).mean()
    return np.asarray(mean + (pixels - mean) * _MOST_FACTOR**amount)


def lift_blacks(pixels: Pixels, amount: float) -> Pixels:
    """A white veil, as of haze, or its inverse. It moves brightness and contrast at once."""
    return np.asarray(255 - (255 - pixels) * _MOST_FACTOR**-amount)


def sharpen(pixels: Pixels, amount: float) -> Pixels:
    """A Gaussian blur, or its regularised inverse."""
    height, width = pixels.shape[:2]
    sigma = abs(amount) * max(4, 0.03 * min(height, width))
    rows, columns = (
        np.exp(-((np.pi * sigma * np.arange(n) / n) ** 2) / 2) for n in (height, width)
    )
    blur = np.outer(rows, columns).astype(np.float32)[..., None]
    gain = _MOST_GAIN / (1 + (_MOST_GAIN - 1) * blur) if amount > 0 else blur
    return np.asarray(fft.idctn(fft.dctn(pixels, axes=(0, 1)) * gain, axes=(0, 1)))


def add_noise(pixels: Pixels, amount: float, correlation: float) -> Pixels:
    """Gaussian noise; or Lee's filter, which smooths what varies less than noise would.

    The `correlation` is that of the added noise's channels.
    """
    sigma = _MOST_NOISE * amount**2
    if amount >= 0:
        generator = np.random.default_rng(int(pixels.sum(dtype=float)))
        draws = generator.standard_normal((*pixels.shape[:2], 4), np.float32)
        grain = correlation**0.5 * draws[..., :1] + (1 - correlation) ** 0.5 * draws[..., 1:]
        return np.asarray(pixels + sigma * grain)
    mean, square = (ndimage.uniform_filter(own, (5, 5, 1)) for own in (pixels, pixels**2))
    variance = (square - mean**2).mean(-1, keepdims=True)
    return np.asarray(mean + (pixels - mean) * (1 - sigma**2 / variance.clip(sigma**2 + 1e-6)))


def compress(pixels: Pixels, amount: float) -> Pixels:
    """JPEG; or deblocking, as the mean of JPEGs whose grids are shifted."""
    quality = max(1, round(100 * (1 - max(amount, -_MOST_DEBLOCKING * amount)) ** 2))

    def coded(shift: int) -> Pixels:
        padded = np.pad(pixels, ((shift, 0), (shift, 0), (0, 0)), "symmetric")
        content = encode_image(as_picture(padded), "JPEG", quality=quality)
        return as_pixels(Image.open(io.BytesIO(content), formats=["JPEG"]))[shift:, shift:]

    shifts = [0] if amount >= 0 else range(1, JPEG_BLOCK)
    return np.asarray(sum(map(coded, shifts)) / len(shifts))


def with_border(pixels: Pixels, wanted: Floats) -> Pixels:
    """The picture is mirrored into its own border, and the `wanted` one is painted over it."""
    rows, columns = measures.inside(measures.border(pixels), pixels)
    height, width = pixels.shape[:2]
    lost = (rows.start, height - rows.stop), (columns.start, width - columns.stop), (0, 0)
    bare = np.pad(pixels[rows, columns], lost, "symmetric")
    top, bottom, left, right = measures.margins(pixels, wanted)
    kept = np.s_[top : height - bottom, left : width - right]
    framed = np.full_like(pixels, wanted[4:])
    framed[kept] = bare[kept]
    return framed


def shifted(pixels: Pixels) -> Pixels:
    """The harmless change: it alters nearly every pixel within the border, and no property."""
    step = max(1, round(_SHIFT * min(pixels.shape[:2])))
    inside, moved = measures.inside(measures.border(pixels), pixels), pixels.copy()
    padded = np.pad(pixels[inside], ((step, 0), (step, 0), (0, 0)), "symmetric")
    moved[inside] = padded[:-step, :-step]
    return moved
