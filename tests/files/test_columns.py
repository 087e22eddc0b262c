"""Every command reads a column in the same way, loses none of its values, and says how."""

import math

import numpy as np
import pandas as pd
import pytest

import unlid
from tests.tables import counted, debt_ratios, first_screen, loans
from unlid.files.tables.ranges import to_range
from unlid.files.tables.rows import open_rows
from unlid.files.tables.spelling import declines, folded

CODES = {1: 30, 2: 400, 3: 500, 4: 20, 5: 3000} | dict.fromkeys(range(21, 32), 12)


def groups(table, name, **options):
    result = unlid.audit(table, group=name, decision="hired", **options)
    return [group.group[0] for group in result.tables[0]]


def hired(name, values):
    return pd.DataFrame({name: values, "hired": np.arange(len(values)) % 2})


def read_as(result):
    return {column.name: (column.kind, column.changed, column.missing) for column in result.read_as}


@pytest.mark.parametrize("name", ["race", "applicant_race-1", "x"])
def test_codes_get_a_group_each_in_every_command(name):
    rows = [(code, size // 2 if code == 3 else size * 3 // 4, size) for code, size in CODES.items()]
    table = counted(rows, (name, "hired", "n"))
    options = {"group": name, "weight": "n"}
    result = unlid.audit(table, decision="hired", effect="helps", fail_if="four-fifths", **options)
    assert result.tables[0]["3"].impact["helps"].ratio.value == pytest.approx(2 / 3)
    assert (len(result.tables[0].groups), result.failed) == (len(CODES), True)
    table["other"] = np.arange(len(table)) % 3
    assert unlid.confounders(table, outcome="hired", **options).contrasts[0].group == "3"
    assert unlid.proxies(table, **options).values[1].value == "3"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Age", np.arange(2000) % 60 + 18),
        ("years_in_job", np.arange(2000) % 30),
        ("x", np.arange(2000) / 7),
        ("x", np.random.default_rng(0).normal(45, 10, 9000).clip(18, 75).round()),
        ("x", np.random.default_rng(0).lognormal(10, 0.5, 2000).round(-3)),
    ],
)
def test_a_plain_quantity_is_banded_and_the_first_screen_says_so(name, values):
    result = unlid.audit(hired(name, values), group=name, decision="hired")
    assert len(result.tables[0].groups) == 4
    assert f"Cut “{name}” at" in first_screen(result)


@pytest.mark.parametrize("count", [70, 400])
def test_numbers_that_may_be_either_are_asked_about_in_one_message(count):
    table = hired("x", np.arange(8000) % count + 101).assign(y=lambda rows: rows.x + 1000)
    with pytest.raises(unlid.InputError, match=r"`bands` 'x=none'.*`bands` 'y=none'"):
        groups(table, ["x", "y"])
    with pytest.raises(unlid.InputError, match="may be codes or a quantity"):
        unlid.proxies(table, group="x")
    assert len(groups(table, "x", bands="x=none")) == count
    assert len(groups(table.rename(columns={"x": "branch"}), "branch")) == count


@pytest.mark.parametrize("code", [999, -1])
def test_a_code_among_ages_joins_no_band(code):
    ages = np.r_[np.arange(600) % 60 + 18, [code] * 40]
    assert groups(hired("age", ages), "age")[4:] == [f"code {code}"]


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [
        ("<20%", -math.inf, 20),
        ("30%-<36%", 30, 36),
        ("25 – 34", 25, 34),
        ("65 and over", 65, math.inf),
        ("65 years or older", 65, math.inf),
        ("10+ years", 10, math.inf),
        ("Less than 1 year", -math.inf, 1),
        ("$25,000 to $49,999", 25_000, 49_999),
        ("50-75k", 50_000, 75_000),
        ("(17.5, 30]", 17.5, 30),
        ("(-inf, 0]", -math.inf, 0),
    ],
)
def test_ranges_as_people_write_them(text, low, high):
    assert (to_range(text, ".").low, to_range(text, ".").high) == (low, high)


@pytest.mark.parametrize("text", ["2026-01", "Exempt", "A-12", "team 3", "1/2/26"])
def test_what_is_no_range(text):
    assert to_range(text, ".") is None


def test_ranges_keep_their_order_among_numbers():
    table, exact = debt_ratios()
    names = groups(table.rename(columns={"approved": "hired"}), "dti")
    assert names == ["<20%", "20%-<36%", *map(str, range(36, 50)), "50%-60%", ">60%"]
    with open_rows(table, ["group", "approved"], {}) as rows:
        (feature,) = rows.features()
    assert (np.diff(feature.values[exact.argsort()]) >= 0).all()
    assert rows.log.columns["dti"].changed == table.dti.str.contains("%").sum()


def test_a_gap_that_lies_in_the_ranges_is_explained_by_them():
    table, _ = debt_ratios()
    (found,) = unlid.confounders(table, group="group", outcome="approved").contrasts
    within = table.groupby("dti").approved.transform("mean")
    is_a = (table.group == "a").astype(float)
    left = is_a - is_a.groupby(table.dti).transform("mean")
    assert found.adjusted.effect.value == pytest.approx(
        left @ (table.approved - within) / (left @ left)
    )
    assert (found.crude.value > 0.15, found.adjusted.verdict) == (True, "vanishes")


def test_a_move_between_ranges_or_into_a_word_is_drift():
    old, new = (debt_ratios(seed=seed)[0].drop(columns="approved") for seed in (0, 1))
    assert not unlid.drift(old, new).drifted
    for change in ({"20%-<36%": ">60%"}, {"20%-<36%": "Exempt"}):
        (column, *_) = unlid.drift(old, new.replace(change)).columns
        assert (column.name, column.drifted, column.missing[1].value) == ("dti", True, 0)
    old, new = (table.replace("<20%", word) for table, word in ((old, "Exempt"), (new, "Refused")))
    assert unlid.drift(old, new).columns[0].new_categories == ("Refused",)


