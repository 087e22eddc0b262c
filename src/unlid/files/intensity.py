"""Pictures of more than 8 bits: which values become black and white."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unlid.errors import InputError

Range = tuple[float, float]
IntensityRange = Sequence[float] | str

FULL_16_BITS = (0.0, 65535.0)
HOW_TO_CHANGE = "--intensity-range changes that."

_DEPTHS = (8, 10, 12, 14, 16)  # What sensors have. A finer list would follow the exposure.


def checked_range(given: IntensityRange | None) -> Range | None:
    if given is None:
        return None
    typed = re.split(r"[\s,;:]+", given.strip("[]() ")) if isinstance(given, str) else given
    try:
        low, high = (float(str(end).replace("−", "-")) for end in np.ravel(typed))
    except ValueError:
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(
            "`intensity_range` must be the value of black and a higher one of white, "
            f"such as 0,4095, not {given!r}."
        )
    return low, high


def range_text(ends: Range) -> str:
    return " to ".join(f"{end + 0.0:.7g}".replace("-", "−") for end in ends)


class Extent(NamedTuple):
    """The least and the greatest value of some pictures, and whether their type is an integer."""

    low: float
    high: float
    is_integer: bool

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Extent":
        if values.dtype.kind != "f":
            return cls(float(values.min()), float(values.max()), True)
        finite = np.isfinite(values)
        known = values if finite.all() else values[finite]
        return (
            cls(float(known.min()), float(known.max()), False) if known.size else cls(0, 0, False)
        )

    def usual_range(self) -> Range:
        """The first usual range that holds the values, or else their own."""
        tops = [2.0**bits - 1 for bits in _DEPTHS]
        if self.low >= -0.001:
            for top in tops if self.is_integer else [1.0, 255.0, 65535.0]:
                # Without a lower bound, floats from 0 to 3 or to 300 would be shown as black.
                is_filled = self.is_integer or top == 1 or self.high > top / 16
                if self.high <= top + 0.001 and is_filled:
                    return 0.0, top
        low = min(self.low, 0.0)
        return low, self.high if self.high > low else low + 1


@dataclass(frozen=True)
class Window:
    """A range that a file declares, with what it calls it and any `curve` from values to 0..1."""

    ends: Range
    name: str
    curve: Callable[[NDArray[Any]], NDArray[Any]] | None = None


@dataclass(frozen=True, eq=False)
class Levels:
    """A picture's `values`, height × width (× 3), before they are scaled to 8 bits.

    Attributes:
        window: What its file says about black and white.
        is_inverted: Whether low values are shown as white.
        is_array: Whether it came as an array, which may hold a model's input in place of a picture.
    """

    values: NDArray[Any]
    window: Window | None = None
    is_inverted: bool = False
    is_array: bool = False

    def to_8_bits(self, given: Range | None) -> tuple[NDArray[np.uint8], str]:
        """With a sentence that states the range, unless there is nothing to choose."""
        curve = None
        if given:
            ends, reason = given, ", as was asked."
        elif self.window:
            ends, curve = self.window.ends, self.window.curve
            reason = f", by {self.window.name}. {HOW_TO_CHANGE}"
        else:
            extent = Extent.of(self.values)
            if self.is_array:
                check_not_normalised(extent)
            ends = extent.usual_range()
            reason = f"; this picture's run from {range_text(extent[:2])}. {HOW_TO_CHANGE}"
            if self.is_array and not extent.is_integer and ends in ((0, 1), (0, 255)):
                return self._scaled(ends, None), ""
        shades = "white to black" if self.is_inverted else "black to white"
        levels = self._scaled(ends, curve)
        if self.window and not given and not np.ptp(levels) and np.ptp(self.values):
            raise InputError(
                f"The picture is blank by {self.window.name}, {range_text(ends)}, as its values "
                f"run from {range_text(Extent.of(self.values)[:2])}. Give an `intensity_range`."
            )
        return levels, f"Values from {range_text(ends)} became {shades}{reason}"

    def _scaled(self, ends: Range, curve: Callable[..., NDArray[Any]] | None) -> NDArray[np.uint8]:
        values, (low, high) = self.values, ends
        is_colour_file = values.ndim == 3 and values.dtype == np.uint16 and not self.is_array
        if is_colour_file and ends == FULL_16_BITS:
            return np.asarray(values >> 8, np.uint8)  # As Pillow gives it to a model.
        if curve:
            scaled = (curve(values) * 255).astype(np.float32)
        else:
            scaled = (values - np.float64(low) if low else values).astype(np.float32)
            scaled *= 255 / (high - low)
        np.nan_to_num(scaled, copy=False, posinf=0, neginf=0).clip(0, 255, out=scaled)
        levels: NDArray[np.uint8] = np.rint(scaled, out=scaled).astype(np.uint8)
        return ~levels if self.is_inverted else levels


def looks_normalised(extent: Extent) -> bool:
    """Whether these are floats that run neither from 0 to 1 nor from 0 to 255."""
    return not extent.is_integer and extent.usual_range() not in ((0, 1), (0, 255))


def check_not_normalised(extent: Extent) -> None:
    if looks_normalised(extent):
        raise InputError(
            f"The array's values run from {extent.low:.4g} to {extent.high:.4g}. "
            "Give the picture before normalisation, from 0 to 1 or from 0 to 255, "
            "or the values of black and white as `intensity_range`."
        )
