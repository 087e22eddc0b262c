"""Trees as flat arrays, whichever library grew them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unlid.estimates import Flags, Floats

Indices = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A sum of binary trees over a float64 matrix. The nodes of all trees share each array.

    At a split, a row with NaN goes left if `missing_left`. Otherwise it goes left if its value is
    at most `threshold`; or, where `category_set` is not −1, if that row of `categories` is true at
    its value, which is then a whole number below the width of `categories`.

    Attributes:
        roots: Each tree's first node. Its other nodes follow, before the next tree's.
        left, right: A node's children, or −1 in a leaf.
        feature, threshold, missing_left, category_set: A split's column of the matrix, and rule.
        categories: Sets × codes.
        weight: The library's measure of the training data in a node. It may be 0.
        value: Nodes × width. Only leaves count, and any shrinkage or averaging is applied.
        output: For each tree, the first of the `width` outputs that its leaves add to.
        base: What is added to each output.
        players: For each column of the matrix, the Shapley player that it belongs to, from 0.
    """

    roots: Indices
    left: Indices
    right: Indices
    feature: Indices
    threshold: Floats
    missing_left: Flags
    category_set: Indices
    categories: Flags
    weight: Floats
    value: Floats
    output: Indices
    base: Floats
    players: Indices


def predict(ensemble: Ensemble, matrix: Floats) -> Floats:
    """Rows × outputs. Every row descends every tree, a level at a time."""
    trees = len(ensemble.roots)
    nodes = np.tile(ensemble.roots, len(matrix))
    moving = np.flatnonzero(ensemble.left[nodes] >= 0)
    while len(moving):
        splits = nodes[moving]
        values = matrix[moving // trees, ensemble.feature[splits]]
        is_missing, sets = np.isnan(values), ensemble.category_set[splits]
        goes_left = values <= ensemble.threshold[splits]
        coded = np.flatnonzero((sets >= 0) & ~is_missing)
        goes_left[coded] = ensemble.categories[sets[coded], values[coded].astype(np.intp)]
        goes_left[is_missing] = ensemble.missing_left[splits[is_missing]]
        nodes[moving] = np.where(goes_left, ensemble.left[splits], ensemble.right[splits])
        moving = moving[ensemble.left[nodes[moving]] >= 0]
    leaves = nodes.reshape(len(matrix), trees)
    outputs = np.tile(ensemble.base, (len(matrix), 1))
    width = ensemble.value.shape[1]
    for first in np.unique(ensemble.output):
        reached = leaves[:, ensemble.output == first]
        outputs[:, first : first + width] += ensemble.value[reached].sum(1)
    return outputs
