"""The kernels of skip-gram, CBOW and fastText with negative sampling.

A window's words predict its centre against one set of negatives, so each output row is fetched
once for the whole window. A word's input vector is fetched, or put together from its subwords, when
it enters the window, and its change is written back when it leaves.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unlid.estimates import Floats, Integers
from unlid.language.corpus.splitting import BREAK, Ids
from unlid.language.kernels import inlined, kernel, lean_kernel
from unlid.language.vectors.training.rows import (
    Table,
    dot,
    load,
    new_table,
    plus,
    prefetch,
    store,
    zeros,
)

_REACH, _STEPS = 8.0, 4096
_SCORES = (np.arange(_STEPS + 1) + 0.5) * (2 * _REACH / _STEPS) - _REACH
# For a score that should be low: the sigmoid, and the loss. The ends stand for all beyond them.
_LOGISTIC = np.stack([1 / (1 + np.exp(-_SCORES)), np.logaddexp(0, _SCORES)], 1).astype(np.float32)
_LOGISTIC[0] = 0

_AHEAD = 2  # Windows, for prefetching.


@kernel
def alias_table(shares: Floats) -> NDArray[np.uint32]:
    """Walker's table, for drawing in constant time: each slot's threshold and its other word."""
    left = shares * (len(shares) / shares.sum())
    table = np.empty((len(left), 2), np.uint32)
    table[:, 0], table[:, 1] = 2**32 - 1, np.arange(len(left))
    small, large = list(np.flatnonzero(left < 1)), list(np.flatnonzero(left >= 1))
    while small and large:
        poor, rich = small.pop(), large[-1]
        table[poor, 0], table[poor, 1] = np.uint32(left[poor] * (2**32 - 1)), rich
        left[rich] -= 1 - left[poor]
        if left[rich] < 1:
            small.append(large.pop())
    return table


@inlined
def _random(state: Any) -> tuple[Any, Any, Any]:
    """SplitMix64: the next state, and two numbers of 32 bits."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return state, np.int64(bits >> np.uint64(32)), np.int64(bits & np.uint64(2**32 - 1))


@kernel
def draw(
    stream: Ids, keep: Integers, aliases: NDArray[np.uint32], window: int, negatives: int, seed: int
) -> tuple[Ids, Ids]:
    """How far each word that survives subsampling looks, and a row of it and its negatives."""
    reaches, targets = (
        np.empty(len(stream), np.int32),
        np.empty((len(stream), 1 + negatives), np.int32),
    )
    state, count = np.uint64(seed), 0
    for word in stream:
        state, first, second = _random(state)
        reaches[count], targets[count, 0] = 1 + (second * window >> 32), word
        count += word == BREAK or first < keep[word]
    for at in range(count):
        for place in range(1, 1 + negatives):
            state, first, second = _random(state)
            slot = first * len(aliases) >> 32
            other = np.int64(aliases[slot, 1])
            targets[at, place] = other + (slot - other) * (second <= aliases[slot, 0])
    return reaches[:count], targets[:count]


@inlined
def composed(inputs: Table, starts: Integers, parts: Ids, word: int) -> Any:
    """The mean of a word's rows."""
    row, share = zeros(inputs), np.float32(1 / (starts[word + 1] - starts[word]))
    for place in range(starts[word], starts[word + 1]):
        row = plus(row, share, load(inputs, parts[place]))
    return row


@lean_kernel
def compose_all(inputs: Table, starts: Integers, parts: Ids, out: Table) -> None:
    for word in range(len(out)):
        store(out, word, composed(inputs, starts, parts, word))


@inlined
def _word(targets: Ids, at: int) -> Any:
    return targets[at, 0] if 0 <= at < len(targets) else BREAK


