"""Shapley values where an absent player's splits are averaged by node weights.

For each player j on a leaf's path, let h_j say whether the row passes all its splits, and let c_j
be its cover. The leaf adds v (h_i − c_i) ∫₀¹ ∏_{j≠i} (h_j t + c_j (1 − t)) dt to player i.
Gauss–Legendre quadrature is exact for this polynomial. The product at each point is carried down
the tree, and its sum over the leaves back up.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unlid.estimates import Flags, Floats
from unlid.explanation.table.trees.lanes import aligned, load, repeat, store, where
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

_FLOAT32_SCALE = 64  # Up to this scale of the leaves, float32 errs by about 1e-5. It is 2× faster.
_JOB_SECONDS = 0.25  # Longer jobs delay Ctrl-C. Shorter ones recompute the edges' factors more.
_JOB_BLOCKS = 32  # More would not stay in the processor's cache.


def path_dependent(layout: Layout, matrix: Floats, values: Floats, threads: int) -> None:
    """Fill `values`, of rows × players × outputs."""
    nodes, points, dtype = layout.nodes, _points(layout), _precision(layout)
    rules = np.zeros((points.max() + 1, 2, points.max()))
    for count in np.unique(points).tolist():
        rules[count, :, :count] = _gauss_legendre(count)
    depth, size = nodes["depth"].max() + 1, (nodes["end"][layout.roots] - layout.roots).max()
    trees = nodes, layout.roots, layout.value.astype(dtype), layout.output, layout.categories

    def work(job: tuple[int, int]) -> None:
        blocks = in_blocks(matrix[slice(*job)])
        sums = aligned((len(blocks), *values.shape[1:], BLOCK), np.float64)
        sums[:] = 0
        factors = np.empty((size, points.max(), 5), dtype)
        stack = aligned((depth, points.max(), 2, BLOCK), dtype)
        _add_trees(*trees, points, rules, blocks, factors, stack, np.empty((depth, 2), int), sums)
        rows = sums.transpose(0, 3, 1, 2).reshape(-1, *values.shape[1:])
        values[slice(*job)] = rows[: job[1] - job[0]]

    count = int(np.clip(_JOB_SECONDS / seconds(layout, BLOCK), 1, _JOB_BLOCKS))
    list(in_threads(work, block_ranges(len(matrix), count * BLOCK), threads))


def seconds(layout: Layout, rows: int) -> float:
    """The rough time on one thread."""
    steps = (_points(layout)[layout.tree] + 2).sum() * layout.value.shape[1]
    return float(steps * -(-rows // BLOCK) * np.dtype(_precision(layout)).itemsize * 0.7e-9)


def _points(layout: Layout) -> Integers:
    """How many quadrature points are exact for each tree."""
    distinct = np.maximum.reduceat(layout.nodes["distinct"], layout.roots)
    return np.maximum(1, (distinct.astype(np.int64) + 1) // 2)


def _precision(layout: Layout) -> type[np.floating]:
    largest = np.maximum.reduceat(np.abs(layout.value).max(axis=1), layout.roots)
    depth = np.maximum.reduceat(layout.nodes["depth"], layout.roots)
    # Rounding errors add in quadrature along a path and over unlike trees, but linearly over twins.
    scale = max(np.sqrt(largest**2 @ depth), largest.sum() / 4)
    return np.float32 if scale <= _FLOAT32_SCALE else np.float64


@cache
def _gauss_legendre(count: int) -> tuple[Floats, Floats]:
    """The points and weights on [0, 1]."""
    points, weights = np.polynomial.legendre.leggauss(count)
    return (points + 1) / 2, weights / 2


@no_alloc_kernel
def _edge_factors(
    nodes: Nodes, root: int, count: int, rules: Floats, factors: NDArray[Any]
) -> None:
    """Tabulate each edge at each point. A player that comes again replaces its earlier terms.

    0 to 2 multiply the product, for a row that still passes, fails here, or failed before.
    3 and 4 turn the sum over the leaves into the player's value, in the first two cases.
    """
    for index in range(root + 1, nodes[root].end):
        node = last = nodes[index]
        while last.depth > node.previous:
            last = nodes[last.parent]
        for point in range(count):
            t, weight = rules[count, 0, point], rules[count, 1, point]
            now, before = t + node.cover * (1 - t), 1 / (t + last.cover * (1 - t))
            earlier = (1 - last.cover) * before
            factors[index - root, point, 0] = now * before
            factors[index - root, point, 1] = node.cover * (1 - t) * before
            factors[index - root, point, 2] = node.share
            factors[index - root, point, 3] = weight * ((1 - node.cover) / now - earlier)
            factors[index - root, point, 4] = weight * (-1 / (1 - t) - earlier)


@no_alloc_kernel
def _add_trees(
    nodes: Nodes,
    roots: Integers,
    value: NDArray[Any],
    output: Integers,
    categories: Flags,
    points: Integers,
    rules: Floats,
    blocks: Floats,
    factors: NDArray[Any],
    stack: NDArray[Any],
    masks: Integers,
    sums: Floats,
) -> None:
    """By depth, `stack` holds products and sums, and `masks` the rows that pass and go left."""
    zero = repeat(value.dtype.type(0), BLOCK)
    masks[0, 0] = -1
    for tree in range(len(roots)):
        root, count = roots[tree], points[tree]
        _edge_factors(nodes, root, count, rules, factors)
        for point in range(count):
            store(stack, (0, point, 0, 0), zero + 1)
            store(stack, (0, point, 1, 0), zero)
        for run in range(len(blocks) * value.shape[1]):
            block, column = divmod(run, value.shape[1])
            for index in range(root + 1, nodes[root].end):
                node = nodes[index]
                depth, edge = node.depth, index - root
                if node.parent == index - 1:
                    masks[depth, 1] = goes_left(nodes[index - 1], blocks, block, categories)
                    passes = masks[node.previous, 0] & masks[depth, 1]
                else:
                    passes = masks[node.previous, 0] & ~masks[depth, 1]
                masks[depth, 0], passed = passes, masks[node.previous, 0]
                leaf = node.end == index + 1
                scale = value[index, column] if leaf else value.dtype.type(1)
                for point in range(count):
                    factor = where(passed, zero + factors[edge, point, 1], factors[edge, point, 2])
                    factor = where(passes, zero + factors[edge, point, 0], factor)
                    product = load(stack, (depth - 1, point, 0, 0), BLOCK) * factor
                    store(stack, (depth, point, np.int64(leaf), 0), product * scale)
                while node.end == index + 1 and depth:  # Leave the subtrees that end here.
                    gain = loss = zero
                    first = nodes[node.parent].end != node.end
                    for point in range(count):
                        total = load(stack, (depth, point, 1, 0), BLOCK)
                        gain = gain + total * factors[edge, point, 3]
                        loss = loss + total * factors[edge, point, 4]
                        if not first:
                            total = total + load(stack, (depth - 1, point, 1, 0), BLOCK)
                        store(stack, (depth - 1, point, 1, 0), total)
                    change = where(masks[depth, 0], gain, where(masks[node.previous, 0], loss, 0))
                    place = block, node.player, output[tree] + column, 0
                    store(sums, place, load(sums, place, BLOCK) + change)
                    depth, edge, node = depth - 1, node.parent - root, nodes[node.parent]
