"""Where a part of a picture lies, in words. No object is named, since none was measured.

What counts may be anywhere in an area, so the words name a zone that holds all of it.
"""

from typing import NamedTuple

import numpy as np

from unlid.estimates import Flags
from unlid.explanation.image.pictures import Box
from unlid.report.numbers import listing

SPECK = 0.004  # Of the picture. A smaller piece is neither tested nor named.

_START, _MIDDLE, _END = (0, 0.44), (0.27, 0.73), (0.56, 1)
_FIRST, _INNER, _SECOND, _ALL = (0, 0.63), (0.13, 0.87), (0.37, 1), (0, 1)
# The rows and the columns of each zone, in shares of the photo's sides.
ZONES = {
    "at the top left": (_START, _START),
    "at the top": (_START, _MIDDLE),
    "at the top right": (_START, _END),
    "on the left": (_MIDDLE, _START),
    "in the centre": (_MIDDLE, _MIDDLE),
    "on the right": (_MIDDLE, _END),
    "at the bottom left": (_END, _START),
    "at the bottom": (_END, _MIDDLE),
    "at the bottom right": (_END, _END),
    "between the centre and the top": (_FIRST, _MIDDLE),
    "between the centre and the bottom": (_SECOND, _MIDDLE),
    "between the centre and the left": (_MIDDLE, _FIRST),
    "between the centre and the right": (_MIDDLE, _SECOND),
    "in the upper left part": (_FIRST, _FIRST),
    "in the upper right part": (_FIRST, _SECOND),
    "in the lower left part": (_SECOND, _FIRST),
    "in the lower right part": (_SECOND, _SECOND),
    "along the top": (_START, _ALL),
    "along the bottom": (_END, _ALL),
    "along the left side": (_ALL, _START),
    "along the right side": (_ALL, _END),
    "across the middle": (_MIDDLE, _ALL),
    "down the middle": (_ALL, _MIDDLE),
    "around the centre": (_INNER, _INNER),
    "in the upper part": (_FIRST, _ALL),
    "in the lower part": (_SECOND, _ALL),
    "in the left part": (_ALL, _FIRST),
    "in the right part": (_ALL, _SECOND),
}
_HELD = 0.96  # Of an area, by its zone.
_DIAGONAL = 0.8  # The correlation of a band's rows and columns.
_MOST_NAMED = 3
_MOST_IN_SPECKS = 0.1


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
    major = [at + 1 for at in np.argsort(-sizes, kind="stable") if sizes[at] >= SPECK * mask.size]
    named = [*dict.fromkeys(_where(labels == label, box) for label in major)]
    is_covered = np.isin(labels, major).sum() >= (1 - _MOST_IN_SPECKS) * mask.sum()
    if 0 < len(named) <= _MOST_NAMED and is_covered and None not in named:
        return Place(listing(named), len(major) > 1)
    is_one = len(major) == 1 and is_covered
    everywhere = f"{'spread' if is_one else 'scattered'} over the picture"
    return Place(_where(mask, box) or everywhere, not is_one)


def _where(mask: Flags, box: Box) -> str | None:
    """The smallest zone that holds the area, and of those the one whose centre is nearest."""
    left, top, right, bottom = box
    seen = (np.argwhere(mask) + 0.5) / mask.shape
    points = seen * (bottom - top, right - left) + (top, left)

    def size_and_distance(name: str) -> tuple[float, float]:
        low, high = np.transpose(ZONES[name])
        distance = np.linalg.norm((low + high) / 2 - points.mean(0))
        return round(float(np.prod(high - low)), 1), float(distance)

    for name in sorted(ZONES, key=size_and_distance):
        low, high = np.transpose(ZONES[name])
        if ((low <= points) & (points <= high)).all(1).mean() >= _HELD:
            return name
    if (np.abs(seen - 0.5).max(1) > 0.3).mean() >= _HELD:
        return "around the edges"
    if abs(slant := np.corrcoef(points.T)[0, 1]) > _DIAGONAL:
        return f"from the {'top' if slant > 0 else 'bottom'} left to the opposite corner"
    return None
