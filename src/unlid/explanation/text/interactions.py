"""Finding words that act together, such as "not bad"."""

from itertools import combinations

import numpy as np

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.core.engine import Steps
from unlid.explanation.core.evaluator import Evaluator
from unlid.explanation.text.budget import cost
from unlid.explanation.text.influence import LEAST_EFFECT
from unlid.explanation.text.variants import Variants
from unlid.explanation.text.words import Words

_NEAR = 3  # Words
_MARGIN = 0.25  # Of the strongest effect that any listed word has alone.
_PASSES_PER_PAIR = 2  # The two alone, and the two removed.
_PASSES_PER_NEGATION = 2  # At most, beyond what the table needs anyway.
_TRACE = 0.02  # Of a negator's score. A word with less is not joined to it untested.


def join_negations(
    evaluator: Evaluator[Variants], group_ids: Integers, listed: Integers, scores: Floats
) -> Steps[Integers]:
    """New group ids, in which a listed negation has its negator's.

    The model has to show that the negator weakens or reverses the word. Where no passes are left
    to ask it, the two are joined all the same: their figures together are never misleading.
    """
    words, joined = evaluator.features.words, group_ids.copy()
    empty, is_listed = (yield from evaluator.empty_score()), np.isin(group_ids, listed)
    places, weights = np.arange(len(words)), np.abs(scores)
    for negator, partners in _negations(words, group_ids, is_listed, weights):
        for partner in partners:
            pair = np.array([places == partner, np.isin(places, [negator, partner])])
            table = joined == np.unique(joined[is_listed])[:, None]
            if evaluator.engine.remaining - cost(evaluator, table) >= _PASSES_PER_NEGATION:
                word, both = (yield from evaluator.alone(pair)) - empty
                is_negated = abs(word) > LEAST_EFFECT and both / word < 0.5
            else:
                is_negated = weights[partner] > _TRACE * weights[negator]
            if is_negated:
                joined[partner] = joined[negator]
    return joined


def _negations(
    words: Words, group_ids: Integers, is_listed: Flags, weights: Floats
) -> list[tuple[int, list[int]]]:
    """Each negator, with the first words that it governs, or the listed ones. Weightiest first."""
    is_single, found = np.bincount(group_ids)[group_ids] == 1, []
    for negator in np.flatnonzero(words.is_negator & is_single).tolist():
        scope = [place for place in words.negated_by(negator) if is_single[place]]
        tried = scope[: 1 if is_listed[scope].any() else 2] if is_listed[negator] else []
        if partners := [place for place in scope if is_listed[place] or place in tried]:
            found.append((negator, partners))
    return sorted(found, key=lambda pair: -weights[[pair[0], *pair[1]]].max())


def join_pairs(
    evaluator: Evaluator[Variants],
    group_ids: Integers,
    listed: Integers,
    scores: Floats,
    reserve: int,
) -> Steps[Integers]:
    """New group ids, in which the words of each pair that acts together have the first one's."""
    words, members = evaluator.features.words, group_ids == listed[:, None]
    empty = yield from evaluator.empty_score()
    margin = max(
        LEAST_EFFECT, _MARGIN * np.abs((yield from evaluator.alone(members)) - empty).max()
    )
    missed = evaluator.full_score - (yield from evaluator.without(members))
    needed = members[missed > max(margin, missed.max() / 2)].any(0)
    group_ids, is_single = group_ids.copy(), np.bincount(group_ids)[group_ids] == 1
    places = np.arange(len(group_ids))
    for first, second in _candidates(words, members.any(0) & is_single, needed, scores):
        spare = evaluator.engine.remaining - reserve * (not needed[[first, second]].all())
        if spare < _PASSES_PER_PAIR or not is_single[[first, second]].all():
            continue
        sets = np.array([places == first, places == second, np.isin(places, [first, second])])
        one, other, both = (yield from evaluator.alone(sets)) - empty
        plain = (one, other, one + other)  # A model that adds, or that saturates, stays in here.
        if max(min(plain) - both, both - max(plain)) > margin:
            yield from evaluator.without(sets[2:])
            group_ids[second], is_single[[first, second]] = group_ids[first], False
    return group_ids


def _candidates(
    words: Words, listed: Flags, needed: Flags, scores: Floats
) -> list[tuple[int, int]]:
    """Listed words that are near each other, or are both needed."""
    phrase = words.phrase_starts.cumsum()
    pairs = [
        (first, second)
        for first, second in combinations(np.flatnonzero(listed & ~words.marks).tolist(), 2)
        if needed[[first, second]].all()
        or (second - first <= _NEAR and phrase[first] == phrase[second])
    ]
    return sorted(pairs, key=lambda pair: -np.abs(scores[[*pair]]).prod())
