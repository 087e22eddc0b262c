"""Where a text's words, phrases and sentences begin and end."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np
import regex

from unlid.errors import InputError
from unlid.estimates import Flags, Integers
from unlid.files.texts import Span, Text, joined, sides
from unlid.files.words import SPACELESS, WORD

MAX_MODELLED_WORDS = 10_000  # Where a second model has to read every word.

_IS_SPACELESS = regex.compile(SPACELESS)
_PAUSE = regex.compile(r"\p{Terminal_Punctuation}+|[…—–)\]]+|--+")
_OPENER = regex.compile(
    r"(?i)about|after|against|although|among|and|as|at|because|before|between|but|by|despite"
    r"|during|for|from|if|in|into|like|nor|on|or|since|so|than|that|though|through|to|unless"
    r"|until|when|where|whereas|which|while|who|whose|with|without|yet|[(\[]"
)
_NEGATOR = regex.compile(
    r"(?i).*n['’]t|(?:are|ca|could|did|do|does|had|has|have|is|should|was|were|wo|would)nt"
    r"|barely|cannot|hardly|lacks|neither|never|no|nobody|none|nor|not|nothing|rarely|scarcely"
    r"|seldom|without"
)
_ENDS_NEGATION = regex.compile(r"(?i)although|and|because|but|though|while|yet")
_FUNCTION_WORD = regex.compile(
    r"(?i)an?|all|any\w*|as|at|be|been|by|even|ever|exactly|for|from|have|her|him|his|in|is|it"
    r"|it['’]?s|me|much|my|of|on|one|or|quite|really|so|such|that|the|them|this|to|too|us|very"
    r"|was|with|you|am|are|had|has|i|our|they|we|were"
)
# In "I don't think it was bad", the negation belongs to the clause after the verb.
_PASSES_NEGATION_ON = regex.compile(
    r"(?i)believe|call|claim|consider|describe|expect|feel|find|imagine|say|seem|suppose|think"
)
_NEGATION_REACH = 4  # Words, and twice as many after such a verb.


@dataclass(frozen=True, eq=False)
class Words:
    """A text and its words. Punctuation marks and emoji count as words, since models read them."""

    text: Text
    spans: Integers  # Words × 2 offsets into the joined text.

    @classmethod
    def of(cls, text: Text, read: Sequence[Span], tokens: Integers | None = None) -> "Words":
        """Where a script has no spaces, a word is what the tokenizer takes as one token."""
        whole = joined(text)
        found = [match.span() for start, end in read for match in WORD.finditer(whole, start, end)]
        words = cls(text, np.array(found, dtype=np.int64).reshape(-1, 2))
        if tokens is None or not words.spaceless.any():
            return words
        starts = words.spans[:, 0]
        inside = np.isin(starts, [at for start, end in tokens for at in range(start + 1, end)])
        firsts = np.flatnonzero(~(inside & words.spaceless & np.r_[False, words.spaceless[:-1]]))
        return cls(text, np.c_[starts[firsts], np.maximum.reduceat(words.spans[:, 1], firsts)])

    def __len__(self) -> int:
        return len(self.spans)

    def check_length(self, job: str) -> None:
        if len(self) > MAX_MODELLED_WORDS:
            raise InputError(
                f"{job} takes at most {MAX_MODELLED_WORDS:,} words. Give a shorter text."
            )

    @cached_property
    def whole(self) -> str:
        return joined(self.text)

    @cached_property
    def strings(self) -> list[str]:
        return [self.whole[start:end] for start, end in self.spans.tolist()]

    @cached_property
    def folded(self) -> list[str]:
        return [word.casefold() for word in self.strings]

    @cached_property
    def gaps(self) -> list[str]:
        """The space before each word. The first word of a text has none."""
        edges = zip(self.spans[:-1, 1].tolist(), self.spans[1:, 0].tolist(), strict=True)
        between = ["", *(self.whole[start:end] for start, end in edges)]
        firsts = np.diff(self.side, prepend=-1) > 0
        return ["" if first else gap for gap, first in zip(between, firsts, strict=True)]

    @cached_property
    def side(self) -> Integers:
        """Which text of a pair each word is in."""
        return np.searchsorted([end for _, end in sides(self.text)], self.spans[:, 1])

    @cached_property
    def marks(self) -> Flags:
        """Which words have no letter or digit."""
        return np.array([not any(map(str.isalnum, word)) for word in self.strings], dtype=bool)

    @cached_property
    def is_filler(self) -> Flags:
        """Which are marks, or English function words."""
        found = [_FUNCTION_WORD.fullmatch(word) or _OPENER.fullmatch(word) for word in self.strings]
        return np.asarray(self.marks | [*map(bool, found)], dtype=bool)

    @cached_property
    def spaceless(self) -> Flags:
        return np.array([bool(_IS_SPACELESS.match(word)) for word in self.strings], dtype=bool)

    @cached_property
    def sentence_starts(self) -> Flags:
        from sentencex import get_sentence_boundaries

        starts = np.diff(self.side, prepend=-1) > 0
        for side in np.unique(self.side):
            first, last = self.spans[self.side == side].ravel()[[0, -1]].tolist()
            found = get_sentence_boundaries("en", self.whole[first:last])
            places = np.searchsorted(
                self.spans[:, 0], [first + sentence["start_index"] for sentence in found]
            )
            starts[places[places < len(self)]] = True
        return starts

    @cached_property
    def phrase_starts(self) -> Flags:
        """After punctuation, and before a conjunction or a preposition."""
        pauses = np.array([bool(_PAUSE.fullmatch(word)) for word in self.strings])
        openers = np.array([bool(_OPENER.fullmatch(word)) for word in self.strings])
        after_pause, after_opener = np.r_[False, pauses[:-1]], np.r_[False, openers[:-1]]
        starts: Flags = (after_pause | (openers & ~after_opener)) & ~pauses
        return starts | self.sentence_starts

    @cached_property
    def is_negator(self) -> Flags:
        """Which words are English ones such as "not" and "can't"."""
        return np.array([bool(_NEGATOR.fullmatch(word)) for word in self.strings], dtype=bool)

    def scope(self, negator: int) -> list[int]:
        """The next few words, as far as the clause goes."""

        def goes_on(place: int) -> bool:
            is_break = self.marks[place] or self.is_negator[place] or "\n\n" in self.gaps[place]
            is_break = is_break or self.side[place] != self.side[negator]
            return not (is_break or _ENDS_NEGATION.fullmatch(self.strings[place]))

        is_far = any(map(_PASSES_NEGATION_ON.fullmatch, self.strings[negator + 1 : negator + 3]))
        reach = _NEGATION_REACH * (1 + is_far)
        return [*takewhile(goes_on, range(negator + 1, len(self))[:reach])]

    def negated_by(self, negator: int) -> list[int]:
        """The content words in its scope."""
        scope = self.scope(negator)
        return [place for place in scope if not _FUNCTION_WORD.fullmatch(self.strings[place])]

    @cached_property
    def is_negated(self) -> Flags:
        """Which words lie in the scope of a negator."""
        found = np.zeros(len(self), dtype=bool)
        for negator in np.flatnonzero(self.is_negator).tolist():
            found[self.scope(negator)] = True
        return found

    def cut(self, start: int, end: int) -> int:
        """The strongest kind of break near the middle, outside a negation where there is one."""
        margin, middle = max(1, (end - start) // 5), (start + end) // 2
        inside = np.arange(start + 1, end)
        free = inside[~self.is_negated[inside]]
        near = free[(start + margin <= free) & (free <= end - margin)]
        for places in (near[self.sentence_starts[near]], near[self.phrase_starts[near]], free):
            if len(places):
                return int(places[np.abs(places - middle).argmin()])
        return middle

    def within(self, spans: Sequence[Sequence[int]]) -> Flags:
        """The words that overlap any of these stretches."""
        chosen = np.zeros(len(self), dtype=bool)
        for start, end, *_ in spans:
            first = np.searchsorted(self.spans[:, 1], start, side="right")
            chosen[first : np.searchsorted(self.spans[:, 0], end)] = True
        return chosen

    def stretches(self, places: Integers) -> tuple[Span, ...]:
        """The words at these rising places, with neighbours merged."""
        breaks = np.flatnonzero((np.diff(places) > 1) | (np.diff(self.side[places]) > 0))
        starts = self.spans[places[np.r_[0, breaks + 1]], 0]
        ends = self.spans[places[np.r_[breaks, -1]], 1]
        return tuple(zip(starts.tolist(), ends.tolist(), strict=True))
