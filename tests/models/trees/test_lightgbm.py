import lightgbm as lgb
import numpy as np
import pytest
from scipy import sparse

from tests.models.trees.cases import check, close, frame, numbers, reported, target, with_thresholds
from unlid.errors import InputError
from unlid.models.trees.loading import as_trees, is_tree_file, open_tree_file

SMALL = {"n_estimators": 6, "num_leaves": 12, "min_data_per_group": 5, "verbose": -1, "n_jobs": 1}
FOREST = {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (2, {}),
        (2, {"sigmoid": 0.4}),
        (2, {"objective": "cross_entropy"}),
        (2, FOREST),
        (3, FOREST),
        (3, {}),
        ("value", FOREST),
        ("value", {"boosting_type": "dart"}),
        ("value", {"zero_as_missing": True}),
        ("value", {"use_missing": False}),
        ("value", {"min_split_gain": 1e9}),
        ("value", {"objective": "quantile"}),
        *[("positive", {"objective": name}) for name in ("poisson", "gamma", "tweedie")],
    ],
)
def test_wrappers(kind, options):
    wrapper = lgb.LGBMClassifier if isinstance(kind, int) else lgb.LGBMRegressor
    model = wrapper(**SMALL, **options).fit(numbers(), target(numbers(), kind))
    inputs = with_thresholds(model, numbers(1))
    raw = model.predict(inputs, raw_score=True) / (6 if options is FOREST else 1)
    found = check(model, inputs, reported(model, inputs), raw)
    assert (found.width, found.names, found.categories) == (4, None, {})
    check(model, sparse.coo_array(inputs), reported(model, sparse.csr_matrix(inputs)))


def test_one_against_the_rest_is_normalised():
    model = lgb.LGBMClassifier(**SMALL, objective="multiclassova", sigmoid=2)
    model.fit(numbers(), np.array(["x", "y", "z"])[target(numbers(), 3)])
    scores = model.predict_proba(numbers(1))
    assert check(model, numbers(1), scores / scores.sum(1, keepdims=True)).classes == tuple("xyz")


def test_best_iteration():
    table, held_out = (lgb.Dataset(numbers(seed), target(numbers(seed))) for seed in (0, 1))
    booster = lgb.train(
        {"learning_rate": 1, "early_stopping_round": 3, "verbose": -1},
        table,
        valid_sets=[held_out],
        keep_training_booster=True,
    )
    found = check(booster, numbers(2), booster.predict(numbers(2)))
    assert len(found.ensemble.roots) == booster.best_iteration < booster.num_trees()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_categories_and_files(tmp_path, newline):
    model = lgb.LGBMClassifier(**SMALL).fit(frame(), target(frame(), 2))
    path = tmp_path / "model.txt"
    path.write_text(model.booster_.model_to_string(), newline=newline)
    assert is_tree_file(path)
    inputs = frame(1, cities=("Riga", "Atlantis", "Cork", "Bonn"))
    for opened in model, open_tree_file(path):
        found = check(opened, inputs, model.predict_proba(inputs))
        check(opened, inputs.astype({"city": str, "plan": int}), model.predict_proba(inputs))
        assert found.names == ("net_pay", "city", "b", "c", "plan", "d")
        assert found.categories == {1: tuple(frame()["city"].cat.categories), 4: (5, 7, 90)}


def test_large_codes_make_no_large_table():
    table, inputs = numbers(), numbers(1)
    table[:, 3] = np.arange(len(table)) % 7 * 1111
    model = lgb.LGBMRegressor(**SMALL).fit(table, target(table), categorical_feature=[3])
    inputs[:, 3] = np.resize([0, 1111, 1111.5, 12, -1, -0.5, 6666, 1e9, np.nan], len(inputs))
    found = check(model, inputs, model.predict(inputs))
    assert found.categories == {3: None}
    assert 1 < found.ensemble.categories.shape[1] <= 8


def test_categories_are_matched_to_their_columns():
    table, truth = frame(), target(frame())
    ordered = table.assign(city=table["city"].cat.as_ordered())
    model = lgb.LGBMRegressor(**SMALL).fit(ordered, truth)
    assert check(model, ordered, model.predict(ordered)).categories[1][0] == "Bonn"
    mixed = table.astype({"plan": int})
    model.fit(mixed, truth, categorical_feature=["city", "plan"])
    categories = check(model, mixed, model.predict(mixed)).categories
    assert (categories[1][0], categories[4]) == ("Bonn", None)


def test_an_unclear_match_is_not_guessed():
    table = frame().assign(d=lambda rows: (rows["d"] > 0) * 1.0)
    table["plan"] = table["plan"].cat.as_ordered()
    model = lgb.LGBMRegressor(**SMALL).fit(table, target(table))
    found = check(model, table, model.predict(table))
    assert found.categories[4] is None
    with pytest.raises(InputError, match="types of training"):
        found.raw(table.astype({"plan": int}))


@pytest.mark.parametrize("options", [{"linear_tree": True}, {"reg_sqrt": True}])
def test_models_that_are_no_sum_of_trees_still_predict(options):
    model = lgb.LGBMRegressor(**SMALL, **options).fit(numbers(), target(numbers()))
    found = as_trees(model.booster_)
    assert found.ensemble is None
    close(found.link(found.raw(numbers(1))), model.predict(numbers(1)))
