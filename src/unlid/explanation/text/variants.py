"""A text with some of its words taken away."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from unlid.estimates import Flags, Integers
from unlid.explanation.text.words import Words
from unlid.files.texts import Span, Text, from_sides, sides


@runtime_checkable
class Replacer(Protocol):
    """What a language model needs in order to supply the words that stand in for others."""

    def replacements(self, text: str, spans: Sequence[Span]) -> Sequence[str]:
        """For each (start, end), another word that fits there; or "" to remove it."""


class Variants:
    def __init__(self, words: Words, fills: Sequence[str] = ()) -> None:
        """A word that is taken away leaves its fill behind, or nothing."""
        self._words = words
        self._strings = np.array(words.strings, dtype=object)
        self._fills = np.array(fills or [""] * len(words), dtype=object)
        self._filled = self._fills != ""
        self._gaps = np.array([*words.gaps, " "], dtype=object)
        self._gap_ranks = np.array([*map(len, words.gaps)]) * len(words) + np.arange(len(words))
        self._spaced = ~(words.marks | words.spaceless)

    def text(self, kept: Flags) -> Text:
        if kept.all():
            return self._words.text
        return from_sides(["".join(pieces) for _, pieces in self._sides(kept)])

    def spans(self, kept: Flags) -> Integers:
        """Where the kept words lie in that text."""
        if kept.all():
            return self._words.spans
        found, start = [], 0
        for places, pieces in self._sides(kept):
            ends = start + np.cumsum([*map(len, pieces)], dtype=np.int64)
            found.append(ends.reshape(-1, 2)[kept[places]])
            start += sum(map(len, pieces)) + 1
        return np.concatenate(found)

    def _sides(self, kept: Flags) -> list[tuple[Integers, list[str]]]:
        """For each text of a pair: the words that are left, and their gaps and strings in turn."""
        found, left = [], kept | self._filled
        for side in range(len(sides(self._words.text))):
            places = np.flatnonzero(left & (self._words.side == side))
            pieces = np.full((len(places), 2), "", dtype=object)
            pieces[:, 1] = np.where(kept[places], self._strings[places], self._fills[places])
            if len(places) > 1:
                pieces[1:, 0] = self._gaps[self._gaps_between(places)]
            found.append((places, pieces.ravel().tolist()))
        return found

    def _gaps_between(self, places: Integers) -> Integers:
        """A mark keeps its own gap, and a word the widest before it. Two words never fuse."""
        before, after, count = places[:-1], places[1:], len(self._words)
        widest = np.maximum.reduceat(self._gap_ranks[: after[-1] + 1], before + 1) % count
        gaps = np.where(self._words.marks[after], after, widest)
        fused = (self._gaps[gaps] == "") & self._spaced[before] & self._spaced[after]
        return np.where(fused, count, gaps)