def test_a_word_among_numbers_is_a_value_of_its_own():
    generator = np.random.default_rng(0)
    kind = generator.choice(["number", "Exempt", ""], 3000, p=[0.9, 0.05, 0.05])
    ratio = np.where(kind == "number", generator.integers(40, 99, 3000).astype(str), kind)
    table = pd.DataFrame({"ltv": ratio, "bank": np.where(kind == "Exempt", "small", "large")})
    result = unlid.proxies(table, group="bank")
    assert (result.auc.value, read_as(result)["ltv"]) == (
        1,
        ("numbers, with words", 0, (kind == "").sum()),
    )
    table = table.assign(wrong=kind == "Exempt", hired=np.arange(3000) % 2 == 0, g=[*"aab"] * 1000)
    table["fit"] = table.hired ^ table.pop("wrong")
    found = unlid.audit(
        table.drop(columns="bank"), group="g", decision="hired", outcome="fit", slices=True
    )
    assert found.slices[0].conditions == ("ltv is Exempt",)


def test_a_percent_sign_among_plain_percentages_is_only_a_unit():
    table = pd.DataFrame({"g": [*"ab"] * 10, "s": ["40", "60%", "70", "30%"] * 5})
    (found,) = unlid.audit(table, group="g", score="s", threshold=50).tables
    assert [group.selected for group in found] == [5, 5]


@pytest.mark.parametrize(
    "text",
    [
        "Decline to state",
        "Declined",
        "Prefer not to say",
        "I don’t wish to answer",
        "I do not wish to self-identify",
        "Race Not Available",
        "Information not provided by applicant in mail, Internet, or telephone application",
        "UNKNOWN",
        "not_disclosed",
        "Unknown/Not reported",
        "Keine Angabe",
    ],
)
def test_the_usual_ways_to_decline(text):
    assert declines(folded(text))


@pytest.mark.parametrize("text", ["Other", "None", "Not Hispanic", "Asian, not specified", "No"])
def test_answers_that_say_something(text):
    assert not declines(folded(text))


def test_spellings_of_male_and_female_are_two_groups_and_na_is_neither():
    result = unlid.audit(
        hired("sex", ["Male", "M", "Male", "f", "Female", "NA", "Female"] * 20),
        group="sex",
        decision="hired",
    )
    assert [(group.group[0], group.count) for group in result.tables[0]] == [
        ("Female", 60),
        ("Male", 60),
        (None, 20),
    ]
    assert read_as(result)["sex"] == ("categories", 40, 20)


def test_a_missing_mark_for_one_column_leaves_the_others():
    table = pd.DataFrame({"race": [3, 5, 6] * 100, "decile": np.arange(300) % 10 + 1})
    options = {"group": "race", "score": "decile", "threshold": 5}
    for missing in ("Race=6", {"race": 6}):
        result = unlid.audit(table, missing=missing, **options)
        assert (result.count, result.tables[0][None].count) == (300, 100)
    with pytest.raises(unlid.InputError, match=r"ordinary number in “decile”.*'race=6'"):
        unlid.audit(table, missing=6, **options)


def test_a_row_that_counts_the_hires_below_a_list_of_people_is_no_person():
    table = pd.DataFrame(
        {"g": [*"ab"] * 50 + [None], "hired": ["Yes", "No", "No", "Yes"] * 25 + ["50"]}
    )
    assert groups(table, "g") == ["a", "b"]


def test_hyphens_and_spaces_part_no_group():
    names = [
        "African American",
        "African-American",
        "african_american",
        "18-24",
        "18 – 24",
        "65+",
        "65 +",
    ]
    assert len(groups(hired("g", names * 10), "g")) == 3


@pytest.mark.parametrize("total", ["Total", "All applicants", "Both sexes", "Total (all races)"])
def test_rows_of_totals_in_a_table_of_counts_are_no_group(total):
    table = counted([("a", 30, 100), ("b", 20, 50), (total, 50, 150)])
    assert groups(table, "group", weight="n") == ["a", "b"]


def test_a_sorted_quantity_numbers_no_rows_and_a_shuffled_id_does():
    table = loans(300).assign(
        salary=np.arange(300) * 7, case=np.random.default_rng(0).permutation(300)
    )
    found = read_as(unlid.proxies(table, group="sex"))
    assert (found["salary"][0], found["case"][0]) == ("numbers", "not used, for numbering the rows")


@pytest.mark.parametrize(
    "command",
    [
        lambda table: unlid.audit(table, group="sex", score="score", outcome="repaid", slices=True),
        lambda table: unlid.mitigate(table, group="sex", outcome="repaid"),
        lambda table: unlid.proxies(table, group="sex"),
        lambda table: unlid.confounders(table, group="sex", outcome="repaid"),
        lambda table: unlid.baselines(table, outcome="repaid"),
        lambda table: unlid.drift(table, time="row"),
    ],
)
def test_every_command_reads_a_column_alike_and_names_what_it_cannot(command):
    table = loans(1200).assign(dti=debt_ratios(1200)[0].dti, tags=[[1, 2]] * 1200)
    table.loc[:6, "job"], table.loc[7:9, "job"] = "NURSE ", None
    result = command(table)
    assert read_as(result)["job"] == ("categories", 7, 3)
    assert read_as(result)["dti"] == ("numbers, with ranges", table.dti.str.contains("%").sum(), 0)
    assert "“tags”, which holds lists" in first_screen(result)
    assert "numbers, with ranges" in result._repr_html_()
