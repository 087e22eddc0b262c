"""Dates as people write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from unlid.errors import InputError
from unlid.files.tables.spelling import tidy

_LOOKS_LIKE = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}-\d\d$|.*\b[A-Za-z]{3,9}\b.*\b\d{4}\b|\d\d?-[A-Za-z]{3}-\d\d"
)
_SEPARATORS = re.compile(r"[-/., ]+")
_DAYS = ("%Y %m %d", "%Y %m", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%d %b %y")
_NAMED = tuple(
    each.replace("%b", month)
    for each in ("%d %b %Y", "%b %d %Y", "%b %Y")
    for month in ("%b", "%B")
)
_CLOCK = re.compile(r"(?i)[ T]+(\d\d?):(\d\d)(?::(\d\d))? ?([ap]m)?$")


def are_dates(texts: Sequence[str]) -> bool:
    texts = [each for each in map(tidy, texts[:50]) if any(map(str.isdigit, each))]
    return bool(texts) and all(map(_LOOKS_LIKE.match, texts)) and bool(_readings(texts, None))


def to_seconds(texts: Sequence[str], column: str, form: str | None) -> list[float]:
    """Since 1970. One form has to fit them all, and no other that would give other dates."""
    readings = _readings([*map(tidy, texts)], form)
    if not readings:
        raise InputError(
            f"The dates of “{column}” do not all have one form. Mend them, or give the form as "
            "`date_format`, such as %d/%m/%Y."
        )
    if any(each != readings[0] for each in readings):
        raise InputError(
            f"In “{column}”, “{texts[0]}” may have the day or the month first. Say which with "
            "`date_format`, such as %d/%m/%Y or %m/%d/%y."
        )
    return readings[0]


def _readings(texts: Sequence[str], form: str | None) -> list[list[float]]:
    with suppress(ValueError):
        return [[_seconds(datetime.fromisoformat(each)) for each in texts]]
    found = []
    for each in [_SEPARATORS.sub(" ", form.partition(" %H")[0])] if form else (*_DAYS, *_NAMED):
        with suppress(ValueError):
            found.append([_parsed(text, each) for text in texts])
    return found


def _parsed(text: str, form: str) -> float:
    seconds = 0
    if clock := _CLOCK.search(text):
        hour, half = int(clock[1]), (clock[4] or "").lower()
        hour = hour % 12 + 12 * (half == "pm") if half else hour
        text, seconds = text[: clock.start()], 3600 * hour + 60 * int(clock[2]) + int(clock[3] or 0)
    return _seconds(datetime.strptime(_SEPARATORS.sub(" ", text).strip(), form)) + seconds


def _seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
