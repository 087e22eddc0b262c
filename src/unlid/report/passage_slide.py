"""Highlighted text on a slide, laid out word by word, since matplotlib cannot flow text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from unlid.report.colours import AGAINST, FOR, INK, NEUTRAL
from unlid.report.passages import Passage, Run, excerpt

_MAX_LENGTH = 1100  # Characters that fit at the smallest size.


def draw_passages(
    slide: Figure, passages: Sequence[Passage], box: tuple[float, float, float, float]
) -> None:
    """`box` is the left, top, width and height, as shares of the slide."""
    left, top, width, height = box
    texts = [
        list(_pieces(excerpt(passage.runs, _MAX_LENGTH // len(passages)))) for passage in passages
    ]
    length = sum(len(piece) for text in texts for piece, _ in text)
    size = min(26.0, 400 / max(length, 1) ** 0.5)
    line = 1.7 * size / 72 / slide.get_figheight()
    renderer, y = FigureCanvasAgg(slide).get_renderer(), top - line  # type: ignore[no-untyped-call]
    for text in texts:
        x, is_rtl = 0.0, _is_right_to_left("".join(piece for piece, _ in text))
        for piece, run in text:
            colour = NEUTRAL if run.style in ("faded", "unread") else INK
            label = slide.text(0, 0, piece, size=size, color=colour)
            advance = label.get_window_extent(renderer).width / slide.bbox.width
            if x + advance > width and (piece[0].isalnum() or x > width):
                x, y = 0.0, y - line
            start = left + (width - x - advance if is_rtl else x)
            label.set(position=(start, y), visible=y > top - height)
            if run.strength and y > top - height:
                tint = (FOR if run.strength > 0 else AGAINST, 0.52 * abs(run.strength))
                slide.add_artist(Rectangle((start, y - 0.2 * line), advance, 0.8 * line, fc=tint))
            x += advance
        y -= 1.3 * line


def _pieces(runs: Sequence[Run]) -> Iterator[tuple[str, Run]]:
    for run in runs:
        for piece in re.findall(r"\s+|\S+", run.text):
            yield (" " if piece.isspace() else piece), run


def _is_right_to_left(text: str) -> bool:
    directions = (unicodedata.bidirectional(character) for character in text)
    return (
        next((direction for direction in directions if direction in ("L", "R", "AL")), "L") != "L"
    )
