"""Choosing which parts of a text to measure and list, and what to call them."""

import re
from dataclasses import dataclass

import numpy as np

from unlid.estimates import Floats, Integers
from unlid.explanation.engine import Engines
from unlid.explanation.text.joins import join
from unlid.explanation.text.result import Part
from unlid.explanation.text.trials import Trials
from unlid.explanation.text.words import Words

_TOO_LONG = re.compile(r"^(?=.{49})(.{24,44}(?= )|.{44}).*")
_NAMED_WORDS = 4


@dataclass(frozen=True)
class Division:
    """A text in parts. Those that were measured come first, by their influence."""

    engines: Engines
    owners: Integers  # Each word's part.
    influence: Floats  # Each measured part's.
    scores: Floats  # Each word's, on the same scale.


def divide(
    trials: Trials, scores: Floats, owners: Integers, most: int, *, by_word: bool
) -> Division:
    """Measures the `most` weightiest parts, for the target or against it."""
    weights = np.abs(np.bincount(owners, scores))
    listed = np.argsort(-weights, kind="stable")[:most]
    if by_word:
        is_listed, owners = np.isin(owners, listed), join(trials, owners, listed, scores)
        listed = np.unique(owners[is_listed])
    owners = _renumbered(owners, listed)
    influence = trials.question.influence(trials.engines.grouped(owners, len(listed)))
    scores = scores * (np.abs(influence).max() / (weights.max() or 1) or 1)
    if by_word:  # One word alone is an odd text. The search saw it among the others.
        influence = (influence + np.bincount(owners, scores)[: len(listed)]) / 2
    order = np.argsort(-influence, kind="stable")
    owners = _renumbered(owners, order)
    engines = trials.engines.grouped(owners, len(listed))
    return Division(engines, owners, influence[order], scores)


def _renumbered(owners: Integers, first: Integers) -> Integers:
    """These owners become 0, 1, 2, …, and the rest follow in their old order."""
    order = np.r_[first, np.setdiff1d(owners, first)]
    places = np.zeros(owners.max() + 1, dtype=np.int64)
    places[order] = np.arange(len(order))
    return places[owners]


def named_parts(
    words: Words, division: Division, kinds: list[str] | None, *, scattered: bool
) -> tuple[Part, ...]:
    """A part is named by its kind, by its strongest words if it is scattered, or by its text."""
    owners, parts = division.owners, []
    for places in np.split(np.argsort(owners, kind="stable"), np.bincount(owners).cumsum()[:-1]):
        spans = words.stretches(places)
        if kinds:
            name = kinds[places[0]]
        elif scattered:
            strongest = places[np.argsort(-np.abs(division.scores[places]), kind="stable")]
            distinct = list(dict.fromkeys(words.strings[each] for each in strongest))
            name = " ".join(distinct[:_NAMED_WORDS]) + " …" * (len(distinct) > _NAMED_WORDS)
        else:
            name = " … ".join(words.whole[start:end] for start, end in spans)
        parts.append(Part(_TOO_LONG.sub(r"\1 …", " ".join(name.split())), spans))
    return tuple(parts)
