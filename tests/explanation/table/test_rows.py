"""A row's sentence, reasons and way out are replayed on the original model."""

import csv
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from xgboost import XGBClassifier

import unlid
from tests.tables import applicants, first_screen, one_hot
from unlid.cli import main

X, Y, _ = applicants(800)
WORDS = np.where(Y, "approved", "rejected")


@pytest.fixture(scope="module")
def model():
    return one_hot(GradientBoostingClassifier(n_estimators=30, random_state=0)).fit(X, WORDS)


@pytest.fixture(scope="module")
def refused(model):
    return np.flatnonzero(model.predict(X) == "rejected").tolist()


def changed(frame, row, way):
    return frame[row : row + 1].assign(**way.changes)


def test_the_waterfall_leads_from_the_average_row_to_this_one(model, refused):
    row, raw = refused[0], model.decision_function(X)
    result = unlid.explain(X, model, row=row)
    expected = unlid.attributions(X, model, X).to_frame().loc[row]
    assert {own.name: own.influence for own in result.features} == pytest.approx(
        dict(expected), abs=1e-5
    )
    assert (result.base, result.raw) == pytest.approx((raw.mean(), raw[row]), abs=1e-5)
    steps = expit(raw.mean() + np.cumsum([own.influence for own in result.features]))
    assert [own.after for own in result.features] == pytest.approx(steps, abs=1e-5)
    assert result.probability == pytest.approx(model.predict_proba(X)[row, 1])

    other = unlid.explain(X, model, row=row, target="approved")
    assert [own.name for own in other.reasons] == [own.name for own in result.reasons]
    assert other.features[0].influence == -result.features[0].influence
    assert "not “approved”" in other.finding


def test_every_sentence_and_way_out_holds(model, refused):
    for row in [*refused[:12], *range(8)]:
        result = unlid.explain(X, model, row=row, fixed="noise")
        assert result.answer == model.predict(X[row : row + 1])[0]
        for own in result.features:
            if f"{own.name} is" in result.finding.partition(f"For “{result.rival}")[0]:
                assert own.influence > 0 and own.value == X[own.name][row]
        assert len(result.reasons) <= 4 and bool(result.reasons) == (row in refused)
        for way in (result.recourse, *result.alternatives):
            assert not {"age", "noise"} & way.changes.keys()
            assert model.predict(changed(X, row, way))[0] == way.says != result.answer
            assert model.predict_proba(changed(X, row, way)).max() == pytest.approx(way.probability)


def test_a_planted_reason_is_named_and_its_least_change_found():
    def rule(rows):
        return expit(40 * (0.5 - rows.debt))

    row = int(np.abs(X.debt - 0.7).argmin())
    result = unlid.explain(X, rule, row=row, labels="rejected,approved")
    assert f"for row {row}, mainly because debt is {X.debt[row]}." in result.finding
    assert [own.name for own in result.reasons] == ["debt"]
    assert 0.47 <= result.recourse.changes["debt"] < 0.5


def test_there_may_be_no_way_out():
    result = unlid.explain(X, lambda rows: (rows.age > 30) * 0.8 + 0.1, row=int(X.age.argmin()))
    assert result.recourse is None and "none found" in first_screen(result)
    assert "“age” looks like a protected attribute" in first_screen(result)


def test_a_rule_of_several_conditions_has_a_way_out():
    def rule(rows):
        return (rows.income > 60_000) & (rows.debt < 0.2) & (rows.job == "nurse") & (rows.noise > 0)

    row = int(
        np.flatnonzero((X.income < 5e4) & (X.debt > 0.3) & (X.job == "temp") & (X.noise < 0))[0]
    )
    result = unlid.explain(X, rule, row=row)
    assert (
        rule(changed(X, row, result.recourse)).all()
        and "%" not in result.finding.partition("row")[0]
    )


def test_columns_that_go_together_change_together():
    frame = pd.get_dummies(X[["income", "job"]], dtype=int).assign(
        loan=np.random.default_rng(0).integers(50, 300, len(X)) * 100,
        grade=X.town,
        points=(X.town == "north") * 2,
    )
    frame["ratio"] = (frame.loan / frame.income).round(2)

    def rule(rows):
        return expit(-8 * (rows.ratio - 0.4) - 2 * rows.job_temp + rows.points - 1)

    ways = 0
    for row in np.flatnonzero(rule(frame) < 0.5)[:8].tolist():
        result = unlid.explain(frame, rule, row=row, effort="quick")
        for way in (result.recourse, *result.alternatives):
            new, ways = changed(frame, row, way).iloc[0], ways + 1
            assert new.job_clerk + new.job_nurse + new.job_temp == 1
            assert new.ratio == pytest.approx(new.loan / new.income, abs=0.006)
            assert new.points == 2 * (new.grade == "north")
    assert ways > 12


