"""An ensemble's nodes in depth-first order, and rows in blocks that share a vector."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unlid.estimates import Flags, Floats
from unlid.explanation.table.trees.lanes import aligned, load
from unlid.kernels import no_alloc_kernel
from unlid.models.trees.ensemble import Ensemble, Indices

BLOCK = 64  # Rows in a block: one for each bit of a mask.
Nodes = NDArray[Any]
Integers = NDArray[np.int64]

_NODE = np.dtype(
    [
        # The edge from the node's parent:
        ("share", "f8"),  # of the parent's weight.
        ("cover", "f8"),  # The product of the shares of the player's edges on the path.
        ("player", "i4"),
        ("previous", "i4"),  # The depth of the last edge above with that player, or 0.
        ("slot", "i4"),  # The player's place among the distinct players on the path.
        # The node:
        ("distinct", "i4"),  # How many players are on the path.
        ("depth", "i4"),
        ("parent", "i4"),
        ("end", "i4"),  # The node after its subtree. A left child follows its parent.
        ("source", "i4"),  # Its index in the ensemble.
        ("reach", "f8"),  # The product of all shares on the path.
        # Its split:
        ("threshold", "f8"),
        ("feature", "i4"),
        ("category_set", "i4"),
        ("missing_left", "?"),
    ],
    align=True,
)


@dataclass(frozen=True, eq=False)
class Layout:
    """What the kernels read of an ensemble.

    Attributes:
        nodes: Records of the reachable nodes, tree after tree.
        roots, tree: Each tree's first node, and each node's tree.
        value: Nodes × width: a leaf's value less its tree's mean, and 0 at a split.
        output, categories: As in the ensemble.
        mean: The ensemble's outputs, averaged by node weights.
        players: How many there are.
    """

    nodes: Nodes
    roots: Integers
    tree: Integers
    value: Floats
    output: Integers
    categories: Flags
    mean: Floats
    players: int


def lay_out(ensemble: Ensemble) -> Layout:
    """Order the nodes, and describe the path to each."""
    nodes = np.zeros(len(ensemble.left), _NODE)
    links = ensemble.roots, ensemble.left, ensemble.right, ensemble.feature, ensemble.players
    integers = (np.array(array, np.int32) for array in links)
    nodes = nodes[: _order(nodes, np.array(ensemble.weight, np.float64), *integers)]
    source = nodes["source"].astype(np.intp)
    for name in ("threshold", "feature", "category_set", "missing_left"):
        nodes[name] = getattr(ensemble, name)[source]
    is_root, is_leaf = nodes["depth"] == 0, ensemble.left[source, None] < 0
    roots, tree = np.flatnonzero(is_root), np.cumsum(is_root) - 1
    value = np.where(is_leaf, ensemble.value[source], 0).astype(np.float64)
    means = np.add.reduceat(value * nodes["reach"][:, None], roots)
    output, mean = ensemble.output.astype(np.int64), ensemble.base.astype(np.float64)
    np.add.at(mean, output[:, None] + np.arange(value.shape[1]), means)
    # A constant moves no Shapley value, and smaller numbers round less.
    value = np.ascontiguousarray(value - is_leaf * means[tree])
    categories = np.array(ensemble.categories, bool, order="C")
    players = int(ensemble.players.max(initial=-1)) + 1
    return Layout(nodes, roots, tree, value, output, categories, mean, players)


@no_alloc_kernel
def _order(
    nodes: Nodes,
    weight: Floats,
    roots: Indices,
    left: Indices,
    right: Indices,
    feature: Indices,
    players: Indices,
) -> int:
    count = 0
    for source in roots:
        parent = -1
        while True:
            node = nodes[count]
            node.source, node.parent, node.cover, node.reach = source, parent, 1.0, 1.0
            if parent >= 0:
                above = nodes[parent]
                total = weight[left[above.source]] + weight[right[above.source]]
                node.share = weight[source] / total if total > 0 else 0.5
                node.reach, node.depth = above.reach * node.share, above.depth + 1
                node.player = players[feature[above.source]]
                last = above
                while last.depth and last.player != node.player:
                    last = nodes[last.parent]
                node.previous, node.cover = last.depth, last.cover * node.share
                node.slot = last.slot if last.depth else above.distinct
                node.distinct = above.distinct + (last.depth == 0)
            parent, source, count = count, left[source], count + 1
            if source < 0:  # Climb to the nearest split whose right child is still to come.
                node.end = count
                while node.parent >= 0 and node.source == right[nodes[node.parent].source]:
                    node = nodes[node.parent]
                    node.end = count
                if node.parent < 0:
                    break
                parent, source = node.parent, right[nodes[node.parent].source]
    return count


def in_blocks(matrix: Floats) -> Floats:
    """Blocks × columns × BLOCK. The last row fills the last block."""
    count = -(-len(matrix) // BLOCK)
    blocks: Floats = aligned((count, matrix.shape[1], BLOCK), np.float64)
    rows = matrix.take(np.arange(count * BLOCK), axis=0, mode="clip")
    blocks[:] = rows.reshape(count, BLOCK, matrix.shape[1]).transpose(0, 2, 1)
    return blocks


@no_alloc_kernel
def goes_left(node: Any, blocks: Floats, block: int, categories: Flags) -> Any:
    """The mask of a block's rows that go left at a split."""
    if node.category_set < 0:
        column = load(blocks, (block, node.feature, 0), BLOCK)
        return ~(column > node.threshold) if node.missing_left else column <= node.threshold
    mask = 0
    for lane in range(BLOCK):
        code = blocks[block, node.feature, lane]
        known = 0 <= code < categories.shape[1]
        mask |= (categories[node.category_set, int(code)] if known else node.missing_left) << lane
    return mask
