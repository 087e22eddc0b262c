import subprocess
import sys
from dataclasses import replace
from itertools import product
from math import comb

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unlid.explanation.table.trees.shapley import seconds_estimate, tree_values
from unlid.models.trees.ensemble import Ensemble

CODES = 4


def random_ensemble(rng, players, *, trees=3, splits=12, width=1, chain=False, scale=1.0):
    """Column 0 has categories. A chain splits on each column in turn, and most rows follow it."""
    nodes, roots = [], []

    def grow(splits, depth):
        node = {"left": -1, "right": -1, "weight": rng.choice([0, 1, 3, 50]), "feature": -1}
        index = len(nodes)
        nodes.append(node)
        if splits:
            node["feature"] = depth % len(players) if chain else rng.integers(len(players))
            on_left = splits - 1 if chain else rng.integers(splits)
            # Children come in either order.
            for side in rng.permutation(["left", "right"]):
                node[side] = grow(on_left if side == "left" else splits - 1 - on_left, depth + 1)
            node["weight"] = nodes[node["left"]]["weight"] + nodes[node["right"]]["weight"]
        return index

    for tree in range(trees):
        roots.append(grow(rng.integers(splits + 1) if tree else splits, 0))
    left, right, weight, feature = (np.int32([n[name] for n in nodes]) for name in nodes[0])
    count = len(nodes)
    return Ensemble(
        roots=np.int32(roots),
        left=left,
        right=right,
        feature=feature,
        threshold=np.full(count, 2.0) if chain else rng.integers(-2, 3, count) / 2,
        missing_left=rng.random(count) < (0.9 if chain else 0.5),
        category_set=np.int32(np.where(feature == 0, rng.integers(3, size=count), -1)),
        categories=rng.random((3, CODES)) < (0.9 if chain else 0.5),
        weight=np.float64(weight),
        value=rng.normal(size=(count, width)) * scale,
        output=np.int32(rng.integers(2, size=trees)),
        base=rng.normal(size=width + 1),
        players=np.int32(players),
    )


def random_rows(rng, count, ensemble):
    """Some values lie on thresholds, and some are infinite or missing."""
    rows = np.round(rng.normal(size=(count, len(ensemble.players))) * 2) / 2
    rows[rng.random(rows.shape) < 0.01] = rng.choice([-np.inf, np.inf])
    rows[:, 0] = rng.integers(CODES, size=count)
    rows[rng.random(rows.shape) < 0.05] = np.nan
    return rows


def goes_left(ensemble, node, rows):
    column = rows[..., ensemble.feature[node]]
    left = column <= ensemble.threshold[node]
    if ensemble.category_set[node] >= 0:
        left = ensemble.categories[ensemble.category_set[node], np.nan_to_num(column).astype(int)]
    return np.where(np.isnan(column), ensemble.missing_left[node], left)


def left_share(ensemble, node):
    weight = ensemble.weight
    return weight[ensemble.left[node]] / weight[node] if weight[node] else 0.5


def predict(ensemble, rows, present=None):
    """Splits on columns that are not `present` are averaged by weight."""

    def below(node):
        if ensemble.left[node] < 0:
            return ensemble.value[node]
        known = present is None or present[ensemble.feature[node]]
        left = goes_left(ensemble, node, rows)[..., None] if known else left_share(ensemble, node)
        return left * below(ensemble.left[node]) + (1 - left) * below(ensemble.right[node])

    outputs = np.zeros((*rows.shape[:-1], 1)) + ensemble.base
    for root, first in zip(ensemble.roots, ensemble.output, strict=True):
        outputs[..., first : first + ensemble.value.shape[1]] += below(root)
    return outputs


def over_coalitions(ensemble, rows, background):
    """Shapley's definition."""
    count = ensemble.players.max() + 1
    values = np.zeros((len(rows), count, len(ensemble.base)))
    for coalition in product([True, False], repeat=count):
        present, size = np.array(coalition)[ensemble.players], sum(coalition)
        if background is None:
            outputs = predict(ensemble, rows, present)
        else:
            outputs = predict(ensemble, np.where(present, rows[:, None], background)).mean(axis=1)
        for player, inside in enumerate(coalition):
            values[:, player] += (1 if inside else -1) * outputs / comb(count - 1, size - inside)
    return values / count, outputs[0]


def over_leaves(ensemble, row, other):
    """For too many players to enumerate: each leaf's game is a product, expanded by set size."""
    values = np.zeros((ensemble.players.max() + 1, len(ensemble.base)))

    def visit(node, path, first):
        if ensemble.left[node] < 0:
            for player, (present, absent) in path.items():
                sizes = np.ones(1)
                for factor in (path[another] for another in path if another != player):
                    sizes = np.convolve(sizes, factor)
                weights = [1 / len(path) / comb(len(sizes) - 1, k) for k in range(len(sizes))]
                change = (present - absent) * (sizes @ weights) * ensemble.value[node]
                values[player, first : first + len(change)] += change
            return
        player = ensemble.players[ensemble.feature[node]]
        absent = left_share(ensemble, node) if other is None else goes_left(ensemble, node, other)
        left = np.float64([goes_left(ensemble, node, row), absent])
        for child, factor in (ensemble.left[node], left), (ensemble.right[node], 1 - left):
            visit(child, path | {player: path.get(player, 1) * factor}, first)

    for root, first in zip(ensemble.roots, ensemble.output, strict=True):
        visit(root, {}, first)
    return values


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**32),
    players=st.lists(st.integers(0, 4), min_size=1, max_size=7),
    splits=st.sampled_from([0, 1, 5, 20, 63, 64, 150]),
    width=st.integers(1, 3),
    scale=st.sampled_from([1, 1e5]),
    chain=st.booleans(),
)
def test_both_definitions_equal_a_sum_over_coalitions(seed, players, **shape):
    rng = np.random.default_rng(seed)
    ensemble = random_ensemble(rng, players, **shape)
    rows = random_rows(rng, rng.choice([1, 5, 70]), ensemble)
    for background in None, random_rows(rng, rng.choice([1, 9, 66]), ensemble):
        values, base = tree_values(ensemble, rows, background)
        expected, expected_base = over_coalitions(ensemble, rows, background)
        assert values == pytest.approx(expected, rel=0, abs=2e-5 if background is None else 1e-8)
        assert base == pytest.approx(expected_base, rel=0, abs=1e-8)


