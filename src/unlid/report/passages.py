"""Highlighted text: a block that shows a text verbatim, with some spans tinted."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal

Style = Literal["plain", "outlined", "struck", "faded", "unread"]

_MARKED = ("outlined", "struck")
_LONG_PIECE = re.compile(r"(?s).{1,100}(?:\s|\Z)|.{1,100}")
_SHORT_PIECE = re.compile(r"(?s).{1,24}(?:\s|\Z)|.{1,24}")


@dataclass(frozen=True)
class Run:
    """A span of text in one style."""

    text: str
    strength: float = 0.0  # From −1, against, to 1, for.
    style: Style = "plain"
    hint: str = ""  # Shown on hovering.


@dataclass(frozen=True)
class Passage:
    runs: Sequence[Run]
    title: str = ""
    caption: str = ""


@dataclass(frozen=True)
class Passages:
    """One below another, with the key to their tints; or as cards side by side, without one."""

    passages: Sequence[Passage]
    scale: tuple[str, str] | None = None  # What the two ends of the tints mean.


def excerpt(runs: Sequence[Run], length: int) -> list[Run]:
    """Shorten to about `length` characters: the strongest runs, with as much context as fits."""
    if sum(len(run.text) for run in runs) <= length:
        return list(runs)
    runs = [piece for run in runs for piece in _in_pieces(run)]
    ends = list(accumulate(len(run.text) for run in runs))
    marked = [i for i, run in enumerate(runs) if run.style in _MARKED]
    centres = [ends[i] for i in sorted(marked, key=lambda i: -abs(runs[i].strength))[:8]] or [0]
    nearest = sorted(
        range(len(runs)), key=lambda i: min(abs(ends[i] - centre) for centre in centres)
    )
    sizes = accumulate(len(runs[i].text) for i in nearest)
    chosen = {i for i, size in zip(nearest, sizes, strict=True) if size <= length}
    shown = []
    for i, run in enumerate(runs):
        if i in chosen:
            shown.append(run)
        elif i == 0 or i - 1 in chosen:
            shown.append(Run(" […] ", style="faded"))
    return shown


def _in_pieces(run: Run) -> list[Run]:
    """An unmarked run may be cut between any two words, and a marked one only if it is long."""
    pattern = _LONG_PIECE if run.style in _MARKED else _SHORT_PIECE
    return [replace(run, text=piece) for piece in pattern.findall(run.text)]
