from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from fairlearn.metrics import demographic_parity_difference, equalized_odds_difference
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import unlid
from tests.tables import adult, loans
from unlid.fairness.mitigate.criteria import STRATA
from unlid.fairness.mitigate.thresholds import ThresholdCurve, group_thresholds, shared_threshold

LOANS = loans()
INPUTS = LOANS[["income", "age"]].assign(job=LOANS.job == "nurse").to_numpy(float)


def mitigate(table=LOANS, **options):
    return unlid.mitigate(table, **{"group": "sex", "outcome": "repaid", "drop": "score"} | options)


@pytest.mark.filterwarnings("ignore:Without groups")
@parametrize_with_checks([unlid.FairLogisticRegression()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_without_a_penalty_it_is_logistic_regression():
    ours = unlid.FairLogisticRegression(strength=0).fit(INPUTS, LOANS.repaid, LOANS.sex)
    theirs = LogisticRegression(tol=1e-9, max_iter=1000).fit(INPUTS, LOANS.repaid)
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-3)


@pytest.mark.parametrize(
    ("criterion", "measure"),
    [
        ("demographic-parity", demographic_parity_difference),
        ("equalized_odds", equalized_odds_difference),
    ],
)
def test_a_pipeline_closes_the_gap_in_decisions_over_crossed_groups(criterion, measure):
    groups = LOANS[["sex"]].assign(old=LOANS.age > 50)
    pipeline = make_pipeline(
        StandardScaler(), unlid.FairLogisticRegression(criterion, tolerance=0.08)
    )
    decisions = pipeline.fit(INPUTS, LOANS.repaid, fairlogisticregression__groups=groups).predict(
        INPUTS
    )
    assert measure(LOANS.repaid, decisions, sensitive_features=groups) == pytest.approx(
        pipeline[-1].gap_
    )
    assert (pipeline[-1].gap_ <= 0.08, pipeline[-1].strength_ > 0) == (True, True)
    assert np.mean(decisions == LOANS.repaid) > 0.7


@pytest.mark.parametrize("criterion", STRATA)
def test_the_torch_penalty_has_the_estimators_optimum(criterion):
    matrix = StandardScaler().fit_transform(INPUTS)
    fitted = unlid.FairLogisticRegression(criterion, strength=3, C=1e9).fit(
        matrix, LOANS.repaid, LOANS.town + LOANS.sex
    )
    weights = torch.tensor(np.r_[fitted.coef_[0], fitted.intercept_], requires_grad=True)
    logits, truth = (
        torch.tensor(matrix) @ weights[:-1] + weights[-1],
        torch.tensor(LOANS.repaid.to_numpy(float)),
    )
    loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, truth)
    penalty = unlid.FairnessPenalty(criterion, 3)(
        logits, torch.tensor((LOANS.town + LOANS.sex).factorize()[0]), truth
    )
    (alone,), (both,) = (
        torch.autograd.grad(each, weights, retain_graph=True) for each in (loss, loss + penalty)
    )
    assert both.abs().max() < 1e-3 < alone.abs().max() / 5


@given(st.integers(0, 10**6), st.sampled_from([*STRATA]), st.sampled_from([0, 0.1, 0.3]))
def test_thresholds_are_the_best_of_all(seed, criterion, tolerance):
    generator = np.random.default_rng(seed)
    group_ids, score = np.arange(45) % 3, generator.integers(0, 6, 45).astype(float)
    outcome = (generator.random(45) < (score + group_ids) / 8).astype(int)

    def right(thresholds):
        decisions = score >= np.array(thresholds)[group_ids]
        for stratum in STRATA[criterion]:
            counted = [
                (group_ids == each) & (stratum is None or outcome == stratum) for each in range(3)
            ]
            if (
                np.ptp([decisions[each].mean() for each in counted if each.any()])
                > tolerance + 1e-9
            ):
                return -1
        return (decisions == outcome).sum()

    curves = [
        ThresholdCurve.of(score[group_ids == each], outcome[group_ids == each], criterion)
        for each in range(3)
    ]
    assert right(group_thresholds(curves, tolerance)) == max(
        map(right, product(range(7), repeat=3))
    )
    shared = shared_threshold(score, outcome, group_ids, criterion, tolerance)
    assert right([shared] * 3) == max(right([each] * 3) for each in range(7))


