"""The old rows and the new as one set of features: from two tables, or two periods of one."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Flags, Floats
from unlid.files.tables.arguments import Names, PerColumn, number, several
from unlid.files.tables.bands import MOST_UNBANDED, written
from unlid.files.tables.dates import are_dates, to_seconds
from unlid.files.tables.features import Feature, usable_features
from unlid.files.tables.options import Reading
from unlid.files.tables.part import name_key
from unlid.files.tables.rows import Rows, is_row_order, open_rows
from unlid.files.tables.spelling import folded
from unlid.models.tabular.outcomes import Outcome

_FEWEST_ROWS = 20


@dataclass(frozen=True)
class Asked:
    outcome: str | None
    positive: PerColumn | None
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
    notes: list[str]
    paths: list[Path]

    def __post_init__(self) -> None:
        for name, count in zip(self.names, ((~self.is_new).sum(), self.is_new.sum()), strict=True):
            if count < _FEWEST_ROWS:
                raise InputError(
                    f"There are {count} rows in {name}. This takes at least {_FEWEST_ROWS}."
                )


def two_tables(old: Any, new: Any, asked: Asked) -> Pair:
    (before, old_rows), (after, new_rows) = (
        _table(old, asked),
        _table(new, replace(asked, drop=None)),
    )
    dropped = {*map(name_key, several(asked.drop))}
    keys = [
        {name_key(each): each for each in rows.table.names if name_key(each) not in dropped}
        for rows in (old_rows, new_rows)
    ]
    features = [_joined(each, after[key]) for key, each in before.items() if key in after]
    if not features:
        raise InputError("The two tables share no column of numbers or categories.")
    names = old_rows.table.name, new_rows.table.name
    return Pair(
        names if names[0] != names[1] else ("the old table", "the new table"),
        features,
        np.arange(len(old_rows) + len(new_rows)) >= len(old_rows),
        tuple(name for key, name in keys[1].items() if key not in keys[0]),
        tuple(name for key, name in keys[0].items() if key not in keys[1]),
        list(dict.fromkeys(old_rows.notes + new_rows.notes)),
        [*old_rows.table.paths, *new_rows.table.paths],
    )


def two_periods(source: Any, time: str, at: object, form: str | None, asked: Asked) -> Pair:
    with open_rows(
        source,
        [time, asked.outcome],
        asked.reading,
        features=asked.features,
        drop=asked.drop,
        weight=asked.weight,
    ) as rows:
        rows = rows.having(time, ~np.isnan(rows.times(time, form)))
        times, features = rows.times(time, form), _features(rows, asked)
        cut = _middle(times) if at is None else _moment(rows, time, times, str(at), form)
        first = int(np.where(times >= cut, times, np.inf).argmin())
        if is_row_order(rows.table, time):
            shown = f"row {int(times[first]) + 1:,}"
        else:
            shown = (
                f"{rows[time].name} "
                f"{rows[time].spellings[rows[time].codes[first]].strip() or written(times[first])}"
            )
    names = f"{rows.table.name} before {shown}", f"the rows from {shown} on"
    return Pair(
        names, [*map(_settled, features)], times >= cut, (), (), rows.notes, list(rows.table.paths)
    )


def _table(source: Any, asked: Asked) -> tuple[dict[str, Feature], Rows]:
    with open_rows(
        source,
        [asked.outcome],
        asked.reading,
        features=asked.features,
        drop=asked.drop,
        weight=asked.weight,
    ) as rows:
        return {name_key(each.name): each for each in _features(rows, asked)}, rows


def _features(rows: Rows, asked: Asked) -> list[Feature]:
    features = usable_features(rows, constant=True)
    if asked.outcome is None:
        return features
    outcome = Outcome.of(rows, asked.outcome, asked.positive)
    return [*features, Feature(outcome.name, outcome.target.values, outcome.names or None)]


def _middle(times: Floats) -> float:
    moments, firsts = np.unique(np.sort(times), return_index=True)
    if len(moments) < 2:
        raise InputError("The `time` is constant, so it has no two periods.")
    return float(moments[1:][np.abs(firsts[1:] - len(times) / 2).argmin()])


def _moment(rows: Rows, time: str, times: Floats, at: str, form: str | None) -> float:
    if is_row_order(rows.table, time):
        return number("at", at) - 1
    values = rows[time]
    if folded(at) in values.keys:
        return float(times[values.codes == values.keys.index(folded(at))][0])
    return (
        to_seconds([at], "at", form)[0]
        if values.words().any() and are_dates([at])
        else number("at", at)
    )


def _settled(feature: Feature) -> Feature:
    """A few numbers are codes, of which a new one is a new category."""
    head = feature.values[:2000]
    is_few = feature.levels is None and len(np.unique(head)) <= MOST_UNBANDED + 1
    return (
        _coded(feature)
        if is_few and len(np.unique(feature.values)) <= MOST_UNBANDED + 1
        else feature
    )


def _coded(feature: Feature) -> Feature:
    if feature.levels is not None:
        return feature
    is_known = ~np.isnan(feature.values)
    numbers = np.unique(feature.values[is_known])
    codes = np.where(is_known, np.searchsorted(numbers, feature.values), np.nan)
    return Feature(feature.name, codes, tuple(f"{each:.12g}" for each in numbers))


def _joined(old: Feature, new: Feature) -> Feature:
    """Numbers in one table and words in the other are all categories."""
    if old.levels is None and new.levels is None:
        return _settled(Feature(old.name, np.r_[old.values, new.values]))
    places: dict[str, int] = {}
    levels: list[str] = []
    parts = []
    for each in (_coded(old), _coded(new)):
        for level in each.levels or ():
            if places.setdefault(_key(level), len(levels)) == len(levels):
                levels.append(level)
        codes = np.array([*(places[_key(level)] for level in each.levels or ()), np.nan])
        parts.append(codes[np.nan_to_num(each.values, nan=-1).astype(np.int64)])
    return Feature(old.name, np.concatenate(parts), tuple(levels))


def _key(level: str) -> str:
    """One table may say "true" where the other says 1."""
    return {"true": "1", "yes": "1", "false": "0", "no": "0"}.get(key := folded(level), key)
