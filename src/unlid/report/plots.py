"""Line charts: the block, and where its parts lie. A page draws them without matplotlib."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

from unlid.report.colours import SERIES_COLOURS

SERIES = len(SERIES_COLOURS)
MAP_BOX = (24, 12, 326, 200)

_LETTER = (3.7, 6.4)  # A caption's, in the drawing.
_SIDES = [
    (0, -1),
    (0, 1),
    (1, 0),
    (-1, 0),
    *product((0.8, -0.8), (-1, 1)),
    *product((0, 1, -1), (-2, 2, -3, 3)),
]
_LEAST_GAP = 0.05  # An axis of differences never magnifies less than this.


@dataclass(frozen=True)
class Axis:
    label: str = ""
    low: float | None = None  # Where these are not given, the lines settle them.
    high: float | None = None
    unit: Literal["%", "points", ""] = "%"
    mark: float | None = None  # A line across the chart.
    from_zero: bool = True  # For shares.


@dataclass(frozen=True)
class Line:
    label: str
    x: Sequence[float]
    y: Sequence[float]  # A point with a NaN is left out.
    series: int | None = 0  # Which colour. None is a dashed grey baseline.
    dots: bool = False
    joined: bool = True
    arrows: bool = False  # From the first point to the second, from the third to the fourth…
    names: Sequence[str] = ()  # Written beside the points.

    @property
    def points(self) -> list[tuple[float, float]]:
        return [(x, y) for x, y in zip(self.x, self.y, strict=True) if math.isfinite(x + y)]


@dataclass(frozen=True)
class LineChart:
    title: str
    x: Axis
    lines: Sequence[Line]
    y: Axis = Axis()
    is_map: bool = False  # Taller, and without axes.

    @property
    def box(self) -> tuple[int, int, int, int]:
        """The left, top, width and height of where the points lie, in a drawing 374 wide."""
        return MAP_BOX if self.is_map else (44, 8, 312, 150)

    @property
    def captions(self) -> list[tuple[float, float, str]]:
        """The middle of each point's name in the drawing, at the side where it covers least."""
        (x, y), (left, top, width, height) = self.scales, self.box
        named = [
            (left + width * x.place(across), top + height * (1 - y.place(up)), name)
            for line in self.lines
            for (across, up), name in zip(line.points, line.names, strict=False)
        ]
        taken = [(across, up, 2.0, 2.0) for across, up, _ in named]  # Middles, and half sizes.

        def covered(box: tuple[float, float, float, float]) -> float:
            across, up, wide, high = box
            beyond = max(
                0, wide - across, across + wide - 374, high - up, up + high - top - height - 12
            )
            return 100 * beyond + sum(
                max(0, wide + w - abs(across - a)) * max(0, high + h - abs(up - b))
                for a, b, w, h in taken
            )

        for across, up, name in named:
            wide, high = _LETTER[0] * len(name) / 2, _LETTER[1] / 2
            shifts = [(across + a * (wide + 2.5), up + b * (high + 2.2)) for a, b in _SIDES]
            taken.append(min(((*each, wide, high) for each in shifts), key=covered))
        return [
            (a, b, each[2]) for (a, b, _, _), each in zip(taken[len(named) :], named, strict=True)
        ]

    @property
    def scales(self) -> tuple["AxisScale", "AxisScale"]:
        points = [each for line in self.lines for each in line.points]
        return AxisScale.of(self.x, (x for x, _ in points)), AxisScale.of(
            self.y, (y for _, y in points)
        )


@dataclass(frozen=True)
class AxisScale:
    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()

    @classmethod
    def of(cls, axis: Axis, values: Iterable[float]) -> "AxisScale":
        always = {"%": [0.0] * axis.from_zero, "points": [-_LEAST_GAP, _LEAST_GAP], "": []}[
            axis.unit
        ]
        found = [
            *values,
            *always,
            *(each for each in (axis.low, axis.high) if each is not None),
        ] or [0.0]
        low, high = min(found), max(found)
        rough = (high - low or 1) / 5
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(each * power for each in (1, 2, 5, 10) if each * power >= rough * 0.999)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if not axis.unit and low < high:  # Scores end where they do.
            first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
        ticks = [each * step for each in range(first, max(last, first + 1) + 1)]
        scale = cls(min(low, ticks[0]), max(high, ticks[-1]))
        return replace(scale, ticks=[(each, _label(each, axis.unit)) for each in ticks])

    @classmethod
    def of_logarithms(cls, logs: Sequence[float]) -> "AxisScale":
        """It never magnifies differences of a few percent until they look like findings."""
        low, high = min(*logs, -0.1) * 1.1, max(*logs, 0.31) * 1.1
        ticks = [power + math.log10(each) for power in range(-3, 3) for each in (1, 2, 5)]
        if high - low > 2.5:
            step = math.ceil((high - low) / 6)
            ticks = [*range(math.ceil(low / step) * step, 301, step)]
        return cls(
            low, high, [(each, f"{10.0**each:.4g}") for each in ticks if low <= each <= high]
        )

    def place(self, value: float) -> float:
        """From 0 to 1 along the axis."""
        return (value - self.low) / (self.high - self.low)


def _label(value: float, unit: str) -> str:
    text = {
        "%": f"{value * 100:.3g}%",
        "points": f"{value * 100:+.3g}" if value else "0",
        "": f"{value:,.8g}",
    }
    return text[unit].replace("-", "−")
