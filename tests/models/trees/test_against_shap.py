"""Shapley values of the parsed trees equal shap's, and the libraries' own."""

import catboost as cb
import lightgbm as lgb
import numpy as np
import pytest
import shap
import xgboost as xgb
from sklearn import ensemble, tree
from sklearn.base import clone

from tests.models.trees.cases import frame, numbers, target
from unlid.explanation.table.trees.shapley import TreeShapley
from unlid.models.trees.loading import as_trees

CATBOOST = {"iterations": 30, "depth": 4, "verbose": 0, "allow_writing_files": False}
LIGHTGBM = {"n_estimators": 6, "num_leaves": 12, "min_data_per_group": 5, "verbose": -1}
XGBOOST = {"n_estimators": 6, "max_depth": 4, "enable_categorical": True}


def ours(model, inputs, background=None):
    """Rows × columns × outputs."""
    found = as_trees(model)
    background = None if background is None else found.encode(background)
    values, base = TreeShapley(found.ensemble).values(found.encode(inputs), background)
    np.testing.assert_allclose(values.sum(1) + base, found.raw(inputs), atol=1e-4)
    return values if found.spread is None else np.einsum("rpo,pc->rco", values, found.spread)


def agree(values, expected):
    """shap gives both of two classes for a forest, and no axis for a single output."""
    expected = np.atleast_3d(expected)
    np.testing.assert_allclose(values, expected[:, :, -values.shape[2] :], atol=1e-4, rtol=0)


@pytest.mark.parametrize("table", [numbers, frame])
@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (xgb.XGBClassifier(**XGBOOST), 2),
        (xgb.XGBClassifier(**XGBOOST, num_parallel_tree=2, subsample=0.7), 3),
        (xgb.XGBRegressor(**XGBOOST, booster="dart", rate_drop=0.5), "value"),
        (lgb.LGBMClassifier(**LIGHTGBM), 2),
        (lgb.LGBMClassifier(**LIGHTGBM, subsample=0.7, subsample_freq=1), 3),
        (lgb.LGBMRegressor(**LIGHTGBM, zero_as_missing=True), "value"),
    ],
)
def test_xgboost_and_lightgbm(model, kind, table):
    weights = np.linspace(0.5, 2, len(table()))
    model = clone(model).fit(table(), target(table(), kind), sample_weight=weights)
    inputs = table(1)[:16]
    if isinstance(model, xgb.XGBModel):
        matrix = xgb.DMatrix(inputs, enable_categorical=True)
        own = model.get_booster().predict(matrix, pred_contribs=True)
    else:
        own = model.booster_.predict(inputs, pred_contrib=True)
    own = own.reshape(len(inputs), -1, inputs.shape[1] + 1)
    agree(ours(model, inputs), own[:, :, :-1].swapaxes(1, 2))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (2, {}),
        (3, {"depth": 7}),
        ("value", {"cat_features": [1, 4], "iterations": 200}),
        (2, {"cat_features": [1, 4], "one_hot_max_size": 3, "iterations": 200}),
        # With more non-symmetric trees, CatBoost 1.2's own values do not add up to its output.
        ("value", {"grow_policy": "Depthwise", "iterations": 1}),
        (3, {"cat_features": [1, 4], "grow_policy": "Lossguide", "iterations": 2}),
    ],
)
def test_catboost(kind, options):
    table = frame if "cat_features" in options else numbers
    wrapper = cb.CatBoostClassifier if isinstance(kind, int) else cb.CatBoostRegressor
    model = wrapper(**CATBOOST | options).fit(table(), target(table(), kind))
    inputs = table(1)[:16]
    agree(ours(model, inputs), shap.TreeExplainer(model).shap_values(inputs))


def test_non_symmetric_trees_add_up_to_the_distance_from_the_training_mean():
    model = cb.CatBoostRegressor(**CATBOOST, grow_policy="Lossguide")
    model.fit(numbers(), target(numbers()))
    inputs = numbers(1)[:16]
    distance = model.predict(inputs) - model.predict(numbers()).mean()
    np.testing.assert_allclose(ours(model, inputs).sum((1, 2)), distance, atol=1e-4)


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (tree.DecisionTreeRegressor(), "value"),
        (ensemble.RandomForestClassifier(4), 2),
        (ensemble.ExtraTreesClassifier(4, max_depth=6), 3),
        (ensemble.GradientBoostingClassifier(n_estimators=4, subsample=0.5), 2),
        (ensemble.HistGradientBoostingClassifier(max_iter=4), 3),
        (ensemble.HistGradientBoostingRegressor(max_iter=4), "value"),
    ],
)
def test_sklearn(model, kind):
    missing = not type(model).__name__.startswith("Gradient")
    table, inputs = numbers(missing=missing), numbers(1, missing)[:16]
    model = clone(model).set_params(random_state=0).fit(table, target(table, kind))
    agree(ours(model, inputs), shap.TreeExplainer(model).shap_values(inputs))


@pytest.mark.parametrize(
    "model",
    [
        xgb.XGBRegressor(n_estimators=6, max_depth=4),
        lgb.LGBMRegressor(**LIGHTGBM),
        cb.CatBoostRegressor(**CATBOOST),
        ensemble.RandomForestRegressor(4, max_depth=6, random_state=0),
    ],
)
def test_against_a_background(model):
    # shap rounds this mode's thresholds, so no value may lie on one.
    table, inputs, background = np.split(np.random.default_rng(0).normal(size=(360, 4)), [300, 330])
    model = clone(model).fit(table, target(table))
    expected = shap.TreeExplainer(model, background).shap_values(inputs)
    agree(ours(model, inputs, background), expected)
