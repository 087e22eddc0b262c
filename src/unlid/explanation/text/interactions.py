"""Finding words that act together, such as "not bad"."""

import re
from itertools import combinations

import numpy as np

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.core.engine import Steps
from unlid.explanation.core.evaluator import Evaluator
from unlid.explanation.text.variants import Variants
from unlid.explanation.text.words import Words

_NEGATOR = re.compile(
    r"(?i).*n['’]t|barely|cannot|hardly|lacks|neither|never|no|nor|not|nothing|scarcely|without"
)
_REACH = 3  # Words
_MARGIN = 0.25  # Of the strongest effect that any listed word has alone.
_PASSES_PER_PAIR = 3  # At most: a word that was not listed, the two alone, and the two removed.


def join_pairs(
    evaluator: Evaluator[Variants], group_ids: Integers, listed: Integers, scores: Floats
) -> Steps[Integers]:
    """New group ids, in which the words of each pair that acts together have the first one's."""
    words, members = evaluator.features.words, group_ids == listed[:, None]
    empty = yield from evaluator.empty_score()
    margin = max(0.2, _MARGIN * np.abs((yield from evaluator.alone(members)) - empty).max())
    missed = evaluator.full_score - (yield from evaluator.without(members))
    needed = members[missed > max(margin, missed.max() / 2)].any(0)
    group_ids, is_single = group_ids.copy(), np.bincount(group_ids)[group_ids] == 1
    places = np.arange(len(group_ids))
    for first, second in _candidates(words, members.any(0) & is_single, needed, scores):
        if evaluator.engine.remaining < _PASSES_PER_PAIR or not is_single[[first, second]].all():
            continue
        sets = np.array([places == first, places == second, np.isin(places, [first, second])])
        one, other, both = (yield from evaluator.alone(sets)) - empty
        plain = (one, other, one + other)  # A model that adds, or that saturates, stays in here.
        surprise = max(min(plain) - both, both - max(plain))
        negated = _is_negator(words.strings[first]) and other * both < 0
        if surprise > margin or (negated and min(abs(other), abs(both)) > margin):
            yield from evaluator.without(sets[2:])
            group_ids[second], is_single[[first, second]] = group_ids[first], False
    return group_ids


def _candidates(
    words: Words, listed: Flags, needed: Flags, scores: Floats
) -> list[tuple[int, int]]:
    """A negator and a word after it; then words that are near, or are both needed."""
    phrase, places = words.phrase_starts.cumsum(), np.flatnonzero(listed).tolist()
    negations = {
        (first, second)
        for place in places
        for first in range(max(0, place - _REACH), place + 1)
        for second in range(first + 1, min(len(words), first + _REACH + 1))
        if place in (first, second)
        and _is_negator(words.strings[first])
        and phrase[first] == phrase[second]
    }
    others = {
        (first, second)
        for first, second in combinations(places, 2)
        if needed[[first, second]].all()
        or (second - first <= _REACH and phrase[first] == phrase[second])
    }
    pairs = [pair for pair in sorted(negations | others) if not words.marks[[*pair]].any()]
    return sorted(pairs, key=lambda pair: (pair not in negations, -np.abs(scores[[*pair]]).prod()))


def _is_negator(word: str) -> bool:
    return bool(_NEGATOR.fullmatch(word))
