"""The features of a text, and its variants: some of its words are taken away."""

from collections.abc import Sequence

import numpy as np

from unlid.estimates import Flags, Integers
from unlid.explanation.core.evaluator import Fill
from unlid.explanation.text.words import Words
from unlid.files.texts import Text, from_sides, sides


class Variants:
    """Builds the text for any mask of kept words."""

    def __init__(self, words: Words, fills: Sequence[str] = (), keeps_places: bool = False) -> None:
        """A word that is taken away leaves its fill behind, or nothing.

        Words that are shown alone have nothing around them, or with `keeps_places` the fills.
        """
        self.words, self.keeps_places = words, keeps_places
        self.sizes = np.ones(len(words), dtype=np.int64)
        self._strings = np.array(words.strings, dtype=object)
        nothing = np.full(len(words), "", dtype=object)
        own = np.array(fills, dtype=object) if fills else nothing
        self._fills = {"removal": own, "background": own if keeps_places else nothing}
        self._gaps = np.array([*words.gaps, " "], dtype=object)
        self._gap_ranks = np.array([*map(len, words.gaps)]) * len(words) + np.arange(len(words))
        self._spaced = ~(words.marks | words.spaceless)

    def variant(self, kept: Flags, fill: Fill = "removal") -> Text:
        if kept.all():
            return self.words.text
        return from_sides(["".join(pieces) for _, pieces in self._sides(kept, fill)])

    def spans(self, kept: Flags) -> Integers:
        """Where the kept words lie once the others are removed."""
        if kept.all():
            return self.words.spans
        found, start = [], 0
        for places, pieces in self._sides(kept, "removal"):
            ends = start + np.cumsum([*map(len, pieces)], dtype=np.int64)
            found.append(ends.reshape(-1, 2)[kept[places]])
            start += sum(map(len, pieces)) + 1
        return np.concatenate(found)

    def _sides(self, kept: Flags, fill: Fill) -> list[tuple[Integers, list[str]]]:
        """For each text of a pair: the words that are left, and their gaps and strings in turn."""
        found, fills = [], self._fills[fill]
        left = kept | (fills != "")
        for side in range(len(sides(self.words.text))):
            places = np.flatnonzero(left & (self.words.side == side))
            pieces = np.full((len(places), 2), "", dtype=object)
            pieces[:, 1] = np.where(kept[places], self._strings[places], fills[places])
            if len(places) > 1:
                pieces[1:, 0] = self._gaps[self._gaps_between(places)]
            found.append((places, pieces.ravel().tolist()))
        return found

    def _gaps_between(self, places: Integers) -> Integers:
        """A mark keeps its own gap, and a word the widest before it. Two words never fuse."""
        before, after, count = places[:-1], places[1:], len(self.words)
        widest = np.maximum.reduceat(self._gap_ranks[: after[-1] + 1], before + 1) % count
        gaps = np.where(self.words.marks[after], after, widest)
        fused = (self._gaps[gaps] == "") & self._spaced[before] & self._spaced[after]
        return np.where(fused, count, gaps)
