"""What reports are made of. All text is plain text: each writer escapes it for its own medium."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from unlid.report.colours import Tone
from unlid.report.passages import Passages
from unlid.report.plots import AxisScale, LineChart

# Lazy, so that only the writers that show images render them.
if TYPE_CHECKING:  # Reports on tables have no pictures, and need not wait for Pillow.
    from PIL import Image

Drawing = Callable[[], "Image.Image"]


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Figure:
    """An image with a title and a caption. Without `draw` it is text alone."""

    draw: Drawing | None
    title: str
    caption: str = ""
    link: str = ""  # The `anchor` of the figure that a click leads to.
    anchor: str = ""


@dataclass(frozen=True)
class Scale:
    """The legend of a heatmap whose colours run from `against` to `for`."""

    low: str
    high: str


@dataclass(frozen=True)
class Gallery:
    """Pictures side by side. With a title, they are a row of small examples."""

    figures: Sequence[Figure]
    scale: Scale | None = None
    title: str = ""
    caption: str = ""
    has_main: bool = False  # The first is drawn large, with the others beside it.


@dataclass(frozen=True)
class Claims:
    """Findings in words, each with a picture beside it where it has one."""

    figures: Sequence[Figure]


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    text: str = ""
    tone: Tone = "neutral"


@dataclass(frozen=True)
class Shares:
    """A horizontal bar chart of proportions, from 0 to 1."""

    title: str
    bars: Sequence[Bar]


@dataclass(frozen=True)
class RatioChart:
    """Bars that rise or fall from 1, on a logarithmic axis."""

    title: str
    x_label: str
    bars: Sequence[Bar]

    @property
    def heights(self) -> list[float]:
        return [math.log10(bar.value) for bar in self.bars]

    @property
    def scale(self) -> AxisScale:
        return AxisScale.of_logarithms(self.heights)


Chart = RatioChart | LineChart


@dataclass(frozen=True)
class Charts:
    charts: Sequence[Chart]


@dataclass(frozen=True)
class Tag:
    """A short coloured label in a table's cell."""

    text: str
    tone: Tone


@dataclass(frozen=True)
class Range:
    """A value with its interval."""

    text: str
    interval: str
    tone: Tone = "neutral"
    places: tuple[float, float, float] | None = None  # Low, value and high, on a line from 0 to 1.
    mark: float | None = None  # A tick on that line.


@dataclass(frozen=True)
class Span:
    """A bar between two places on a line from 0 to 1, such as a step of a waterfall."""

    start: float
    end: float

    @property
    def tone(self) -> Tone:
        return (
            "neutral" if self.start == self.end else "for" if self.end > self.start else "against"
        )


Cell = str | Tag | Figure | Range | Span


@dataclass(frozen=True)
class Column:
    title: str
    cells: Sequence[Cell]
    numeric: bool = False
    detail: bool = False  # Left out where space is short.


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    detail: bool = False


@dataclass(frozen=True)
class Facts:
    """A list of names and values."""

    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Folded:
    """A collapsible section. A terminal leaves it out."""

    title: str
    blocks: Sequence["Block"]
    is_open: bool = False


Block = Paragraph | Gallery | Claims | Shares | Charts | Table | Facts | Passages | Folded


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    detail: bool = False  # Left out of the terminal.


@dataclass(frozen=True)
class Report:
    """Everything that a writer needs.

    Attributes:
        subject: What it is about, for the title.
        finding: The headline.
        summary: The sentences below the headline.
        notes: What a reader must know before trusting the rest.
        sections: The evidence.
    """

    subject: str
    finding: str
    summary: Sequence[str]
    notes: Sequence[str]
    sections: Sequence[Section]
