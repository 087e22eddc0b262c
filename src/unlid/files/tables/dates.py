"""Dates as people write them."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unlid.errors import InputError
from unlid.files.tables.spelling import tidy

_LOOKS_LIKE = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}-\d\d$|.*\b[A-Za-z]{3,9}\b.*\b\d{4}\b"
    r"|\d\d?-[A-Za-z]{3}-\d\d|\d{4}[- ]?Q[1-4]$|Q[1-4][- ]\d{4}$"
)
_SEPARATORS = re.compile(r"[-/., ]+")
_DAYS = ("%Y %m %d", "%Y %m", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%d %b %y")
_NAMED = tuple(
    form.replace("%b", month)
    for form in ("%d %b %Y", "%b %d %Y", "%b %Y")
    for month in ("%b", "%B")
)
_CLOCK = re.compile(
    r"(?i)(?:,? at |,? |T)(?P<hour>\d\d?)(?=:| ?[ap]\.?m)"
    r"(?::(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:\.\d+)?))?)? ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?:Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?$"
)
# A weekday, the end of "1st" and the t of "Sept" add nothing to a date.
_ORNAMENTS = re.compile(
    r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|(?<=\d)(?:st|nd|rd|th)\b|(?<=\bsep)t\b"
)
_QUARTER = re.compile(r"(\d{4})[- ]?Q([1-4])|Q([1-4])[- ](\d{4})")
_WEEK = re.compile(r"(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d")  # As pandas writes one.
# C's strptime has these, and Python's does not.
_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%D": "%m/%d/%y", "%R": "%H:%M", "%e": "%d"}
_TIME_OF_DAY = re.compile(r"[ ,T]+%[HI].*")
_EXCEL_1970 = 25_569  # The serial number of 1 January 1970.


def are_dates(texts: Sequence[str]) -> bool:
    texts = [text for text in map(tidy, texts[:50]) if any(map(str.isdigit, text))]
    return bool(texts) and all(map(_LOOKS_LIKE.match, texts)) and bool(_readings(texts))


def to_seconds(texts: Sequence[str], column: str, form: str | None) -> list[float]:
    """Since 1970. Without `form`, one has to fit them all, and no other that gives other dates."""
    texts = [*map(tidy, texts)]
    if form:
        return _in_form(texts, column, form)
    readings = _readings(texts)
    if not readings:
        raise InputError(
            f"The dates of “{column}” do not all have one form. Mend them, or give the form as "
            "`date_format`, such as %d/%m/%Y."
        )
    if any(reading != readings[0] for reading in readings):
        raise InputError(
            f"In “{column}”, “{texts[0]}” may have the day or the month first. Say which with "
            "`date_format`, such as %d/%m/%Y or %m/%d/%y."
        )
    return readings[0]


def from_excel_serial(numbers: ArrayLike) -> NDArray[np.float64]:
    """Seconds since 1970, to the millisecond, of days as Excel counts them from 1900."""
    days = np.asarray(numbers, dtype=float)
    days = days + (days < 60)  # Excel counts a 29 February 1900, which there was not.
    return np.asarray(np.round((days - _EXCEL_1970) * 86_400, 3))


def _in_form(texts: Sequence[str], column: str, form: str) -> list[float]:
    """ISO dates are read too, as a workbook's own are, unless they could be taken for the form."""
    pattern = re.sub(r"%[-#]?(.)", lambda code: _SHORTHANDS.get(f"%{code[1]}", f"%{code[1]}"), form)
    days = _SEPARATORS.sub(" ", _TIME_OF_DAY.sub("", pattern)).strip()
    ways = (
        lambda text: _seconds(datetime.strptime(text, tidy(pattern))),
        partial(_parsed, form=days),
    )
    found = [_first_reading(text, ways) for text in texts]
    takes_iso = not pattern.startswith("%Y") or all(seconds is None for seconds in found)
    moments = []
    for text, seconds in zip(texts, found, strict=True):
        if seconds is None and takes_iso:
            seconds = _first_reading(text, [_iso])
        if seconds is None:
            raise InputError(
                f"In “{column}”, “{text}” does not have the form {form}. Mend it, or give another "
                "`date_format`, such as %d/%m/%Y or %m/%d/%Y %I:%M %p."
            )
        moments.append(seconds)
    return moments


def _first_reading(text: str, ways: Sequence[Callable[[str], float]]) -> float | None:
    for way in ways:
        with suppress(ValueError, re.error):
            return way(text)
    return None


def _readings(texts: Sequence[str]) -> list[list[float]]:
    with suppress(ValueError):
        return [[*map(_iso, texts)]]
    found = []
    for form in (*_DAYS, *_NAMED):
        with suppress(ValueError):
            found.append([_parsed(text, form) for text in texts])
    return found


def _iso(text: str) -> float:
    """A quarter or a week stands for its first day."""
    if quarter := _QUARTER.fullmatch(text):
        text = f"{quarter[1] or quarter[4]}-{3 * int(quarter[2] or quarter[3]) - 2:02}-01"
    elif week := _WEEK.fullmatch(text):
        text = week[1]
    return _seconds(datetime.fromisoformat(text))


def _parsed(text: str, form: str) -> float:
    """`form` is that of the day alone, with spaces for separators. Any time of day may follow."""
    seconds = 0.0
    if clock := _CLOCK.search(text):
        hour, half = int(clock["hour"]), (clock["half"] or "").lower()
        hour = hour % 12 + 12 * (half == "p") if half else hour
        offset = 3600 * int(clock["hours"] or 0) + 60 * int(clock["minutes"] or 0)
        seconds = 3600 * hour + 60 * int(clock["minute"] or 0) + float(clock["second"] or 0)
        text, seconds = (
            text[: clock.start()],
            seconds + (offset if clock["sign"] == "-" else -offset),
        )
    day = _SEPARATORS.sub(" ", _ORNAMENTS.sub("", text)).strip()
    return _seconds(datetime.strptime(day, form)) + seconds


def _seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
