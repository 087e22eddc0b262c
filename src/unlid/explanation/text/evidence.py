"""What a text's table shows about its features, for the sentences that cite them."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from unlid.explanation.text.result import TextExplanation

_FAILING = 1 / 3  # Of the other rows. Where fewer fail to give the answer alone, any word would do.
_PHRASE = 3  # Words. A longer part of a search by words is a stretch that was never split.


def enough_bar(result: TextExplanation) -> float:
    """The probability that a feature alone has to pass.

    As in the checks, an answer that an empty text gets too must get halfway to the whole.
    """
    ends = logit(np.clip([result.probability_empty or 0, result.probability], 1e-15, 1 - 1e-15))
    return float(expit(max(0, ends.mean()) if ends[0] > 0 else 0))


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
