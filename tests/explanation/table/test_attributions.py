"""Values against shap, brute force and the models' own outputs, in the user's own columns."""

import itertools
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import shap
from catboost import CatBoost, CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from xgboost import XGBClassifier

import unlid
from tests.tables import applicants, one_hot

X, Y, _ = applicants(500)
NUMBERS = X[["income", "debt", "age", "noise"]]
NATIVE = X.astype({"job": "category", "town": "category"})
THREE = np.digitize(X.debt + X.income / 2e5, [0.45, 0.65])


def totals(found):
    return found.values.sum(1) + found.base


def brute_force(predict, row, background):
    width, values = len(row), np.zeros(len(row))
    worth = {
        kept: predict(np.where(kept, row, background)).mean()
        for kept in itertools.product([False, True], repeat=width)
    }
    for kept, place in itertools.product(worth, range(width)):
        if not kept[place]:
            more = (*kept[:place], True, *kept[place + 1 :])
            values[place] += (worth[more] - worth[kept]) / width / math.comb(width - 1, sum(kept))
    return values


NATIVE_MODELS = {
    "xgboost": (XGBClassifier(n_estimators=9, enable_categorical=True), NATIVE),
    "lightgbm": (LGBMClassifier(n_estimators=9, verbose=-1, min_data_per_group=5), NATIVE),
    "catboost": (
        CatBoostClassifier(9, cat_features=["job", "town"], verbose=0, allow_writing_files=False),
        X,
    ),
}


@pytest.mark.parametrize("library", NATIVE_MODELS)
def test_frames_and_files_equal_shap(library, tmp_path):
    model, frame = NATIVE_MODELS[library]
    frame = frame.assign(debt=frame.debt.mask(frame.age < 25))
    expected = shap.TreeExplainer(model.fit(frame, Y)).shap_values(frame)
    np.testing.assert_allclose(unlid.attributions(frame, model).values, expected, atol=1e-4)

    path = tmp_path / {"xgboost": "m.json", "lightgbm": "m.txt", "catboost": "m.cbm"}[library]
    getattr(model, "booster_", model).save_model(path)
    frame.assign(label=Y).iloc[:, ::-1].to_csv(tmp_path / "rows.csv", index=False)
    found = unlid.attributions(tmp_path / "rows.csv", path)
    np.testing.assert_allclose(found.values, expected, atol=1e-4)
    assert (found.columns, found.unit, found.errors) == ([*X], "log-odds", None)


@pytest.mark.parametrize("sparse", [False, True])
def test_a_column_is_the_sum_of_its_encoded_columns(sparse):
    model = one_hot(GradientBoostingClassifier(n_estimators=9, random_state=0), drop="if_binary")
    model[0].sparse_threshold = float(sparse)
    encoded = model.fit(X, Y)[0].transform(X)
    each = shap.TreeExplainer(model[1]).shap_values(encoded.toarray() if sparse else encoded)
    found = unlid.attributions(X, model).to_frame()
    np.testing.assert_allclose(found.job, each[:, :3].sum(1), atol=1e-4)
    np.testing.assert_allclose(found.income, each[:, 4], atol=1e-4)
    np.testing.assert_allclose(unlid.attributions(X[7:8], model).values[0], found.loc[7], atol=1e-6)


def test_a_flag_for_missing_values_belongs_to_its_column():
    holed = NUMBERS.assign(debt=NUMBERS.debt.mask((Y == 0) & (X.age < 50)))
    forest = RandomForestClassifier(5, max_depth=4, random_state=0)
    model = make_pipeline(SimpleImputer(add_indicator=True), forest).fit(holed, Y)
    whole, full = (unlid.attributions(rows, model) for rows in (holed, holed.dropna()))
    assert full.errors is None
    np.testing.assert_allclose(full.to_frame(), whole.to_frame()[holed.debt.notna()], atol=1e-6)


