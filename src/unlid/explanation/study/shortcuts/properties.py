"""The eight properties: how each is measured, moved to another value, and put into words."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from unlid.estimates import Floats
from unlid.explanation.study.shortcuts import edits, measures
from unlid.explanation.study.shortcuts.edits import as_picture, as_pixels
from unlid.explanation.study.shortcuts.measures import JPEG_BLOCK, Pixels

_BISECTIONS = 6
_DETAIL = 256  # The side of the crop on which JPEG's blocks are measured.
_JPEG_ERROR = 8  # Levels, which is about what strong compression changes a pixel by.
_HUES = ("red", "orange", "yellow", "green", "cyan", "blue", "magenta")
_ANGLES = np.radians([0, 28, 60, 120, 180, 235, 300])

Edit = Callable[[Pixels, float], Pixels]


@dataclass(frozen=True, eq=False)
class Photo:
    """The `pixels` that the model sees, and the `original` that `frame` made them of."""

    pixels: Pixels
    original: Image.Image
    frame: Callable[[Image.Image], Image.Image]

    @cached_property
    def border(self) -> Floats:
        return measures.border(self.pixels)

    @property
    def inside(self) -> Pixels:
        """Without its border, which would count as darkness, contrast and sharpness too."""
        return self.pixels[measures.inside(self.border, self.pixels)]

    @property
    def detail(self) -> Pixels:
        """The centre of the original, since resizing hides JPEG's grid from the measure."""
        width, height = self.original.size
        left, top = (max(0, n - _DETAIL) // 2 // JPEG_BLOCK * JPEG_BLOCK for n in (width, height))
        box = left, top, min(width, left + _DETAIL), min(height, top + _DETAIL)
        return as_pixels(self.original.crop(box))

    @cached_property
    def shifted(self) -> "Photo":
        return self.showing(edits.shifted(self.pixels))

    def showing(self, pixels: Pixels) -> "Photo":
        return replace(self, pixels=pixels.clip(0, 255).round())


class Wording(NamedTuple):
    """What photos have, and the edits that take it away and give it."""

    quality: str
    removing: str
    adding: str


@dataclass(frozen=True)
class Property:
    """A measure is a vector, and its level is its projection on an axis. Most have one number.

    Attributes:
        ordinary: The measure of sharp, clean, everyday photos. Of two classes, a shortcut is
            said of the one further from it.
        low, high: The words for a class that lies below the others, and above them.
        least: The level up to which it is absent, and differences are those of the content.
        lossy: The sign of the moves that destroy detail, which no edit brings back; or 0.
    """

    name: str
    of_pixels: Callable[[Pixels], float | Floats]
    edit: Callable[..., Pixels]
    ordinary: float | tuple[float, ...]
    low: Wording
    high: Wording
    least: float = -np.inf
    lossy: int = 0

    def measure(self, photo: Photo) -> Floats:
        return np.atleast_1d(self.of_pixels(photo.inside))

    def axis(self, own: Floats, others: Floats) -> Floats:
        """The direction in which two groups' measures are compared."""
        return np.ones(1)

    def oddness(self, measure: Floats, axis: Floats) -> float:
        return abs(float((measure - self.ordinary) @ axis))

    def wording(self, axis: Floats, is_higher: bool, is_odder: bool) -> Wording:
        """For a class that lies above or below the others, and is the more unusual or not."""
        return self.high if is_higher else self.low

    def move(self, photo: Photo, axis: Floats, target: Floats) -> Photo:
        """The photo at the `target`'s level, or as near as an edit comes."""
        edit = self._edit_toward(axis, target)
        return photo.showing(edit(photo.pixels, self._amount(photo.inside, edit, axis, target)))

    def control(self, photo: Photo) -> Photo:
        """A harmless change, which leaves this property as it is."""
        return photo.shifted

    def _edit_toward(self, axis: Floats, target: Floats) -> Edit:
        return self.edit

    def _amount(self, pixels: Pixels, edit: Edit, axis: Floats, target: Floats) -> float:
        def shortfall(edited: Pixels) -> float:
            return float((target - self.of_pixels(edited.clip(0, 255).round())) @ axis)

        sign, low, high = float(np.sign(shortfall(pixels))), 0.0, 1.0
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            is_short = sign * shortfall(edit(pixels, sign * middle)) > 0
            low, high = (middle, high) if is_short else (low, middle)
        return sign * (low + high) / 2


class _Cast(Property):
    def axis(self, own: Floats, others: Floats) -> Floats:
        gap = own.mean(0) - others.mean(0)
        return np.asarray(gap / (np.linalg.norm(gap) or 1))

    def wording(self, axis: Floats, is_higher: bool, is_odder: bool) -> Wording:
        angle = np.arctan2(*axis[::-1]) + np.pi * (is_higher != is_odder)
        hue = _HUES[int(np.cos(_ANGLES - angle).argmax())]
        return _presence(f"{'an' if hue == 'orange' else 'a'} {hue} cast")[is_odder]

    def _edit_toward(self, axis: Floats, target: Floats) -> Edit:
        return partial(self.edit, hue=axis)


class _Noise(Property):
    def axis(self, own: Floats, others: Floats) -> Floats:
        return np.array([1.0, 0])  # Its strength, and not whether it is grey.

    def _edit_toward(self, axis: Floats, target: Floats) -> Edit:
        return partial(self.edit, correlation=float(target[1]))


class _Compression(Property):
    def measure(self, photo: Photo) -> Floats:
        return np.atleast_1d(self.of_pixels(photo.detail))

    def move(self, photo: Photo, axis: Floats, target: Floats) -> Photo:
        amount = self._amount(photo.detail, self.edit, axis, target)
        original = as_picture(self.edit(as_pixels(photo.original), amount))
        return Photo(as_pixels(photo.frame(original)), original, photo.frame)

    def control(self, photo: Photo) -> Photo:
        """A shift is not harmless here: a model that has learned JPEG's grid knows where it is."""
        return photo.showing(photo.pixels + _JPEG_ERROR)


class _Borders(Property):
    def measure(self, photo: Photo) -> Floats:
        return photo.border

    def axis(self, own: Floats, others: Floats) -> Floats:
        return np.array([1.0, 1, 1, 1, 0, 0, 0])  # The widths, and not the colour.

    def move(self, photo: Photo, axis: Floats, target: Floats) -> Photo:
        return photo.showing(self.edit(photo.pixels, target))


def _opposites(low: str, high: str, lowering: str, raising: str) -> tuple[Wording, Wording]:
    return Wording(low, raising, lowering), Wording(high, lowering, raising)


def _levels(name: str) -> tuple[Wording, Wording]:
    return _opposites(f"low {name}", f"high {name}", f"lowering the {name}", f"raising the {name}")


def _presence(thing: str, pronoun: str = "it") -> tuple[Wording, Wording]:
    return _opposites(f"the lack of {thing}", thing, f"removing {pronoun}", f"adding {pronoun}")


PROPERTIES = (
    _Cast("colour cast", measures.colour_cast, edits.tint, (0.06, 0.06), *_presence("a cast")),
    Property("saturation", measures.saturation, edits.saturate, 3.0, *_levels("saturation")),
    Property(
        "brightness",
        measures.brightness,
        edits.brighten,
        4.75,
        *_opposites("low brightness", "high brightness", "darkening", "brightening"),
    ),
    Property("contrast", measures.contrast, edits.stretch, 3.8, *_levels("contrast")),
    Property(
        "sharpness",
        measures.sharpness,
        edits.sharpen,
        1.1,
        *_opposites("blur", "sharpness", "blurring", "sharpening"),
        lossy=-1,
    ),
    _Noise("noise", measures.noise, edits.add_noise, -1.2, *_presence("noise"), lossy=1),
    _Compression(
        "compression",
        measures.blockiness,
        edits.compress,
        0,
        *_presence("JPEG artefacts", "them"),
        least=0.15,
        lossy=1,
    ),
    _Borders("borders", measures.border, edits.with_border, 0, *_presence("a border")),
)
