import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import unlid
from tests.tables import loans
from unlid.files.tables.features import Feature
from unlid.validity.drift.columns import movement

OLD, NEW = loans(4000, 0), loans(3000, 1)


def drifted(result):
    return {each.name: each.reasons for each in result.columns if each.drifted}


def period(seed, shift=0.0, slope=1.0):
    generator = np.random.default_rng(seed)
    a, b = generator.normal([[shift], [0]], 1, (2, 5000))
    return pd.DataFrame(
        {"a": a, "b": b, "y": generator.random(5000) < expit(a + a**2 / 3 + slope * b)}
    )


def test_values_missing_shares_new_categories_and_columns():
    new = NEW.assign(
        income=NEW.income + 0.5,
        age=NEW.age.mask(NEW.index % 25 == 0),
        town=NEW.town.mask(NEW.index < 90, "z"),
    )
    result = unlid.drift(
        OLD.assign(flat=1, empty=None),
        new.drop(columns="score").assign(flat=1, empty=None, extra=2),
    )
    assert drifted(result) == {
        "income": ("values",),
        "age": ("missing",),
        "town": ("new categories",),
    }
    assert result.columns[0].effect.value == pytest.approx(
        stats.ks_2samp(OLD.income, new.income).statistic, abs=2e-3
    )
    assert (result.added, result.removed) == (("extra",), ("score",))


def test_another_spelling_is_no_drift(tmp_path):
    NEW.assign(sex=NEW.sex.str.upper(), repaid=NEW.repaid == 1).rename(columns=str.title).to_csv(
        tmp_path / "a.csv", sep=";", decimal=",", index=False
    )
    assert (
        unlid.drift(OLD, tmp_path / "a.csv", outcome="repaid").report().finding
        == "No drift was found."
    )


@pytest.mark.parametrize("seed", range(3))
def test_shifted_inputs_are_told_from_a_changed_relation(seed):
    shifted = unlid.drift(period(seed), period(seed + 9, shift=1.2), outcome="y")
    assert (shifted.inputs.shifted, shifted.relation.changed) == (True, False)
    changed = unlid.drift(period(seed), period(seed + 9, slope=-1), outcome="y")
    assert (drifted(changed), changed.relation.changed, changed.relation.where) == ({}, True, "b")


def test_inputs_that_do_not_overlap_settle_nothing():
    assert (
        unlid.drift(
            period(0), period(1, shift=12).assign(y=period(2).y), outcome="y"
        ).relation.changed
        is None
    )


def test_columns_that_only_moved_together():
    old = period(0)
    result = unlid.drift(old, period(1).assign(b=lambda rows: rows.a))
    assert (drifted(result), result.inputs.shifted) == ({}, True)


def test_50_unchanged_columns_seldom_raise_an_alarm():
    from benchmarks.drift import false_alarms

    assert false_alarms(runs=20) <= 1


def test_the_bike_years(shared):
    options = {"outcome": "cnt", "drop": ["casual", "registered", "yr"]}
    result = unlid.drift(
        shared / "tables" / "bike-hour.csv", time="dteday", at="2012-01-01", **options
    )
    assert (result.rows, result.columns[0].name, result.relation.changed) == (
        (8645, 8734),
        "cnt",
        True,
    )


@pytest.mark.parametrize(
    ("old", "new", "options"),
    [
        ("2025-12-31", "2026-01-01T10:00:00", {}),
        ("31.12.2025 23:59", "1.1.2026 00:01", {}),
        ("12/31/25 11:00 PM", "1/1/26 1:00 AM", {}),
        ("Dec 31, 2025", "Jan 1, 2026", {}),
        ("01/02/2026", "02/01/2026", {"date_format": "%m/%d/%Y"}),
    ],
)
def test_dates_as_people_write_them(old, new, options):
    table = pd.concat([NEW[:100].assign(day=new), OLD[:50].assign(day=old)])
    assert unlid.drift(table, time="day", **options).rows == (50, 100)
    if options:
        with pytest.raises(unlid.InputError, match="day or the month"):
            unlid.drift(table, time="day")


def test_a_date_splits_serial_numbers_and_numbers_that_spell_dates():
    days = pd.date_range("2025-11-02", periods=100)
    for column in ((days - pd.Timestamp("1899-12-30")).days, days.strftime("%Y%m%d").astype(int)):
        assert unlid.drift(OLD[:100].assign(day=column), time="day", at="2026-01-01").rows == (
            60,
            40,
        )
    column = days.strftime("%d%m%Y").astype(int).astype(str).str.zfill(8)
    options = {"time": "day", "at": "01012026", "date_format": "%d%m%Y"}
    assert unlid.drift(OLD[:100].assign(day=column), **options).rows == (60, 40)
    with pytest.raises(unlid.InputError, match="holds numbers from"):
        unlid.drift(OLD, time="age", at="2026-01-01")


@pytest.mark.parametrize("twice", [False, True])
def test_two_sheets_are_the_old_table_and_the_new(twice, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "years.xlsx") as book:
        NEW[:200].assign(income=NEW.income + 2).to_excel(book, sheet_name="2026", index=False)
        OLD[:300].to_excel(book, sheet_name="2025", index=False)
    result = unlid.drift(path, path if twice else None, sheet=["2025", "2026"])
    assert (result.rows, drifted(result)) == ((300, 200), {"income": ("values",)})


def test_durations_are_compared():
    old, new = (
        table.assign(wait=pd.to_timedelta(table.age * hours, "h"))
        for table, hours in ((OLD, 24), (NEW, 37))
    )
    assert drifted(unlid.drift(old, new)) == {"wait": ("values",)}
    same = OLD.assign(wait=pd.to_timedelta(OLD.age, "D"))
    later = NEW.assign(
        wait=pd.to_timedelta(NEW.age, "D") + pd.to_timedelta((NEW.index == 0) * 1, "s")
    )
    assert drifted(unlid.drift(same, later)) == {}


def test_no_drift_names_what_could_not_be_seen():
    old, new = (table.assign(text=[f"case {at}" for at in table.index]) for table in (OLD, NEW))
    assert (
        "“text” could not be compared"
        in unlid.drift(old, new.assign(text=new.text + "b")).report().finding
    )
    assert "could be missed" in unlid.drift(OLD[:30], NEW[:30]).report().finding


@pytest.mark.parametrize("shift", [0, 0.05, 0.1, 0.3])
def test_the_test_of_numbers_is_scipys(shift):
    old, new = (
        Feature("x", table.income.to_numpy()[:900])
        for table in (OLD, NEW.assign(income=NEW.income + shift))
    )
    expected = stats.kstwobign.sf(stats.ks_2samp(old.values, new.values).statistic * 450**0.5)
    assert movement(old, new).tests["values"][0] == pytest.approx(expected)


def test_a_rare_value_that_multiplies_and_a_few_wild_numbers_are_drift():
    old, new = OLD.assign(late=OLD.index % 100 == 0), NEW.assign(late=NEW.index % 25 == 0)
    new["age"] = new.age.mask(new.index % 40 == 0, 999)
    assert drifted(unlid.drift(old, new)) == {"late": ("rare values",), "age": ("extremes",)}
