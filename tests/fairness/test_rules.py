"""A saved rule shows what it decides by, is worth having, and decides only what it can read."""

import numpy as np
import pandas as pd
import pytest

import unlid
from tests.tables import debt_ratios, first_screen, loans
from unlid.cli import main

GENERATOR = np.random.default_rng(0)
TABLE = loans(3000)[["sex", "income", "job", "repaid"]].assign(
    race=lambda rows: np.where(GENERATOR.random(3000) < 0.3 + 0.4 * rows.repaid, "White", "Black")
)
TWINS = pd.DataFrame(
    {"income": np.linspace(-1, 2, 30).repeat(2), "job": "nurse", "race": ["White", "Black"] * 30}
)


def mitigate(table=TABLE, **options):
    return unlid.mitigate(
        table, **{"group": "sex", "outcome": "repaid", "tolerance": 0.05} | options
    )


@pytest.mark.parametrize("name", ["race", "Applicant_Ethnicity", "x7"])
def test_a_protected_column_is_left_out_unless_it_is_named(name):
    table, twins = (rows.rename(columns={"race": name}) for rows in (TABLE, TWINS))
    result = mitigate(table)
    assert (result.apply(twins)[::2] == result.apply(twins)[1::2]).all()
    assert f"Passed over “{name}” for naming a protected attribute" in first_screen(result)
    result = mitigate(table, features=["income", name])
    assert (result.apply(twins)[::2] != result.apply(twins)[1::2]).any()
    assert f"The rule uses “{name}”" in first_screen(result)


def test_the_group_or_the_outcome_under_another_name_is_no_input():
    recoded = {"category": (TABLE.race == "White") + 1}
    assert mitigate(TABLE.assign(**recoded)).linear.columns == ["income", "job"]
    extra = {
        "flag": TABLE.sex == "male",
        "defaulted": 1 - TABLE.repaid,
        "loan_age": TABLE.index % 40,
    }
    assert mitigate(TABLE.assign(**extra)).linear.columns == ["income", "job", "loan_age"]


def test_the_weights_in_the_report_give_the_decisions():
    table = TABLE.assign(income=(TABLE.income * 9000 + 40_000).round().astype(str))
    table.loc[::20, "income"], table.loc[1::20, "income"] = "", "Exempt"
    result = mitigate(table)
    (shown,) = (
        section.blocks[1] for section in result.report().sections if section.title == "The rule"
    )
    inputs, values, weights = (column.cells for column in shown.columns[:3])
    weight = {
        key: float(text.replace("−", "-"))
        for *key, text in zip(inputs, values, weights, strict=True)
        for key in [tuple(key)]
    }
    named = {"": weight["income", "blank"], "Exempt": weight["income", "“Exempt”"]}
    income = [
        named[cell] if cell in named else float(cell) * weight["income", "for each unit"]
        for cell in table.income
    ]
    total = (
        weight["To start with", ""]
        + np.array(income)
        + [weight["job", f"“{job}”"] for job in table.job]
    )
    assert np.mean((total > 0) == result.apply(table)) > 0.999


def test_a_rule_that_refuses_almost_everyone_is_not_saved(tmp_path, capsys):
    table = loans(3000)
    result = mitigate(table, score="score", tolerance=0.01)
    assert result.report().finding.startswith("No usable rule was found")
    assert result.thresholds is None
    with pytest.raises(unlid.InputError, match="no rule to save or apply"):
        result.apply(table)
    table.to_csv(tmp_path / "a.csv", index=False)
    options = f"--group sex --outcome repaid --score score -o {tmp_path}/rule.json".split()
    with pytest.raises(SystemExit, match="2"):
        main(["mitigate", str(tmp_path / "a.csv"), *options])
    assert ("--tolerance" in capsys.readouterr().err, (tmp_path / "rule.json").exists()) == (
        True,
        False,
    )


def test_apply_decides_no_row_that_it_cannot_read_and_counts_them(tmp_path, capsys):
    rule = mitigate().save(tmp_path / "rule.json")
    incomes, jobs = (
        ["3", "", "1.O", "3000", "3", "3", "-2"],
        ["Nurse ", *["nurse"] * 3, "", "nures", "builder"],
    )
    pd.DataFrame({"income": incomes, "job": jobs}).to_csv(tmp_path / "new.csv", index=False)
    main(["apply", str(rule), str(tmp_path / "new.csv"), "-o", str(tmp_path / "out.csv")])
    assert pd.read_csv(tmp_path / "out.csv").decision.fillna(-1).tolist() == [1, *[-1] * 5, 0]
    said = capsys.readouterr().out
    assert "5 left undecided" in said and "in 3 of the rows" in said and "in 2 of the rows" in said


def test_thresholds_by_group_decide_no_blank_or_mistyped_group():
    result = mitigate(loans(3000), score="score", method="group-thresholds")
    new = pd.DataFrame(
        {"sex": ["F", "Declined", "femael", None, "male"], "score": [1, 1, 1, 1, "high"]}, dtype=str
    )
    assert np.nan_to_num(result.apply(new), nan=-1).tolist() == [1, 1, -1, -1, -1]


def test_a_rule_reads_ranges_in_new_rows_as_it_did_in_training():
    table, _ = debt_ratios()
    result = mitigate(table, outcome="approved", group="group", tolerance=0.5)
    assert result.apply(pd.DataFrame({"dti": ["<20%", ">60%", "20%-<36%", "70%"]})).tolist() == [
        1,
        0,
        1,
        0,
    ]


def test_numbers_in_another_unit_or_far_out_are_not_decided():
    table = TABLE.assign(income=(TABLE.income * 8 + 40).round(), score=loans(3000).score)
    with pytest.raises(unlid.InputError, match="unit of the training rows"):
        mitigate(table, drop="score").apply(table.assign(income=table.income / 100))
    scored = mitigate(table, score="score", tolerance=0.5)
    assert np.isnan(scored.apply(pd.DataFrame({"score": [0.9, 999, -1]}))).tolist() == [
        False,
        True,
        True,
    ]
