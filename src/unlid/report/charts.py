"""Charts, drawn by matplotlib for slides."""

from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
from matplotlib.axes import Axes

from unlid.report.blocks import Chart, RatioChart
from unlid.report.colours import INK, MUTED, NEUTRAL, RULE, SERIES_COLOURS, TONES
from unlid.report.plots import LineChart

_STYLE = {
    "axes.axisbelow": True,
    "axes.edgecolor": RULE,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.labelcolor": MUTED,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10,
    "grid.color": RULE,
    "legend.frameon": False,
    "text.color": INK,
    "text.parse_math": False,
    "xtick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.color": MUTED,
    "ytick.major.size": 0,
}


@contextmanager
def house_style() -> Iterator[None]:
    """The user's own matplotlib settings neither reach a report nor are changed by one."""
    with matplotlib.style.context(["default", _STYLE]):
        yield


def draw(chart: Chart, axes: Axes) -> None:
    if isinstance(chart, RatioChart):
        _draw_ratios(chart, axes)
    else:
        _draw_lines(chart, axes)


def _draw_ratios(chart: RatioChart, axes: Axes) -> None:
    axes.set_xlabel(chart.x_label)
    heights = chart.heights
    positions = range(len(heights))
    axes.bar(positions, heights, 0.7, color=[TONES[bar.tone] for bar in chart.bars])
    axes.axhline(0, color=NEUTRAL, linewidth=1)
    step = -(-len(heights) // 16)
    axes.set_xticks(positions[::step], [bar.label for bar in chart.bars[::step]])
    axes.set_ylim(chart.scale.low, chart.scale.high)
    axes.set_yticks(*zip(*chart.scale.ticks, strict=True))


def _draw_lines(chart: LineChart, axes: Axes) -> None:
    for line in chart.lines:
        style = ("--", NEUTRAL) if line.series is None else ("-", SERIES_COLOURS[line.series])
        axes.plot(line.x, line.y, style[0], color=style[1], label=line.label, clip_on=False, lw=2)
    x, y = chart.scales
    axes.set_xticks(*zip(*x.ticks[:: len(x.ticks) - 1], strict=True))  # A slide has room for two.
    axes.set_yticks(*zip(*y.ticks, strict=True))
    axes.set(xlim=(x.low, x.high), ylim=(y.low, y.high), xlabel=chart.x.label)
    axes.tick_params(pad=6)
    axes.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=2,
        borderaxespad=0.1,
        columnspacing=1,
        handlelength=1.4,
    )