@pytest.mark.parametrize(
    ("model", "output", "target"),
    [
        (RandomForestRegressor(5, random_state=0), "predict", X.income * X.debt),
        (HistGradientBoostingClassifier(max_iter=9), "decision_function", Y),
        (make_pipeline(StandardScaler(), LogisticRegression()), "decision_function", Y),
        (make_pipeline(StandardScaler(), LinearSVC()), "decision_function", Y),
        (GridSearchCV(Ridge(), {"alpha": [1, 2]}), "predict", X.income * X.debt),
    ],
)
def test_against_a_background_the_values_are_exact(model, output, target):
    predict = getattr(model.fit(NUMBERS, target), output)
    found = unlid.attributions(NUMBERS[:3], model, NUMBERS[100:300])
    assert found.errors is None
    for row, values in zip(NUMBERS.to_numpy(), found.values, strict=False):
        expected = brute_force(
            lambda rows: predict(pd.DataFrame(rows, columns=NUMBERS.columns)),
            row,
            NUMBERS[100:300].to_numpy(),
        )
        np.testing.assert_allclose(values, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("estimator", "target", "output", "is_exact"),
    [
        (LogisticRegression(), THREE, "decision_function", True),
        (RandomForestClassifier(5), THREE, "predict_proba", True),
        (GradientBoostingClassifier(n_estimators=4), THREE, "decision_function", True),
        (SGDClassifier(loss="modified_huber"), THREE, "predict_proba", False),
        (CalibratedClassifierCV(LinearSVC(), cv=2), THREE, "predict_proba", False),
        (SVC(), Y, "decision_function", False),
    ],
)
def test_the_values_add_up_on_every_row(estimator, target, output, is_exact):
    model = one_hot(estimator).fit(X, target)
    found = unlid.attributions(X[:20], model, X, effort="quick")
    np.testing.assert_allclose(totals(found), getattr(model, output)(X[:20]), atol=1e-5)
    assert (found.errors is None) == is_exact


def test_a_log_link_is_the_raw_output():
    model = one_hot(PoissonRegressor()).fit(X, X.age)
    np.testing.assert_allclose(totals(unlid.attributions(X, model)), np.log(model.predict(X)))


def test_a_pipeline_that_mixes_columns_is_sampled():
    model = make_pipeline(StandardScaler(), PCA(3), LogisticRegression()).fit(NUMBERS, Y)
    found = unlid.attributions(NUMBERS[:5], model, NUMBERS)
    weights = model[2].coef_[0] @ model[1].components_
    np.testing.assert_allclose(found.values, model[0].transform(NUMBERS[:5]) * weights, atol=1e-6)


@pytest.mark.parametrize("size", [10, 3000])
def test_the_error_bars_cover_the_exact_values(size):
    rng = np.random.default_rng(size)
    rows, background = rng.normal(size=(40, 6)), rng.normal(size=(size, 6))

    def model(x):
        return np.tanh(x[:, 0] * x[:, 1] + x[:, 2]) * 3 + np.maximum(x[:, 3], x[:, 4] * x[:, 0])

    found = unlid.attributions(rows, model, background, effort="quick")
    exact = np.array([brute_force(model, row, background) for row in rows])
    assert np.mean(np.abs(found.values - exact)[:, :5] <= 2 * found.errors[:, :5]) > 0.9
    assert np.abs(found.values - exact).mean() > found.errors.mean() / 3
    assert not found.values[:, 5].any()
    np.testing.assert_allclose(totals(found), model(rows), atol=1e-9)


def test_a_function_gets_the_frame_that_was_given(tmp_path):
    def model(rows):
        assert rows["age"].to_numpy().dtype == np.int64
        return (rows["job"] == "temp").to_numpy() * 2.0 + rows["debt"].to_numpy()

    X[:60].to_csv(tmp_path / "rows.csv", index=False)
    expected = unlid.attributions(X[:60], model, effort="quick")
    for source in (tmp_path / "rows.csv", pl.from_pandas(X[:60])):
        found = unlid.attributions(source, model, effort="quick")
        np.testing.assert_allclose(found.values, expected.values, atol=1e-9)
    np.testing.assert_allclose(expected.to_frame().debt, X.debt[:60] - X.debt[:60].mean())


