"""No report gives a person away."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unlid
from tests.tables import first_screen, loans, shown

STAFF = loans(400).assign(hired=lambda rows: rows.score > 0.5)


def with_one(**values):
    return pd.concat([STAFF, STAFF[:1].assign(sex="nonbinary", **values)], ignore_index=True)


@pytest.mark.parametrize("group", ["sex", ["town", "sex"]])
def test_nothing_in_an_audit_depends_on_the_results_of_a_group_of_one(group):
    options = {"group": group, "decision": "hired", "score": "score", "outcome": "repaid"}
    one, other = (
        unlid.audit(
            with_one(hired=answer, repaid=int(answer), score=0.1 + 0.8 * answer),
            fail_if="gap",
            **options,
        )
        for answer in (True, False)
    )
    assert shown(one) == shown(other)
    lone = one.table("sex")["nonbinary"]
    assert (lone.count, lone.selected, lone.withheld, one.count) == (1, None, "small", 401)
    assert "min-group" in first_screen(one)
    assert (
        unlid.audit(with_one(hired=True), min_group=1, **options).table("sex")["nonbinary"].selected
        == 1
    )


def test_a_table_of_small_groups_alone_cannot_be_judged():
    table = pd.DataFrame({"g": [*"aabb"], "s": [1, 5, 2, 7], "y": [0, 1, 0, 1]})
    result = unlid.audit(table, group="g", score="s", outcome="y")
    assert result.report().finding.startswith("This cannot be judged")
    assert [(group.count, group.selected) for group in result.tables[0]] == [(2, None)] * 2


@given(st.integers(0, 10**6), st.integers(2, 3), st.booleans())
def test_no_small_group_is_a_sum_or_difference_of_shown_figures(seed, attributes, nested):
    generator, names = np.random.default_rng(seed), [*"abc"][:attributes]
    table = pd.DataFrame(
        {
            name: generator.choice([*"uvwxyz"], 300, p=generator.dirichlet([0.7] * 6))
            for name in names
        }
    ).assign(hired=generator.integers(0, 2, 300))
    table.loc[:19, names] = np.array([["u"] * attributes, ["v"] * attributes] * 10)
    if nested:
        table["b"] += table.a
    result = unlid.audit(table, group=names, decision="hired")

    def grouping(found, group):
        return (table[[*found.by]] == [*group.group]).all(axis=1).to_numpy()

    groups = [(grouping(found, group), group) for found in result.tables for group in found]
    small = [rows for rows, _ in groups if rows.sum() < 5]
    public = [(rows, group) for rows, group in groups if group.selected is not None]
    assert all(rows.sum() >= 5 for rows, _ in public)
    if result.tables[0].overall.count < 300:  # Whoever is left out is in no figure.
        return
    assert all(table.hired[rows].sum() == group.selected for rows, group in public)
    sums = np.array([np.ones(300), *(rows for rows, _ in public)])
    rank = np.linalg.matrix_rank(sums)
    assert all(np.linalg.matrix_rank(np.vstack([sums, rows])) > rank for rows in small)


def test_a_small_cell_leaves_the_totals_exact_and_hides_no_gap():
    rows = [("a", "f", 10, 100), ("a", "m", 200, 400), ("b", "f", 1, 2), ("b", "m", 150, 300)]
    table = pd.DataFrame(
        [
            (race, sex, answer, size)
            for race, sex, yes, people in rows
            for answer, size in ((1, yes), (0, people - yes))
        ],
        columns=["race", "sex", "hired", "n"],
    )
    result = unlid.audit(table, group=["race", "sex"], decision="hired", weight="n")
    crossed = result.table("race", "sex")
    assert [group.selected for group in result.table("sex")] == [11, 350]
    assert [group.withheld for group in crossed] == [
        "complement",
        "complement",
        "small",
        "complement",
    ]
    gap = crossed["a", "f"].gaps["selection"]
    assert (gap.verdict, gap.difference.value, gap.p_value) == ("gap", None, None)


def test_triage_counts_a_small_group_with_another():
    result = unlid.triage(
        with_one(score=0.99), score="score", outcome="repaid", group="sex", threshold=0.5
    )
    lone, others = result.groups[-1], result.groups[:-1]
    assert (lone.count, lone.counts, sum(group.includes for group in others)) == (1, {}, 1)
    assert sum(group.counts["queued"][0] for group in others) == result.overall.counts["queued"][0]
    assert "with 1 from smaller groups" in shown(result)


def test_mitigate_shows_no_rates_of_a_small_group():
    table = with_one().assign(test=lambda rows: rows.index % 4 == 0)
    result = unlid.mitigate(
        table, group="sex", outcome="repaid", held_out="test", features="income"
    )
    assert result.groups[-1].after["selection"].value is None
    assert result.tested == sum(group.count for group in result.groups[:2])


@pytest.mark.parametrize(
    "command",
    [
        lambda table: unlid.drift(table[:300], table[300:]),
        lambda table: unlid.drift(table[300:], table[:300], outcome="note"),
        lambda table: unlid.mitigate(
            table, group="sex", outcome="repaid", features=["note", "income", "mixed"]
        ),
        lambda table: unlid.confounders(
            table, group="sex", outcome="repaid", features=["note", "mixed"]
        ),
        lambda table: unlid.confounders(table, group="note", outcome="repaid", features="sex"),
        lambda table: unlid.proxies(table, group="sex"),
        lambda table: unlid.baselines(table[["income", "note"]], outcome="note"),
        lambda table: unlid.audit(table, group="sex", decision="note"),
        lambda table: unlid.audit(table, group="sex", decision="note", positive="routine"),
    ],
)
def test_a_value_that_few_rows_hold_is_never_written(command):
    table = loans(600).assign(
        note=["routine", "review", "late"] * 200, mixed=lambda rows: rows.age.astype(str)
    )
    table.loc[588:, "note"] = table.loc[588:, "mixed"] = [f"EMP-{at} is ill" for at in range(12)]
    assert "EMP-" not in shown(command(table))


def test_a_lone_woman_in_a_department_has_no_gap_of_her_own():
    table = STAFF[["sex", "town", "income"]].copy()
    table.loc[table.town == "a", "sex"] = ["female"] + ["male"] * ((table.town == "a").sum() - 1)
    (found,) = unlid.confounders(table, group="sex", outcome="income").contrasts
    assert [stratum.effect.value is None for stratum in found.strata] == [True] + [False] * 4


def test_the_only_outcome_or_open_case_of_a_larger_group_is_not_shown():
    others = STAFF[:6].assign(sex="nonbinary")
    table = pd.concat([STAFF, others.assign(repaid=[1, *[None] * 5])], ignore_index=True)
    group = unlid.audit(table, group="sex", decision="hired", outcome="repaid").tables[0][
        "nonbinary"
    ]
    assert (group.count, group.tp, group.fp, group.tn, group.fn) == (6, 0, 0, 0, 0)
    table = pd.concat([STAFF, others], ignore_index=True).assign(
        repaid=lambda rows: rows.repaid.where(rows.index % 405 > 60)
    )
    result = unlid.triage(table, score="score", outcome="repaid", group="sex", capacity=10)
    assert result.groups[-1].counts["queued"] == (0, 0)
    assert sum(group.counts["queued"][1] for group in result.groups) == 62
