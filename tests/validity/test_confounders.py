import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.contingency_tables import StratifiedTable

import unlid
from examples import hungry_judge
from tests.tables import loans


def test_berkeley(shared):
    path = shared / "tables" / "UCBAdmissions.csv"
    result = unlid.confounders(
        path, group="Gender", outcome="Admit", positive="Admitted", weight="Freq"
    )
    (found,) = result.contrasts
    assert (found.crude_odds_ratio.value, found.adjusted.odds_ratio.value) == pytest.approx(
        (1.841, 0.905), abs=5e-4
    )
    tables = pd.read_csv(path).Freq.to_numpy().reshape(6, 2, 2)
    assert found.adjusted.odds_ratio.figures[1:] == pytest.approx(
        StratifiedTable(list(tables)).oddsratio_pooled_confint()
    )
    assert (found.adjusted.columns, found.adjusted.verdict) == (("Dept",), "vanishes")


def test_a_gap_that_income_accounts_for():
    (found,) = unlid.confounders(loans(), group="sex", outcome="repaid", drop="score").contrasts
    assert (found.group, found.adjusted.verdict, found.candidates[0].columns) == (
        "male",
        "vanishes",
        ("income",),
    )
    assert found.candidates[0].share.low < 1 < found.candidates[0].share.high
    assert {each.verdict for each in found.candidates[1:]} == {"survives"}


def test_a_reversal_and_a_stratum_with_no_overlap():
    generator = np.random.default_rng(0)
    ward = generator.integers(0, 3, 3000)
    treated = generator.random(3000) < np.array([0.2, 0.8, 1])[ward]
    table = pd.DataFrame(
        {
            "ward": np.array([*"abc"])[ward],
            "treated": treated,
            "days": 5 * ward - treated + generator.normal(size=3000),
        }
    )
    result = unlid.confounders(table, group="treated", outcome="days")
    adjusted = result.contrasts[0].adjusted
    assert (adjusted.verdict, adjusted.no_overlap) == ("reverses", ("c",))
    assert adjusted.effect.low < -1 < adjusted.effect.high
    assert (
        unlid.confounders(table.assign(treated=ward > 0), group="treated", outcome="days")
        .contrasts[0]
        .adjusted.verdict
        == "no overlap"
    )


def test_intervals_cover_a_known_slope():
    generator, covered = np.random.default_rng(0), 0
    for _ in range(100):
        kind = generator.integers(0, 20, 200)
        dose = kind / 5 + generator.normal(size=200)
        table = pd.DataFrame(
            {
                "kind": [f"k{each}" for each in kind],
                "dose": dose,
                "y": dose / 2 + kind * generator.normal(1, 0.3, 200),
            }
        )
        effect = (
            unlid.confounders(table, trend="dose", outcome="y", features="kind")
            .contrasts[0]
            .adjusted.effect
        )
        covered += effect.low < 0.5 < effect.high
    assert covered >= 91


def test_the_order_of_cases_draws_the_hungry_judge(tmp_path):
    (found,) = hungry_judge.main(tmp_path).contrasts
    assert found.points[0].crude > 0.9 > 0.45 > found.points[10].crude
    assert found.adjusted.share.value == pytest.approx(1, abs=0.15)
    cases = pd.read_csv(tmp_path / "judges.csv")
    assert cases.groupby("has_lawyer").granted.mean().tolist() == pytest.approx(
        [0.39, 0.67], abs=0.01
    )
