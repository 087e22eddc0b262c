"""An audit gives no all-clear that its figures do not support."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import unlid
from tests.tables import counted, first_screen
from unlid.cli import main
from unlid.fairness.audit import passes


def audit(rows, **options):
    return unlid.audit(
        counted(rows), **{"group": "group", "decision": "hired", "weight": "n"} | options
    )


def exit_code(table, options, folder):
    table.to_csv(folder / "table.csv", index=False)
    try:
        main(["audit", str(folder / "table.csv"), "--json", *options.split()])
    except SystemExit as stop:
        return stop.code
    return 0


def test_nobody_above_the_median_asks_for_a_threshold():
    table = pd.DataFrame({"g": [*"aabb"], "stars": [4, 2, 4, 2], "n": [80, 20, 30, 70]})
    options = {"group": "g", "score": "stars", "weight": "n", "effect": "helps"}
    with pytest.raises(
        unlid.InputError, match=r"Nobody is above the median of 4.*`threshold`, such as 4"
    ):
        unlid.audit(table, **options)
    with pytest.raises(unlid.InputError, match="everyone the same decision"):
        unlid.audit(table, threshold=2, **options)
    assert unlid.audit(table, threshold=4, fail_if="four-fifths", **options).failed


@pytest.mark.parametrize("said_no", [0, 4])
def test_a_blank_that_may_mean_no_is_asked_about(said_no):
    hired = ["Y"] * 180 + [""] * 120 + ["Y"] * 60 + [""] * (140 - said_no) + ["N"] * said_no
    table = pd.DataFrame({"sex": ["M"] * 300 + ["F"] * 200, "hired": hired})
    options = {"group": "sex", "decision": "hired", "effect": "helps"}
    with pytest.raises(unlid.InputError, match="`blank` 'hired=no'"):
        unlid.audit(table, **options)
    for blank in ("no", "hired=no", {"hired": False}):
        result = unlid.audit(table, blank=blank, **options)
        assert result.tables[0]["F"].impact["helps"].ratio.value == pytest.approx(0.5)
        assert "blanks count as no" in first_screen(result)
    table["x"] = np.arange(500) % 3
    found = unlid.confounders(table, group="sex", outcome="hired", blank="no").contrasts[0]
    assert found.crude.value == pytest.approx(0.3)


def test_blanks_that_change_nothing_need_no_option():
    table = pd.DataFrame({"g": [*"ab"] * 600, "hired": ["yes", "yes", "no", "no", "", ""] * 200})
    assert unlid.audit(table, group="g", decision="hired").left_out == {"with no “hired”": 400}


@pytest.mark.parametrize(
    ("rows", "rule", "code"),
    [
        ([("a", 50, 50), ("b", 40, 40)], "four-fifths", 2),
        ([("a", 0, 50), ("b", 0, 40)], "gap", 2),
        ([("a", 20, 30), ("b", 15, 30)], "gap", 2),
        ([("a", 500, 1000), ("b", 3, 9)], "four-fifths", 2),
        ([("a", 500, 1000), ("b", 0, 4)], "four-fifths", 2),
        ([("a", 500, 1000), ("b", 480, 1000)], "gap", 0),
        ([("a", 500, 1000), ("b", 480, 1000)], "too-few", 1),
        ([("a", 8, 5000), ("b", 3, 5000)], "gap", 2),
        ([("a", 20, 30), ("b", 15, 30)], "gap --fail-if four-fifths", 1),
        ([("a", 2000, 4000), ("b", 2010, 4000), ("c", 4, 9)], "gap --fail-if four-fifths", 0),
    ],
)
def test_a_gate_never_passes_what_it_could_not_judge(rows, rule, code, tmp_path, capsys):
    options = f"--group group --decision hired --weight n --effect helps --fail-if {rule}"
    assert exit_code(counted(rows), options, tmp_path) == code
    assert code != 2 or "--" in capsys.readouterr().err


def test_a_gate_that_was_not_judged_is_no_pass_in_python():
    result = audit([("a", 20, 30), ("b", 15, 31)], fail_if="gap")
    assert result.report().finding.startswith("This cannot be judged")
    assert "66.7% of “group a” got a positive decision, against 48.4%" in first_screen(result)
    with pytest.raises(unlid.InputError, match="cannot be judged"):
        _ = result.failed


@pytest.mark.parametrize("unknown", ["", "Prefer not to say"])
def test_people_of_unknown_group_set_no_benchmark_and_no_headline(unknown):
    rows = [("White", 150, 300), ("Black", 100, 250), ("Asian", 45, 60), (unknown, 4900, 5000)]
    result = audit(rows, effect="helps")
    (table,) = result.tables
    ratios = [table[name].impact["helps"].ratio.value for name in ("White", "Black")]
    assert (ratios, table.reference) == (pytest.approx([2 / 3, 8 / 15]), ("White",))
    assert "unknown" not in result.report().finding


def test_the_headline_is_the_sure_gap_that_touches_most_people():
    rows = [("big", 8000, 10_000), ("many", 3500, 5000), ("few", 2, 400)]
    assert audit(rows).report().finding.startswith("70.0% of “many”")


def test_a_sure_difference_near_the_tolerance_has_its_own_words():
    result = audit([("men", 18_000, 30_000), ("women", 13_825, 25_000)])
    assert result.tables[0].criteria == {"demographic_parity": "borderline"}
    assert "beyond chance, and close to the tolerance of 5 points" in result.report().finding
    assert "too few" not in result._repr_html_().lower()


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [(150, 50, "gap"), (4850, 4950, "gap"), (8, 3, "too few"), (300, 305, "no gap")],
)
def test_rare_events_are_judged_by_their_ratio(first, second, verdict):
    result = audit([("a", first, 5000), ("b", second, 5000)])
    assert result.tables[0].criteria == {"demographic_parity": verdict}
    assert ("times as often as" in result.report().finding) == (verdict == "gap")


@pytest.mark.parametrize("overrides", [0, 6])
def test_error_rates_are_withheld_where_only_the_approved_have_an_outcome(overrides):
    rows = [(sex, "yes", repaid, size) for sex in "MF" for repaid, size in ((1, 2700), (0, 300))]
    rows += [
        (sex, "no", repaid, size) for sex in "MF" for repaid, size in ((None, 2000), (0, overrides))
    ]
    table = pd.DataFrame(rows, columns=["sex", "approved", "repaid", "n"])
    options = {"group": "sex", "decision": "approved", "outcome": "repaid", "weight": "n"}
    result = unlid.audit(table, fail_if="equalized-odds", **options)
    (found,) = result.tables
    assert found["F"].rates["false_negative"].value is found.overall.rates["accuracy"].value is None
    assert [*found.criteria.values()] == ["no gap", "withheld", "withheld", "no gap", "withheld"]
    assert "error rates cannot be known" in result.report().finding
    assert not result.gates[0].judged


@pytest.fixture(scope="module")
def risks():
    generator = np.random.default_rng(0)
    sex = generator.choice([*"FM"], 4000)
    risk = generator.beta(2 + (sex == "F"), 8).round(3)
    defaulted = (generator.random(4000) < risk).astype(int)
    return pd.DataFrame({"sex": sex, "pd": risk, "approved": risk <= 0.25, "defaulted": defaulted})


def test_a_score_where_lower_is_better_is_read_from_the_decisions(risks):
    options = {"group": "sex", "score": "pd", "outcome": "defaulted", "positive": "defaulted=0"}
    result = unlid.audit(risks, decision="approved", reference="M", **options)
    (table,) = result.tables
    assert table.overall.scores.auc.value == pytest.approx(roc_auc_score(risks.defaulted, risks.pd))
    assert "A lower “pd” counts as more positive" in first_screen(result)
    charts = [
        chart
        for section in result.report().sections
        for block in section.blocks
        for chart in getattr(block, "charts", ())
    ]
    (line,) = next(chart for chart in charts if chart.title.startswith("Selection")).lines
    drawn = line.y[np.abs(np.array(line.x) - 0.25).argmin()]
    assert drawn == pytest.approx(table["F"].gaps["selection"].difference.value, abs=0.02)


@pytest.mark.parametrize("threshold", [0.25, None])
@pytest.mark.parametrize("exact_rows", [100, 10**6])
def test_without_decisions_the_direction_is_asked_for(risks, threshold, exact_rows, monkeypatch):
    monkeypatch.setattr(passes, "_EXACT_ROWS", exact_rows)
    options = {"group": "sex", "score": "pd", "threshold": threshold, "effect": "helps"}
    for more in ({}, {"outcome": "defaulted", "positive": "defaulted=0"}):
        with pytest.raises(unlid.InputError, match="`direction` lower"):
            unlid.audit(risks, **options, **more)
    selected = risks.pd <= threshold if threshold else risks.pd < risks.pd.median()
    assert (
        unlid.audit(risks, direction="lower", **options).tables[0].overall.selected
        == selected.sum()
    )


def test_the_other_commands_take_a_lower_score_too(risks):
    risks = risks.assign(repaid=1 - risks.defaulted).drop(columns=["approved", "defaulted"])
    turned = risks.assign(pd=-risks.pd)
    named = {"score": "pd", "outcome": "repaid", "group": "sex"}
    for command, options in (
        (unlid.triage, {"capacity": 50}),
        (unlid.mitigate, {"tolerance": 0.5}),
    ):
        with pytest.raises(unlid.InputError, match="`direction` lower"):
            command(risks, **named, **options)
        ours = command(risks, direction="lower", **named, **options)
        assert ours.groups == command(turned, **named, **options).groups
    found = unlid.baselines(risks, outcome="repaid", score="pd")
    assert found["pd"].measures["auc"].value == pytest.approx(
        roc_auc_score(risks.repaid, turned.pd)
    )
    assert "Lower values of “pd”" in first_screen(found)


def test_columns_that_point_opposite_ways_are_asked_about(risks):
    options = {"group": "sex", "decision": "approved", "outcome": "defaulted"}
    with pytest.raises(unlid.InputError, match="`positive` 'defaulted=0'"):
        unlid.audit(risks, **options)
    table = risks.assign(denied=~risks.approved)
    with pytest.raises(unlid.InputError, match="`positive` 'denied=no'"):
        unlid.audit(table, group="sex", decision="denied", effect="helps")


def test_mortgages(shared):
    path = shared / "tables" / "hmda.csv"
    race, table = "applicant_race-1", pd.read_csv(path, dtype={"debt_to_income_ratio": str})
    result = unlid.audit(path, group=race, decision="approved", effect="helps", missing=[6, 7])
    rates = table.groupby(race).approved.mean()
    assert result.tables[0]["3"].impact["helps"].ratio.value == pytest.approx(rates[3] / rates[2])
    assert f"“{race} 3” is 0.79" in first_screen(result)
    assert f"“{race} 3”" in result.report().finding


# Generated tables: up to 24 groups of unlike sizes and rates, with decisions, scores and outcomes.
tables = st.builds(lambda *values: generated(*values), st.integers(0, 10**6), st.integers(2, 24))
RULES = ["gap", "four-fifths", "equalized-odds", "selection>0.1", "too-few"]


def generated(seed, count):
    generator = np.random.default_rng(seed)
    sizes = generator.choice([3, 40, 300, 300, 900], count) + 300 * (np.arange(count) < 2)
    group = np.repeat(np.arange(count), sizes)
    score = generator.beta(generator.choice([2, 2, 3], count)[group], 3).round(2)
    return pd.DataFrame(
        {
            "g": np.array([f"group {at}" for at in range(count)])[group],
            "score": score,
            "hired": (score + generator.normal(0, 0.1, len(group)) > 0.5).astype(int),
            "fit": (generator.random(len(group)) < score).astype(int),
        }
    )


def judged(source, names=None):
    """Every verdict, gate and ratio of the known groups, by their first names."""
    result = unlid.audit(
        source,
        group="g",
        decision="hired",
        score="score",
        outcome="fit",
        effect="helps",
        fail_if=RULES,
    )
    (table,) = result.tables
    groups = {
        (names or {}).get(group.group[0], group.group[0]): (
            group.count,
            {name: gap.verdict for name, gap in group.gaps.items()},
            group.impact,
        )
        for group in table
        if group.group[0]
    }
    return groups, table.criteria, [(gate.failed, gate.judged) for gate in result.gates]


@given(tables, st.randoms(use_true_random=False), st.sampled_from(["name {}", "{}", "{}.0"]))
def test_renaming_or_recoding_groups_changes_no_verdict(table, random, form):
    old = table.g.unique()
    codes = random.sample(range(1, 60), len(old))
    renamed = table.assign(
        g=table.g.map({name: form.format(code) for name, code in zip(old, codes, strict=True)})
    )
    back = {
        form.format(code).removesuffix(".0"): name for name, code in zip(old, codes, strict=True)
    }
    assert judged(renamed, back) == judged(table)


@given(
    tables,
    st.sampled_from([1, 4, 60, 9000]),
    st.sampled_from([None, "N/A", "Decline to state"]),
    st.floats(0, 1),
)
def test_people_of_unknown_group_change_no_verdict(table, count, name, rate):
    generator = np.random.default_rng(count)
    answers = {column: (generator.random(count) < rate).astype(int) for column in ("hired", "fit")}
    unknown = pd.DataFrame({"g": name, "score": generator.random(count).round(3), **answers})
    assert judged(pd.concat([unknown, table])) == judged(table)


@settings(max_examples=20)
@given(
    tables,
    st.sampled_from(["csv", "tsv.gz", "parquet", "jsonl"]),
    st.sampled_from(["a b", "hired=1", "g=x"]),
    st.sampled_from(["score", "hired", None]),
)
def test_order_format_and_folder_change_no_verdict(tmp_path_factory, table, suffix, folder, order):
    path = tmp_path_factory.mktemp("saved") / folder / f"table.{suffix}"
    path.parent.mkdir()
    moved = table.sort_values(order) if order else table.sample(frac=1, random_state=0)
    if suffix == "parquet":
        moved.to_parquet(path)
    elif suffix == "jsonl":
        moved.to_json(path, orient="records", lines=True)
    else:
        moved.to_csv(path, index=False, sep="\t" if "tsv" in suffix else ",")
    assert judged(path) == judged(table)
    assert unlid.audit(path, group="g", decision="hired").rows == len(table)


@settings(max_examples=150)
@given(
    st.integers(0, 10**6), st.integers(0, 20), st.sampled_from(["helps", "harms"]), st.booleans()
)
def test_a_ratio_of_three_fifths_never_passes(seed, others, effect, as_codes):
    generator = np.random.default_rng(seed)
    sizes = 50 * generator.integers(1, 12, 2)
    favoured = generator.integers(1, 11) * np.array([5, 3]) * sizes // 50
    rest = generator.multinomial(2000 - sizes.sum(), generator.dirichlet(np.ones(others + 1)))
    sizes, favoured = (
        np.r_[sizes, rest],
        np.r_[favoured, generator.binomial(rest, generator.random())],
    )
    names = [
        *map(str if as_codes else "group {}".format, generator.permutation(40)[: len(sizes) - 1]),
        "Unknown",
    ]
    selected = favoured if effect == "helps" else sizes - favoured
    table = counted(zip(names, selected, sizes, strict=True), ("g", "chosen", "n"))
    options = {"group": "g", "decision": "chosen", "weight": "n", "fail_if": "four-fifths"}
    assert unlid.audit(table, effect=effect, **options).failed


@pytest.mark.parametrize("mark", ["N/A", "None", "?"])
def test_any_mark_for_a_decision_or_a_score_may_mean_no(mark):
    table = pd.DataFrame(
        {"g": ["a"] * 200 + ["b"] * 200, "hired": ["yes", "no"] * 150 + [mark] * 100}
    )
    table["score"] = table.hired.replace({"yes": "80", "no": "20"})
    for name, options in (
        ("hired", {"decision": "hired"}),
        ("score", {"score": "score", "threshold": 50}),
    ):
        with pytest.raises(unlid.InputError, match=f"`blank` '{name}=no'"):
            unlid.audit(table, group="g", **options)
        found = unlid.audit(table, group="g", blank="no", **options).tables[0]["b"]
        assert (found.selected, found.count) == (50, 200)


def test_two_groups_on_opposite_sides_of_the_reference_have_a_gap():
    result = audit(
        [("low", 5600, 10_000), ("middle", 12_000, 20_000), ("high", 6400, 10_000)], fail_if="gap"
    )
    assert result.finding == "56.0% of “low” got a positive decision, against 64.0% of “high”."
    assert (result.tables[0].criteria, result.failed) == ({"demographic_parity": "gap"}, True)


def test_a_small_group_with_a_sure_gap_fails_four_fifths():
    result = audit(
        [("many", 500, 2500), ("more", 60, 300), ("few", 0, 25)],
        effect="helps",
        fail_if="four-fifths",
    )
    assert (result.finding.startswith("0% of “few”"), result.failed) == (True, True)


def test_counts_without_their_weight_give_no_finding():
    table = counted([("a", 30, 100), ("b", 5, 90)] * 900, ("g", "hired", "Freq"))
    options = {"group": "g", "decision": "hired", "fail_if": "gap"}
    result = unlid.audit(table, **options)
    assert ("“Freq” seems to count people" in result.finding, result.gates[0].judged) == (
        True,
        False,
    )
    assert unlid.audit(table, weight="none", **options).finding.startswith("There is no gap")


def test_many_unknown_who_differ_qualify_an_all_clear():
    rows = [("physical", 300, 3000), ("sensory", 300, 3000), ("Not applicable", 4000, 8000)]
    assert "unknown for 57% of the people, who differ" in audit(rows).finding


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "rank"}, "seems to be a rank"),
        ({"decision": "not_hired", "effect": "helps"}, "seems not to be what helps"),
        ({"decision": "hires"}, "If they count people"),
    ],
)
def test_names_and_values_that_put_the_default_in_doubt(options, message):
    table = pd.DataFrame(
        {
            "g": [*"abc"] * 20,
            "rank": range(60),
            "not_hired": [0, 1] * 30,
            "hires": [40, 75, 90] * 20,
        }
    )
    with pytest.raises(unlid.InputError, match=message):
        unlid.audit(table, group="g", **options)
