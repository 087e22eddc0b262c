"""Explaining many texts: each one's words, and the few of them that its answer rests on."""

from collections.abc import Generator, Iterable, Sequence

import numpy as np

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.study.explainer import (
    Explained,
    Explainer,
    Inquiry,
    Row,
    measured,
    run_batched,
    skip_failures,
)
from unlid.explanation.study.items import Item
from unlid.explanation.targets import indices
from unlid.explanation.targets.classes import ClassTarget
from unlid.explanation.task import Effort
from unlid.explanation.text.explain import read_words
from unlid.explanation.text.result import changed
from unlid.explanation.text.swaps import exchanges
from unlid.explanation.text.terms import Topic
from unlid.explanation.text.variants import Variants
from unlid.explanation.text.words import Words
from unlid.files.texts import Text, checked_text
from unlid.models.options import ModelOptions
from unlid.models.source import Source
from unlid.models.text.runner import TextRunner

_WIDTHS: dict[Effort, int] = {"quick": 8, "normal": 20, "thorough": 100}  # Words taken away singly.
_SET_SIZES = (1, 2, 3, 5, 8, 13, 20, 35, 60, 100)
# Where the answer is also that of an empty text, any words do harm if enough of them go. So a set
# takes only words with this share of the first one's influence.
_STRONG = 0.6
_NEARLY = (
    0.7  # A smaller set is preferred if it takes this share of what the best takes in log-odds,
)
_FULL = 0.8  # or if its nPIR is this high.
_LONGEST_PHRASE = 3


class TextExplainer(Explainer):
    def __init__(
        self, source: Source, options: ModelOptions, effort: Effort, topics: Sequence[Topic]
    ) -> None:
        self.verdict = self._reading = TextRunner(source, options, "A text.", searches=False)
        self._width, self._topics = _WIDTHS[effort], topics

    def predict(self, item: Item) -> Floats:
        return np.asarray(self._reading.log_probabilities([item.content])[0])

    def explain(self, batches: Iterable[Sequence[Item]]) -> Generator[Explained]:
        for batch in batches:
            self._reading.forget()
            problems: dict[str, str] = {}
            rows = skip_failures(self._explain, {each.key: each for each in batch}, problems)
            yield Explained.of(rows, problems, "texts")

    def _explain(self, items: list[Item]) -> list[Row]:
        read = (read_words(self._reading, checked_text(i.content, "The text")) for i in items)
        inquiries = [self._inquiry(i.key, *words) for i, words in zip(items, read, strict=True)]
        return run_batched(inquiries, self._reading.log_probabilities)

    def _inquiry(self, key: str, words: Words, unread: Sequence[object]) -> Inquiry[Text]:
        """A word is taken away wherever it stands, so that it cannot cover for itself."""
        variants = Variants(words)
        places: dict[str, int] = {}
        group_ids = np.array(
            [places.setdefault(each.lower(), len(places)) for each in words.strings]
        )
        names, firsts = [*places], np.unique(group_ids, return_index=True)[1]
        # A long text is screened by what its words and phrases say alone, which costs little.
        phrases = words.phrase_starts.cumsum() - 1 if len(names) > self._width else None
        stretches = []
        if phrases is not None:
            stretches = np.split(words.spans, np.flatnonzero(np.diff(phrases)) + 1)
        found = yield [
            words.text,
            "",
            *(words.strings[at] for at in firsts),
            *(words.whole[each[0, 0] : each[-1, 1]] for each in stretches),
        ]
        original, empty, alone = found[0], found[1:2], found[2 : 2 + len(names)]
        question = self.question(original)
        gains = question.log_odds(found[2:]) - question.log_odds(empty)
        listed = _shortlist(gains, group_ids, phrases, self._width)

        without = yield [variants.text(group_ids != each) for each in listed]
        influence = question.worth(original, without, alone[listed], empty)
        order = np.argsort(-influence, kind="stable")
        listed, without, influence = listed[order], without[order], influence[order]

        sets = _candidates(
            group_ids, listed[: max(1, int((influence > _STRONG * influence[0]).sum()))]
        )
        after = yield [variants.text(~each) for each in sets]
        npirs = indices.npir(original[question.target], after[:, question.target])
        harms = question.log_odds(original) - question.log_odds(after)
        best = int(np.argmax((harms >= min(harms.max(), _NEARLY * harms.max())) | (npirs > _FULL)))
        swaps = yield from self._swaps(words, question, original)
        return measured(question, original, without, influence) | {
            "key": key,
            "word": [names[each] for each in listed],
            "strongest_npir": float(npirs[best]),
            "strongest_spans": np.ravel(words.stretches(np.flatnonzero(sets[best]))),
            "strongest_words": [names[each] for each in group_ids[sets[best]]],
            "strongest_phrases": _phrases(words, sets[best]),
            "is_cut": bool(unread),
            "swaps": swaps,
        }

    def _swaps(
        self, words: Words, question: ClassTarget, original: Floats
    ) -> Generator[list[Text], Floats, list[Row]]:
        if not (found := exchanges(words, self._topics)):
            return []
        answers = yield [changed(words.text, each) for each in found]
        return [
            {
                "topic": topic,
                "changes": [
                    dict(zip(("start", "end", "new"), each, strict=True)) for each in changes
                ],
                "probability": float(np.exp(after[question.target])),
                "answer": int(after.argmax()),
                "flips": question.flips(original, after),
            }
            for (changes, topic), after in zip(found.items(), answers, strict=True)
        ]


def _shortlist(
    gains: Floats, group_ids: Integers, phrases: Integers | None, width: int
) -> Integers:
    """`gains` are those of each distinct word, and then of each phrase."""
    count = int(group_ids.max()) + 1
    if phrases is None:
        return np.arange(count)
    in_phrase = np.full(count, -np.inf)
    np.maximum.at(in_phrase, group_ids, gains[count:][phrases])
    return np.argsort(-(gains[:count] + in_phrase), kind="stable")[:width]


def _candidates(group_ids: Integers, ranked: Integers) -> list[Flags]:
    """The strongest word alone, with either neighbour, and with more and more of the next."""
    sets = [np.isin(group_ids, ranked[:size]) for size in _SET_SIZES if size < len(ranked)]
    sets.append(np.isin(group_ids, ranked))
    top = sets[0]
    sets += [top | np.r_[top[1:], False], top | np.r_[False, top[:-1]]]
    return sorted(sets, key=lambda each: int(each.sum()))


def _phrases(words: Words, chosen: Flags) -> list[str]:
    """Each short run of chosen words without a mark in it."""
    found = []
    usable = np.r_[chosen & ~words.marks, [False] * _LONGEST_PHRASE]
    for length in range(2, _LONGEST_PHRASE + 1):
        for at in np.flatnonzero(chosen):
            if usable[at : at + length].all():
                start, end = words.spans[at, 0], words.spans[at + length - 1, 1]
                found.append(" ".join(words.whole[start:end].lower().split()))
    return found
