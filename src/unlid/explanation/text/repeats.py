"""Joining the occurrences of a word. While the others are there, no single one may be missed."""

from collections import defaultdict

import numpy as np

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.core.engine import Steps
from unlid.explanation.core.evaluator import Evaluator
from unlid.explanation.text.influence import LEAST_EFFECT, strong_words
from unlid.explanation.text.variants import Variants
from unlid.explanation.text.words import Words

_WEIGHTY = 0.25  # Of what the whole text adds. Less would join words such as "the" in a long text.
_MORE = 1.25  # Times what the strongest occurrence does. With less, the rest are bystanders.
_PASSES = 4  # At most: without all of them, one, and as many others; and all of them alone.


def find_repeats(
    evaluator: Evaluator[Variants],
    scores: Floats,
    stretches: Integers,
    tries: int,
    *,
    any_word: bool,
) -> Steps[list[tuple[Flags, float]]]:
    """The words whose occurrences count together, each with the score that goes with them.

    Only words with a strong score are tried, or else `any_word` that has a meaning of its own.
    """
    words, full, found = evaluator.features.words, evaluator.full_score, []
    empty, places = (yield from evaluator.empty_score()), np.arange(len(words))
    total, joined = abs(full - empty), np.zeros(len(words), dtype=bool)
    for copies in _candidates(words, scores, stretches, any_word)[:tries]:
        if evaluator.engine.remaining < _PASSES or joined[copies].any():
            continue
        chosen = np.isin(places, copies)
        (together,) = full - (yield from evaluator.without(chosen[None]))
        if abs(together) < max(LEAST_EFFECT, _WEIGHTY * total):
            continue
        strongest = copies[np.argmax(np.sign(together) * scores[copies])]
        (single,) = full - (yield from evaluator.without(places[None] == strongest))
        if _MORE * single / together > 1:
            continue
        if words.is_filler[strongest]:  # As many other words may do the same.
            others = np.argsort(np.abs(scores) + np.where(chosen | words.marks, np.inf, 0))
            (control,) = full - (
                yield from evaluator.without(np.isin(places, others[: len(copies)])[None])
            )
            if _MORE * control / together > 1:
                continue
        if words.is_negated[copies].any():  # In "not bad", the word does not speak for itself.
            (alone,) = (yield from evaluator.alone(chosen[None])) - empty
            if alone * together <= 0:
                continue
        found.append((chosen, float(together)))
        joined |= chosen
    return found


def _candidates(
    words: Words, scores: Floats, stretches: Integers, any_word: bool
) -> list[Integers]:
    """The places of each repeated word, weightiest first; and at first without negated ones."""
    by_word = defaultdict(list)
    for place in np.flatnonzero(~words.is_negator).tolist():
        by_word[words.folded[place]].append(place)
    strong, is_single = strong_words(scores), np.bincount(stretches)[stretches] == 1
    is_apt = np.where(words.is_filler, strong & is_single, strong | any_word)
    repeated = [np.array(own) for own in by_word.values() if len(own) > 1 and is_apt[own].any()]
    found: list[Integers] = []
    for copies in sorted(repeated, key=lambda own: -abs(scores[own].sum())):
        plain = copies[~words.is_negated[copies]]
        found += [plain, copies] if 1 < len(plain) < len(copies) else [copies]
    return found


def credited(scores: Floats, stretches: Integers, chosen: Flags, effect: float) -> Floats:
    """The scores, once a repeated word is known to hold the evidence of the stretches it is in."""
    is_explained = np.isin(stretches, stretches[chosen]) & (scores * effect > 0)
    top = np.sign(effect) * (np.abs(np.bincount(stretches, scores)).max() or abs(effect))
    return np.where(chosen, top, scores * ~is_explained)
