import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

from tests.models.trees.cases import check, frame, numbers, reported, target, with_thresholds
from unlid.models.trees.loading import as_trees


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (tree.DecisionTreeClassifier(class_weight="balanced", max_depth=4), 2),
        (tree.DecisionTreeRegressor(min_impurity_decrease=1e9), "value"),
        (tree.ExtraTreeRegressor(), "value"),
        (ensemble.RandomForestClassifier(4), 2),
        (ensemble.RandomForestRegressor(4, criterion="poisson"), "positive"),
        (ensemble.ExtraTreesClassifier(4), 3),
        (ensemble.BaggingClassifier(n_estimators=4, max_features=3, bootstrap_features=True), 3),
        (ensemble.BaggingRegressor(n_estimators=4, max_features=1), "value"),
        (ensemble.GradientBoostingClassifier(n_estimators=4), 2),
        (ensemble.GradientBoostingClassifier(n_estimators=4, loss="exponential"), 2),
        (ensemble.GradientBoostingClassifier(n_estimators=4, subsample=0.5), 3),
        (ensemble.GradientBoostingRegressor(n_estimators=4, loss="huber"), "value"),
        (ensemble.GradientBoostingRegressor(n_estimators=4, init="zero"), "value"),
        (ensemble.HistGradientBoostingClassifier(max_iter=4), 2),
        (ensemble.HistGradientBoostingClassifier(max_iter=4), 3),
        (
            ensemble.HistGradientBoostingRegressor(max_iter=4, loss="quantile", quantile=0.3),
            "value",
        ),
        (ensemble.HistGradientBoostingRegressor(max_iter=4, loss="gamma"), "positive"),
    ],
)
def test_models(model, kind):
    missing = not type(model).__name__.startswith("Gradient")
    table = numbers(missing=missing)
    model = clone(model).set_params(random_state=0).fit(table, target(table, kind))
    inputs = with_thresholds(model, numbers(1, missing))
    found = check(model, inputs, reported(model, inputs))
    assert (found.width, found.names, found.categories) == (4, None, {})
    assert len(found.ensemble.base) == (3 if kind == 3 else 1)


def test_any_form_of_input_is_taken_quietly(capsys):
    table = numbers(missing=False)
    named = pd.DataFrame(table, columns=list("abcd"))
    for training in table, named:
        model = ensemble.RandomForestRegressor(3, random_state=0, verbose=1)
        expected = model.fit(training, target(table)).predict(training)
        capsys.readouterr()
        for inputs in table, named, named.convert_dtypes(), sparse.csr_matrix(table):
            check(model, inputs, expected)
        assert capsys.readouterr() == ("", "")
        assert model.verbose == 1


@pytest.mark.parametrize("kind", [2, 3])
def test_categories(kind):
    table = frame()
    table.loc[:30, "city"] = np.nan
    model = ensemble.HistGradientBoostingClassifier(max_iter=5).fit(table, target(table, kind))
    inputs = frame(1, cities=("Riga", "Atlantis", "Cork", "Bonn"))
    inputs.loc[:30, "plan"] = np.nan
    found = check(model, inputs, model.predict_proba(inputs))
    assert found.categories == {1: tuple(table["city"].cat.categories), 4: (5, 7, 90)}
    assert found.ensemble.players.tolist() == [1, 4, 0, 2, 3, 5]


@pytest.mark.parametrize(
    "model",
    [
        ensemble.AdaBoostRegressor(n_estimators=2),
        ensemble.GradientBoostingRegressor(n_estimators=2, init=LinearRegression()),
        ensemble.GradientBoostingRegressor(
            n_estimators=2, init=ensemble.RandomForestRegressor(2, max_depth=2)
        ),
        ensemble.BaggingRegressor(LinearRegression(), 2),
        ensemble.IsolationForest(n_estimators=2),
        LinearRegression(),
    ],
)
def test_other_models_are_left_alone(model):
    table = numbers(missing=False)
    assert as_trees(clone(model).fit(table, target(table))) is None