@pytest.mark.parametrize(("players", "scale"), [(20, 1), (64, 1e5), (80, 1)])
def test_paths_with_many_players_stay_exact(players, scale):
    rng = np.random.default_rng(players)
    ensemble = random_ensemble(rng, range(players), trees=1, splits=90, chain=True, scale=scale)
    rows, background = random_rows(rng, 40, ensemble), random_rows(rng, 2, ensemble)
    rows[0] = np.minimum(np.nan_to_num(rows[0]), 0)
    ensemble.categories[:, int(rows[0, 0])] = True  # So this row reaches the end of the chain.
    values, base = tree_values(ensemble, rows)
    assert values[0] == pytest.approx(over_leaves(ensemble, rows[0], None), rel=0, abs=2e-5)
    assert values.sum(1) + base == pytest.approx(predict(ensemble, rows), rel=0, abs=2e-5)
    values, base = tree_values(ensemble, rows, background)
    expected = np.mean([over_leaves(ensemble, rows[0], other) for other in background], axis=0)
    assert values[0] == pytest.approx(expected, rel=0, abs=1e-8)
    assert values.sum(1) + base == pytest.approx(predict(ensemble, rows), rel=0, abs=1e-8)


def test_a_large_background_gives_the_mean_of_its_parts():
    rng = np.random.default_rng(0)
    ensemble = random_ensemble(rng, range(30), trees=1, splits=300)
    rows, background = random_rows(rng, 20, ensemble), random_rows(rng, 70_000, ensemble)
    values, base = tree_values(ensemble, rows, background)
    parts = [tree_values(ensemble, rows, part)[0] for part in np.split(background, 200)]
    assert values == pytest.approx(np.mean(parts, axis=0), abs=1e-10)
    assert base == pytest.approx(predict(ensemble, background).mean(axis=0))


@pytest.mark.parametrize("background_rows", [None, 3000])
def test_values_depend_on_neither_threads_nor_batch(background_rows):
    rng = np.random.default_rng(1)
    ensemble = random_ensemble(rng, range(12), trees=30, splits=200, scale=0.1)
    rows = random_rows(rng, 5000, ensemble)
    background = background_rows and random_rows(rng, background_rows, ensemble)
    values, base = tree_values(ensemble, rows, background, threads=1)
    threaded, threaded_base = tree_values(ensemble, rows, background, threads=3)
    assert np.array_equal(values, threaded)
    assert np.array_equal(base, threaded_base)
    assert tree_values(ensemble, rows[-1:], background)[0] == pytest.approx(values[-1:], abs=1e-13)


@pytest.mark.parametrize("background_rows", [None, 10])
def test_among_thousands_of_players_the_unused_get_exactly_zero(background_rows):
    rng = np.random.default_rng(2)
    ensemble = random_ensemble(rng, range(3000), splits=200)
    rows = random_rows(rng, 1500, ensemble)
    values, base = tree_values(ensemble, rows, background_rows and rows[:background_rows])
    assert not np.delete(values, ensemble.feature[ensemble.left >= 0], axis=1).any()
    assert values.sum(1) + base == pytest.approx(predict(ensemble, rows), abs=2e-5)


def test_no_rows_and_no_trees_leave_the_base():
    rng = np.random.default_rng(3)
    ensemble = random_ensemble(rng, range(3))
    rows = random_rows(rng, 4, ensemble)
    bare = replace(ensemble, roots=ensemble.roots[:0], output=ensemble.output[:0])
    for background in None, rows:
        values, base = tree_values(ensemble, rows[:0], background)
        assert values.shape == (0, 3, 2)
        assert base == pytest.approx(tree_values(ensemble, rows, background)[1])
        values, base = tree_values(bare, rows, background)
        assert not values.any()
        assert np.array_equal(base, ensemble.base)


def test_tables_of_the_wrong_shape_are_refused():
    ensemble = random_ensemble(np.random.default_rng(4), range(3))
    with pytest.raises(ValueError, match="matrix must be rows × 3 columns"):
        tree_values(ensemble, np.zeros((5, 2)))
    with pytest.raises(ValueError, match="background must be rows × 3 columns"):
        tree_values(ensemble, np.zeros((5, 3)), np.zeros(3))
    with pytest.raises(ValueError, match="at least one row"):
        tree_values(ensemble, np.zeros((5, 3)), np.zeros((0, 3)))


def test_the_estimate_grows_with_the_work():
    small, large = (
        random_ensemble(np.random.default_rng(5), range(9), splits=splits) for splits in (9, 400)
    )
    for background_rows in None, 1000:
        few, many = (seconds_estimate(small, rows, background_rows) for rows in (100, 10**5))
        assert 0 < few < many < seconds_estimate(large, 10**5, background_rows)
    assert seconds_estimate(large, 100, 100) < seconds_estimate(large, 100, 10**5)


def test_importing_does_not_import_numba():
    code = "import sys, unlid.explanation.table.trees.shapley; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
