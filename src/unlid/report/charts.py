"""Charts, drawn by matplotlib for slides; and bars for pages too."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from unlid.report.blocks import Chart, RatioChart
from unlid.report.colours import INK, MUTED, NEUTRAL, RULE, SERIES_COLOURS, TONES, VARIABLES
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
    "svg.fonttype": "none",
    "text.color": INK,
    "text.parse_math": False,
    "xtick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.color": MUTED,
    "ytick.major.size": 0,
}


@contextmanager
def house_style(salt: str = "unlid") -> Iterator[None]:
    """The user's own matplotlib settings neither reach a report nor are changed by one."""
    with matplotlib.style.context(["default", _STYLE | {"svg.hashsalt": salt}]):
        yield


def draw(chart: Chart, axes: Axes) -> None:
    if isinstance(chart, RatioChart):
        _draw_ratios(chart, axes)
    else:
        _draw_lines(chart, axes)


def _draw_ratios(chart: RatioChart, axes: Axes) -> None:
    axes.set_xlabel(chart.x_label)
    heights = np.log10([bar.value for bar in chart.bars])
    places = range(len(heights))
    axes.bar(places, heights, 0.7, color=[TONES[bar.tone] for bar in chart.bars])
    axes.axhline(0, color=NEUTRAL, linewidth=1)
    step = -(-len(heights) // 16)
    axes.set_xticks(places[::step], [bar.label for bar in chart.bars[::step]])
    # Never magnify differences of a few percent until they look like findings.
    low, high = min(heights.min(), -0.1) * 1.1, max(heights.max(), 0.31) * 1.1
    axes.set_ylim(low, high)
    if high - low > 2.5:
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    else:
        ticks = np.log10(np.outer(10.0 ** np.arange(-3, 3), [1, 2, 5]).ravel())
        axes.set_yticks(ticks[(ticks >= low) & (ticks <= high)])
    axes.yaxis.set_major_formatter(FuncFormatter(lambda log, _: f"{10.0 ** min(log, 308):.4g}"))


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


def to_svg(chart: RatioChart) -> str:
    """An <svg> element that takes its colours and its font from the page."""
    with house_style(chart.title):
        figure = Figure(figsize=(5.2, 2.7))
        draw(chart, figure.add_axes((0.12, 0.19, 0.83, 0.69)))
        text = io.StringIO()
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(text, format="svg", transparent=True, metadata=metadata)
    svg = text.getvalue()
    svg = re.sub(r'<defs>\s*<style.*?</defs>|(?<=<g) id="[^"]*"', "", svg, flags=re.DOTALL)
    svg = re.sub(r"font-family: [^;\"]*;?", "", svg)
    for name, colour in VARIABLES.items():
        svg = svg.replace(f": {colour}", f": var(--{name})")
    return svg[svg.index("<svg") :]
