"""Every type of column that a frame or a Parquet file can hold is read or named."""

import datetime as dt
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import unlid
from tests.files.reading import COUNTS, ROWS, audit, counts, read

FRAME = pd.DataFrame(ROWS, columns=["sex", "hired"])
DAYS = [dt.timedelta(2), None]


def periods(step):
    values = pd.PeriodIndex(["1969-02-03 04:05", "2026-11-30 23:59", None], freq=step)
    return values, [*map(str, values[:2]), None]


def objects(*cells):
    return pd.Series(cells, dtype=object)


# The values, and their texts or why they are not read. Parquet can hold these too.
STORABLE = {
    "intervals": (pd.arrays.IntervalArray.from_breaks([17, 30, 50]), ["(17, 30]", "(30, 50]"]),
    "left": (pd.arrays.IntervalArray.from_tuples([(0.5, 1), None], "left"), ["[0.5, 1.0)", None]),
    **{f"period {step}": periods(step) for step in ("Y", "Q", "Q-MAR", "M", "W", "D", "h", "s")},
    "whole categories": (pd.Categorical([2**60 + 1, None]), [str(2**60 + 1), None]),
    "text categories": (pd.Categorical(["a", None]), ["a", None]),
    "days": (pd.to_timedelta(DAYS), ["2.0", None]),
    "duration objects": (objects(*DAYS), ["2.0", None]),
    "seconds": (pd.to_timedelta([1.5, 86400], "s").as_unit("ns"), ["1.5", "86400.0"]),
    "times": ([dt.time(1, 2), None], ["01:02:00", None]),
    "dates": ([dt.date(2026, 1, 2), None], ["2026-01-02", None]),
    "decimals": ([Decimal("12345678.91"), None], ["12345678.91", None]),
    "float16": (np.array([0.1, 1001, 0], "f2"), ["0.1", "1001.0", "0.0"]),
    "bytes": (["é".encode(), None], ["é", None]),
    "binary": ([b"a", b"\xff"], "holds bytes that are not text"),
    "lists": ([[1], [2, 3]], "holds lists"),
    "arrays": ([np.ones(2), np.ones(2)], "holds lists"),
    "records": ([{"a": 1}, {"a": 2}], "holds nested records"),
}
PANDAS = {
    "cut": (pd.cut([20, 40, 90], [17, 30, 50]), ["(17, 30]", "(30, 50]", None]),
    "period categories": (pd.Categorical(periods("M")[0]), periods("M")[1]),
    "duration categories": (pd.Categorical(DAYS), ["2.0", None]),
    "mixed categories": (pd.Categorical([1, "a", "1"]), ["1", "a", "1"]),
    "no categories": (pd.Categorical([None]), [None]),
    "sparse": (pd.arrays.SparseArray([0, 1]), ["0", "1"]),
    "big-endian": (np.array([1, 2], ">i4"), ["1", "2"]),
    "long double": (np.array([0.5], np.longdouble), ["0.5"]),
    "mixed": (objects(True, 0, 2.5, "a", pd.NA), ["True", "0", "2.5", "a", None]),
    "one fraction": (objects(*[1] * 4999, 1.5, 1), [*["1"] * 4999, "1.5", "1"]),
    "huge": (objects(2**200, 1), [str(2**200), "1"]),
    "not unicode": (objects("a", "b\udcff"), ["a", "b?"]),
    "ids": ([uuid.UUID(int=0)], [str(uuid.UUID(int=0))]),
    "odd lists": (objects([1], ["a", {}], 2), "holds lists"),
    "complex": ([1j, 2], "holds complex numbers"),
    "arrow days": (pd.array(DAYS, pd.ArrowDtype(pa.duration("s"))), ["2.0", None]),
    "arrow lists": (pd.array([[1]], pd.ArrowDtype(pa.list_(pa.int8()))), "holds lists"),
    "arrow flags": (pd.array([True, None], "bool[pyarrow]"), ["true", None]),
}


