import csv
import json

import numpy as np
import pandas as pd
import pytest

import unlid
from tests.tables import loans

CASES = loans().rename(columns={"repaid": "real"})


def triage(table=CASES, **options):
    return unlid.triage(table, **{"score": "score", "outcome": "real", "group": "sex"} | options)


def test_capacity_takes_the_top_scores_and_counts_what_they_catch():
    result, top = triage(capacity="10%"), CASES.nlargest(600, "score")
    assert (result.threshold, result.overall.counts["queued"]) == (top.score.min(), (600, 6000))
    assert result.overall.counts["caught"] == (top.real.sum(), CASES.real.sum())
    assert result.alarms_per_case.value == pytest.approx((1 - top.real).sum() / top.real.sum())
    men = next(each for each in result.groups if each.group == ("male",))
    assert men.counts["false_alarm"][0] == ((top.sex == "male") & (top.real == 0)).sum()


def test_equal_scores_never_overfill_the_queue():
    result = triage(CASES.assign(score=CASES.score.round()), capacity=50)
    assert (result.overall.counts["queued"][0], result.splits_tie) == (50, True)


def test_costs_find_the_threshold_that_theory_gives_for_calibrated_scores():
    result = triage(loans(60_000).rename(columns={"repaid": "real"}), miss_cost=4)
    assert result.threshold == pytest.approx(1 / 5, abs=0.03)
    assert result.overall.counts["caught"][1] == pytest.approx(15_000, rel=0.05)  # One half.
    assert triage(miss_cost=4, capacity=10).chosen_by == "capacity"


def test_a_queue_goes_out_and_its_verdicts_come_back(tmp_path):
    notes = np.resize(["=cmd|' /C calc'!A0", "@x", "-1.5", " +1+1", 'a;"b"\nc'], len(CASES))
    table = CASES.assign(real=CASES.real.where(CASES.index < 4000), note=notes)
    table.to_csv(source := tmp_path / "cases.csv", index=False)
    result = triage(source, capacity=300, queue=tmp_path / "queue.csv", context=["note", "age"])
    with (tmp_path / "queue.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {row[4] for row in csv.reader(file)} == {
            "note",
            "'" + notes[0],
            "'@x",
            "-1.5",
            "' +1+1",
            notes[4],
        }
    queue = pd.read_csv(tmp_path / "queue.csv")
    rows = table.iloc[queue.table_row - 1]
    assert (
        rows.index.tolist()
        == table[4000:]
        .loc[rows.index]
        .sort_values("score", ascending=False, kind="stable")
        .index.tolist()
    )
    assert (len(queue), rows.age.tolist(), "calc" in json.dumps(result.to_dict())) == (
        300,
        queue.age.tolist(),
        False,
    )
    with pytest.raises(unlid.InputError, match="may hold reviewers' verdicts"):
        triage(source, capacity=3, queue=tmp_path / "queue.csv")

    queue["verdict"] = np.where(
        queue["rank"] > 290, "", np.where(rows.sex == "female", "No ", "yes")
    )
    queue.round(2).sample(frac=1, random_state=0).to_csv(
        tmp_path / "done.csv", sep=";", decimal=","
    )
    result = triage(source, verdicts=tmp_path / "done.csv")
    assert [each.rates["overturned"].value for each in result.groups] == [1, 0]
    assert (result.overall.counts["overturned"][1], result.overall.waiting) == (290, 10)
    assert "Reviewers overturn it most for “female”" in " ".join(result.report().summary)
    with pytest.raises(unlid.InputError, match="same order"):
        triage(table[::-1], verdicts=tmp_path / "done.csv")
    with pytest.raises(unlid.InputError, match="“maybe”"):
        triage(source, verdicts=queue.assign(verdict="maybe"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say where review starts"),
        ({"miss_cost": 3, "outcome": None}, "`outcome`"),
        ({"capacity": 0}, "not one of"),
        ({"capacity": 5, "context": "age"}, "for the `queue`"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(unlid.InputError, match=message):
        triage(**options)
