"""Shapley values where an absent player takes its value from each row of a background.

A row's pattern at a leaf is the set of players at whose splits it leaves the path. A leaf counts
for a pair of rows only if their patterns are disjoint. If the background row fails p players and
the explained row q, each of the p gains v (p − 1)! q! / (p + q)! and each of the q loses
v p! (q − 1)! / (p + q)!. So only distinct patterns need to be paired.

Trees are cut into pieces: subtrees whose splits fit the bits of one word. A row's key is that word
of decisions, followed by the words of its pattern. On the way down, decisions turn into the pattern
or cease to matter, and rows with equal keys merge. On the way up, their values are handed back.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from unlid.estimates import Flags, Floats
from unlid.explanation.table.trees.lanes import aligned, load, lowest_bit, repeat, store, where
from unlid.explanation.table.trees.layout import (
    BLOCK,
    Integers,
    Layout,
    Nodes,
    goes_left,
    in_blocks,
)
from unlid.kernels import no_alloc_kernel
from unlid.threads import block_ranges, in_threads

_SPLITS = 63  # In a piece, at most.
_SLOTS = 16  # Players of a path that share a vector.
_JOB_SECONDS = 0.2  # Longer jobs delay Ctrl-C. Shorter ones allocate more often.
_JOB_ROWS = 2**16  # Of each table. More rows merge better, but miss the processor's cache.
_JOB_NUMBERS = 2**25  # Bounds a thread's arrays. Few of their pages are ever touched.
_HASH = -0x61C8864680B583EB  # 2⁶⁴ over the golden ratio.


def interventional(
    layout: Layout, matrix: Floats, background: Floats, values: Floats, threads: int
) -> Floats:
    """Add to `values`, of rows × players × outputs. Return the background's mean outputs."""
    nodes, pieces = layout.nodes, _pieces(layout)
    distinct = int(nodes["distinct"].max())
    levels = int((np.maximum.reduceat(nodes["depth"], pieces) - nodes["depth"][pieces]).max()) + 3
    words, width = 2 + distinct // 64, layout.value.shape[1]
    span = -(-min(layout.players, distinct + _SPLITS) * width // 8) * 8
    step = int(np.clip(_JOB_NUMBERS // max(levels * span, 8 * values[0].size), 1, _JOB_ROWS))
    trees = nodes, layout.value, layout.output[layout.tree], layout.categories
    weights = _shapley_weights(distinct) / len(background)

    def work(job: tuple[Integers, tuple[Floats, Floats], tuple[int, int]]) -> tuple[Floats, Floats]:
        part, tables, sizes = job
        room = -(-max(sizes) // 512) * 512 + BLOCK
        groups = aligned((2, levels, words + 1, room), np.int64)
        scratch = (
            np.empty(4 * room, np.int32),
            np.zeros((levels, 2 + words), np.int64),
            np.zeros((3, max(layout.players, distinct) + 1), np.int64),
            aligned((levels * sizes[0] * span + 8,), np.float64),
        )
        pairing = (
            weights,
            aligned((distinct + 1, room // 64 + 7), np.int64),
            np.empty((3, room + distinct), np.int64),
            np.empty(distinct + _SLOTS),
        )
        sums, mean = np.zeros((sizes[0], *values.shape[1:])), np.zeros(values.shape[2])
        _add_pieces(*trees, part, tables, sizes, groups, scratch, pairing, sums, mean)
        return sums, mean

    base = layout.mean.copy()
    for first, last in block_ranges(len(background), _JOB_ROWS):
        others = in_blocks(background[first:last])
        for start, stop in block_ranges(len(matrix), step):
            tables, sizes = (in_blocks(matrix[start:stop]), others), (stop - start, last - first)
            ticks = np.cumsum(_piece_seconds(layout, pieces, *sizes)) // _JOB_SECONDS
            cuts = [0, *np.flatnonzero(np.diff(ticks)) + 1, len(pieces)]
            jobs = ((pieces[low:high], tables, sizes) for low, high in pairwise(cuts))
            for sums, mean in in_threads(work, jobs, threads):
                values[start:stop] += sums
                base += mean * (start == 0) / len(background)
    return base


def seconds(layout: Layout, rows: int, background_rows: int) -> float:
    """The rough time on one thread."""
    sizes = min(rows, _JOB_ROWS), min(background_rows, _JOB_ROWS)
    runs = max(1, rows / _JOB_ROWS) * max(1, background_rows / _JOB_ROWS)
    return float(runs * _piece_seconds(layout, _pieces(layout), *sizes).sum())


def _piece_seconds(layout: Layout, pieces: Integers, rows: int, others: int) -> Floats:
    possible = 1.6 ** np.minimum(layout.nodes["distinct"], 50)
    ours, theirs = (1 / (1 / possible + 1 / max(count, 1)) for count in (rows, others))
    per_node = 1e-7 + 3e-8 * (ours + theirs) + 1e-10 * ours * theirs
    cost: Floats = np.add.reduceat(per_node, pieces) + 2e-8 * (rows + others)
    return cost


def _pieces(layout: Layout) -> Integers:
    """The roots of the largest subtrees that have few enough splits."""
    nodes = layout.nodes
    small = nodes["end"] - np.arange(len(nodes)) <= 2 * _SPLITS + 1
    return np.flatnonzero(small & ((nodes["depth"] == 0) | ~small[nodes["parent"]]))


def _shapley_weights(distinct: int) -> Floats:
    """(p − 1)! q! / (p + q)! at [q, p], and 0 where p is 0."""
    q, p = np.ogrid[: distinct + 1, 1 : distinct + 1]
    ratios = np.where(q == 0, 1 / p, q / (p + q))
    return np.pad(np.cumprod(ratios, axis=0), ((0, 0), (1, 0)))


@no_alloc_kernel
def _first_keys(
    nodes: Nodes, root: int, categories: Flags, blocks: Floats, words: int, keys: Integers
) -> None:
    """Write the key of each row at the root of a piece, and a count of 1."""
    zero = repeat(0, BLOCK)
    for block in range(len(blocks)):
        store(keys, (len(keys) - 1, block * BLOCK), zero | 1)
        key, bit = zero, 1
        for index in range(root, nodes[root].end):
            if nodes[index].end > index + 1:
                left = goes_left(nodes[index], blocks, block, categories)
                key, bit = where(left, key | bit, key), bit << 1
        store(keys, (0, block * BLOCK), key)
        for word in range(1, words):
            key, index = zero, root
            while nodes[index].depth:
                slot, parent = nodes[index].slot, nodes[index].parent
                if slot >> 6 == word - 1:
                    left = goes_left(nodes[parent], blocks, block, categories)
                    key = where(~left if index == parent + 1 else left, key | 1 << (slot & 63), key)
                index = parent
            store(keys, (word, block * BLOCK), key)


@no_alloc_kernel
def _merge(  # noqa: C901
    keys: Integers,
    count: int,
    words: int,
    edge: tuple[int, int, int, int, int],
    barred: Integers,
    table: Any,
    merged: Integers,
    link: bool,
) -> int:
    """Take keys down an edge, drop those that fail a `barred` player, and merge equal ones.

    The last row of the keys holds their counts; or with `link`, where each went in `merged`.
    """
    slot, tested, wanted, shift, kept = edge
    bits = 4
    while 1 << bits < 2 * count:
        bits += 1
    for place in range(1 << bits):
        table[place] = -1
    size, last = 0, len(keys) - 1
    for group in range(count):
        fails = np.int64(keys[0, group] & tested != wanted) << (slot & 63)
        code = merged[0, size] = keys[0, group] >> shift & kept
        dropped = 0
        for word in range(1, words):
            pattern = keys[word, group] | (fails if slot >> 6 == word - 1 else 0)
            merged[word, size] = pattern
            code, dropped = code * _HASH + pattern, dropped | pattern & barred[word]
        if dropped:
            continue
        place = (code ^ code >> 32) * _HASH >> 64 - bits & (1 << bits) - 1
        while True:
            found, word = table[place], 0
            if found < 0:
                found = table[place] = size
                merged[last, size], size = 0, size + 1
                break
            while word < words and merged[word, found] == merged[word, size]:
                word += 1
            if word == words:
                break
            place = place + 1 & (1 << bits) - 1
        if link:
            keys[last, group] = found
        else:
            merged[last, found] += keys[last, group]
    return size


@no_alloc_kernel
def _members(keys: Integers, group: int, words: int, slots: Integers) -> int:
    """List the players of a pattern."""
    count = 0
    for word in range(1, words):
        pattern = keys[word, group]
        while pattern:
            slots[count] = (word - 1) * 64 + lowest_bit(pattern)
            count, pattern = count + 1, pattern & pattern - 1
    return count


@no_alloc_kernel
def _index_patterns(theirs: Integers, count: int, words: int, distinct: int, pairing: Any) -> int:
    """Index the background's patterns by player. Return how many rows reach the leaf."""
    _, failing, lists, _ = pairing
    slots, reached = lists[0], 0
    for slot in range(distinct):
        for place in range((count + 511) // 512 * 8):
            failing[slot, place] = 0
    for group in range(count):
        p = lists[1, group] = _members(theirs, group, words, slots)
        reached += theirs[len(theirs) - 1, group] * (p == 0)
        for member in range(p):
            failing[slots[member], group >> 6] |= 1 << (group & 63)
    return reached


@no_alloc_kernel
def _pair(
    ours: Integers,
    group: int,
    theirs: Integers,
    count: int,
    words: int,
    distinct: int,
    reached: int,
    pairing: Any,
) -> None:
    """Write the values of one pattern, at a leaf of value 1, against all the background's."""
    weights, failing, lists, gains = pairing
    slots, sizes, partners = lists[0], lists[1], lists[2]
    q, found = _members(ours, group, words, slots), 0
    for place in range(0, (count + 63) >> 6, 8):
        shared = repeat(0, 8)
        for member in range(q):
            shared = shared | load(failing, (slots[member], place), 8)
        store(failing, (len(failing) - 1, place), shared)
    for place in range((count + 63) >> 6):
        disjoint = ~failing[len(failing) - 1, place]
        if count - 64 * place < 64:
            disjoint &= (1 << (count & 63)) - 1
        while disjoint:
            partners[found] = 64 * place + lowest_bit(disjoint)
            found, disjoint = found + 1, disjoint & disjoint - 1
    for slot in range(0, distinct, _SLOTS):
        gain = repeat(0.0, _SLOTS)
        for place in range(found):
            other = np.uint64(partners[place])
            weight = weights[q, np.uint64(sizes[other])] * theirs[len(theirs) - 1, other]
            gain = where(theirs[1 + (slot >> 6), other] >> (slot & 63), gain + weight, gain)
        store(gains, (slot,), gain)
    # The losses balance the gains, but for the rows that reach the leaf unaided.
    loss = reached * weights[0, 1]
    for slot in range(distinct):
        loss += gains[slot]
    for member in range(q):
        gains[slots[member]] = -loss / q


@no_alloc_kernel
def _add_pieces(  # noqa: C901
    nodes: Nodes,
    value: Floats,
    output: Integers,
    categories: Flags,
    pieces: Integers,
    tables: tuple[Floats, Floats],
    sizes: tuple[int, int],
    groups: Integers,
    scratch: Any,
    pairing: Any,
    sums: Floats,
    mean: Floats,
) -> None:
    """`groups` holds keys by table and level. Level 0 has a key for each row."""
    table, state, places, results = scratch
    width, last, gains = value.shape[1], groups.shape[2] - 1, pairing[3]
    ours, theirs, unbarred = groups[0], groups[1], state[0, 2:]
    for root in pieces:
        players = _number_players(nodes, root, places)
        span, words = (players * width + 7) // 8 * 8, _words(nodes, root)
        for side in range(2):
            _first_keys(nodes, root, categories, tables[side], words, groups[side, 0])
        # By level, `state` has the numbers of keys, and then the players that all our keys fail.
        state[0, 0], state[0, 1] = sizes
        index, start = root, 0
        while index < nodes[root].end:
            node, edge = nodes[index], _edge(nodes, index, root)
            level = node.depth - nodes[root].depth + 1
            above, barred = state[level - 1], state[level, 2:]
            count = _merge(
                ours[level - 1], above[0], words, edge, unbarred, table, ours[level], True
            )
            for word in range(1, words):
                barred[word] = -1
                for group in range(count):
                    barred[word] &= ours[level, word, group]
            others = _merge(
                theirs[level - 1], above[1], words, edge, barred, table, theirs[level], False
            )
            state[level, 0], state[level, 1] = count, others
            start += above[0] * span * (level > 1)
            for place in range(start, start + count * span, 8):
                store(results, (place,), repeat(0.0, 8))
            if node.depth:
                places[2, node.slot] = places[0, node.player]
            if node.end > index + 1 and others:
                index += 1
                continue
            reached = _index_patterns(theirs[level], others, words, node.distinct, pairing)
            for column in range(width):
                mean[output[index] + column] += reached * value[index, column]
            for group in range(count if others else 0):
                _pair(
                    ours[level],
                    group,
                    theirs[level],
                    others,
                    words,
                    node.distinct,
                    reached,
                    pairing,
                )
                for column in range(width):
                    for slot in range(node.distinct):
                        place = start + group * span + places[2, slot] * width + column
                        results[place] = gains[slot] * value[index, column]
            index = node.end
            while level > 1 and node.end == index:  # Leave the subtrees that end here.
                level, below, node = level - 1, start, nodes[node.parent]
                start -= state[level, 0] * span
                for group in range(state[level, 0]):
                    own, linked = start + group * span, below + ours[level, last, group] * span
                    for at in range(0, span, 8):
                        total = load(results, (own + at,), 8) + load(results, (linked + at,), 8)
                        store(results, (own + at,), total)
        for row in range(sizes[0]):
            for column in range(width):
                linked = ours[0, last, row] * span + column
                for own in range(players):
                    sums[row, places[1, own], output[root] + column] += results[
                        linked + own * width
                    ]


@no_alloc_kernel
def _words(nodes: Nodes, root: int) -> int:
    """Of a key in this piece."""
    most = 0
    for index in range(root, nodes[root].end):
        most = max(most, nodes[index].distinct)
    return 2 + most // 64


@no_alloc_kernel
def _number_players(nodes: Nodes, root: int, places: Integers) -> int:
    """Count the players in a piece and on the way to it, whose numbers index its results.

    `places` gets each player's number, each number's player, and the number in each slot.
    """
    count, index = 0, nodes[root].end - 1
    while nodes[index].depth:
        player = nodes[index].player
        if places[0, player] >= count or places[1, places[0, player]] != player:
            places[0, player], places[1, count] = count, player
            count += 1
        if index <= root:
            places[2, nodes[index].slot] = places[0, player]
        index = index - 1 if index > root else nodes[index].parent
    return count


@no_alloc_kernel
def _edge(nodes: Nodes, index: int, root: int) -> tuple[int, int, int, int, int]:
    """What `_merge` does on the way to a node: its slot, the test, and the decisions to keep."""
    node = nodes[index]
    if index == root:
        return 0, 0, 0, 0, -1
    is_left, kept = node.parent == index - 1, (1 << (node.end - index) // 2) - 1
    return int(node.slot), 1, int(is_left), (index - node.parent + 1) // 2, kept
