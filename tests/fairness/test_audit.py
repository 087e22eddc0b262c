import json

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from scipy import stats
from sklearn.metrics import accuracy_score, precision_score, roc_auc_score
from statsmodels.stats.contingency_tables import StratifiedTable

import unlid
from benchmarks.false_gaps import false_gaps
from unlid.fairness.audit import passes
from unlid.fairness.audit.audit import EXAMPLE

COMPAS = {"score": "decile_score", "threshold": 5, "outcome": "two_year_recid"}


@pytest.fixture(scope="module")
def people():
    table = pd.read_csv(EXAMPLE)
    return table.loc[table.index.repeat(table.pop("count"))].reset_index(drop=True)


@pytest.fixture(scope="module")
def compas():
    return unlid.audit(example=True)


def audit(rows, **options):
    """From (group, decision, outcome, people)."""
    frame = pd.DataFrame(rows, columns=[*"gdyn"])
    return unlid.audit(
        frame,
        **{"group": "g", "decision": "d", "outcome": "y", "weight": "n", "min_group": 1} | options,
    )


def matrix(group):
    return group.tn, group.fp, group.fn, group.tp


def test_propublicas_counts(compas):
    race = compas.table("race")
    assert matrix(race["African-American"]) == (990, 805, 532, 1369)
    assert matrix(race["Caucasian"]) == (1139, 349, 461, 505)
    assert matrix(race.overall) == (2681, 1282, 1216, 2035)
    assert race.criteria["equalized_odds"] == "gap"
    assert "44.8% of “African-American”" in compas.report().finding


def test_rows_give_what_their_counts_give(compas, shared):
    options = {"group": ["race", "sex"], "reference": "caucasian", "effect": "harms"}
    assert (
        unlid.audit(shared / "tables" / "compas.csv", **options, **COMPAS).tables == compas.tables
    )


def test_values_equal_fairlearns_and_tests_scipys(people):
    compas = unlid.audit(example=True, min_group=1)
    theirs = metrics.MetricFrame(
        metrics={
            "selection": metrics.selection_rate,
            "true_positive": metrics.true_positive_rate,
            "false_positive": metrics.false_positive_rate,
            "false_negative": metrics.false_negative_rate,
            "precision": lambda y, d: precision_score(y, d, zero_division=np.nan),
            "accuracy": accuracy_score,
        },
        y_true=people.two_year_recid,
        y_pred=(people.decile_score >= 5).astype(int),
        sensitive_features=people[["race", "sex"]],
    ).by_group
    ours = pd.DataFrame(compas.records()).set_index("group").loc[[*theirs.index], theirs.columns]
    np.testing.assert_allclose(ours.to_numpy(float), theirs.to_numpy(float))
    race = compas.table("race")
    tables = [[each.fp, each.tn] for each in (race["Hispanic"], race["Caucasian"])]
    assert race["Hispanic"].gaps["false_positive"].p_value == pytest.approx(
        stats.fisher_exact(tables).pvalue
    )


def test_auc_and_calibration_equal_their_references(compas, people):
    for group in compas.table("race"):
        own = people[people.race == group.group[0]]
        assert group.scores.auc.value == pytest.approx(
            roc_auc_score(own.two_year_recid, own.decile_score)
        )
    strata = [
        pd.crosstab(each.sex, each.two_year_recid).to_numpy()
        for _, each in people.groupby("decile_score")
    ]
    weights = [each.sum(1).prod() / each.sum() for each in strata]
    gap = compas.table("sex")["Female"].gaps["calibration"]
    differences = [-np.diff(each[:, 1] / each.sum(1))[0] for each in strata]
    assert gap.difference.value == pytest.approx(np.average(differences, weights=weights))
    statistic = StratifiedTable(strata).test_null_odds(correction=True).statistic
    assert stats.chi2.isf(gap.p_value, 1) == pytest.approx(statistic, rel=0.15)


