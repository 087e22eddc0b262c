"""Choosing which parts of a text to measure and list, and what to call them."""

import re
from dataclasses import dataclass

import numpy as np

from unlid.estimates import Floats, Integers
from unlid.explanation.core.engine import Engines
from unlid.explanation.text.interactions import join
from unlid.explanation.text.result import Part
from unlid.explanation.text.trials import Trials
from unlid.explanation.text.words import Words

_TOO_LONG = re.compile(r"^(?=.{49})(.{24,44}(?= )|.{44}).*")
_NAMED_WORDS = 4


@dataclass(frozen=True)
class Segmentation:
    """A text in parts. Those that were measured come first, by their influence."""

    engines: Engines
    group_ids: Integers  # Each word's part.
    influence: Floats  # Each measured part's.
    scores: Floats  # Each word's, on the same scale.


def divide(
    trials: Trials, scores: Floats, group_ids: Integers, most: int, *, by_word: bool
) -> Segmentation:
    """Measures the `most` weightiest parts, for the target or against it."""
    weights = np.abs(np.bincount(group_ids, scores))
    listed = np.argsort(-weights, kind="stable")[:most]
    if by_word:
        is_listed, group_ids = np.isin(group_ids, listed), join(trials, group_ids, listed, scores)
        listed = np.unique(group_ids[is_listed])
    group_ids = _renumbered(group_ids, listed)
    influence = trials.question.influence(trials.engines.grouped(group_ids, len(listed)))
    scores = scores * (np.abs(influence).max() / (weights.max() or 1) or 1)
    if by_word:  # One word alone is an odd text. The search saw it among the others.
        influence = (influence + np.bincount(group_ids, scores)[: len(listed)]) / 2
    order = np.argsort(-influence, kind="stable")
    group_ids = _renumbered(group_ids, order)
    engines = trials.engines.grouped(group_ids, len(listed))
    return Segmentation(engines, group_ids, influence[order], scores)


def _renumbered(group_ids: Integers, first: Integers) -> Integers:
    """These group_ids become 0, 1, 2, …, and the rest follow in their old order."""
    order = np.r_[first, np.setdiff1d(group_ids, first)]
    places = np.zeros(group_ids.max() + 1, dtype=np.int64)
    places[order] = np.arange(len(order))
    return places[group_ids]


def named_parts(
    words: Words, segmentation: Segmentation, kinds: list[str] | None, *, scattered: bool
) -> tuple[Part, ...]:
    """A part is named by its kind, by its strongest words if it is scattered, or by its text."""
    group_ids, parts = segmentation.group_ids, []
    for places in np.split(
        np.argsort(group_ids, kind="stable"), np.bincount(group_ids).cumsum()[:-1]
    ):
        spans = words.stretches(places)
        if kinds:
            name = kinds[places[0]]
        elif scattered:
            strongest = places[np.argsort(-np.abs(segmentation.scores[places]), kind="stable")]
            distinct = list(dict.fromkeys(words.strings[each] for each in strongest))
            name = " ".join(distinct[:_NAMED_WORDS]) + " …" * (len(distinct) > _NAMED_WORDS)
        else:
            name = " … ".join(words.whole[start:end] for start, end in spans)
        parts.append(Part(_TOO_LONG.sub(r"\1 …", " ".join(name.split())), spans))
    return tuple(parts)
