"""Choosing which parts of a text to measure and list, and what to call them."""

from dataclasses import dataclass

import numpy as np

from unlid.explanation.engine import Engines, Floats, Indices
from unlid.explanation.text.joins import join
from unlid.explanation.text.result import Part
from unlid.explanation.text.trials import Trials
from unlid.explanation.text.words import Words

_NAME_LENGTH = 60
_NAMED_WORDS = 4


@dataclass(frozen=True)
class Division:
    """A text in parts. The first `engines.removing.listed` were measured, the strongest first."""

    engines: Engines
    owners: Indices  # Each word's part.
    influence: Floats  # Each part's.
    scores: Floats  # Each word's, on the same scale.


def divide(
    trials: Trials, scores: Floats, owners: Indices, most: int, *, by_word: bool
) -> Division:
    """Measures the `most` weightiest parts, for the target or against it."""
    weights = np.abs(np.bincount(owners, scores))
    listed = np.argsort(-weights, kind="stable")[:most]
    is_listed, searched = np.isin(owners, listed), owners
    if by_word:
        owners = join(trials, owners, listed, scores)
    moved = np.isin(owners, owners[owners != searched])
    listed = np.unique(owners[is_listed])
    owners = _renumbered(owners, listed)
    measured = trials.question.influence(trials.engines.grouped(owners, len(listed)))

    sums = np.bincount(owners, scores)
    scale = np.abs(measured).max() / (np.abs(sums[: len(listed)]).max() or 1)
    influence = sums * scale
    # One word's two measurements see it only first and last. The search saw it among the others.
    is_compound = np.bincount(owners, moved)[: len(listed)] > 0 if by_word else True
    influence[: len(listed)] = np.where(is_compound, measured, influence[: len(listed)])
    order = np.argsort(-influence[: len(listed)], kind="stable")
    owners, influence[: len(listed)] = _renumbered(owners, order), influence[order]
    return Division(trials.engines.grouped(owners, len(listed)), owners, influence, scores * scale)


def _renumbered(owners: Indices, first: Indices) -> Indices:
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
        name = " ".join(name.split())
        parts.append(Part(name[:_NAME_LENGTH] + "…" * (len(name) > _NAME_LENGTH), spans))
    return tuple(parts)
