"""What a text's table shows about its features, for the sentences that cite them."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from unlid.explanation.core.checks import PLAIN_MOVE
from unlid.explanation.result import leading
from unlid.explanation.targets.figures import SUPPORTING
from unlid.explanation.text.result import TextExplanation

_FAILING = 1 / 3  # Of the other rows. Where fewer fail to give the answer alone, any word would do.
_ALIKE = 1.1  # Effects that differ by less than this factor are the same.
_FEWEST_ALIKE = 4
_PHRASE = 3  # Words. A longer part of a search by words is a stretch that was never split.


def enough_bar(result: TextExplanation) -> float:
    """The probability that a feature alone has to pass.

    As in the checks, an answer that an empty text gets too must get halfway to the whole.
    """
    ends = logit(np.clip([result.probability_empty or 0, result.probability], 1e-15, 1 - 1e-15))
    classes = 2 if result.model.head == "multi-label" else result.model.classes
    return float(expit(max(0, ends.mean()) if ends[0] > logit(1 / classes) else 0))


def stands_out(result: TextExplanation, places: Sequence[int]) -> bool:
    """Whether these parts give the answer alone where other words do not."""
    names = {result.parts[place].name.casefold() for place in places}
    others = [row for row in result.features if row.name.casefold() not in names]
    if sum(row.share for row in result.features) < 0.5:
        # The table of a long text holds only its best words, which may all be evidence.
        others = [
            row for row in others if result.words.is_filler[result.words.within(row.spans)].any()
        ]
    bar = enough_bar(result)
    failing = sum((row.probability_alone or 0) <= bar for row in others)
    return failing >= _FAILING * len(others)


def is_arbitrary(result: TextExplanation, places: Sequence[int]) -> bool:
    """Whether these listed features are no more than any other: enough alone, and not missed."""
    rows, bar = [result.features[place] for place in places], enough_bar(result)
    return not stands_out(result, places) and all(
        row.meaning == "repeated" and (row.probability_alone or 0) > bar for row in rows
    )


def was_cut_short(result: TextExplanation) -> bool:
    """Whether the passes ran out before the search came down to the words that may count."""
    if result.settings.features != "words":
        return False
    bar = enough_bar(result)
    if any(
        (row.probability_alone or 0) > bar and result.words.within(row.spans).sum() == 1
        for row in result.features
    ):
        return False
    if result.settings.search in ("halving", "fragments"):
        return any(result.words.within(part.spans).sum() > _PHRASE for part in result.parts)
    return len(result.words) > result.passes


def is_function_word(result: TextExplanation, places: Sequence[int]) -> bool:
    """Whether these parts hold nothing but function words and marks."""
    spans = [span for place in places for span in result.parts[place].spans]
    return bool(result.words.is_filler[result.words.within(spans)].all())


def is_pause(result: TextExplanation, place: int) -> bool:
    return result.parts[place].name in (".", ",")


def all_count_alike(result: TextExplanation) -> bool:
    """Whether each listed word does as much as its length says, and a function word no less.

    So it is with a model of the text's length, where the order of the words is only that of ties.
    """
    words = result.words
    rows = [(row, words.within(row.spans) & ~words.marks) for row in result.features]
    rows = [(row, own) for row, own in rows if own.any()]
    has_filler = any(words.is_filler[own].all() for _, own in rows)
    if result.settings.features != "words" or len(rows) < _FEWEST_ALIKE or not has_filler:
        return False
    odds = logit(np.clip([result.probability, *(row.probability for row, _ in rows)], 0, 1))
    if not np.isfinite(odds).all():
        return False
    characters = np.diff(words.spans)[:, 0] + 1
    for sizes in (np.ones(len(words)), characters):
        effects = (odds[0] - odds[1:]) / [sizes[own].sum() for _, own in rows]
        if (effects * effects[0] > 0).all() and max(abs(effects)) < _ALIKE * min(abs(effects)):
            return True
    return False


def strongest(result: TextExplanation) -> int | None:
    """The most influential evidence, unless another beats it both when removed and when alone."""
    if not (places := leading(result.features)):
        return None
    first = result.features[places[0]]
    better = [
        place
        for place, row in enumerate(result.features)
        if row.meaning in SUPPORTING
        and row.probability < first.probability - PLAIN_MOVE
        and (row.probability_alone or 0) > (first.probability_alone or 0)
    ]
    return min(better, key=lambda place: result.features[place].probability, default=places[0])
