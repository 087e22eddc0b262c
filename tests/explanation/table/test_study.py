"""Studies of rows, and audits with a model, on planted causes."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from xgboost import XGBClassifier

import unlid
from tests.tables import applicants, first_screen, one_hot
from unlid.cli import main
from unlid.fairness.audit.why import donors
from unlid.files.tables.features import Feature

X, Y, SEX = applicants(3000)


def study(model, frame=X, **options):
    return unlid.study(frame, model, rows=True, effort="quick", **options)


def test_the_columns_and_their_shapes():
    result = study(lambda rows: -9 * rows.debt + np.square(rows.noise) + 0.3 * (rows.job == "temp"))
    assert [own.name for own in result.columns[:3]] == ["debt", "noise", "job"]
    assert result.finding.startswith("The model relies most on “debt” and “noise”")
    told = first_screen(result)
    assert "a lower “debt” raises the prediction" in told and "a higher “noise”" not in told
    assert not result.interactions and not result.protected


def test_a_planted_interaction_leads_and_has_no_shape_of_its_own():
    result = study(lambda rows: 3 * rows.noise * np.where(rows.town == "north", 1, -1) + rows.debt)
    assert [{*own.names} for own in result.interactions] == [{"noise", "town"}]
    assert "What “noise” does depends on “town”" in first_screen(
        result
    ) and "On average" not in first_screen(result)


@pytest.mark.parametrize("is_value", [False, True])
def test_where_the_model_errs(is_value):
    is_odd = (X.job == "nurse") & (X.age >= 50)
    truth = X.debt * 10 if is_value else (X.debt > 0.3).astype(int)
    model = one_hot(Ridge() if is_value else LogisticRegression(C=100)).fit(X, truth)
    truth = truth.mask(is_odd, truth + X.noise if is_value else 1 - truth)
    errors = unlid.study(X.assign(label=truth), model).errors
    assert "job is nurse" in errors.slices[0].conditions and "age" in errors.slices[0].conditions[1]
    wrong = np.abs(model.predict(X) - truth).mean()
    assert errors.rate.value == pytest.approx(wrong)


def test_a_column_of_0_and_1_is_not_taken_for_the_labels():
    model = one_hot(LogisticRegression()).fit(X, Y)
    assert unlid.study(X.assign(female=(SEX == "female") * 1), model).errors is None


def test_the_models_kind_decides_between_rows_and_texts(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X[:200].assign(comment="It was a fine day").to_csv("rows.csv", index=False)
    XGBClassifier(n_estimators=3).fit(X[["income", "debt"]], Y).save_model("model.json")
    (tmp_path / "own.py").write_text(
        "import xgboost\ndef load(): return xgboost.Booster(model_file='model.json')"
    )
    for model in ("model.json", "own.py:load"):
        main(["study", "rows.csv", "--model", model, "--out", "study.json"])
        assert {own.name for own in unlid.load("study.json").columns} == {"income", "debt"}
    assert not [*tmp_path.glob("*.study")]
    texts = unlid.study(
        "rows.csv", lambda texts: [[0.4, 0.6] if "fine" in own else [0.6, 0.4] for own in texts]
    )
    assert texts.medium == "texts"


@pytest.fixture(scope="module")
def biased():
    """Trained on approvals that favoured men, with no column for sex."""
    chances = expit(-6 * (X.debt - 0.4) + 2.5 * (SEX == "male") - 1.5)
    return one_hot(XGBClassifier(n_estimators=30, max_depth=3)).fit(
        X, np.random.default_rng(1).random(len(X)) < chances
    )


def test_a_planted_proxy_is_the_main_part_of_a_planted_gap(biased, tmp_path):
    frame = X.assign(sex=SEX, repaid=Y)
    result = unlid.audit(frame, model=biased, group="sex", reference="male", threshold=0.5)
    assert "is “town”: making it" in result.finding and result.finding.endswith(
        "“town” stands in for sex."
    )
    (why,), raw = result.why, biased.predict(X, output_margin=True)
    assert why.gap.value == pytest.approx(
        raw[SEX == "female"].mean() - raw[SEX == "male"].mean(), abs=1e-4
    )
    assert sum(part.amount.value for part in why.parts) == pytest.approx(why.gap.value)
    assert [part.name for part in why.parts if part.stands_in] == ["town"]

    frame.to_csv(tmp_path / "rows.csv", index=False)
    options = {"group": "sex", "outcome": "repaid", "threshold": 0.5}
    scored = unlid.audit(
        frame.assign(score=biased.predict_proba(X)[:, 1]), score="score", **options
    )
    from_file = unlid.audit(tmp_path / "rows.csv", model=biased, **options)
    assert from_file.records() == scored.records()
    assert unlid.load(from_file.save(tmp_path / "audit.json")).why == from_file.why


def test_no_cause_is_named_where_there_is_no_gap(biased):
    coin = np.random.default_rng(5).choice(["a", "b"], len(X))
    result = unlid.audit(X.assign(team=coin), model=biased, group="team")
    assert "makes" not in first_screen(result) and not any(
        own.stands_in for own in result.why[0].parts
    )


def test_the_positive_class_is_never_guessed():
    words = np.where(Y, "good", "bad")
    model, frame = one_hot(LogisticRegression()).fit(X, words), X.assign(sex=SEX, risk=words)
    with pytest.raises(unlid.InputError, match="`target`"):
        unlid.audit(frame, model=model, group="sex")
    for options in ({"target": "bad"}, {"positive": "bad"}):
        overall = (
            unlid.audit(frame, model=model, group="sex", outcome="risk", **options)
            .tables[0]
            .overall
        )
        assert overall.tp == ((model.predict(X) == "bad") & (words == "bad")).sum()


def test_a_function_that_reads_the_attribute_with_bands_and_weights():
    frame = X.assign(count=1 + (X.noise > 0) * 2)
    result = unlid.audit(
        frame,
        model=lambda rows: expit((40 - rows.age) / 5 - rows.debt),
        group="age",
        weight="count",
        bands={"age": [40]},
        effort="quick",
    )
    assert result.count == frame["count"].sum()
    assert (
        "is “age” itself: making it alike in both would close all" in result.finding
        and "stands in" not in result.finding
    )


def test_the_cause_that_is_named_is_that_of_the_decisions():
    """Savings lower the women's mean score most, but only where they are refused anyway."""
    rng, is_woman = np.random.default_rng(3), np.arange(8000) % 2 == 0
    frame = pd.DataFrame({"sex": np.where(is_woman, "f", "m"), "pay": rng.normal(size=8000)})
    frame = frame.assign(pay=frame.pay - 0.4 * is_woman, savings=-50.0 * is_woman * (frame.pay < 0))
    result = unlid.audit(
        frame,
        model=lambda rows: expit(rows.pay + rows.savings),
        group="sex",
        effort="quick",
    )
    assert "“pay”" in result.finding and "savings" not in result.finding
    assert next(own for own in result.why[0].parts if own.name == "savings").amount.sureness > 1


