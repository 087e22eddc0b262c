"""The nine properties: how each is measured, moved to another value, and put into words."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from PIL import Image

from unlid.estimates import Floats
from unlid.explanation.study.shortcuts import edits, measures
from unlid.explanation.study.shortcuts.edits import as_picture, as_pixels
from unlid.explanation.study.shortcuts.measures import JPEG_BLOCK, Pixels
from unlid.explanation.study.shortcuts.wording import (
    Wording,
    cast,
    levels,
    opposites,
    presence,
    tinge,
)

_BISECTIONS = 6
_DETAIL = 256  # The side of the crop on which JPEG's blocks are measured.
_JPEG_ERROR = 8  # Levels, which is about what strong compression changes a pixel by.
_PLAIN_NOISE = np.log(4.5)  # Levels. Clean photos with fine texture may measure nearly as much.
_NEUTRAL = 0.03  # The cast up to which photos look grey: about 5 levels between two channels.
_WARM = np.array([1, 1]) / np.sqrt(2)  # Everyday scenes lean this way, in any light.
_WARM_DISCOUNT = 0.6
_SAME_HUE = np.cos(np.radians(50))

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


@dataclass(frozen=True)
class Property:
    """A measure is a vector, and its level is its projection on an axis. Most have one number.

    Attributes:
        by_tile: The like measure of each tile; None if no object could move the whole photo's.
        ordinary: The measure of sharp, clean, everyday photos. Of two classes, a shortcut is
            said of the one further from it.
        low, high: The words for a class that lies below the others, and above them.
        least: The level up to which it is absent, and differences are those of the content.
        lossy: The sign of the moves that destroy detail, which no edit brings back; or 0.
    """

    name: str
    of_pixels: Callable[[Pixels], float | Floats]
    by_tile: Callable[[Pixels], Floats] | None
    edit: Callable[..., Pixels]
    ordinary: float
    low: Wording
    high: Wording
    least: float = -np.inf
    lossy: int = 0

    def measure(self, photo: Photo) -> Floats:
        return np.atleast_1d(self.of_pixels(photo.inside))

    def axis(self, own: Floats, others: Floats) -> Floats:
        """The direction in which two groups' measures are compared."""
        return np.ones(1)

    def main_axis(self, own: Floats) -> Floats:
        """The direction in which one group's measures vary."""
        return self.axis(own, own)

    def oddness(self, own: Floats, axis: Floats) -> float:
        return abs(float(np.median((own - self.ordinary) @ axis)))

    def wording(self, own: Floats, others: Floats, is_higher: bool) -> Wording:
        """For a group with these measures, which lies above or below the others."""
        return self.high if is_higher else self.low

    def is_lost(self, level: float, sign: int) -> bool:
        """Whether a move from this level would have to bring back what a photo has lost."""
        return sign == -self.lossy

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

    def main_axis(self, own: Floats) -> Floats:
        return np.asarray(np.linalg.svd(own - own.mean(0))[2][0], float)

    def oddness(self, own: Floats, axis: Floats) -> float:
        colour = np.median(own, 0)
        return float(np.linalg.norm(colour - _WARM_DISCOUNT * max(0, colour @ _WARM) * _WARM))

    def wording(self, own: Floats, others: Floats, is_higher: bool) -> Wording:
        """A cast is a colour that the photos have, and that is also how they differ."""
        here, there = np.median(own, 0), np.median(others, 0)
        for colour, gap, has in ((here, here - there, True), (there, there - here, False)):
            size = np.linalg.norm(colour)
            is_gap = colour @ gap > _SAME_HUE * size * np.linalg.norm(gap)
            if size > _NEUTRAL and is_gap and (has or here @ colour < _NEUTRAL * size):
                return cast(colour)[has]
        return tinge(here - there)

    def _edit_toward(self, axis: Floats, target: Floats) -> Edit:
        return partial(self.edit, hue=axis)


class _Saturation(Property):
    def is_lost(self, level: float, sign: int) -> bool:
        return sign > 0 and level <= self.least  # Grey photos have no colours to raise.


class _Noise(Property):
    def axis(self, own: Floats, others: Floats) -> Floats:
        return np.array([1.0, 0])  # Its strength, and not whether it is grey.

    def wording(self, own: Floats, others: Floats, is_higher: bool) -> Wording:
        if is_higher and np.median(own[:, 0]) < _PLAIN_NOISE:
            return presence("noise or fine texture")[True]
        return super().wording(own, others, is_higher)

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

    def wording(self, own: Floats, others: Floats, is_higher: bool) -> Wording:
        sides = np.median(np.count_nonzero((own if is_higher else others)[:, :4], axis=1))
        return presence("a border" if sides > 1 else "a band along one edge")[is_higher]

    def move(self, photo: Photo, axis: Floats, target: Floats) -> Photo:
        return photo.showing(self.edit(photo.pixels, target))


PROPERTIES = (
    _Cast(
        "colour cast",
        measures.colour_cast,
        measures.cast_by_tile,
        edits.tint,
        0,
        *presence("a cast"),
    ),
    _Saturation(
        "saturation",
        measures.saturation,
        measures.saturation_by_tile,
        edits.saturate,
        3.0,
        *levels("saturation"),
        least=1.1,
    ),
    Property(
        "brightness",
        measures.brightness,
        measures.brightness_by_tile,
        edits.brighten,
        4.75,
        *opposites("low brightness", "high brightness", "darkening", "brightening"),
    ),
    Property(
        "contrast",
        measures.contrast,
        measures.contrast_by_tile,
        edits.stretch,
        3.8,
        *levels("contrast"),
    ),
    Property(
        "black level",
        measures.black_level,
        measures.black_level_by_tile,
        edits.lift_blacks,
        0.1,
        *opposites(
            "deep blacks", "a washed-out look", "deepening the blacks", "lifting the blacks"
        ),
    ),
    Property(
        "sharpness",
        measures.sharpness,
        measures.detail_by_tile,
        edits.sharpen,
        1.1,
        *opposites("blur", "sharpness", "blurring", "sharpening"),
        lossy=-1,
    ),
    _Noise(
        "noise",
        measures.noise,
        measures.noise_by_tile,
        edits.add_noise,
        -1.2,
        Wording("less noise", "adding noise", "removing noise"),
        presence("noise")[True],
        least=0.5,
        lossy=1,
    ),
    _Compression(
        "compression",
        measures.blockiness,
        None,
        edits.compress,
        0,
        Wording("fewer JPEG artefacts", "adding some", "removing some"),
        presence("JPEG artefacts", "them")[True],
        least=0.25,
        lossy=1,
    ),
    _Borders(
        "borders", measures.border, None, edits.with_border, 0, *presence("a border"), least=0
    ),
)
