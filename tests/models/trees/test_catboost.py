import catboost as cb
import numpy as np
import pytest
from scipy import sparse

from tests.models.trees.cases import check, close, frame, numbers, reported, target, with_thresholds
from unlid.models.trees.loading import as_trees, is_tree_file, open_tree_file

SMALL = {"iterations": 8, "depth": 4, "verbose": 0, "allow_writing_files": False, "thread_count": 1}


def fitted(table, kind, **options):
    wrapper = cb.CatBoostClassifier if isinstance(kind, int) else cb.CatBoostRegressor
    return wrapper(**SMALL | options).fit(table, target(table, kind))


def check_model(model, inputs):
    raw = model.predict(inputs, prediction_type="RawFormulaVal")
    return check(model, inputs, reported(model, inputs), raw)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (2, {}),
        (2, {"loss_function": "CrossEntropy"}),
        (2, {"loss_function": "MultiClass"}),
        (2, {"loss_function": "Focal:focal_alpha=0.3;focal_gamma=2"}),
        (3, {}),
        (3, {"grow_policy": "Depthwise"}),
        ("value", {"grow_policy": "Lossguide", "max_leaves": 7}),
        ("value", {"nan_mode": "Max", "depth": 8}),
        ("value", {"depth": 0}),
        ("value", {"ignored_features": [0, 3]}),
        ("positive", {"loss_function": "Poisson"}),
        ("positive", {"loss_function": "Tweedie:variance_power=1.5"}),
    ],
)
def test_numbers(kind, options):
    model = fitted(numbers(), kind, **options)
    found = check_model(model, with_thresholds(model, numbers(1)))
    assert (found.width, found.names, found.categories, found.spread) == (4, None, {}, None)


def test_scale_bias_and_sparse_input():
    model = fitted(numbers(), "value")
    model.set_scale_and_bias(0.5, [3.0])
    check_model(model, sparse.csr_matrix(numbers(1)))


def test_one_against_the_rest_is_normalised():
    model = fitted(numbers(), 3, loss_function="MultiClassOneVsAll")
    scores = model.predict_proba(numbers(1))
    check(model, numbers(1), scores / scores.sum(1, keepdims=True))


@pytest.mark.parametrize("kind", ["value", 3])
@pytest.mark.parametrize("one_hot", [0, 3, 9])
@pytest.mark.parametrize("policy", ["SymmetricTree", "Depthwise"])
def test_categories(kind, one_hot, policy):
    options = {"one_hot_max_size": one_hot, "grow_policy": policy}
    model = fitted(frame(), kind, cat_features=["city", "plan"], **options)
    inputs = frame(1, cities=("Riga", "Atlantis", "Cork", "Bonn"))
    found = check_model(model, inputs)
    assert (found.names, found.categories) == (tuple(inputs), {1: None, 4: None})
    check(model, inputs.to_numpy(object), reported(model, inputs))
    check(model, inputs.astype({"city": str, "plan": str}), reported(model, inputs))


def test_a_combination_of_columns_is_one_player():
    model = fitted(frame(), "value", cat_features=["city", "plan"], iterations=200)
    found = check_model(model, frame(1))
    assert [0, 0.5, 0, 0, 0.5, 0] in found.spread.tolist()
    assert len(found.spread) == found.ensemble.players.max() + 1


@pytest.mark.parametrize("kind", ["cbm", "json"])
@pytest.mark.parametrize("coded", [[], ["city"]])
def test_files(tmp_path, kind, coded):
    table = frame()[[*coded, "net pay", "b", "c"]].assign(unused=1)
    model = cb.CatBoostClassifier(**SMALL, cat_features=coded)
    model.fit(table, np.array(["low", "mid", "high"])[target(frame(), 3)])
    model.save_model(str(path := tmp_path / f"model.{kind}"), format=kind)
    assert is_tree_file(path)
    found = check(open_tree_file(path), table, model.predict_proba(table))
    assert (found.names, found.classes) == (tuple(table), ("high", "low", "mid"))


def test_a_model_of_text_still_predicts():
    table = frame().assign(note=lambda rows: "from " + rows["city"].astype(str))
    options = {"cat_features": ["city", "plan"], "text_features": ["note"]}
    model = fitted(table, 2, **options)
    found = as_trees(model)
    assert found.ensemble is None
    close(found.link(found.raw(table)), model.predict_proba(table))
