"""Small tables, and the checks that every library's reader must pass."""

import warnings

import numpy as np
import pandas as pd

from unlid.models.trees.ensemble import predict
from unlid.models.trees.loading import as_trees

ROWS = 400


def numbers(seed=0, missing=True):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(ROWS, 4))
    table[:, 1] = table[:, 1].round()
    table[rng.random(table.shape) < 0.1] = 0
    if missing:
        table[:, :2][rng.random((ROWS, 2)) < (0.1 if seed else 0.2)] = np.nan
        if seed:  # Also in columns that had none in training.
            table[rng.random(table.shape) < 0.05] = np.nan
    return table


def frame(seed=0, cities=("Bonn", "Cork", "Graz", "Lyon", "Oslo", "Riga")):
    rng = np.random.default_rng(seed + 100)
    table = pd.DataFrame(numbers(seed), columns=["net pay", "b", "c", "d"])
    table.insert(1, "city", pd.Categorical(rng.choice(cities, ROWS), cities))
    table.insert(4, "plan", pd.Categorical(rng.choice([5, 7, 90], ROWS)))
    return table


def target(table, kind="value"):
    """`kind` is "value", "positive" or a number of classes."""
    score = np.random.default_rng(7).normal(size=len(table)) / 3
    if isinstance(table, pd.DataFrame):
        city, plan = table["city"].cat.codes.to_numpy(), table["plan"].cat.codes.to_numpy()
        score += 2 * (city % 2) + 3 * ((city + plan) % 3 == 0)
        table = table.select_dtypes(float).to_numpy()
    filled = np.nan_to_num(table, nan=1.5)
    score += filled[:, 0] + filled[:, 1] * filled[:, 2] + (filled[:, 3] == 0)
    if isinstance(kind, int):
        return np.digitize(score, np.quantile(score, np.linspace(0, 1, kind + 1)[1:-1] ** 0.7))
    return np.exp(score / 3) if kind == "positive" else score


def with_thresholds(model, table):
    """More rows, whose values are on the model's thresholds or the nearest floats either side."""
    ensemble, rng = as_trees(model).ensemble, np.random.default_rng(3)
    edges = table.copy()
    for column in range(table.shape[1]):
        own = ensemble.threshold[(ensemble.left >= 0) & (ensemble.feature == column)]
        own = np.r_[0, own[np.abs(own) < 1e30]]
        near = [
            np.nextafter(own.astype(kind), kind(side))
            for kind in (np.float32, np.float64)
            for side in (-np.inf, np.inf)
        ]
        edges[:, column] = rng.choice(np.concatenate([own, own, *near]), len(table))
    return np.vstack([table, edges])


def check(model, inputs, reported, raw=None):
    """The parsed trees give the library's `raw` outputs, and the link what it `reported`."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = as_trees(model)
        outputs, parsed = found.raw(inputs), predict(found.ensemble, found.encode(inputs))
    close(parsed, outputs)
    close(found.link(outputs), reported)
    if raw is not None:
        close(outputs, raw)
    ensemble = found.ensemble
    splits = ensemble.left >= 0
    reached = np.r_[ensemble.roots, ensemble.left[splits], ensemble.right[splits]]
    assert np.array_equal(np.sort(reached), np.arange(len(splits)))
    below = ensemble.weight[ensemble.left[splits]] + ensemble.weight[ensemble.right[splits]]
    np.testing.assert_allclose(below, ensemble.weight[splits], rtol=1e-3)
    return found


def close(actual, expected):
    expected = np.reshape(expected, (len(expected), -1))
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5)


def reported(model, inputs):
    return getattr(model, "predict_proba", model.predict)(inputs)
