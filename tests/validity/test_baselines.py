import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score

import unlid
from tests.tables import loans

LOANS = loans(2000)


def test_compas_needs_two_columns(shared):
    result = unlid.baselines(
        shared / "tables" / "compas.csv",
        outcome="two_year_recid",
        score="decile_score",
        threshold=5,
    )
    assert result["few"].columns == ("age", "priors_count")
    figures = [
        result[name].measures[key].value
        for name in ("few", "decile_score")
        for key in ("auc", "accuracy")
    ]
    assert figures == pytest.approx([0.723, 0.677, 0.702, 0.654], abs=0.003)


def test_elec_is_best_predicted_by_its_last_label(shared):
    result = unlid.baselines(shared / "tables" / "elec.csv", outcome="class", time="row")
    assert [
        result[name].measures["accuracy"].value for name in ("last", "linear")
    ] == pytest.approx([0.862, 0.710], abs=0.003)
    assert result.entries[0].kind == "last"


def test_your_predictions_are_scored_as_scikit_learn_would():
    result = unlid.baselines(
        LOANS.assign(guess=LOANS.score > 0.9), outcome="repaid", score="score", decision="guess"
    )
    assert result["score"].measures["auc"].value == pytest.approx(
        roc_auc_score(LOANS.repaid, LOANS.score)
    )
    assert result["guess"].measures["accuracy"].value == np.mean(
        (LOANS.score > 0.9) == LOANS.repaid
    )
    result = unlid.baselines(
        LOANS.drop(columns="score").assign(own=LOANS.repaid), outcome="income", score="own"
    )
    assert result["own"].measures["r2"].value == pytest.approx(
        r2_score(LOANS.income, LOANS.repaid), abs=0.005
    )


@pytest.mark.parametrize("outcome", ["town", "age"])
def test_noise_is_not_predictable(outcome):
    assert unlid.baselines(LOANS, outcome=outcome).report().finding.startswith("Nothing predicts")


@pytest.mark.parametrize("mark", ["paid", 1.0])
def test_a_leak_is_flagged(mark):
    result = unlid.baselines(
        LOANS.assign(closed=np.where(LOANS.repaid, mark, None)), outcome="repaid"
    )
    assert result.leaks == ("closed",)
    assert (
        result["without leaks"].measures["auc"].value < 0.9 < result["trees"].measures["auc"].value
    )


def test_two_columns_that_add_up_to_the_outcome_are_flagged(shared):
    bikes = pd.read_csv(shared / "tables" / "bike-hour.csv")[:3000]
    assert unlid.baselines(bikes, outcome="cnt", time="dteday").leaks == ("casual", "registered")


def test_a_split_by_group_stops_a_model_from_recognising_people():
    generator = np.random.default_rng(0)
    person = np.arange(60).repeat(20)
    table = pd.DataFrame(
        {
            "person": person,
            "height": generator.normal(size=60)[person],
            "ill": generator.integers(0, 2, 60)[person],
        }
    )
    assert unlid.baselines(table, outcome="ill", drop="person")["trees"].measures["auc"].value > 0.9
    honest = unlid.baselines(table, outcome="ill", split_by="person")["trees"].measures["auc"]
    assert honest.low < 0.5 < honest.high


def test_the_learning_curve_tells_whether_rows_would_help():
    generator = np.random.default_rng(0)
    inputs = generator.normal(size=(400, 40))
    table = (
        pd.DataFrame(inputs).add_prefix("x").assign(y=inputs.sum(1) + generator.normal(0, 4, 400))
    )
    assert "would probably help" in unlid.baselines(table, outcome="y").report().summary[-1]
    assert "would add little" in unlid.baselines(loans(), outcome="repaid").report().summary[-1]
