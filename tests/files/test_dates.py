"""Dates as people write them give the moments that they mean."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

import unlid
from unlid.files.tables.dates import are_dates, from_excel_serial, to_seconds


def at(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


FORMS = ["%m/%d/%Y %I:%M %p", "%Y-%d-%m %H:%M", "%H:%M on %d.%m.%Y", "%Y%m%d%H%M", "%j/%Y %Hh%M"]


@given(st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)), st.sampled_from(FORMS))
def test_any_format_that_is_given(moment, form):
    assert to_seconds([moment.strftime(form)], "day", form) == [at(*moment.timetuple()[:5])]


def test_a_format_wins_over_iso():
    assert to_seconds(["2026-01-02"], "day", "%Y-%d-%m") == [at(2026, 2, 1)]
    with pytest.raises(unlid.InputError, match="“2026-01-13” does not have the form %Y-%d-%m"):
        to_seconds(["2026-01-02", "2026-01-13"], "day", "%Y-%d-%m")


@pytest.mark.parametrize("form", ["%m/%d/%Y", "%-m/%-d/%Y %I:%M %p"])
def test_iso_dates_and_other_separators_beside_a_format(form):
    assert to_seconds(["2026-01-02", "1/2/2026", "01-02-2026"], "at", form) == [at(2026, 1, 2)] * 3


@pytest.mark.parametrize("form", ["%Q", "%d %d", "day"])
def test_a_format_that_is_none(form):
    with pytest.raises(unlid.InputError, match="`date_format`"):
        to_seconds(["1/2/2026"], "day", form)


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("01/13/2026 01:05 PM", at(2026, 1, 13, 13, 5)),
        ("1/13/2026, 12:05:07.5 a.m.", at(2026, 1, 13, 0, 5, 7, 500_000)),
        ("13/01/2026 9:30 +01:00", at(2026, 1, 13, 8, 30)),
        ("2026-01-13 1:05 PM", at(2026, 1, 13, 13, 5)),
        ("2026-01-13 01:05:00 UTC", at(2026, 1, 13, 1, 5)),
        ("Tuesday, Sept 1st, 2026 at 3 pm", at(2026, 9, 1, 15)),
        ("2026Q3", at(2026, 7, 1)),
        ("2026-01-05/2026-01-11", at(2026, 1, 5)),
    ],
)
def test_dates_without_a_format(text, moment):
    assert are_dates([text])
    assert to_seconds([text], "day", None) == [moment]


def test_a_day_and_month_that_could_be_swapped_are_asked_about():
    with pytest.raises(unlid.InputError, match="day or the month first"):
        to_seconds(["01/02/2026 01:05 PM"], "day", None)


def test_excel_serial_numbers():
    expected = [at(1900, 1, 1), at(1900, 3, 1), at(2026, 1, 1), at(2026, 1, 1, 8)]
    assert from_excel_serial([1, 61, 46023, 46023 + 1 / 3]).tolist() == expected