@pytest.mark.parametrize("options", [{}, {"score": "score", "method": "group-thresholds"}])
def test_the_saved_rule_gives_the_figures_that_were_shown(options, tmp_path):
    table = LOANS.assign(test=LOANS.index % 3 == 0)
    result = mitigate(table, held_out="test", **options)
    new = table[table.test].assign(sex=lambda rows: rows.sex.str.upper())
    new.drop(columns=["repaid"] + ["sex"] * (not options)).to_csv(
        tmp_path / "new.csv", sep=";", decimal=","
    )
    decisions = unlid.load(result.save(tmp_path / "rule.json")).apply(
        tmp_path / "new.csv", tmp_path / "out.csv"
    )
    gap = demographic_parity_difference(new.repaid, decisions, sensitive_features=new.sex)
    assert result.chosen.gaps["demographic_parity"].value == pytest.approx(gap)
    assert result.chosen.accuracy.value == pytest.approx(np.mean(decisions == new.repaid))
    assert gap < 0.05 < 0.3 < result.frontier[0].gaps["demographic_parity"].value
    assert pd.read_csv(tmp_path / "out.csv").decision.tolist() == decisions.tolist()
    with pytest.raises(unlid.InputError, match="never overwrites"):
        result.apply(tmp_path / "new.csv", tmp_path / "new.csv")


def test_scores_get_one_threshold_unless_more_are_named():
    result = mitigate(score="score", tolerance=0.3)
    assert (result.method, result.thresholds.cutoffs) == ("threshold", ())
    assert result.apply(pd.DataFrame({"score": [1, None, 0], "x": 1}))[1:] == pytest.approx(
        [np.nan, 0], nan_ok=True
    )


def test_bands_hold_for_new_rows_and_a_new_group_gets_the_default():
    result = mitigate(
        group=["sex", "age"], bands="age=40", score="score", method="group-thresholds"
    )
    rule = result.thresholds
    young = next(each.threshold for each in rule.cutoffs if each.group == ("male", "under 40"))
    new = pd.DataFrame(
        {
            "sex": ["male", "male", "x", "x"],
            "age": 39.5,
            "score": [young, young - 1e-6, rule.default, rule.default - 1e-6],
        }
    )
    assert result.apply(new).tolist() == [1, 0, 1, 0]


def test_adult(shared):
    result = unlid.mitigate(adult(shared), group="sex", outcome="income", held_out="test")
    before, after = result.frontier[0], result.chosen
    assert (before.accuracy.value, before.gaps["demographic_parity"].value) == pytest.approx(
        (0.852, 0.167), abs=0.004
    )
    assert after.gaps["demographic_parity"].value < 0.014
    assert after.accuracy.value > 0.83
    assert "equalized odds widens" in " ".join(result.report().summary)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (LOANS[:50], {}, "at least 200"),
        (LOANS.assign(repaid=1), {}, "single class"),
        (LOANS.assign(score=0.5), {"score": "score"}, "constant"),
        (LOANS.assign(score=-LOANS.score), {"score": "score"}, "negative outcome"),
        (LOANS[["sex", "repaid", "score"]].assign(x=1), {}, "for being constant"),
        (LOANS, {"method": "group-thresholds"}, "need a `score`"),
        (LOANS, {"criterion": "calibration"}, "equalized-odds"),
    ],
)
def test_mistakes_are_named(table, options, message):
    with pytest.raises(unlid.InputError, match=message):
        mitigate(table, **options)
