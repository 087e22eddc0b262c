"""Highlighted text: a block that shows a text exactly as it is, with some stretches tinted."""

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
    """About that many characters: the strongest runs, with as much around them as fits."""
    if sum(len(run.text) for run in runs) <= length:
        return list(runs)
    runs = [piece for run in runs for piece in _in_pieces(run)]
    ends = list(accumulate(len(run.text) for run in runs))
    marked = [at for at, run in enumerate(runs) if run.style in _MARKED]
    centres = [ends[at] for at in sorted(marked, key=lambda at: -abs(runs[at].strength))[:8]] or [0]
    nearest = sorted(
        range(len(runs)), key=lambda at: min(abs(ends[at] - centre) for centre in centres)
    )
    sizes = accumulate(len(runs[at].text) for at in nearest)
    chosen = {at for at, size in zip(nearest, sizes, strict=True) if size <= length}
    shown = []
    for at, run in enumerate(runs):
        if at in chosen:
            shown.append(run)
        elif at == 0 or at - 1 in chosen:
            shown.append(Run(" […] ", style="faded"))
    return shown


def _in_pieces(run: Run) -> list[Run]:
    """An unmarked run may be cut between any two words, and a marked one only if it is long."""
    pattern = _LONG_PIECE if run.style in _MARKED else _SHORT_PIECE
    return [replace(run, text=each) for each in pattern.findall(run.text)]
