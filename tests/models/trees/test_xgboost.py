import numpy as np
import pytest
import xgboost as xgb
from scipy import sparse, special

from tests.models.trees.cases import check, close, frame, numbers, reported, target, with_thresholds
from unlid.errors import InputError
from unlid.models.trees.loading import as_trees, is_tree_file, open_tree_file

SMALL = {"n_estimators": 6, "max_depth": 4, "n_jobs": 1}
keeps_names = pytest.mark.skipif(
    tuple(map(int, xgb.__version__.split(".")[:2])) < (3, 1), reason="needs XGBoost 3.1"
)


def check_wrapper(model, inputs):
    return check(model, inputs, reported(model, inputs), model.predict(inputs, output_margin=True))


@pytest.mark.parametrize(
    ("wrapper", "kind", "options"),
    [
        (xgb.XGBClassifier, 2, {}),
        (xgb.XGBClassifier, 2, {"base_score": 0.2, "objective": "reg:logistic"}),
        (xgb.XGBClassifier, 2, {"booster": "dart", "rate_drop": 0.5}),
        (xgb.XGBClassifier, 3, {"num_parallel_tree": 2, "subsample": 0.7}),
        (xgb.XGBClassifier, 3, {"objective": "multi:softmax", "base_score": 0.3}),
        (xgb.XGBRFClassifier, 3, {}),
        (xgb.XGBRFRegressor, "value", {}),
        (xgb.XGBRegressor, "value", {"tree_method": "exact", "gamma": 8}),
        (xgb.XGBRegressor, "value", {"gamma": 1e9}),
        (xgb.XGBRegressor, "value", {"missing": 0}),
        (xgb.XGBRegressor, "value", {"objective": "reg:absoluteerror"}),
        (xgb.XGBRegressor, "value", {"objective": "reg:quantileerror", "quantile_alpha": 0.8}),
        *[
            (xgb.XGBRegressor, "positive", {"objective": name})
            for name in ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox")
        ],
        (xgb.XGBRegressor, "positive", {"objective": "reg:squaredlogerror"}),
    ],
)
def test_wrappers(wrapper, kind, options):
    model = wrapper(**SMALL, **options).fit(numbers(), target(numbers(), kind))
    found = check_wrapper(model, with_thresholds(model, numbers(1)))
    assert (found.width, found.names, found.categories) == (4, None, {})


@pytest.mark.parametrize(
    ("objective", "kind"),
    [("binary:logitraw", "sigmoid"), ("binary:hinge", "margin"), ("rank:pairwise", "value")],
)
def test_boosters(objective, kind):
    table = xgb.DMatrix(numbers(), target(numbers(), 2))
    booster = xgb.train({"objective": objective, "base_score": 0.3}, table, 4)
    margin = booster.predict(xgb.DMatrix(numbers(1)), output_margin=True)[:, None]
    link = as_trees(booster).link
    assert link.kind == kind
    check(booster, numbers(1), link(margin), margin)


def test_ranker(tmp_path):
    model = xgb.XGBRanker(**SMALL).fit(numbers(), target(numbers(), 3), group=[100] * 4)
    check_wrapper(model, numbers(1))
    model.get_booster().save_model(tmp_path / "model.json")
    check(open_tree_file(tmp_path / "model.json"), numbers(1), model.predict(numbers(1)))


def test_what_a_sparse_matrix_does_not_store_is_missing():
    table = numbers(missing=False)
    model = xgb.XGBRegressor(**SMALL).fit(sparse.csr_matrix(table), target(table))
    inputs = sparse.csr_matrix(numbers(1))
    inputs.data[::7] = 0
    check_wrapper(model, inputs)
    check(model, inputs.tocoo(), model.predict(inputs))


@pytest.mark.parametrize("suffix", [".json", ".ubj", ".bst"])
def test_only_a_wrapper_stops_at_the_best_iteration(tmp_path, suffix):
    model = xgb.XGBClassifier(n_estimators=50, learning_rate=1, early_stopping_rounds=3)
    held_out = [(numbers(1), target(numbers(1), 3))]
    model.fit(numbers(), target(numbers(), 3), eval_set=held_out, verbose=False)
    booster, inputs = model.get_booster(), numbers(2)
    stopped = check_wrapper(model, inputs)
    whole = check(booster, inputs, booster.predict(xgb.DMatrix(inputs)))
    assert len(whole.ensemble.roots) == len(stopped.ensemble.roots) + 9
    for saved, expected in (model, stopped), (booster, whole):
        saved.save_model(path := tmp_path / f"model{suffix.replace('.bst', '.json')}")
        path = path.rename(path.with_suffix(suffix))
        assert is_tree_file(path)
        check(open_tree_file(path), inputs, expected.link(expected.raw(inputs)))


@keeps_names
@pytest.mark.parametrize("options", [{}, {"max_cat_to_onehot": 9}, {"tree_method": "approx"}])
def test_categories(options):
    model = xgb.XGBClassifier(**SMALL, **options, enable_categorical=True)
    model.fit(frame(), target(frame(), 2))
    inputs = frame(1, cities=("Riga", "Cork", "Bonn"))
    inputs.loc[:20, "city"] = np.nan
    found = check_wrapper(model, inputs)
    assert found.names == tuple(inputs)
    assert found.categories == {1: tuple(frame()["city"].cat.categories), 4: (5, 7, 90)}
    unseen = inputs.astype({"city": object, "plan": int}).fillna({"city": "Atlantis"})
    check(model, unseen, model.predict_proba(inputs))


def test_codes_that_are_no_category():
    table, inputs = numbers(), numbers(1)
    table[:, 3] = np.arange(len(table)) % 7 * 11
    model = xgb.XGBRegressor(**SMALL, feature_types=["q", "q", "q", "c"], enable_categorical=True)
    model.fit(table, target(table))
    inputs[:, 3] = np.resize([0, 11, 11.5, 12, -1, -0.5, 66, 1e9, np.nan], len(inputs))
    assert check_wrapper(model, inputs).categories == {3: None}


@keeps_names
def test_names_that_xgboost_garbles_are_not_guessed():
    table = frame(cities=("Bonn", "Köln", "Malmö", "Oslo"))
    model = xgb.XGBRegressor(**SMALL, enable_categorical=True).fit(table, target(table))
    found = check_wrapper(model, table)
    assert found.categories[1] is None
    for method in found.encode, found.raw:
        with pytest.raises(InputError, match="has not kept the names of the categories in 'city'"):
            method(table.astype({"city": str}))


@pytest.mark.parametrize(
    ("wrapper", "kind", "options"),
    [
        (xgb.XGBClassifier, 2, {"booster": "gblinear"}),
        (xgb.XGBClassifier, 3, {"multi_strategy": "multi_output_tree"}),
        (xgb.XGBRegressor, "value", {"objective": "reg:logistic"}),
    ],
)
def test_models_that_are_no_sum_of_trees_still_predict(wrapper, kind, options):
    truth = special.expit(target(numbers())) if kind == "value" else target(numbers(), kind)
    model = wrapper(n_estimators=3, **options).fit(numbers(), truth)
    found = as_trees(model.get_booster())
    assert found.ensemble is None
    close(found.link(found.raw(numbers(1))), reported(model, numbers(1)))