def test_an_undefined_rate_is_no_gap_and_a_few_people_no_headline():
    result = audit([("a", 1, 1, 5000), ("a", 0, 0, 5000), ("b", 0, 0, 2), ("c", 1, 0, 1)])
    (table,) = result.tables
    assert (
        table["b"].rates["false_negative"].value
        is table["c"].gaps["false_positive"].ratio.value
        is None
    )
    assert table["b"].rates["false_positive"].high > 0.8
    assert table["b"].gaps["selection"].verdict == "too few"
    assert table["b"].gaps["selection"].needed == pytest.approx(1.96**2 * 0.25 / 0.05**2, rel=0.1)
    assert "undefined: no positive outcome" in result._repr_html_()


@pytest.mark.parametrize(
    ("selected", "size", "verdict"),
    [(0.5, 100, "too few"), (0.52, 100_000, "no gap"), (0.6, 100_000, "gap"), (0.6, 20, "too few")],
)
def test_verdicts(selected, size, verdict):
    rows = [
        ("a", 1, 0, 10**6),
        ("a", 0, 0, 10**6),
        ("b", 1, 0, round(size * selected)),
        ("b", 0, 0, round(size - size * selected)),
    ]
    assert audit(rows, outcome=None).tables[0].criteria == {"demographic_parity": verdict}


def test_the_number_needed_is_enough():
    def gap(size):
        rows = [
            ("a", 1, 0, 3000),
            ("a", 0, 0, 7000),
            ("b", 1, 0, round(0.31 * size)),
            ("b", 0, 0, round(0.69 * size)),
        ]
        return audit(rows).tables[0]["b"].gaps["selection"]

    needed = gap(100).needed
    assert (gap(0.7 * needed).verdict, gap(1.2 * needed).verdict) == ("too few", "no gap")


def test_a_rare_decision_three_times_as_often_is_the_finding():
    rows = [("a", 1, 0, 300), ("a", 0, 0, 9700), ("b", 1, 0, 100), ("b", 0, 0, 9900)]
    assert (
        "“g b” got a positive decision 0.33 times as often"
        in audit(rows, outcome=None).report().finding
    )


@pytest.mark.parametrize("spread", [0, 1])
@pytest.mark.parametrize("rarity", [0, 3])
def test_fair_scores_over_50_groups_are_seldom_called_unfair(spread, rarity):
    assert false_gaps(60, rarity, spread) <= 3


def test_miscalibration_that_cancels_out_is_found():
    rows = [("a", 0.2, 1, 200), ("a", 0.2, 0, 800), ("a", 0.8, 1, 800), ("a", 0.8, 0, 200)]
    rows += [("b", score, outcome, 500) for score in (0.2, 0.8) for outcome in (0, 1)]
    (table,) = audit(rows, decision=None, score="d", threshold=0.5).tables
    assert table["b"].gaps["calibration"].difference.value == pytest.approx(0)
    assert table.criteria["calibration"] == "gap"


def test_missing_values_are_counted():
    rows = [
        ("a", 1, 1, 4),
        ("None", 0, None, 3),
        (None, 1, 0, 9),
        ("a", None, 1, 2),
        ("NA", 0, 0, 1),
    ]
    result = audit(rows)
    (table,) = result.tables
    assert {each.group: each.count for each in table} == {
        ("a",): 4,
        ("None",): 3,
        ("NA",): 1,
        (None,): 9,
    }
    assert (table.reference, matrix(table["None"]), table[None].impact) == (
        ("a",),
        (0, 0, 0, 0),
        {},
    )
    assert (result.count, result.left_out, len(result.notes)) == (17, {"with no “d”": 1}, 2)
    assert result.to_dict()["tables"][0]["groups"][-1]["group"] == [None]


def test_each_class_is_set_against_the_rest():
    rows = [
        ("a", "low", "low", 5),
        ("a", "mid", "High", 3),
        ("b", "high", "high", 2),
        ("b", "Low", "mid", 7),
    ]
    result = audit(rows)
    assert [each.decision.lower() for each in result.tables] == ["high", "low", "mid"]
    assert matrix(result.table("g", decision="mid").overall) == (7, 3, 7, 0)
    assert matrix(audit(rows, positive=["mid", "high"]).tables[0].overall) == (5, 0, 7, 5)
    assert "for “mid”" in result._repr_html_()


