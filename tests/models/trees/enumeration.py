"""Shapley values by their definition, over every coalition of players."""

from math import comb

import numpy as np

from unlid.models.trees.ensemble import predict


def tree_values(ensemble, matrix, background=None):
    """Rows × players × outputs, and the value of the empty coalition."""
    count = ensemble.players.max() + 1
    coalitions = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
    present = coalitions[:, ensemble.players]
    if background is None:
        worth = np.stack([by_weights(ensemble, row, present) for row in matrix])
    else:
        worth = np.array(
            [
                [predict(ensemble, np.where(kept, row, background)).mean(0) for kept in present]
                for row in matrix
            ]
        )
    others = coalitions.sum(1, keepdims=True) - coalitions
    shares = np.array([1 / count / comb(count - 1, size) for size in range(count)])[others]
    return np.einsum("rco,cp->rpo", worth, np.where(coalitions, shares, -shares)), worth[0, 0]


def by_weights(ensemble, row, present):
    """Coalitions × outputs, where a split on an absent column is taken both ways by weight."""
    outputs = np.tile(ensemble.base, (len(present), 1))
    nodes, first = ensemble.roots, ensemble.output
    reach = np.ones((len(present), len(nodes)))
    while len(nodes):
        is_leaf = ensemble.left[nodes] < 0
        for output in np.unique(first):
            ending = is_leaf & (first == output)
            added = reach[:, ending] @ ensemble.value[nodes[ending]]
            outputs[:, output : output + added.shape[1]] += added
        nodes, first, reach = nodes[~is_leaf], first[~is_leaf], reach[:, ~is_leaf]
        left, right = ensemble.left[nodes], ensemble.right[nodes]
        values, sets = row[ensemble.feature[nodes]], ensemble.category_set[nodes]
        goes_left = values <= ensemble.threshold[nodes]
        coded = (sets >= 0) & ~np.isnan(values)
        goes_left[coded] = ensemble.categories[sets[coded], values[coded].astype(int)]
        goes_left = np.where(np.isnan(values), ensemble.missing_left[nodes], goes_left)
        is_known, weight = present[:, ensemble.feature[nodes]], ensemble.weight[nodes].clip(1e-300)
        to_left = np.where(is_known, goes_left, ensemble.weight[left] / weight)
        to_right = np.where(is_known, ~goes_left, ensemble.weight[right] / weight)
        nodes, first = np.r_[left, right], np.r_[first, first]
        reach = np.hstack([reach * to_left, reach * to_right])
    return outputs