def test_a_combination_that_never_occurs_is_no_way_out():
    frame = X.assign(hours=np.where(X.job == "temp", 10, np.where(X.noise > 0, 38, 40)))
    row = int(np.flatnonzero(X.job == "temp")[0])
    result = unlid.explain(frame, lambda rows: expit(rows.hours - 30), row=row, fixed="job")
    assert result.recourse is None


def test_a_way_out_keeps_to_what_ties_the_columns():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "amount": rng.integers(20, 300, 900) * 100,
            "term": rng.choice([12, 24, 36, 60], 900),
            "used": rng.random(900).round(2),
            "accounts": rng.integers(1, 12, 900),
            "SK_ID_CURR": rng.permutation(900),
            "late": np.where(np.arange(900) < 3, 8, rng.integers(0, 3, 900)),
        }
    ).eval("instalment = amount / term ** 0.9")
    frame = frame.assign(open=rng.integers(0, frame.accounts + 1), is_high=(frame.used > 0.7) * 1)

    def rule(rows):
        odd = 9 * (rows.late == 8) + rows.SK_ID_CURR / 200
        return expit(odd - rows.instalment / 300 - 2 * rows.used - rows.is_high + rows.open / 3 - 1)

    for row in np.flatnonzero(rule(frame) < 0.5)[:12].tolist():
        result = unlid.explain(frame, rule, row=row, effort="quick")
        for way in (result.recourse, *result.alternatives):
            new = changed(frame, row, way).iloc[0]
            assert new.instalment == pytest.approx(new.amount / new.term**0.9, rel=1e-3)
            assert new.open <= new.accounts and new.is_high == (new.used > 0.7)
            assert new.late < 8 and "SK_ID_CURR" not in way.changes


def test_copies_that_cancel_are_no_reason_and_no_average():
    frame = X.assign(square=np.square(X.age))
    row = int(np.argmin(X.debt - X.age / 1000))
    result = unlid.explain(frame, lambda rows: rows.age - np.sqrt(rows.square) - rows.debt, row=row)
    assert re.search("above the average of .*, mainly because debt is [0-9.]+$", result.finding)


@pytest.mark.parametrize("name", ["Nationalität", "estado_civil", "客户性别"])
def test_protected_names_in_other_languages(name):
    frame = X.rename(columns={"town": name})
    assert unlid.explain(frame, lambda rows: rows[name] == "north", row=0).recourse is None


def test_a_protected_column_does_not_limit_a_way_out():
    frame = X.assign(sex=np.where(X.debt > 0.4, "female", "male")).eval("debt = debt + noise / 50")
    row = int(frame.debt.argmax())
    way = unlid.explain(frame, lambda rows: rows.debt < 0.25, row=row).recourse
    assert 0.22 < way.changes["debt"] < 0.25


def test_refusals_are_not_compared_with_each_other(model, refused):
    with pytest.raises(unlid.InputError, match=r"for every row.* `background`"):
        unlid.explain(X.iloc[refused], model, row=0)


def test_a_refusal_above_the_average_still_has_a_reason(tmp_path):
    def rule(rows):
        return expit(20 * (0.1 - rows.debt))

    row, options = int(np.abs(X.debt - 0.15).argmin()), {"labels": "rejected,approved"}
    result = unlid.explain(X, rule, row=row, **options)
    assert ([own.name for own in result.reasons], result.reference) == (["debt"], "cutoff")
    every = unlid.explain(X, rule, reasons=tmp_path / "reasons.csv", effort="quick", **options)
    assert every.near_cutoff and not every.unexplained


def test_a_number_is_not_rounded_across_a_limit():
    frame = X.assign(income=X.income.astype(float).mask(X.index == 0, 29_999.99))
    assert "is 29,999.99" in unlid.explain(frame, lambda rows: rows.income >= 30_000, row=0).finding


def test_the_answer_follows_the_threshold(model):
    chances = model.predict_proba(X)[:, 0]
    row = int(np.abs(chances - 0.65).argmin())
    with pytest.raises(unlid.InputError, match="which class must reach"):
        unlid.explain(X, model, row=row, threshold=0.8)
    result = unlid.explain(X, model, row=row, threshold="approved=0.8", reference="cutoff")
    assert result.answer == "rejected" and "gets 65%; the cut-off is 80%" in result.finding
    assert model.predict_proba(changed(X, row, result.recourse))[0, 0] >= 0.8
    assert 0.8 <= 1 - result.start < 0.85


def test_a_models_own_threshold_is_its_answer():
    model = FixedThresholdClassifier(one_hot(LogisticRegression()), threshold=0.8).fit(X, Y)
    row = int(np.abs(model.predict_proba(X)[:, 1] - 0.65).argmin())
    result = unlid.explain(X, model, row=row)
    assert (result.answer, result.method) == ("class 0", "linear")
    assert model.predict(changed(X, row, result.recourse))[0] == 1


