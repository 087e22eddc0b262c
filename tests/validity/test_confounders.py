import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from statsmodels.stats.contingency_tables import StratifiedTable

import unlid
from examples import hungry_judge
from tests.tables import first_screen, loans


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


def pay(size=800):
    """Women earn 3 less at equal years."""
    generator = np.random.default_rng(0)
    sex, years = generator.choice([*"FM"], size), generator.integers(0, 25, size)
    amount = 12 + years / 3 - 3 * (sex == "F") + generator.lognormal(0, 1, size)
    return pd.DataFrame({"sex": sex, "years": years, "pay": amount.round(2)})


@pytest.mark.parametrize(
    "restated",
    [
        lambda amount: np.log(amount).round(3),
        lambda amount: -1 / amount,
        lambda amount: amount.rank(),
        lambda amount: np.exp(amount / 3),
        lambda amount: amount > 15,
        lambda amount: pd.qcut(amount, 4, labels=["low", "fair", "good", "top"]),
    ],
)
def test_a_restatement_of_the_outcome_is_passed_over(restated):
    table = pay()
    result = unlid.confounders(table.assign(other=restated(table.pay)), group="sex", outcome="pay")
    adjusted = result.contrasts[0].adjusted
    assert (adjusted.columns, adjusted.effect.low < 3 < adjusted.effect.high) == (("years",), True)
    assert "“other” for restating the outcome" in first_screen(result)


def test_a_second_spelling_of_the_group_is_passed_over():
    table = pay().assign(is_male=lambda rows: rows.sex == "M")
    assert (
        unlid.confounders(table, group="sex", outcome="pay").contrasts[0].adjusted.verdict
        == "survives"
    )
    result = unlid.confounders(
        table.rename(columns={"is_male": "at_hq"}), group="sex", outcome="pay"
    )
    assert "cannot be told apart from “at_hq”" in result.report().finding


@pytest.mark.parametrize(("name", "noise"), [("x", 0), ("x", 10), ("credit_score", 60)])
def test_a_gap_that_runs_through_a_score_is_said_to(name, noise):
    generator = np.random.default_rng(0)
    sex = generator.choice([*"FM"], 1500)
    score = generator.normal(660 + 35 * (sex == "M"), 50).round()
    approved = score + generator.normal(0, noise, 1500) >= 670
    table = pd.DataFrame(
        {"sex": sex, name: score, "town": generator.choice([*"abc"], 1500), "approved": approved}
    )
    result = unlid.confounders(table, group="sex", outcome="approved")
    assert result.contrasts[0].adjusted.verdict == "runs through"
    assert f"runs through “{name}”" in result.report().finding


def test_the_wage_gap_is_near_that_of_least_squares(shared):
    table = pd.read_csv(shared / "tables" / "wages.csv")
    fitted = sm.OLS(table.wage, sm.add_constant(table.drop(columns=["wage", "lwage"]))).fit()
    (found,) = unlid.confounders(table, group="female", outcome="wage").contrasts
    assert found.adjusted.effect.value == pytest.approx(-fitted.params["female"], abs=0.3)


def test_the_debt_ratio_explains_part_of_the_gap_in_mortgages(shared):
    path, race, ratio = shared / "tables" / "hmda.csv", "applicant_race-1", "debt_to_income_ratio"
    table = pd.read_csv(path, dtype={ratio: str}, na_values=[""]).query(f"`{race}` in (3, 5)")
    black = (table[race] == 3).astype(float)
    crude, within = (
        sm.OLS(table.approved, design.assign(black=black)).fit().params["black"]
        for design in (
            table[[]].assign(one=1.0),
            pd.get_dummies(table[ratio].fillna("none"), dtype=float),
        )
    )
    result = unlid.confounders(path, group=race, outcome="approved", missing=[6, 7], features=ratio)
    found = result.contrasts[0]
    assert (found.group, found.reference) == ("3", "5")
    assert found.adjusted.share.value == pytest.approx(1 - within / crude)
    assert found.adjusted.share.value == pytest.approx(0.38, abs=0.01)


def test_hundreds_of_job_titles_are_held_fixed_as_least_squares_would():
    generator = np.random.default_rng(0)
    job, level = generator.integers(0, 200, 1600), generator.normal(size=200)
    is_male, years = (
        generator.random(1600) < 0.5 + 0.3 * np.tanh(level[job]),
        generator.integers(0, 30, 1600),
    )
    amount = 10 * level[job] + years / 4 + generator.normal(size=1600)
    table = pd.DataFrame(
        {"male": is_male, "job": [f"job {at}" for at in job], "years": years, "pay": amount}
    )
    fitted = sm.OLS(amount, pd.get_dummies(table.drop(columns="pay")).astype(float)).fit()
    effect = unlid.confounders(table, group="male", outcome="pay").contrasts[0].adjusted.effect
    assert effect.figures[1:] == pytest.approx(fitted.conf_int().loc["male"].tolist(), abs=0.03)


def test_what_follows_from_the_outcome_is_not_held_fixed():
    table, generator = loans(1500)[["sex", "town", "repaid"]], np.random.default_rng(1)
    is_filled = generator.random(1500) < 0.9
    table["reason"] = np.where(
        is_filled & (table.repaid == 0), generator.choice(["debt", "job"], 1500), ""
    )
    table["rate"] = np.where(is_filled & (table.repaid == 1), generator.normal(5, 1, 1500), np.nan)
    assert unlid.confounders(table, group="sex", outcome="repaid").contrasts[
        0
    ].adjusted.columns == ("town",)
    table = pay().assign(compa_ratio=lambda rows: rows.pay / (12 + rows.years / 3))
    assert unlid.confounders(table, group="sex", outcome="pay").contrasts[0].adjusted.columns == (
        "years",
    )
    result = unlid.confounders(
        table.rename(columns={"compa_ratio": "x"}).assign(x=table.pay - table.years),
        group="sex",
        outcome="pay",
    )
    assert "runs through" in result.finding and "“x”" in result.finding


def test_gaps_that_cancel_out_or_drown_are_no_all_clear():
    table = pay(2000).assign(team=np.arange(2000) % 2)
    opposed = table.assign(pay=table.pay + 6 * (table.sex == "F") * table.team)
    assert (
        "opposite directions within “team”"
        in unlid.confounders(opposed, group="sex", outcome="pay").finding
    )
    table.loc[table.sex.eq("F").idxmax(), "pay"] = 3000
    assert "the medians differ" in unlid.confounders(table, group="sex", outcome="pay").finding


def test_a_small_group_with_a_gap_is_compared_and_comes_first():
    table = pay(2000).assign(
        race=np.random.default_rng(1).choice([*"abcdefg"], 2000, p=[0.16] * 6 + [0.04])
    )
    table["pay"] -= 8 * (table.race == "g")
    assert (
        unlid.confounders(table, group="race", outcome="pay", features="years").contrasts[0].group
        == "g"
    )
