"""A report in a terminal: the words and figures, without the pictures."""

import re
from collections.abc import Iterator

from rich import box
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from unlid.report import blocks
from unlid.report.colours import TONES
from unlid.report.passages import Passage, Passages, excerpt

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_BAR_WIDTH = 24
_SPAN_WIDTH = 14
_MAX_UNWRAPPED_NAME = 22  # A row's name up to this length is kept on one line.
_PASSAGE_LENGTH = 1200
_RUN_STYLES = {
    "outlined": "bold underline",
    "struck": "dim strike",
    "faded": "dim",
    "unread": "dim",
}


def plain(text: str, style: str = "") -> Text:
    """Text that can neither be taken for markup nor send commands to the terminal."""
    return Text(_CONTROLS.sub("\ufffd", text), style)


def to_terminal(report: blocks.Report) -> RenderableType:
    parts: list[RenderableType] = [plain(report.finding, "bold"), plain(" ".join(report.summary))]
    parts += [plain(f"Note: {note}", "yellow") for note in report.notes]
    for section in report.sections:
        for block in () if section.detail else section.blocks:
            parts += [
                Padding(renderable, (1, 0, 0, 0), expand=False) for renderable in _show(block)
            ]
    return Group(*parts)


def _show(block: blocks.Block) -> Iterator[RenderableType]:
    match block:
        case blocks.Paragraph(text):
            yield plain(text)
        case blocks.Claims(figures):
            yield Group(
                *(plain(f"{figure.title} ", "bold") + plain(figure.caption) for figure in figures)
            )
        case blocks.Shares(_, bars):
            grid = Table.grid(padding=(0, 2))
            for bar in bars:
                filled = Text("█" * round(bar.value * _BAR_WIDTH), TONES[bar.tone])
                grid.add_row(plain(bar.label), Text(bar.text, justify="right"), filled)
            yield grid
        case Passages(passages):
            yield Group(*(line for passage in passages for line in _passage(passage)))
        case blocks.Table(columns, False):
            yield _table([column for column in columns if not column.detail])


def _passage(passage: Passage) -> Iterator[Text]:
    """A passage with a caption is a card, and shows only that. Any other shows its tinted text."""
    if passage.title:
        yield plain(f"{passage.title} ", "bold") + plain(passage.caption)
    if passage.caption:
        return
    text = Text()
    for run in excerpt(passage.runs, _PASSAGE_LENGTH):
        colour = TONES["for" if run.strength > 0 else "against"] if abs(run.strength) > 0.25 else ""
        style = f"{colour} {_RUN_STYLES.get(run.style, '')}".strip()
        lines = re.split("\r\n|[\r\n]", run.text.replace("\t", " "))
        text += Text("\n").join(plain(line, style) for line in lines)
    yield text


def _table(columns: list[blocks.Column]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        longest = max((len(_cell(cell)) for cell in column.cells), default=0)
        table.add_column(
            plain(column.title),
            justify="right" if column.numeric else "left",
            overflow="fold",
            no_wrap=column is columns[0] and longest <= _MAX_UNWRAPPED_NAME,
        )
    for row in zip(*(column.cells for column in columns), strict=True):
        table.add_row(*map(_cell, row))
    return table


def _cell(cell: blocks.Cell) -> Text:
    match cell:
        case blocks.Tag(text, tone):
            return plain(text, TONES[tone])
        case blocks.Range(text, interval, tone):
            style = "" if tone == "neutral" else f"bold {TONES[tone]}"
            bounds = [plain(_compact(interval), "dim")] if interval else []
            return Text("\n").join([plain(text, style), *bounds])
        case blocks.Span(start, end):
            first, last = sorted(round(place * (_SPAN_WIDTH - 1)) for place in (start, end))
            return Text(" " * first + ("█" * (last - first) or "│"), TONES[cell.tone])
    return plain(str(cell))


def _compact(interval: str) -> str:
    """Shorten "2 to 6" to "2–6", unless it starts below zero, where the dash would be misread."""
    return (
        interval if interval.startswith(("−", "-")) else re.sub(r"(?<=\d) to (?=\d)", "–", interval)
    )