@pytest.mark.parametrize(
    "estimator", [LogisticRegression(), RandomForestClassifier(9, random_state=0)]
)
def test_of_several_classes_two_are_set_against_each_other(estimator):
    model = one_hot(estimator).fit(X, pd.qcut(X.debt, 3, ["low", "mid", "high"]).astype(str))
    row = int(X.debt.argmax())
    result = unlid.explain(X, model, row=row, target="low")
    assert re.search("says “high”.* not “low”.* because debt is", result.finding)
    assert result.base + sum(own.influence for own in result.features) == pytest.approx(
        result.raw, abs=1e-5
    )
    assert model.predict(changed(X, row, result.recourse))[0] == "low"


def test_a_value_is_set_against_the_average():
    model, row = one_hot(Ridge()).fit(X, X.income / 100 + 50 * X.debt), int(X.income.argmax())
    result = unlid.explain(X, model, row=row)
    assert result.value == pytest.approx(model.predict(X)[row]) and result.recourse is None
    assert (
        f"above the average of {model.predict(X).mean():.0f}, mainly because income"
        in result.finding
    )
    cut = unlid.explain(X, model, row=row, threshold=500)
    assert cut.answer == "500 or more" and model.predict(changed(X, row, cut.recourse))[0] < 500


def test_the_usual_answer_is_called_so():
    row = int(np.abs(X.debt - 0.6).argmin())
    finding = unlid.explain(X, lambda rows: expit(8 * (rows.debt - 0.75)), row=row).finding
    assert "as it does for 9" in finding and "For “class 1”: debt is" in finding
    assert "because" not in finding


def test_a_new_applicant_needs_others_to_compare_with(model, refused):
    row = X[refused[0] : refused[0] + 1]
    with pytest.raises(unlid.InputError, match="`background`"):
        unlid.explain(row, model, row=0)
    result, whole = (
        unlid.explain(row, model, row=0, background=X),
        unlid.explain(X, model, row=refused[0]),
    )
    assert (result.features, result.recourse) == (whole.features, whole.recourse)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"row": 800}, "no row 800.* 0 to 799"),
        ({"row": -1}, "no row -1"),
        ({"row": 1.5}, "whole number"),
        ({}, "give `row`"),
        ({"row": 1, "fixed": "incme"}, "Close names: “income”"),
        ({"row": 1, "regions": 4}, "`regions` is not for a table's row"),
        ({"row": 1, "target": "maybe"}, "no class 'maybe'"),
    ],
)
def test_bad_arguments(model, options, words):
    with pytest.raises(unlid.InputError, match=words):
        unlid.explain(X, model, **options)


def test_an_unseen_category_is_refused_in_the_row_and_told_elsewhere():
    model = one_hot(LogisticRegression(), handle_unknown="ignore").fit(X, Y)
    frame = X.assign(job=X.job.mask(X.index == 4, "pilot"))
    with pytest.raises(unlid.InputError, match="Row 4 has “pilot” in “job”"):
        unlid.explain(frame, model, row=4)
    assert "not fitted on: “pilot”" in first_screen(unlid.explain(frame, model, row=5))


def test_the_file_of_reasons_agrees_with_each_row(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame = X.drop(columns=["job", "town"]).rename(columns={"debt": "=debt"})
    model = XGBClassifier(n_estimators=9).fit(frame, Y)
    model.save_model("model.json")
    frame.assign(loan_number=[f"{10**20 + at}" for at in frame.index]).to_csv(
        "loans.csv", index=False
    )
    command = ["explain", "loans.csv", "--model", "model.json"]
    for wrong in (["--reasons", "out.csv"], ["--reasons", "loans.csv", "--refused", "0"]):
        with pytest.raises(SystemExit):
            main([*command, *wrong])
    main([*command, "--reasons", "out.csv", "--refused", "0"])
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        lines = [*csv.DictReader(file)]
    assert [int(line["row"]) for line in lines] == np.flatnonzero(
        model.predict(frame) == 0
    ).tolist()
    for line in lines[:5]:
        reasons = unlid.explain(frame, model, row=int(line["row"]), checks=False).reasons
        named = [line[f"reason {at}"] for at in (1, 2, 3, 4) if line[f"reason {at}"]]
        assert named == [own.name.replace("=", "'=") for own in reasons]
        assert int(line["loan_number"]) == 10**20 + int(line["row"])

    main([*command, "--row", "17", "--out", "row.json", "--out", "row.html"])
    from_file, from_frame = unlid.load("row.json"), unlid.explain(frame, model, row=17)
    assert (from_file.features, from_file.recourse) == (from_frame.features, from_frame.recourse)
    assert "The average row" in capsys.readouterr().out
