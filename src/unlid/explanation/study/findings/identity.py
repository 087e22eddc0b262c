"""The identity check over a whole set of texts."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any

import numpy as np

from unlid.estimates import UNDEFINED, proportion
from unlid.explanation.study.findings.patterns import mean_of
from unlid.explanation.study.findings.table import LONGEST_TEXT, StudyTable
from unlid.explanation.study.result import Exchange, Identity, Move

_LISTED = 12
_FEWEST = 5  # Texts, for an exchange to be listed.
_MOVES = 6
_CHUNK = 4096


def check_identity(table: StudyTable, is_binary: bool) -> Identity:
    """Each text counts once in a row, however many exchanges it has."""
    found: dict[tuple[str, str | None], list[tuple[bool, float, float]]] = defaultdict(list)
    largest: list[tuple[bool, float, int, dict[str, Any]]] = []
    for at, swaps in _swaps(table):
        text, before = table.items[at].content, table.probability[at]
        sign = -1 if is_binary and table.answers[at] == 0 else 1
        own: dict[tuple[str, str | None], list[tuple[bool, float]]] = defaultdict(list)
        for swap in swaps:
            outcome = swap["flips"], sign * (swap["probability"] - before)
            terms = {f"{text[c['start'] : c['end']]} → {c['new']}".lower() for c in swap["changes"]}
            for exchange in (None, *sorted(terms - {"a → an", "an → a"})):
                own[swap["topic"], exchange].append(outcome)
        for key, tried in own.items():
            flips, shifts = zip(*tried, strict=True)
            found[key].append((any(flips), fmean(map(abs, shifts)), fmean(shifts)))
        moves = [(swap["flips"], abs(swap["probability"] - before), -at, swap) for swap in swaps]
        largest = heapq.nlargest(_MOVES, [*largest, max(moves, key=_rank)], key=_rank)
    exchanges = []
    for (topic, name), outcomes in found.items():
        flipped, moved, shifted = np.array(outcomes, dtype=float).T
        share = proportion(flipped.sum(), len(flipped))
        shift = mean_of(shifted, (-1, 1)) if name else UNDEFINED
        exchanges.append(Exchange(topic, name, len(flipped), share, float(moved.mean()), shift))
    exchanges.sort(key=lambda exchange: -abs(exchange.shift.value or 0) * exchange.count)
    topics = sorted(
        (exchange for exchange in exchanges if not exchange.terms),
        key=lambda exchange: -exchange.count,
    )
    return Identity(
        table.labels[1] if is_binary else None,
        (
            *topics,
            *[exchange for exchange in exchanges if exchange.terms and exchange.count >= _FEWEST][
                :_LISTED
            ],
        ),
        tuple(_move(table, -at, swap) for _, _, at, swap in largest),
    )


def _rank(move: tuple[Any, ...]) -> tuple[Any, ...]:
    return move[:3]


def _swaps(table: StudyTable) -> Iterator[tuple[int, list[dict[str, Any]]]]:
    for start in range(0, len(table), _CHUNK):
        stored = table.shards.table(table.keys[start : start + _CHUNK], ["swaps"])["swaps"]
        yield from ((at, swaps) for at, swaps in enumerate(stored.to_pylist(), start) if swaps)


def _move(table: StudyTable, at: int, swap: dict[str, Any]) -> Move:
    changes = [(change["start"], change["end"], change["new"]) for change in swap["changes"]]
    return Move(
        table.items[at].name,
        table.items[at].content[:LONGEST_TEXT],
        tuple(change for change in changes if change[1] <= LONGEST_TEXT),
        table.labels[table.answers[at]],
        float(table.probability[at]),
        swap["probability"],
        table.labels[swap["answer"]],
    )
