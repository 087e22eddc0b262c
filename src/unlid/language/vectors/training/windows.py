"""The kernels of skip-gram, CBOW and fastText with negative sampling.

A window's words predict its centre against one set of negatives, so each output row is fetched
once for the whole window. A word's input vector is fetched, or put together from its subwords, when
it enters the window, and its change is written back when it leaves.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unlid.estimates import Floats, Integers
from unlid.kernels import inlined, kernel, no_alloc_kernel
from unlid.language.corpus.splitting import LINE_END, Ids
from unlid.language.vectors.training.rows import (
    RowTable,
    axpy,
    dot,
    load,
    new_table,
    prefetch,
    store,
    zeros,
)

# The sigmoid is a look-up table, as in word2vec. More entries are more exact, and take more cache.
_MAX_LOGIT, _TABLE_SIZE = 8.0, 4096
_LOGITS = (np.arange(_TABLE_SIZE + 1) + 0.5) * (2 * _MAX_LOGIT / _TABLE_SIZE) - _MAX_LOGIT
# For a negative sample's logit: the sigmoid and the loss. Logits past the ends are clipped.
_LOGISTIC = np.stack([1 / (1 + np.exp(-_LOGITS)), np.logaddexp(0, _LOGITS)], 1).astype(np.float32)
_LOGISTIC[0] = 0

_PREFETCH_DISTANCE = 2  # Windows. Farther hides more latency, until rows are evicted before use.


@kernel
def alias_table(weights: Floats) -> NDArray[np.uint32]:
    """Walker's alias table, for sampling in constant time: each slot's threshold and alias."""
    scaled = weights * (len(weights) / weights.sum())
    table = np.empty((len(scaled), 2), np.uint32)
    table[:, 0], table[:, 1] = 2**32 - 1, np.arange(len(scaled))
    small, large = list(np.flatnonzero(scaled < 1)), list(np.flatnonzero(scaled >= 1))
    while small and large:
        under, over = small.pop(), large[-1]
        table[under, 0], table[under, 1] = np.uint32(scaled[under] * (2**32 - 1)), over
        scaled[over] -= 1 - scaled[under]
        if scaled[over] < 1:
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
    """Subsample frequent words. Returns a window size and a (word, *negatives) row for each."""
    window_sizes = np.empty(len(stream), np.int32)
    targets = np.empty((len(stream), 1 + negatives), np.int32)
    state, count = np.uint64(seed), 0
    for word in stream:
        state, first, second = _random(state)
        window_sizes[count], targets[count, 0] = 1 + (second * window >> 32), word
        count += word == LINE_END or first < keep[word]
    for position in range(count):
        for column in range(1, 1 + negatives):
            state, first, second = _random(state)
            slot = first * len(aliases) >> 32
            alias = np.int64(aliases[slot, 1])
            targets[position, column] = alias + (slot - alias) * (second <= aliases[slot, 0])
    return window_sizes[:count], targets[:count]


@inlined
def composed(inputs: RowTable, starts: Integers, parts: Ids, word: int) -> Any:
    """A word's input vector: the mean of its own row and its subwords' rows."""
    row, weight = zeros(inputs), np.float32(1 / (starts[word + 1] - starts[word]))
    for part in range(starts[word], starts[word + 1]):
        row = axpy(row, weight, load(inputs, parts[part]))
    return row


@no_alloc_kernel
def compose_all(inputs: RowTable, starts: Integers, parts: Ids, out: RowTable) -> None:
    for word in range(len(out)):
        store(out, word, composed(inputs, starts, parts, word))


@inlined
def _word(targets: Ids, position: int) -> Any:
    return targets[position, 0] if 0 <= position < len(targets) else LINE_END


def train_windows(
    window_sizes: Ids,
    targets: Ids,
    inputs: RowTable,
    outputs: RowTable,
    starts: Integers,
    parts: Ids,
    rate: float,
    cbow: bool,
) -> tuple[float, int]:
    """One gradient step for each window. Returns the summed loss, and the predictions made.

    With `cbow`, the window's mean predicts the centre. Otherwise each word of it does so alone.
    """
    window, width = int(window_sizes.max(initial=1)), targets.shape[1]
    ring = 1 << (2 * window).bit_length()
    scratch = new_table(2 * ring + 1 + width, inputs["values"].shape[1])
    buffers = scratch, np.empty(ring, np.int64), np.empty((ring, width), np.float32), _LOGISTIC
    return _train(
        window_sizes, targets, inputs, outputs, starts, parts, *buffers, window, rate, cbow
    )


@no_alloc_kernel
def _train(  # noqa: C901
    window_sizes: Ids,
    targets: Ids,
    inputs: RowTable,
    outputs: RowTable,
    starts: Integers,
    parts: Ids,
    scratch: RowTable,
    slots: Integers,
    errors: NDArray[np.float32],
    logistic: NDArray[np.float32],
    window: int,
    rate: float,
    cbow: bool,
) -> tuple[float, int]:
    count, width = targets.shape
    # `scratch` holds a ring buffer of the window's rows, then those rows as first fetched, then the
    # CBOW mean, then copies of the output rows.
    ring = len(slots)
    mean, copies = 2 * ring, 2 * ring + 1
    loss, predictions, step = 0.0, 0, np.float32(rate)
    for centre in range(-window, count + window):
        word = _word(targets, centre + window + _PREFETCH_DISTANCE)
        if word != LINE_END:
            for part in range(starts[word], starts[word + 1]):
                prefetch(inputs, parts[part])
        if _word(targets, centre + _PREFETCH_DISTANCE) != LINE_END:
            for target in range(width):
                prefetch(outputs, targets[centre + _PREFETCH_DISTANCE, target])
        word = _word(targets, centre + window)
        if word != LINE_END:
            row = composed(inputs, starts, parts, word)
            store(scratch, (centre + window) & (ring - 1), row)
            store(scratch, ring + ((centre + window) & (ring - 1)), row)

        size = 0
        if _word(targets, centre) != LINE_END:
            for side in (-1, 1):
                for other in range(centre + side, centre + side * (window_sizes[centre] + 1), side):
                    if _word(targets, other) == LINE_END:
                        break
                    slots[size] = other & (ring - 1)
                    size += 1
        if size:
            first, last = (size, size + 1) if cbow else (0, size)
            if cbow:
                row, weight = zeros(inputs), np.float32(1 / size)
                for context in range(size):
                    row = axpy(row, weight, load(scratch, slots[context]))
                store(scratch, mean, row)
                slots[size] = mean
            for target in range(width):
                row = load(outputs, targets[centre, target])
                store(scratch, copies + target, row)
                for context in range(first, last):
                    errors[context, target] = dot(row, load(scratch, slots[context]))
            window_loss = np.float32(0)
            for target in range(width):
                sign = np.float32(1 if target else -1)
                is_counted = np.float32(not target or targets[centre, target] != targets[centre, 0])
                row = load(outputs, targets[centre, target])
                for context in range(first, last):
                    shifted = sign * errors[context, target] + np.float32(_MAX_LOGIT)
                    index = shifted * np.float32(_TABLE_SIZE / 2 / _MAX_LOGIT)
                    index = index if index > 0 else np.float32(0)  # Also where it is NaN.
                    entry = np.uint32(index if index < _TABLE_SIZE else np.float32(_TABLE_SIZE))
                    errors[context, target] = error = -sign * is_counted * step * logistic[entry, 0]
                    window_loss += is_counted * logistic[entry, 1]
                    row = axpy(row, error, load(scratch, slots[context]))
                store(outputs, targets[centre, target], row)
            for context in range(first, last):
                row = zeros(inputs)
                for target in range(width):
                    row = axpy(row, errors[context, target], load(scratch, copies + target))
                for other in range(0 if cbow else context, size if cbow else context + 1):
                    store(scratch, slots[other], axpy(load(scratch, slots[other]), 1, row))
            loss, predictions = loss + float(window_loss), predictions + last - first

        word = _word(targets, centre - window)
        if word != LINE_END:
            slot = (centre - window) & (ring - 1)
            row = axpy(load(scratch, slot), -1, load(scratch, ring + slot))
            for part in range(starts[word], starts[word + 1]):
                store(inputs, parts[part], axpy(load(inputs, parts[part]), 1, row))
    return loss, predictions