@pytest.mark.parametrize("by_name", [False, True])
def test_onnx(by_name, tmp_path):
    from skl2onnx import to_onnx

    frame = X.astype(dict.fromkeys(NUMBERS, "float32")) if by_name else NUMBERS
    frame = frame.astype({"job": object, "town": object}) if by_name else frame
    steps = make_pipeline(StandardScaler(), LogisticRegression())
    model = (one_hot(LogisticRegression()) if by_name else steps).fit(frame, Y)
    example = frame[:1] if by_name else frame[:1].to_numpy("float32")
    (tmp_path / "m.onnx").write_bytes(to_onnx(model, example).SerializeToString())
    found = unlid.attributions(frame[:9], tmp_path / "m.onnx", effort="quick")
    np.testing.assert_allclose(totals(found), model.predict_proba(frame[:9])[:, 1], atol=1e-5)
    if not by_name:
        with pytest.raises(unlid.InputError, match="another order"):
            unlid.attributions(frame.iloc[:, ::-1], tmp_path / "m.onnx")


def test_shaps_plots_take_the_result():
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    found = unlid.attributions(X[:50].set_axis(range(9, 59)), one_hot(Ridge()).fit(X, Y))
    shap.plots.beeswarm(found.to_shap(), show=False)
    plt.close()
    labels = [
        tick.get_text()
        for tick in shap.plots.waterfall(found.to_shap()[0], show=False).get_yticklabels()
    ]
    plt.close()
    assert f"{X.job[0]} = job" in " ".join(labels)
    assert [*found.to_frame().index] == [*range(9, 59)]