def train_windows(
    reaches: Ids,
    targets: Ids,
    inputs: Table,
    outputs: Table,
    starts: Integers,
    parts: Ids,
    rate: float,
    averages: bool,
) -> tuple[float, int]:
    """One gradient step for each window. Returns the summed loss, and the predictions made.

    With `averages`, as in CBOW, the window's mean predicts the centre, and not each word alone.
    """
    window, width = int(reaches.max(initial=1)), targets.shape[1]
    ring = 1 << (2 * window).bit_length()
    scratch = new_table(2 * ring + 1 + width, inputs["values"].shape[1])
    room = scratch, np.empty(ring, np.int64), np.empty((ring, width), np.float32), _LOGISTIC
    return _train(reaches, targets, inputs, outputs, starts, parts, *room, window, rate, averages)


@lean_kernel
def _train(  # noqa: C901
    reaches: Ids,
    targets: Ids,
    inputs: Table,
    outputs: Table,
    starts: Integers,
    parts: Ids,
    scratch: Table,
    slots: Integers,
    errors: NDArray[np.float32],
    logistic: NDArray[np.float32],
    window: int,
    rate: float,
    averages: bool,
) -> tuple[float, int]:
    count, width = targets.shape
    ring = len(slots)  # `scratch` has the window's rows as they are, and then as they were fetched.
    mean, copies = 2 * ring, 2 * ring + 1
    loss, predictions, step = 0.0, 0, np.float32(rate)
    for at in range(-window, count + window):
        word = _word(targets, at + window + _AHEAD)
        if word != BREAK:
            for place in range(starts[word], starts[word + 1]):
                prefetch(inputs, parts[place])
        if _word(targets, at + _AHEAD) != BREAK:
            for place in range(width):
                prefetch(outputs, targets[at + _AHEAD, place])
        word = _word(targets, at + window)
        if word != BREAK:
            row = composed(inputs, starts, parts, word)
            store(scratch, (at + window) & (ring - 1), row)
            store(scratch, ring + ((at + window) & (ring - 1)), row)

        size = 0
        if _word(targets, at) != BREAK:
            for side in (-1, 1):
                for other in range(at + side, at + side * (reaches[at] + 1), side):
                    if _word(targets, other) == BREAK:
                        break
                    slots[size] = other & (ring - 1)
                    size += 1
        if size:
            first, last = (size, size + 1) if averages else (0, size)
            if averages:
                row, share = zeros(inputs), np.float32(1 / size)
                for each in range(size):
                    row = plus(row, share, load(scratch, slots[each]))
                store(scratch, mean, row)
                slots[size] = mean
            for place in range(width):
                row = load(outputs, targets[at, place])
                store(scratch, copies + place, row)
                for each in range(first, last):
                    errors[each, place] = dot(row, load(scratch, slots[each]))
            own = np.float32(0)
            for place in range(width):
                sign = np.float32(1 if place else -1)
                counts = np.float32(not place or targets[at, place] != targets[at, 0])
                row = load(outputs, targets[at, place])
                for each in range(first, last):
                    level = (sign * errors[each, place] + np.float32(_REACH)) * np.float32(
                        _STEPS / 2 / _REACH
                    )
                    level = level if level > 0 else np.float32(0)  # Also where it is NaN.
                    entry = np.uint32(level if level < _STEPS else np.float32(_STEPS))
                    errors[each, place] = error = -sign * counts * step * logistic[entry, 0]
                    own += counts * logistic[entry, 1]
                    row = plus(row, error, load(scratch, slots[each]))
                store(outputs, targets[at, place], row)
            for each in range(first, last):
                row = zeros(inputs)
                for place in range(width):
                    row = plus(row, errors[each, place], load(scratch, copies + place))
                for other in range(0 if averages else each, size if averages else each + 1):
                    store(scratch, slots[other], plus(load(scratch, slots[other]), 1, row))
            loss, predictions = loss + float(own), predictions + last - first

        word = _word(targets, at - window)
        if word != BREAK:
            slot = (at - window) & (ring - 1)
            row = plus(load(scratch, slot), -1, load(scratch, ring + slot))
            for place in range(starts[word], starts[word + 1]):
                store(inputs, parts[place], plus(load(inputs, parts[place]), 1, row))
    return loss, predictions