def test_each_column_may_have_its_own_positive_value():
    rows = [("a", "Approve", 0, 50), ("b", "Deny", 1, 70), ("b", "Deny", 0, 1)]
    with pytest.raises(unlid.InputError, match="opposite ways"):
        audit(rows, positive="approve")
    for positive in (["approve", "y=0"], {"d": "Approve", "y": False}):
        assert matrix(audit(rows, positive=positive).tables[0].overall) == (70, 0, 1, 50)


def test_impact_ratios_both_ways_and_at_exactly_four_fifths():
    rows = [("a", 1, 0, 600), ("a", 0, 0, 400), ("b", 1, 0, 480), ("b", 0, 0, 520), ("c", 1, 0, 3)]
    (table,) = audit(rows).tables
    assert table.most_favoured == {"helps": ("a",), "harms": ("b",)}
    assert (table["b"].impact["helps"].ratio.value, table["b"].impact["helps"].below) == (
        pytest.approx(0.8),
        False,
    )
    assert (table["a"].impact["harms"].ratio.value, table["a"].impact["harms"].below) == (
        pytest.approx(40 / 52),
        True,
    )
    assert [*audit(rows, effect="helps").tables[0]["a"].impact] == ["helps"]


def test_the_least_gaps_are_the_least(compas):
    """By brute force, over every way to part the two groups' rates around their means."""
    race = compas.table("race")
    pair = [race[race.impossibility.group], race["Caucasian"]]
    base, true, false = (
        np.array([each.rates[name].value for each in pair])
        for name in ("base", "true_positive", "false_positive")
    )
    by = np.stack(np.meshgrid(*[np.linspace(-0.2, 0.2, 801)] * 2), -1).reshape(-1, 2)
    hits = base * (true.mean() + by[:, :1] * [0.5, -0.5])
    selected = hits + (1 - base) * (false.mean() + by[:, 1:] * [0.5, -0.5])
    gaps = {
        "equalized_odds": np.abs(by).max(1),
        "demographic_parity": np.ptp(selected, axis=1),
        "predictive_parity": np.ptp(hits / selected, axis=1),
    }
    for each in race.impossibility.conflicts:
        least = gaps[each.remaining][gaps[each.closed] < 3e-4].min()
        assert each.gap.value == pytest.approx(least, abs=1e-3)
        assert each.gap.low < each.gap.value < each.gap.high


def test_a_perfect_classifier_meets_all_but_parity():
    (table,) = audit(
        [("a", 1, 1, 5000), ("a", 0, 0, 5000), ("b", 1, 1, 1000), ("b", 0, 0, 4000)]
    ).tables
    assert [*table.criteria.values()] == ["gap", *["no gap"] * 4]
    assert [each.gap.value for each in table.impossibility.conflicts] == [0.3, 0, None, 0]


@pytest.mark.parametrize("threshold", [0.7, None])
@pytest.mark.parametrize("kind", ["float64", "float32", "str"])
def test_merging_scores_changes_no_decision(threshold, kind, monkeypatch):
    monkeypatch.setattr(passes, "_EXACT_ROWS", 1000)
    generator = np.random.default_rng(0)
    score = np.r_[generator.random(40_000), [0.7] * 9].round(6)
    frame = pd.DataFrame({"s": score.astype(kind), "y": generator.random(len(score)) < score})
    frame["income"] = generator.lognormal(10, 1, len(score))
    result = unlid.audit(frame, group="income", score="s", threshold=threshold, outcome="y")
    (table,) = result.tables
    chosen = score >= threshold if threshold else score > np.median(score)
    bands = np.digitize(frame.income, [10_000, 20_000, 50_000])
    assert [each.group[0] for each in table][::3] == ["under 10,000", "50,000 and over"]
    assert [each.selected for each in table] == np.bincount(bands, chosen).tolist()
    assert table.overall.scores.auc.value == pytest.approx(roc_auc_score(frame.y, score), abs=1e-4)
    assert "Near scores were merged" in result.reading[-1]