def test_the_attributes_own_use_is_told_where_the_gap_cancels():
    frame = X.assign(sex=SEX, noise=X.noise + (SEX == "male"))
    result = unlid.audit(
        frame,
        model=lambda rows: expit(rows.noise - (rows.sex == "male")),
        group="sex",
        effort="quick",
    )
    assert "gap" in result.finding.lower() and "The model reads “sex” itself: as" in result.finding


def test_an_outcome_that_points_the_other_way_does_not_turn_the_model(biased):
    frame = X.assign(sex=SEX, defaulted=1 - Y)
    options = {"model": biased, "group": "sex", "outcome": "defaulted", "effort": "quick"}
    with pytest.raises(unlid.InputError, match="opposite ways"):
        unlid.audit(frame, **options)
    overall = unlid.audit(frame, positive="defaulted=0", **options).tables[0].overall
    assert overall.tp == (biased.predict(X) * Y).sum()


@pytest.mark.parametrize("column", ["prediction", "label"])
def test_the_models_own_answers_are_not_taken_for_the_labels(column):
    model = one_hot(LogisticRegression()).fit(X, np.where(Y, "good", "bad"))
    assert unlid.study(X.assign(**{column: model.predict(X)}), model).errors is None


def test_one_hot_columns_and_copies_that_cancel_count_as_one():
    frame = pd.get_dummies(X[["job", "debt", "noise"]], dtype=int).assign(copy=X.noise * 1.001)
    result = study(
        lambda rows: (
            50 * (rows.noise - rows["copy"]) + rows.job_temp - rows.job_nurse + 3 * rows.debt
        ),
        frame,
    )
    assert [own.name for own in result.columns][:2] == ["job_*", "debt"]
    assert result.columns[2].width == 2 and not result.interactions


def test_a_step_and_a_rare_value_are_told_and_nobody_is_given_away():
    frame = X.assign(
        late=np.where(X.index < 60, X.index % 6 + 1, 0), town=X.town.mask(X.index < 3, "x")
    )
    result = study(
        lambda rows: 2 + (rows.debt > 0.3) + 9 * (rows.late > 0) + 99 * (rows.town == "x"),
        frame[:300],
    )
    assert "mostly in one step between 0.2" in " ".join(
        str(own) for own in result.report().sections
    )
    by_name = {own.name: own.bands for own in result.columns}
    assert len(by_name["late"]) > 1 and len(by_name["town"]) == 1


@pytest.mark.parametrize("seed", range(5))
def test_making_a_column_alike_changes_as_few_as_it_can(seed):
    rng = np.random.default_rng(seed)
    codes = np.r_[rng.choice([0, 1, 2, np.nan], 60), rng.choice([1, 2, 3], 60)]
    ours, theirs = np.arange(60), np.arange(60, 120)
    new = codes[donors(Feature("job", codes, tuple("abcd")), ours, theirs, seed)]
    assert sorted(new) == sorted(codes[theirs])
    staying = sum(min((codes[own] == code).sum() for own in (ours, theirs)) for code in (1, 2))
    assert (new == codes[ours]).sum() == staying
    numbers = rng.normal(size=120)
    new = numbers[donors(Feature("pay", numbers), ours, theirs, seed)]
    np.testing.assert_array_equal(new.argsort(), numbers[ours].argsort())


def test_the_attribute_under_another_name_is_no_proxy():
    frame = X.join(pd.get_dummies(SEX, prefix="sex", dtype=int))
    result = unlid.audit(
        frame,
        model=lambda rows: expit(rows.sex_male - rows.debt * 2),
        group="sex_male",
        effort="quick",
    )
    assert "“sex_*” itself" in result.finding and "stands in" not in first_screen(result)


def test_labels_that_do_not_fit_the_model_are_asked_about():
    with pytest.raises(unlid.InputError, match="other way round"):
        unlid.study(X.assign(no=1 - Y), one_hot(LogisticRegression()).fit(X, Y), label="no")
    pay = np.exp(2 + 2 * X.debt)
    with pytest.raises(unlid.InputError, match="different units"):
        unlid.study(X.assign(pay=pay), one_hot(Ridge()).fit(X, np.log(pay)), label="pay")


def test_a_rare_class_that_is_missed_is_told():
    fraud = (X.noise > 2.3) * 1
    told = first_screen(study(lambda rows: expit(rows.noise - 3), X.assign(y=fraud), label="y"))
    assert f"It misses {(X.noise[fraud == 1] <= 3).mean():.1%} of “class 1”" in told
