"""A report as one 16:9 PNG: the finding, the gallery, and a row of evidence below them."""

import io
import textwrap

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from unlid.overrides import ignoring_warnings
from unlid.report import blocks, charts
from unlid.report.colours import AGAINST, FOR, MUTED, RULE, TONES
from unlid.report.passage_slide import draw_passages
from unlid.report.passages import Passages

# Positions are fractions of the slide's width and height, from its bottom left corner.
_LEFT, _WIDTH, _GUTTER = 0.035, 0.93, 0.015
_GALLERY_TOP, _GALLERY_HEIGHT = 0.79, 0.37
_ROW_TOP = 0.315

# The first comes with matplotlib. The others, where installed, add scripts that it lacks.
_FONTS = (
    "DejaVu Sans",
    "Noto Sans CJK JP",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
)

_Panel = blocks.Figure | blocks.Shares | blocks.Chart


def to_png(report: blocks.Report) -> bytes:
    content = io.BytesIO()
    with charts.house_style(), ignoring_warnings():  # Of missing glyphs.
        installed = font_manager.get_font_names()
        matplotlib.rcParams["font.family"] = [font for font in _FONTS if font in installed]
        slide = Figure(figsize=(12.8, 7.2))
        _heading(slide, report)
        panels: list[_Panel] = []
        for block in (block for section in report.sections for block in section.blocks):
            match block:
                case blocks.Gallery():
                    _gallery(slide, block)
                case Passages(_, (low, high)):
                    draw_passages(slide, block.passages, (_LEFT, _GALLERY_TOP, _WIDTH, 0.39))
                    _scale(slide, blocks.Scale(low, high), _GALLERY_TOP - _GALLERY_HEIGHT)
                case Passages(cards):
                    panels += [blocks.Figure(None, card.title, card.caption) for card in cards]
                case blocks.Claims(figures):
                    panels += figures
                case blocks.Charts(parts):
                    panels += parts
                case blocks.Shares():
                    panels.append(block)
        matplotlib.rcParams["font.size"] = 7.5
        _row(slide, panels)
        slide.savefig(content, format="png", dpi=150, metadata={"Software": None})
    return content.getvalue()


def _wrapped(text: str, width: int, lines: int) -> str:
    return textwrap.fill(text, width, max_lines=lines, placeholder="…")


def _heading(slide: Figure, report: blocks.Report) -> None:
    slide.text(_LEFT, 0.955, _wrapped(f"unlid   {report.subject}", 160, 1), size=9, color=MUTED)
    is_long = len(report.finding) > 100  # It gets two lines.
    size = max(
        9.0,
        min(13.5, 2500 / len(report.finding)) if is_long else min(20.0, 1400 / len(report.finding)),
    )
    finding = _wrapped(report.finding, int(1400 / size), 1 + is_long)
    slide.text(_LEFT, 0.916, finding, size=size, weight="bold", va="center", linespacing=1.1)
    summary = _wrapped(" ".join([*report.notes, *report.summary]), 165, 3)
    slide.text(_LEFT, 0.88, summary, size=10, color=MUTED, va="top", linespacing=1.3)


def _gallery(slide: Figure, gallery: blocks.Gallery) -> None:
    """One centred row at one height, as tall as the slide allows."""
    drawn = [(figure.title, figure.draw()) for figure in gallery.figures if figure.draw]
    aspects = np.clip([picture.width / picture.height for _, picture in drawn], 0.8, 3) * 9 / 16
    gutters = _GUTTER * (len(drawn) - 1)
    height = min(_GALLERY_HEIGHT, (_WIDTH - gutters) / aspects.sum())
    left, bottom = (1 - gutters - aspects.sum() * height) / 2, _GALLERY_TOP - height
    for (title, picture), width in zip(drawn, aspects * height, strict=True):
        axes = slide.add_axes((left, bottom, width, height), anchor="SW")
        axes.imshow(picture)
        axes.axis("off")
        slide.text(left, bottom - 0.028, title.removesuffix("."), size=10, weight="bold")
        left += width + _GUTTER
    if gallery.scale:
        _scale(slide, gallery.scale, bottom)


def _scale(slide: Figure, scale: blocks.Scale, below: float) -> None:
    axes = slide.add_axes((0.42, below - 0.065, 0.16, 0.01))
    colours = LinearSegmentedColormap.from_list("scale", [AGAINST, RULE, FOR])
    axes.imshow(np.linspace(0, 1, 128)[None], cmap=colours, aspect="auto")
    axes.axis("off")
    for x, side, text in ((0.41, "right", scale.low), (0.59, "left", scale.high)):
        slide.text(x, below - 0.067, _wrapped(text, 60, 1), size=9, color=MUTED, ha=side)


def _row(slide: Figure, panels: list[_Panel]) -> None:
    width = _WIDTH / len(panels)
    for index, panel in enumerate(panels):
        left = _LEFT + index * width
        title = _wrapped(panel.title.removesuffix("."), int(width * 160), 3)
        slide.text(left, _ROW_TOP, title, size=8.5, weight="bold", va="top")
        if isinstance(panel, blocks.Figure):
            _claim(slide, panel, left, width - _GUTTER)
        elif isinstance(panel, blocks.Shares):
            _shares(slide, panel, left, width - _GUTTER)
        else:
            charts.draw(panel, slide.add_axes((left + 0.027, 0.075, width - 0.04, 0.165)))


def _claim(slide: Figure, figure: blocks.Figure, left: float, width: float) -> None:
    if figure.draw is None:
        slide.text(left, 0.25, _wrapped(figure.caption, int(width * 200), 8), color=MUTED, va="top")
        return
    axes = slide.add_axes((left, 0.03, width, 0.22), anchor="NW")
    axes.imshow(figure.draw())
    axes.axis("off")


def _shares(slide: Figure, shares: blocks.Shares, left: float, width: float) -> None:
    rows = max(5, len(shares.bars))
    axes = slide.add_axes((left, 0.03, width, 0.235), xlim=(0, 1), ylim=(rows, 0))
    axes.axis("off")
    for row, bar in enumerate(shares.bars):
        axes.barh(row + 0.78, [1, bar.value], 0.14, color=[RULE, TONES[bar.tone]])
        axes.text(0, row + 0.55, _wrapped(bar.label, int(width * 135), 1))
        axes.text(1, row + 0.55, bar.text, ha="right")