def test_numbers_are_cut_into_bands_unless_they_are_names():
    rows = [(age, age % 2, 0, 10) for age in range(18, 70)] + [("90+", 1, 0, 5), (999, 1, 0, 2)]
    rows = [(str(age), *rest) for age, *rest in rows]
    (table,) = audit(rows, bands={"g": [25, 45]}, missing=999).tables
    sizes = {"under 25": 70, "25 to 44": 200, "45 and over": 255, None: 2}
    assert {each.group[0]: each.count for each in table} == sizes
    assert len(audit(rows, bands="g=none").tables[0].groups) == 54


@pytest.mark.parametrize(
    ("rule", "failed"),
    [
        ("gap", True),
        ("Equalized odds", True),
        ("false-positive-rate > 30%", False),
        ("false_positive>0.2", True),
        ("four-fifths", True),
        ("four-fifths<0.3", False),
        ("too-few", True),
    ],
)
def test_gates(rule, failed):
    result = unlid.audit(example=True, fail_if=rule)
    assert result.failed == bool(result.gates[0].reason) == failed


def planted(seed, strength):
    generator, size = np.random.default_rng(seed), 8000
    frame = pd.DataFrame(
        {"g": generator.choice([*"ab"], size), "id": [f"p{at}" for at in range(size)]}
    )
    frame["town"], frame["age"] = (
        generator.choice([*"vwxyz"], size),
        generator.integers(18, 80, size),
    )
    frame["y"], frame["noise"] = generator.random(size) < 0.4, generator.normal(size=size)
    frame["years"], frame["verdict"] = frame.age, np.where(frame.y, "guilty", "clear")
    is_hard = (frame.town == "x") & (frame.age >= 50)
    frame["d"] = frame.y ^ (generator.random(size) < 0.1 + strength * is_hard)
    return unlid.audit(frame, group="g", decision="d", outcome="y", slices=True)


def test_a_planted_slice_is_found_once():
    result = planted(0, 0.4)
    (found,) = result.slices
    assert found.conditions == ("town is x", "age is 50 and over")
    assert found.error.low < 0.5 < found.error.high
    assert "“verdict” for restating" in " ".join(result.notes)
    assert "p123" not in json.dumps(result.to_dict())
    assert planted(0, 0.4).slices == result.slices


def test_noise_gives_no_slices():
    assert sum(bool(planted(seed, 0).slices) for seed in range(20)) <= 1


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([("a", "hire", 1, 1), ("b", "pass", 1, 1)], {}, "holds “hire”, “pass”. Say which"),
        ([("a", 0.2, 1, 1), ("b", 0.7, 1, 1), ("b", 0.5, 1, 1)], {}, "If these are scores"),
        ([("a", 1, 1, 1.5), ("b", 0, 1, 1)], {}, "Survey weights"),
        ([("a", 1, 1, 1), ("A ", 0, 1, 1)], {}, "no groups to compare"),
        ([(f"p{at}", 1, 1, 1) for at in range(30)], {}, "name people"),
        ([], {}, "no rows"),
        (None, {"decision": None, "score": "d", "threshold": 50}, "runs from 0 to 1"),
        (None, {"decision": None}, "`decision`, or of scores"),
        (None, {"threshold": 1}, "without `decision`"),
        (None, {"group": "D"}, "named twice"),
        (None, {"group": None}, "with `group`"),
        (None, {"reference": "c"}, "has “a”, “b”"),
        (None, {"positive": "hired"}, "in no column"),
        (None, {"tolerance": 5}, "0.05 or 5%"),
        (None, {"bands": "25,45"}, "age=25,45"),
        (None, {"fail_if": "unfair"}, "equalized-odds"),
        (None, {"fail_if": "four-fifths"}, "needs `effect`"),
        (None, {"slices": True, "outcome": None}, "needs `outcome`"),
    ],
)
def test_mistakes_are_named(rows, options, message):
    with pytest.raises(unlid.InputError, match=message):
        audit([("a", 1, 1, 1), ("b", 0, 1, 1)] if rows is None else rows, **options)
