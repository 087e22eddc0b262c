"""The old rows and the new as one set of features: from two tables, or two periods of one."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Flags, Floats
from unlid.files.tables.arguments import Names, PerColumn, number, several
from unlid.files.tables.bands import written
from unlid.files.tables.dates import are_dates, from_excel_serial, to_seconds
from unlid.files.tables.features import Feature
from unlid.files.tables.log import ReadingLog
from unlid.files.tables.options import Reading
from unlid.files.tables.part import name_key
from unlid.files.tables.rows import Rows, is_row_order, open_rows
from unlid.files.tables.spelling import folded, is_number
from unlid.files.tables.values import FEW_NUMBERS, are_few
from unlid.models.tabular.outcomes import Outcome
from unlid.validity.periods import midpoint

_FEWEST_ROWS = 20
_SERIALS = (15_000, 80_000)  # Excel's, from 1941 to 2119.
_YEAR_MONTH_DAY = (19_000_101, 22_000_101)


@dataclass(frozen=True)
class DriftOptions:
    outcome: str | None
    positive: PerColumn | None
    blank: PerColumn | None
    features: Names | None
    drop: Names | None
    weight: str | None
    reading: Reading


@dataclass(frozen=True, eq=False)
class Pair:
    names: tuple[str, str]
    features: list[Feature]  # The outcome is last.
    is_new: Flags
    added: tuple[str, ...]
    removed: tuple[str, ...]
    log: ReadingLog
    paths: list[Path]

    def __post_init__(self) -> None:
        for name, count in zip(self.names, ((~self.is_new).sum(), self.is_new.sum()), strict=True):
            if count < _FEWEST_ROWS:
                raise InputError(
                    f"There are {count} rows in {name}. This takes at least {_FEWEST_ROWS}."
                )


def two_tables(old: Any, new: Any, options: DriftOptions) -> Pair:
    """Each column is read once, over both tables, so that both read it the same way."""
    sheets = several(options.reading.get("sheet"))
    if len(sheets) > 2:
        raise InputError("Give `sheet` once, or twice: for the old table and for the new one.")
    first, second = (
        replace(options, reading={**options.reading, "sheet": sheets[at:][:1] or sheets})
        for at in (0, 1)
    )
    with (
        _opened(old, None, first) as before,
        _opened(new, None, replace(second, drop=None)) as after,
    ):
        dropped = {*map(name_key, several(options.drop))}
        keys = [
            {
                name_key(name): name
                for name in (*table.names, *table.unread)
                if name_key(name) not in dropped
            }
            for table in (before.table, after.table)
        ]
        rows = _joined(before, after, options.outcome, dropped)
        features = _features(rows, options)
    names = before.table.name, after.table.name
    return Pair(
        names if names[0] != names[1] else ("the old table", "the new table"),
        features,
        np.arange(len(rows)) >= len(before),
        tuple(name for key, name in keys[1].items() if key not in keys[0]),
        tuple(name for key, name in keys[0].items() if key not in keys[1]),
        rows.log,
        [*before.table.paths, *after.table.paths],
    )


def _joined(before: Rows, after: Rows, outcome: str | None, dropped: set[str]) -> Rows:
    later = {name_key(name): values for name, values in after.columns.items()}
    shared = [name for name in before.others if name_key(name) in later]
    if not shared:
        raise InputError("The two tables share no column of numbers or categories.")
    columns = {
        name: before[name].followed_by(later[name_key(name)])
        for name in [*shared, *([before[outcome].name] if outcome else ())]
    }
    before.log.absorb(after.log, dropped)
    places = np.r_[before.places, before.total + after.places]
    return replace(before, columns=columns, others=shared, places=places)


def two_periods(
    source: Any, time: str, at: object, form: str | None, options: DriftOptions
) -> Pair:
    with _opened(source, time, options) as rows:
        rows = rows.having(time, ~np.isnan(rows.times(time, form)))
        times, features = rows.times(time, form), _features(rows, options)
        cut = midpoint(times) if at is None else _moment(rows, time, times, str(at), form)
        first = int(np.where(times >= cut, times, np.inf).argmin())
        if is_row_order(rows.table, time):
            shown = f"row {int(times[first]) + 1:,}"
        else:
            values = rows[time][np.array([first])].as_text()
            shown = (
                f"{values.name} {values.spellings[values.codes[0]].strip() if at is None else at}"
            )
    names = f"{rows.table.name} before {shown}", f"the rows from {shown} on"
    return Pair(names, features, times >= cut, (), (), rows.log, list(rows.table.paths))


def _opened(source: Any, time: str | None, options: DriftOptions) -> AbstractContextManager[Rows]:
    return open_rows(
        source,
        [time, options.outcome],
        options.reading,
        features=options.features,
        drop=options.drop,
        weight=options.weight,
        blank=options.blank,
    )


def _features(rows: Rows, options: DriftOptions) -> list[Feature]:
    features = [*map(_settled, rows.features(constant=True))]
    if options.outcome is None:
        return features
    outcome = Outcome.of(rows, options.outcome, options.positive)
    return [
        *features,
        _settled(Feature(outcome.name, outcome.target.values, outcome.names or None)),
    ]


def _moment(rows: Rows, time: str, times: Floats, at: str, form: str | None) -> float:
    if is_row_order(rows.table, time):
        return number("at", at) - 1
    values = rows[time]
    is_text = bool(form) or bool(values.words().any())
    if is_text and folded(at) in values.keys:
        return float(times[values.codes == values.keys.index(folded(at))][0])
    if not is_text and is_number(at):
        return number("at", at)
    seconds = to_seconds([at], "at", form)[0] if form or are_dates([at]) else None
    if seconds is None:
        raise InputError(f"`at` “{at}” is no value of “{values.name}”, and no date or number.")
    if is_text:
        return seconds
    if _SERIALS[0] <= times.min() and times.max() <= _SERIALS[1]:
        rows.log.assume(f"Read “{values.name}” as Excel's serial numbers of dates.")
        return float(times[from_excel_serial(times) >= seconds].min(initial=np.inf))
    if _YEAR_MONTH_DAY[0] <= times.min() and times.max() <= _YEAR_MONTH_DAY[1]:
        return float(datetime.fromtimestamp(seconds, UTC).strftime("%Y%m%d"))
    raise InputError(
        f"`at` is a date, but “{values.name}” holds numbers from {written(times.min())} to "
        f"{written(times.max())}. Give one of those."
    )


def _settled(feature: Feature) -> Feature:
    """A few numbers are codes, of which a new one is a new category."""
    if feature.levels is not None or not are_few(feature.values):
        return feature
    codes, names = feature.strata(FEW_NUMBERS)
    return Feature(feature.name, np.where(feature.missing, np.nan, codes), tuple(names[:-1]))
