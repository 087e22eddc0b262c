"""The pictures in an image explanation."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from unlid.estimates import Flags
from unlid.report.colours import AGAINST, FOR, rgb

Box = tuple[float, float, float, float]

_OVERLAY_SIDE = 760
_RADIUS_SHARE = 10 / 224  # The EBANO authors blur with a radius of 10 at 224 pixels.


def blur_radius(picture: Image.Image) -> float:
    return float(_RADIUS_SHARE * np.sqrt(picture.width * picture.height))


def blurred(picture: Image.Image) -> Image.Image:
    return picture.filter(ImageFilter.GaussianBlur(blur_radius(picture)))


def varied(picture: Image.Image, kept: Flags, fill: Image.Image) -> Image.Image:
    """The picture as the model is shown it, with `fill` wherever it is not `kept`."""
    return Image.composite(picture, fill, Image.fromarray(kept))


def outlined(picture: Image.Image, mask: Flags) -> Image.Image:
    large = picture.resize(_fitted(picture.size, 480), Image.Resampling.BICUBIC)
    large.paste("white", mask=_edges(_enlarged([~mask, mask], large.size)))
    return large


def spotlit(picture: Image.Image, mask: Flags) -> Image.Image:
    """`mask` as it is and outlined, and the rest dimmed."""
    lit = Image.composite(picture, _dimmed(picture), Image.fromarray(mask))
    lit.paste("white", mask=_edges(mask.astype(np.intp)))
    return lit


class Backdrop:
    """The whole photo, on which maps of the part that the model saw are laid in their place."""

    def __init__(self, photo: Image.Image, box: Box, side: int = _OVERLAY_SIDE) -> None:
        self._scale = (side / _OVERLAY_SIDE) ** 0.5  # Of the regions' numbers.
        self.photo = photo.resize(_fitted(photo.size, side), Image.Resampling.LANCZOS)
        left, top, right, bottom = (
            np.rint(np.multiply(box, self.photo.size * 2)).astype(int).tolist()
        )
        self._corner = (left, top)
        self._size = (max(1, right - left), max(1, bottom - top))
        self._seen = self.photo.crop((left, top, left + self._size[0], top + self._size[1]))
        self._grey = np.asarray(self._seen.convert("L"), dtype=np.float32)[..., None] * 0.62 + 90

    def regions(self, masks: Sequence[Flags], strengths: Sequence[float]) -> Image.Image:
        """Each region tinted by its strength, from −1 to 1, outlined and numbered."""
        from scipy import ndimage  # Late, since opening any saved result imports this module.

        labels = _enlarged(masks, self._size)
        tinted = self._tinted(np.asarray(strengths, dtype=np.float32)[labels])
        tinted.paste("white", mask=_edges(labels))
        canvas = self._placed(tinted)
        pen, font = ImageDraw.Draw(canvas), ImageFont.load_default(23 * self._scale)
        for number, mask in enumerate(masks, 1):
            depth = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
            row, column = np.unravel_index(depth.argmax(), mask.shape)
            place = np.divide((column + 0.5, row + 0.5), mask.shape[::-1]) * self._size
            x, y = np.clip(place + self._corner, 20, np.subtract(canvas.size, 20)).tolist()
            pen.circle((x, y), 18 * self._scale, fill="#14181f", outline="white", width=2)
            pen.text((x, y), str(number), "white", font, anchor="mm")
        return canvas

    def evidence(self, heatmap: NDArray[np.float32], mask: Flags) -> Image.Image:
        """The photo, dimmed where it has little evidence, with `mask` outlined."""
        strength = (heatmap / (np.quantile(heatmap, 0.9).clip(min=0) or np.inf)).clip(0, 1)
        light = Image.fromarray((255 * np.maximum(strength**1.5, mask)).astype(np.uint8))
        light = light.filter(ImageFilter.GaussianBlur(max(light.size) / 80)).resize(self._size)
        lit = Image.composite(self._seen, _dimmed(self._seen), light)
        lit.paste("white", mask=_edges(_enlarged([~mask, mask], self._size)))
        return self._placed(lit)

    def heatmap(self, heatmap: NDArray[np.float32]) -> Image.Image:
        values = np.asarray(Image.fromarray(heatmap).resize(self._size, Image.Resampling.BILINEAR))
        return self._placed(self._tinted(values / (np.abs(values).max() or 1)))

    def _tinted(self, strength: NDArray[np.float32]) -> Image.Image:
        colour = np.where(strength[..., None] > 0, rgb(FOR), rgb(AGAINST)).astype(np.float32)
        shaded = colour * (0.55 + self._grey / 400)
        mixed = self._grey + np.abs(strength)[..., None] * 0.9 * (shaded - self._grey)
        return Image.fromarray(mixed.clip(0, 255).astype(np.uint8))

    def _placed(self, seen: Image.Image) -> Image.Image:
        """What the model never saw is faded and hatched."""
        columns, rows = np.meshgrid(*map(np.arange, self.photo.size), sparse=True)
        faded = np.asarray(self.photo.convert("L")) * 0.25 + 185 - 22 * ((rows + columns) % 14 < 2)
        canvas = Image.fromarray(faded.astype(np.uint8)).convert("RGB")
        canvas.paste(seen, self._corner)
        return canvas


def _dimmed(picture: Image.Image) -> Image.Image:
    return picture.convert("L").point(lambda level: 24 + level // 3).convert("RGB")


def _fitted(size: tuple[int, int], side: int) -> tuple[int, int]:
    return max(1, round(size[0] * side / max(size))), max(1, round(size[1] * side / max(size)))


def _enlarged(masks: Sequence[Flags], size: tuple[int, int]) -> NDArray[np.intp]:
    """A map of labels at that size, without the steps of the model's coarser pixels."""
    soft = (Image.fromarray(mask).convert("L").filter(ImageFilter.BoxBlur(1)) for mask in masks)
    large = [np.asarray(image.resize(size, Image.Resampling.BICUBIC)) for image in soft]
    return np.asarray(np.argmax(large, 0))


def _edges(labels: NDArray[np.intp]) -> Image.Image:
    from scipy import ndimage

    differs = ndimage.maximum_filter(labels, 2) != ndimage.minimum_filter(labels, 2)
    soft = Image.fromarray(differs).convert("L").filter(ImageFilter.GaussianBlur(0.7))
    return soft.point(lambda level: min(255, level * 2))