def check(source, expected):
    columns, unread, _ = read(source)
    assert (columns | unread)["x"] == expected
    if unread:
        with pytest.raises(unlid.InputError, match=f"“x”, but it {expected}"):
            unlid.audit(source, group="x", decision="y")


@pytest.mark.parametrize("kind", STORABLE | PANDAS)
def test_pandas(kind):
    values, expected = (STORABLE | PANDAS)[kind]
    frame = pd.DataFrame({"x": values, "y": 1})
    frame.index, before = [7] * len(frame), frame.dtypes.copy()
    check(frame, expected)
    assert frame.dtypes.equals(before)


@pytest.mark.parametrize("kind", STORABLE)
def test_arrow_and_parquet(kind, tmp_path):
    values, expected = STORABLE[kind]
    table = pa.table(pd.DataFrame({"x": values, "y": 1}))
    pq.write_table(table, tmp_path / "a.parquet")
    check(table, expected)
    check(tmp_path / "a.parquet", expected)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pa.table(pd.DataFrame({"x": PANDAS["cut"][0]}))["x"], PANDAS["cut"][1]),
        (pa.array([Decimal("1.5")], pa.decimal256(50, 2)), ["1.5"]),
        (pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())), "holds nested records"),
        (pa.nulls(1), [None]),
        (pl.Series([2**100], dtype=pl.Int128), [str(2**100)]),
        (pl.Series([Decimal(2), None], dtype=pl.Object), ["2", None]),
        (pl.Series([None]), [None]),
        (pl.Series(DAYS), ["2.0", None]),
        (pl.Series(["a"], dtype=pl.Enum(["a"])), ["a"]),
        (pl.Series([[1, 2]], dtype=pl.Array(pl.Int8, 2)), "holds lists"),
        (pl.Series(np.array([0.1], "f2")), ["0.1"]),
    ],
)
def test_types_of_arrow_and_polars(values, expected):
    make = pl.DataFrame if isinstance(values, pl.Series) else pa.table
    check(make({"x": values, "y": [1] * len(values)}), expected)


def test_bands_from_cut_are_groups():
    band = pd.cut(np.where(FRAME.sex == "F", 20, 40), [17, 30, 50])
    expected = {"(17, 30]": COUNTS["F"], "(30, 50]": COUNTS["M"]}
    assert counts(FRAME.assign(sex=band)) == expected
    assert counts(FRAME.assign(sex=band).set_index(["sex", "hired"])) == expected


def test_drift_sees_durations():
    hours = np.random.default_rng(0).normal(24, 2, 600) + np.repeat([0, 12], 300)
    frame = pd.DataFrame({"wait": pd.to_timedelta(hours, "h"), "team": [*"ab"] * 300})
    result = unlid.drift(frame[:300], frame[300:])
    assert result.columns[0].name == "wait"
    assert "Read the durations in “wait” as numbers of seconds." in result.reading


def test_columns_of_several_levels():
    frame = FRAME.set_axis(pd.MultiIndex.from_tuples([("sex", ""), ("hired", "max")]), axis=1)
    assert counts(frame, decision="hired max") == counts(frame, decision=("hired", "max")) == COUNTS


@pytest.mark.parametrize("names", [["sex", "hired", "hired"], ["sex", "hired", "Hired"]])
def test_a_repeated_column_of_a_frame(names):
    frame = FRAME.assign(again=FRAME.hired).set_axis(names, axis=1)
    for source in (frame, pa.table([FRAME.sex, FRAME.hired, FRAME.hired], names=names)):
        assert counts(source) == COUNTS
        assert [*read(source)[0]] == ["sex", "hired"]


def test_a_stream_that_can_be_read_only_once():
    class Stream:
        __arrow_c_stream__ = pa.table(FRAME).to_reader().__arrow_c_stream__

    assert audit(Stream(), score="hired", threshold=1, decision=None).rows == 200
