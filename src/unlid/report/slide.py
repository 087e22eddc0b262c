"""A report as one 16:9 PNG: the finding, the gallery, and the first charts."""

import io
import textwrap
import warnings
from collections.abc import Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from unlid.report import blocks, charts
from unlid.report.colours import AGAINST, FOR, MUTED, RULE, TONES

_LEFT, _WIDTH, _GUTTER = 0.04, 0.92, 0.015


def to_png(report: blocks.Report) -> bytes:
    every = [block for section in report.sections for block in section.blocks]
    content = io.BytesIO()
    with charts.house_style(), warnings.catch_warnings(action="ignore"):  # Of missing glyphs.
        slide = Figure(figsize=(12.8, 7.2))
        _heading(slide, report)
        figures = [each for block in every for each in getattr(block, "figures", ()) if each.draw]
        _pictures(slide, figures)
        for block in every:
            if isinstance(block, blocks.Gallery) and block.scale:
                _scale(slide, block.scale)
            elif isinstance(block, blocks.Shares):
                _shares(slide, block)
        drawn = [
            each for block in every if isinstance(block, blocks.Charts) for each in block.charts
        ]
        for left, chart in zip((0.405, 0.725), drawn, strict=False):
            charts.draw(chart, slide.add_axes((left, 0.08, 0.235, 0.18)))
            slide.text(left - 0.035, 0.285, chart.title, size=11, weight="bold")
        slide.savefig(content, format="png", dpi=150, metadata={"Software": None})
    return content.getvalue()


def _wrapped(text: str, width: int, lines: int) -> str:
    return textwrap.fill(text, width, max_lines=lines, placeholder=" …")


def _heading(slide: Figure, report: blocks.Report) -> None:
    slide.text(_LEFT, 0.955, _wrapped(f"unlid   {report.subject}", 160, 1), size=9, color=MUTED)
    size = min(20.0, max(12.0, 1400 / len(report.finding)))
    slide.text(_LEFT, 0.9, _wrapped(report.finding, 120, 1), size=size, weight="bold")
    summary = _wrapped(" ".join([*report.summary, *report.notes]), 160, 4)
    slide.text(_LEFT, 0.875, summary, size=10, color=MUTED, va="top", linespacing=1.3)


def _pictures(slide: Figure, figures: Sequence[blocks.Figure]) -> None:
    """One row at one height, as tall as the slide's width allows."""
    pictures = [figure.draw() for figure in figures if figure.draw]
    aspects = np.clip([each.width / each.height for each in pictures], 0.7, 2) * 9 / 16
    height = min(0.33, (_WIDTH - _GUTTER * (len(pictures) - 1)) / max(aspects.sum(), 1))
    left, bottom = _LEFT, 0.615 - height / 2
    for figure, picture, width in zip(figures, pictures, aspects * height, strict=True):
        axes = slide.add_axes((left, bottom, width, height), anchor="SW")
        axes.imshow(picture)
        axes.axis("off")
        title = _wrapped(figure.title.removesuffix("."), int(width * 165), 3)
        slide.text(left, bottom - 0.012, title, size=9, weight="bold", va="top")
        left += width + _GUTTER


def _scale(slide: Figure, scale: blocks.Scale) -> None:
    axes = slide.add_axes((0.42, 0.355, 0.16, 0.01))
    colours = LinearSegmentedColormap.from_list("scale", [AGAINST, RULE, FOR])
    axes.imshow(np.linspace(0, 1, 128)[None], cmap=colours, aspect="auto")
    axes.axis("off")
    slide.text(0.41, 0.353, _wrapped(scale.low, 60, 1), size=9, color=MUTED, ha="right")
    slide.text(0.59, 0.353, _wrapped(scale.high, 60, 1), size=9, color=MUTED)


def _shares(slide: Figure, shares: blocks.Shares) -> None:
    slide.text(_LEFT, 0.285, shares.title, size=11, weight="bold")
    axes = slide.add_axes((0.18, 0.05, 0.1, 0.21), xlim=(0, 1), ylim=(6.5, -0.5))
    axes.axis("off")
    for row, bar in enumerate(shares.bars):
        axes.barh(row, [1, bar.value], 0.45, color=[RULE, TONES[bar.tone]])
        axes.text(-1.4, row, _wrapped(bar.label, 24, 1), va="center", size=9.5)
        axes.text(1.08, row, bar.text, va="center", size=9.5)
