"""Line charts and their layout, which a page draws as SVG without matplotlib."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

from unlid.report.colours import SERIES_COLOURS

SERIES = len(SERIES_COLOURS)
MAP_BOX = (24, 12, 326, 200)

_LETTER_SIZE = (3.7, 6.4)  # The width and height of a label's letter, in SVG units.
# Where a label may lie around its point, in order of preference.
_LABEL_OFFSETS = [
    (0, -1),
    (0, 1),
    (1, 0),
    (-1, 0),
    *product((0.8, -0.8), (-1, 1)),
    *product((0, 1, -1), (-2, 2, -3, 3)),
]
# An axis of differences spans at least this each way, so noise looks small.
_MIN_DIFFERENCE_RANGE = 0.05


@dataclass(frozen=True)
class Axis:
    label: str = ""
    low: float | None = None  # The default limits come from the data.
    high: float | None = None
    unit: Literal["%", "points", ""] = "%"
    mark: float | None = None  # A reference line.
    from_zero: bool = True  # For percentages.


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
        """The plot area's left, top, width and height, in an SVG 374 wide."""
        return MAP_BOX if self.is_map else (44, 8, 312, 150)

    @property
    def captions(self) -> list[tuple[float, float, str]]:
        """The centre and text of each point's label, placed greedily where it overlaps least."""
        (x, y), (left, top, width, height) = self.scales, self.box
        named = [
            (left + width * x.place(px), top + height * (1 - y.place(py)), name)
            for line in self.lines
            for (px, py), name in zip(line.points, line.names, strict=False)
        ]
        taken = [(px, py, 2.0, 2.0) for px, py, _ in named]  # Centres and half sizes.

        def overlap(box: tuple[float, float, float, float]) -> float:
            px, py, half_width, half_height = box
            overflow = max(
                0,
                half_width - px,
                px + half_width - 374,
                half_height - py,
                py + half_height - top - height - 12,
            )
            return 100 * overflow + sum(
                max(0, half_width + w - abs(px - a)) * max(0, half_height + h - abs(py - b))
                for a, b, w, h in taken
            )

        for px, py, name in named:
            half_width, half_height = _LETTER_SIZE[0] * len(name) / 2, _LETTER_SIZE[1] / 2
            shifts = [
                (px + a * (half_width + 2.5), py + b * (half_height + 2.2))
                for a, b in _LABEL_OFFSETS
            ]
            taken.append(
                min(((*centre, half_width, half_height) for centre in shifts), key=overlap)
            )
        return [
            (a, b, point[2]) for (a, b, _, _), point in zip(taken[len(named) :], named, strict=True)
        ]

    @property
    def scales(self) -> tuple["AxisScale", "AxisScale"]:
        points = [point for line in self.lines for point in line.points]
        return AxisScale.of(self.x, (x for x, _ in points)), AxisScale.of(
            self.y, (y for _, y in points)
        )


@dataclass(frozen=True)
class AxisScale:
    """An axis's limits, and its ticks with their labels."""

    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()

    @classmethod
    def of(cls, axis: Axis, values: Iterable[float]) -> "AxisScale":
        always = {
            "%": [0.0] * axis.from_zero,
            "points": [-_MIN_DIFFERENCE_RANGE, _MIN_DIFFERENCE_RANGE],
            "": [],
        }[axis.unit]
        extremes = [
            *values,
            *always,
            *(limit for limit in (axis.low, axis.high) if limit is not None),
        ] or [0.0]
        low, high = min(extremes), max(extremes)
        raw_step = (high - low or 1) / 5
        power = 10.0 ** math.floor(math.log10(raw_step))
        step = next(
            multiple * power for multiple in (1, 2, 5, 10) if multiple * power >= raw_step * 0.999
        )
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if not axis.unit and low < high:  # Scores end where they do.
            first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
        ticks = [index * step for index in range(first, max(last, first + 1) + 1)]
        scale = cls(min(low, ticks[0]), max(high, ticks[-1]))
        return replace(scale, ticks=[(tick, _label(tick, axis.unit)) for tick in ticks])

    @classmethod
    def of_logarithms(cls, logs: Sequence[float]) -> "AxisScale":
        """A log axis with a minimum range, so that differences of a few percent look small."""
        low, high = min(*logs, -0.1) * 1.1, max(*logs, 0.31) * 1.1
        ticks = [power + math.log10(multiple) for power in range(-3, 3) for multiple in (1, 2, 5)]
        if high - low > 2.5:
            step = math.ceil((high - low) / 6)
            ticks = [*range(math.ceil(low / step) * step, 301, step)]
        return cls(
            low, high, [(tick, f"{10.0**tick:.4g}") for tick in ticks if low <= tick <= high]
        )

    def place(self, value: float) -> float:
        """The value's position along the axis, from 0 to 1."""
        return (value - self.low) / (self.high - self.low)


def _label(value: float, unit: str) -> str:
    text = {
        "%": f"{value * 100:.3g}%",
        "points": f"{value * 100:+.3g}" if value else "0",
        "": f"{value:,.8g}",
    }
    return text[unit].replace("-", "−")
