import io

import numpy as np
import pandas as pd
import pytest

import unlid
from tests.tables import loans
from unlid.files.tables import arrays
from unlid.files.tables.rows import open_rows

TABLE = loans(300).assign(income=lambda rows: rows.income.mask(rows.index == 7))


def read(source, **options):
    with open_rows(source, [], {}, **options) as rows:
        return pd.DataFrame(
            {
                each.name: np.take(each.levels, each.values.astype(int))
                if each.levels
                else each.values
                for each in rows.features()
            }
        ), [*rows.log.notes, *rows.log.assumed]


@pytest.mark.parametrize(
    "options", [{}, {"sep": ";", "decimal": ",", "na_rep": "n/a"}, {"sep": "\t", "na_rep": "NA"}]
)
def test_rows_keep_their_order_and_values(options, tmp_path):
    text = io.StringIO()
    TABLE.to_csv(text, index=False, **options)
    (tmp_path / "a.csv").write_text(f"Loans\n\n{text.getvalue()}\n\n")
    for source in (
        tmp_path / "a.csv",
        TABLE,
        TABLE.astype({"score": "float32", "job": "category"}),
    ):
        pd.testing.assert_frame_equal(read(source)[0], TABLE, check_dtype=False, check_exact=True)


def test_columns_that_no_model_should_see_are_named():
    extra = {
        "id": range(300),
        "name": [f"p{at}" for at in range(300)],
        "one": 1,
        "day": pd.date_range("2026-01-01", periods=30).repeat(10),
    }
    found, notes = read(TABLE.assign(**extra))
    assert list(found) == list(TABLE)
    assert {note.split("“")[1].split("”")[0] for note in notes} == {*extra}


def test_weights_repeat_rows():
    weights = np.arange(300) % 3
    assert (
        read(TABLE.assign(n=weights), weight="n")[0].age.tolist()
        == TABLE.age.repeat(weights).tolist()
    )


def test_too_many_rows_or_people_are_refused(monkeypatch):
    with pytest.raises(unlid.InputError, match="too large"):
        read(TABLE.assign(n=10**9), weight="n")
    monkeypatch.setattr(arrays, "MAX_ROWS", 100)
    with pytest.raises(unlid.InputError, match="too large"):
        read(TABLE)


def _people(count=3000):
    generator = np.random.default_rng(0)
    score = generator.random(count)
    zips = generator.integers(10_001, 10_016, count)
    return {"zip": zips, "score": score, "paid": (generator.random(count) < score).astype(int)}


def test_a_column_of_many_numbers_can_be_left_uncut():
    table = pd.DataFrame(_people())
    result = unlid.mitigate(
        table, group="zip", outcome="paid", score="score", bands="zip=none", tolerance=0.3
    )
    assert "10015" in str(result.to_dict())
    assert not np.isnan(result.apply(table)).any()


def test_a_lone_total_in_a_feature_is_a_value():
    table = pd.DataFrame(_people() | {"kind": ["Sum total"] + ["a"] * 2999})
    with open_rows(table, ["paid"], {}) as rows:
        assert len(rows) == 3000


def test_applying_keeps_columns_without_a_name_of_their_own(tmp_path):
    table = pd.DataFrame(_people()).assign(a="x", b="y")
    table.to_csv(tmp_path / "in.csv", header=["zip", "score", "paid", "note", "note"])
    result = unlid.mitigate(
        tmp_path / "in.csv", group="zip", outcome="paid", score="score", tolerance=0.3
    )
    result.apply(tmp_path / "in.csv", out=tmp_path / "out.csv")
    header, first = (tmp_path / "out.csv").read_text("utf-8-sig").replace('"', "").splitlines()[:2]
    assert header == ",zip,score,paid,note,note,decision"
    assert first.startswith("0,") and ",x,y," in first
