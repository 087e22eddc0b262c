"""The kernels against the definitions, by brute force over coalitions, on random ensembles."""

import itertools
import math

import numpy as np
import pytest

from unlid.explanation.table.trees import interventional
from unlid.explanation.table.trees.shapley import TreeShapley
from unlid.models.trees.ensemble import Ensemble, predict


def random_ensemble(rng, columns, leaves, scale=1.0, chain=False):
    """Column 0 has categories, the last two are one player, and some weights are 0."""
    left, right, roots = [], [], []
    for count in leaves:
        roots.append(len(left))
        tips, left, right = [len(left)], [*left, -1], [*right, -1]
        for _ in range(count - 1):
            node = tips.pop(-1 if chain else rng.integers(len(tips)))
            children = rng.permutation(2) + len(left)
            left[node], right[node] = children
            tips, left, right = [*tips, *children], [*left, -1, -1], [*right, -1, -1]
    size, width = len(left), rng.integers(1, 3)
    weight = rng.integers(0, 9, size).astype(float)
    for node in reversed(range(size)):
        weight[node] = weight[left[node]] + weight[right[node]] if left[node] >= 0 else weight[node]
    feature = rng.integers(columns, size=size)
    indices = {
        "roots": roots,
        "left": left,
        "right": right,
        "feature": feature,
        "category_set": np.where(feature == 0, rng.integers(3, size=size), -1),
        "output": rng.integers(2, size=len(roots)),
        "players": np.minimum(np.arange(columns), columns - 2),
    }
    return Ensemble(
        **{name: np.array(own, np.int32) for name, own in indices.items()},
        threshold=rng.integers(4, size=size).astype(float),
        missing_left=rng.random(size) < 0.5,
        categories=rng.random((3, rng.choice([5, 70]))) < 0.5,
        weight=weight,
        value=rng.normal(size=(size, width)) * scale,
        base=rng.normal(size=width + 1),
    )


def random_rows(rng, count, columns):
    rows = rng.integers(5, size=(count, columns)).astype(float)
    return np.where(rng.random(rows.shape) < 0.1, np.nan, rows)


def by_weights(trees, row, kept):
    def mean(node):
        left, right, column = trees.left[node], trees.right[node], trees.feature[node]
        if left < 0:
            return trees.value[node]
        if not kept[column]:
            share = trees.weight[left] / trees.weight[node] if trees.weight[node] else 0.5
            return share * mean(left) + (1 - share) * mean(right)
        if np.isnan(row[column]):
            return mean(left if trees.missing_left[node] else right)
        if trees.category_set[node] >= 0:
            return mean(
                left if trees.categories[trees.category_set[node], int(row[column])] else right
            )
        return mean(left if row[column] <= trees.threshold[node] else right)

    total = trees.base.copy()
    for root, output in zip(trees.roots, trees.output, strict=True):
        total[output : output + trees.value.shape[1]] += mean(root)
    return total


def brute_force(trees, row, background):
    count = trees.players.max() + 1
    values = np.zeros((count, len(trees.base)))
    for coalition in itertools.product([False, True], repeat=count):
        kept, size = np.array(coalition)[trees.players], sum(coalition)
        if background is None:
            worth = by_weights(trees, row, kept)
        else:
            worth = predict(trees, np.where(kept, row, background)).mean(0)
        for player, is_in in enumerate(coalition):
            values[player] += worth * (2 * is_in - 1) / count / math.comb(count - 1, size - is_in)
    return values


@pytest.mark.parametrize("others", [None, 1, 700])
@pytest.mark.parametrize("seed", range(12))
def test_the_values_are_those_of_the_definition(seed, others):
    rng = np.random.default_rng(seed)
    trees = random_ensemble(rng, 6, [1, 2, 9, 150], 1e5 ** (seed % 2), chain=seed % 3 == 0)
    rows, background = random_rows(rng, 70, 6), others and random_rows(rng, others, 6)
    values, base = TreeShapley(trees).values(rows, background)
    np.testing.assert_allclose(values.sum(1) + base, predict(trees, rows), atol=2e-5)
    for at in (0, 69):
        expected = brute_force(trees, rows[at], background)
        np.testing.assert_allclose(values[at], expected, atol=2e-5)
        alone = TreeShapley(trees).values(rows[at : at + 1], background)[0]
        np.testing.assert_allclose(alone[0], expected, atol=2e-5)


def test_paths_of_over_64_players():
    rng = np.random.default_rng(0)
    trees, rows = random_ensemble(rng, 400, [130, 3], chain=True), random_rows(rng, 40, 400)
    for node in range(trees.roots[1]):  # The first rows follow the chain nearly to its end.
        if trees.left[node] >= 0 and trees.feature[node]:
            is_left = trees.left[trees.left[node]] >= 0
            trees.missing_left[node] = is_left
    rows[:20] = np.where(rng.random((20, 400)) < 0.985, np.nan, rows[:20])
    kernels = TreeShapley(trees)
    for background in (None, rows):
        values, base = kernels.values(rows, background)
        np.testing.assert_allclose(values.sum(1) + base, predict(trees, rows), atol=2e-5)
        assert not values[:, np.setdiff1d(trees.players, trees.players[trees.feature])].any()
    there, back = kernels.values(rows[:1], rows[1:2])[0], kernels.values(rows[1:2], rows[:1])[0]
    np.testing.assert_allclose(there, -back, atol=1e-12)


def test_neither_threads_nor_jobs_change_the_values(monkeypatch):
    rng = np.random.default_rng(0)
    trees, rows = random_ensemble(rng, 8, [40] * 5), random_rows(rng, 5000, 8)
    for background in (None, rows):
        one, three = (TreeShapley(trees, count).values(rows, background) for count in (1, 3))
        np.testing.assert_array_equal(one[0], three[0])
    monkeypatch.setattr(interventional, "_JOB_ROWS", 1900)
    monkeypatch.setattr(interventional, "_JOB_SECONDS", 1e-4)
    for split, whole in zip(TreeShapley(trees).values(rows, rows), one, strict=True):
        np.testing.assert_allclose(split, whole, atol=1e-10)
