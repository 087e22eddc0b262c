"""Where a part of a picture lies, in words. No object is named, since none was measured."""

from typing import NamedTuple

import numpy as np

from unlid.estimates import Flags
from unlid.explanation.image.pictures import Box
from unlid.report.numbers import listing

_NINTHS = (
    ("at the top left", "at the top", "at the top right"),
    ("on the left", "in the centre", "on the right"),
    ("at the bottom left", "at the bottom", "at the bottom right"),
)
_BESIDE = (("above", "below"), ("left of", "right of"))
_THIRDS = (0.35, 0.65)
_CENTRAL = 0.09  # Of a side: how far from the centre an area's own may lie, to be called central.
_DIAGONAL = 0.8  # The correlation of a band's rows and columns.
_MINOR = 0.12  # A piece with less of the mask than this goes unnamed.
_WIDE = 0.22  # The standard deviation, along a side, of a band that crosses three quarters of it.
_MOST_NAMED = 3


class Place(NamedTuple):
    """Such as "at the top left", for one area or for several."""

    where: str
    plural: bool

    def __str__(self) -> str:
        return f"the area{'s' * self.plural} {self.where}"


def place_of(mask: Flags, box: Box) -> Place:
    """`box` is where the mask lies in the photo, which is what the reader sees."""
    from scipy import ndimage  # Late, since opening any saved result imports this module.

    labels, count = ndimage.label(mask)
    sizes = np.bincount(labels.ravel(), minlength=count + 1)[1:]
    major = [at + 1 for at in np.argsort(-sizes, kind="stable") if sizes[at] >= _MINOR * mask.sum()]
    named = [*dict.fromkeys(_where(labels == label, box) for label in major)]
    is_covered = np.isin(labels, major).sum() >= (1 - 2 * _MINOR) * mask.sum()
    if not 0 < len(named) <= _MOST_NAMED or not is_covered:
        points = np.argwhere(mask) / mask.shape
        is_compact = bool((points.std(0) < _WIDE * 0.8).all())
        return Place(_where(mask, box) if is_compact else "scattered over the picture", True)
    return Place(listing(named), len(major) > 1)


def _where(mask: Flags, box: Box) -> str:
    points = (np.argwhere(mask) + 0.5) / mask.shape
    is_tall, is_wide = points.std(0) > _WIDE
    if is_tall and is_wide:
        is_outer = np.abs(points - 0.5).max(1) > 0.3
        if is_outer.mean() > 0.8 and np.abs(points.mean(0) - 0.5).max() < 0.15:
            return "around the edges"
        slant = np.corrcoef(points.T)[0, 1]
        if abs(slant) > _DIAGONAL:
            return f"from the {'top' if slant > 0 else 'bottom'} left to the opposite corner"
    left, top, right, bottom = box
    centre = points.mean(0) * (bottom - top, right - left) + (top, left)
    row, column = np.digitize(centre, _THIRDS)
    if (row, column) != (1, 1):
        return _NINTHS[row][column]
    if is_tall != is_wide:
        return "across the middle" if is_wide else "down the middle"
    distances = np.linalg.norm(points - points.mean(0), axis=1)
    if is_tall or distances.min() >= 0.12:
        return "around the centre"
    axis = int(np.abs(centre - 0.5).argmax())
    if abs(centre[axis] - 0.5) < _CENTRAL:
        return "in the centre"
    return f"just {_BESIDE[axis][int(centre[axis] > 0.5)]} the centre"