def test_untidy_categories_are_the_models_own(tmp_path):
    encoder = make_column_transformer(
        (OrdinalEncoder(), ["job"]), (OneHotEncoder(), ["town"]), ("passthrough", ["debt"])
    )
    model = make_pipeline(encoder, XGBClassifier(n_estimators=5)).fit(X, Y)
    text = X.assign(job=X.job.str.upper() + " ").to_csv(index=False, sep=";", decimal=",")
    (tmp_path / "rows.csv").write_text("Applicants\n\n" + text.replace("\n", "\n;;;;;\n", 3))
    found = unlid.attributions(tmp_path / "rows.csv", model)
    np.testing.assert_array_equal(found.values, unlid.attributions(X, model).values)
    assert unlid.attributions(X[["job", "town", "debt"]], model).columns == ["debt", "job", "town"]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (X.drop(columns="debt"), "lacks “debt”"),
        (X.assign(job=X.job.mask(X.index == 4, "pilot")), "Row 4 has “pilot” in “job”"),
        (X.assign(debt=X.debt.mask(X.index == 9)), "row 9, where “debt” is missing"),
        (X.assign(debt=X.debt.astype(str).mask(X.index == 2, "high")), "numbers in “debt”"),
        (X[:0], "is empty"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(table, words):
    with pytest.raises(unlid.InputError, match=words):
        unlid.attributions(table, one_hot(SVC()).fit(X, Y), effort="quick")


@pytest.mark.parametrize("unit", [1, 100])
def test_percentages_are_in_the_models_own_unit(unit, tmp_path):
    frame = NUMBERS.assign(debt=(NUMBERS.debt * unit).round(3))
    NUMBERS.assign(debt=NUMBERS.debt.map("{:.1%}".format)).to_csv(
        tmp_path / "rows.csv", index=False
    )
    model = XGBClassifier(n_estimators=5).fit(frame, Y)
    found = unlid.attributions(tmp_path / "rows.csv", model)
    np.testing.assert_allclose(found.values, unlid.attributions(frame, model).values)
    with pytest.raises(unlid.InputError, match=r"as 43 or as 0\.43"):
        unlid.attributions(tmp_path / "rows.csv", Ridge().fit(frame, Y))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_files_codes_words_and_dates_reach_the_model_as_they_were(suffix, tmp_path):
    frame = X[:40].assign(
        town=X.town.map({"north": "002", "south": "010"}),
        job=X.job.replace("temp", "None"),
        day=pd.date_range("2025-01-01", periods=40),
    )
    getattr(frame, f"to_{suffix}")(tmp_path / f"rows.{suffix}", index=False)

    def model(rows):
        return 2.0 * (rows.town == "002") + 3 * (rows.job == "None") + rows.day.dt.day

    found = unlid.attributions(tmp_path / f"rows.{suffix}", model, effort="quick")
    np.testing.assert_allclose(totals(found), model(frame))


def test_a_model_that_lists_no_categories_gets_its_own_spelling(tmp_path):
    model = NATIVE_MODELS["catboost"][0].fit(X, Y)
    X.assign(job=X.job.str.upper() + " ").to_csv(tmp_path / "rows.csv", index=False)
    found = unlid.attributions(tmp_path / "rows.csv", model)
    np.testing.assert_allclose(totals(found), model.predict(X, "RawFormulaVal"), atol=1e-5)


def test_a_table_that_was_not_scaled_is_refused():
    scaled = (NUMBERS - NUMBERS.mean()) / NUMBERS.std()
    with pytest.raises(unlid.InputError, match="“income” runs from"):
        unlid.attributions(NUMBERS, XGBClassifier(n_estimators=9).fit(scaled, Y))


def test_a_background_keeps_its_own_values():
    row = pd.DataFrame({"job": pd.Categorical(["clerk"]), "debt": [1]})
    found = unlid.attributions(
        row, lambda rows: 5 * (rows.job == "temp") + rows.debt, X[["job", "debt"]]
    )
    assert found.base == pytest.approx(5 * (X.job == "temp").mean() + X.debt.mean())
    found = unlid.attributions(
        np.array([[1, 2]]), lambda rows: 30 + rows.sum(1), np.full((4, 2), 0.5)
    )
    assert found.base == 31


def test_catboosts_own_classifier_has_classes():
    settings = {"loss_function": "Logloss", "iterations": 5, "allow_writing_files": False}
    model = CatBoost(settings | {"verbose": 0}).fit(NUMBERS, Y)
    assert unlid.attributions(NUMBERS, model).unit == "log-odds"


def test_a_row_of_sums_is_no_row(tmp_path):
    text = NUMBERS.to_csv(index=False) + ",".join(map(str, NUMBERS.sum().round(3)))
    (tmp_path / "rows.csv").write_text(text)
    assert len(unlid.attributions(tmp_path / "rows.csv", Ridge().fit(NUMBERS, Y)).values) == len(X)


def test_a_linear_model_does_not_turn_a_missing_value_into_no_number():
    holed = NUMBERS.assign(debt=NUMBERS.debt.mask(X.index == 9))
    with pytest.raises(unlid.InputError, match="row 9, where “debt” is missing"):
        unlid.attributions(holed, Ridge().fit(NUMBERS, Y))


@pytest.mark.parametrize(
    "estimator", [XGBClassifier(n_estimators=5), make_pipeline(StandardScaler(), Ridge())]
)
def test_a_model_without_names_needs_its_own_columns(estimator):
    model = estimator.fit(NUMBERS.to_numpy(), Y)
    expected = unlid.attributions(NUMBERS.to_numpy(), model).values
    with pytest.raises(unlid.InputError, match=r"takes 4 columns.* has 6"):
        unlid.attributions(X, model)
    with pytest.raises(unlid.InputError, match="another order"):
        unlid.attributions(NUMBERS.iloc[:, ::-1], model)
    for options in ({"drop": "job,town"}, {"inputs": [*NUMBERS]}):
        np.testing.assert_allclose(unlid.attributions(X, model, **options).values, expected)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (lambda rows: rows.debt - rows.debt.mean(), "with the other rows"),
        (lambda rows: rows[["debt", "age"]], "not probabilities"),
        (lambda rows: rows.salary, "It was given “income”"),
        (lambda rows: [0.5], "one answer for each row"),
        (lambda rows: rows.age % 3, "If they are classes"),
        (Ridge(), "not fitted"),
        (3, "no model of tables"),
    ],
)
def test_a_model_that_cannot_be_explained_is_refused(model, words):
    with pytest.raises(unlid.InputError, match=words):
        unlid.attributions(X, model)


def test_no_torch_is_imported(tmp_path):
    X.assign(sex=Y).to_csv(tmp_path / "rows.csv", index=False)
    LGBMClassifier(n_estimators=3, verbose=-1).fit(NUMBERS, Y).booster_.save_model(
        tmp_path / "m.txt"
    )
    script = """import sys, unlid
unlid.explain("rows.csv", "m.txt", row=0).save("row.html")
unlid.study("rows.csv", "m.txt")
unlid.audit("rows.csv", model="m.txt", group="sex")
assert "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
