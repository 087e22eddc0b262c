"""Fitting a table to a model: which columns it gets, in which order, and as which values."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.files.tables.dataset import Column, Dataset, recoded
from unlid.files.tables.log import ColumnReading, ReadingLog
from unlid.files.tables.origin import Origin
from unlid.files.tables.part import counted, quoted
from unlid.files.tables.spelling import (
    MISSING,
    PERHAPS_MISSING,
    folded,
    places_of,
    tidy,
    to_number,
    truth,
)
from unlid.models.table.model import Field, TableModel

MAX_COLUMNS = 5000

# Other marks, such as "?" and "None", may be categories to the model.
_READ_AS_MISSING = {"", "n/a", "#n/a", "#na", "<na>", "nan", "-nan", "null"}
_ENOUGH_ROWS = 30  # To tell a column's range.


def matched(
    origin: Origin,
    model: TableModel,
    inputs: Sequence[str],
    dropped: Sequence[str],
    log: ReadingLog,
) -> Dataset:
    """`inputs` and `dropped` choose the columns of a model that has kept no names."""
    places = _by_name(origin, model) if model.labels else _in_order(origin, model, inputs, dropped)
    if model.labels and inputs:
        raise InputError("The model names its own columns. Leave `inputs` out.")
    if others := [name for at, name in enumerate(origin.names) if at not in places.values()]:
        log.note(f"The model is not given {quoted(others)}.")
    if model.width and not model.labels and origin.library != "numpy" and not inputs:
        given = quoted([origin.names[place] for place in places.values()], 4)
        log.assume(f"The model has kept no names, so it gets the columns in this order: {given}.")
    if len(places) > MAX_COLUMNS:
        raise InputError(
            f"The model would get {len(places):,} columns. This takes {MAX_COLUMNS:,}."
        )
    columns, matrix = [], np.empty((len(origin), len(places)))
    for at, (own, place) in enumerate(places.items()):
        column, matrix[:, at] = _conformed(origin, place, model.field(own), log)
        columns.append(replace(column, label=model.labels[own]) if model.labels else column)
        kind = "numbers" if column.levels is None else "categories"
        missing = int(np.isnan(matrix[:, at]).sum())
        log.columns.setdefault(column.name, ColumnReading(column.name, kind, 0, missing))
    data = Dataset(origin.name, tuple(columns), matrix)
    if not model.labels and origin.library != "numpy" and not inputs:
        _check_order(data, model)
    _check_ranges(data, [*map(model.field, places)], log)
    return data


def _check_order(data: Dataset, model: TableModel) -> None:
    """Refuses a column whose values are nothing like those that the model had in its place."""
    lows, highs = np.fmin.reduce(data.matrix), np.fmax.reduce(data.matrix)
    for at, name in enumerate(data.names if len(data) >= _ENOUGH_ROWS else ()):
        typical = model.field(at).typical
        if typical is not None and lows[at] < highs[at]:
            margin = (highs[at] - lows[at]) / 10
            fits = (lows - margin <= typical) & (typical <= highs + margin)
            if fits.any() and not fits[at]:
                raise InputError(
                    f"The columns seem to be in another order than the model's. Its column {at} "
                    f"had values near {typical:.3g}, but “{name}” runs from {lows[at]:.6g} to "
                    f"{highs[at]:.6g}. Name them in its order with `inputs`."
                )


def _check_ranges(data: Dataset, fields: Sequence[Field], log: ReadingLog) -> None:
    """A column wholly outside the model's own values is in another unit, or is not scaled."""
    lows, highs = np.fmin.reduce(data.matrix), np.fmax.reduce(data.matrix)
    spans = {at: own.span for at, own in enumerate(fields) if own.span and lows[at] < highs[at]}
    odd = [at for at, (low, high) in spans.items() if highs[at] < low or high < lows[at]]
    if odd and len(data) >= _ENOUGH_ROWS:
        low, high = spans[at := odd[0]]
        text = (
            f"“{data.names[at]}” runs from {lows[at]:.4g} to {highs[at]:.4g}, but the model's "
            f"splits or scaler lie between {low:.3g} and {high:.3g}."
        )
        gap = max(low - highs[at], lows[at] - high)
        if gap > high - low:
            raise InputError(
                f"{text} Give the table in the model's units, or a pipeline that scales it."
            )
        log.assume(text)


def _key(label: Hashable) -> str:
    """LightGBM and ONNX replace the signs in a name."""
    return re.sub(r"[\W_]+", "_", tidy(str(label)).casefold())


def _by_name(origin: Origin, model: TableModel) -> dict[int, int]:
    """For each of the model's columns, its place in the table."""
    labels = model.labels or ()
    if origin.library == "numpy" and len(origin.labels) == len(labels):
        origin.names = [tidy(str(label)) for label in labels]
    found, absent, keys = {}, [], [*map(_key, origin.names)]
    for own, label in enumerate(labels):
        places = origin.header.places(tidy(str(label)))
        places = places or [at for at, key in enumerate(keys) if key == _key(label)]
        if len(places) > 1:
            raise InputError(f"{origin.header.label} has several columns “{label}”. Keep one.")
        if places:
            found[own] = places[0]
        elif model.field(own).is_used:
            absent.append(tidy(str(label)))
    if not absent:
        return found
    others = [name for at, name in enumerate(origin.names) if at not in found.values()]
    is_encoded = any(
        _key(name).startswith(f"{_key(other)}_") for name in absent for other in others
    )
    fix = f"Its other columns are {quoted(others)}." if others else ""
    if is_encoded:
        fix = "The model was fitted on encoded columns: give those, or a pipeline that makes them."
    elif not found and origin.paths:
        fix += " If it has no header, name its columns with `columns`."
    raise InputError(f"{origin.header.label} lacks {quoted(absent)}, which the model needs. {fix}")


def _in_order(
    origin: Origin, model: TableModel, inputs: Sequence[str], dropped: Sequence[str]
) -> dict[int, int]:
    unwanted = {*map(origin.header.place, dropped)}
    places = [*map(origin.header.place, inputs)] or [*range(len(origin.names))]
    places = [place for place in places if inputs or place not in unwanted]
    if not places or len(places) != (model.width or len(places)):
        names = quoted([origin.names[place] for place in places], 30)
        fix = (
            "Leave the others out with `drop`, or name"
            if len(places) > (model.width or 0)
            else "Name"
        )
        raise InputError(
            f"The model takes {counted(model.width or 1, 'column')} and has not kept their names, "
            f"but {origin.name} has {len(places)}: {names}. {fix} them in its order with `inputs`."
        )
    return dict(enumerate(places))


def _conformed(origin: Origin, place: int, field: Field, log: ReadingLog) -> tuple[Column, Floats]:
    has_words = any(isinstance(value, str) for value in field.known or ())
    keeps_codes = field.known is None and not field.is_numeric
    column, values = origin.column(
        place, as_text=has_words or not field.is_used, keeps_codes=keeps_codes
    )
    marks = {*map(folded, origin.options.missing_marks(column.name))}
    if field.known is not None:
        return _as_known(*_as_categories(column, values), field, marks, log)
    has_percents = origin.has_percents(place) or any("%" in str(own) for own in column.levels or ())
    is_numeric = field.is_numeric or (not field.is_categorical and _are_numbers(column, origin))
    if column.levels is not None and is_numeric:
        column, values = _as_numbers(column, values, marks, log)
    if column.levels is None and has_percents:
        return _in_the_models_unit(column, values, field.typical, log)
    if column.levels is not None and origin.paths and field.is_used:
        takes_no_missing = field.is_categorical and not field.is_native
        column, values = _as_read(column, values, marks, takes_no_missing, log)
    return _as_native(*_as_categories(column, values), log) if field.is_native else (column, values)


def _in_the_models_unit(
    column: Column, fractions: Floats, typical: float | None, log: ReadingLog
) -> tuple[Column, Floats]:
    """Whether 43% is 43 or 0.43 follows from the values that the model was fitted on."""
    known, factor = np.abs(fractions[np.nan_to_num(fractions) != 0]), 0.0
    if typical and len(known):
        ratio = abs(typical) / np.median(known)
        factor = next((own for own in (1, 100) if own / 4 < ratio < own * 4), 0)
    if not factor:
        raise InputError(
            f"“{column.name}” holds percentages, and the model may take 43% as 43 or as 0.43. Save "
            "them without the sign, as the model was fitted on them."
        )
    log.assume(f"In “{column.name}”, the model gets 43% as {0.43 * factor:g}, like its own values.")
    return Column(column.label, column.name), (fractions * factor).round(12)


def _are_numbers(column: Column, origin: Origin) -> bool:
    """As each column of an array of objects is read as categories at first."""
    return origin.library == "numpy" and not any(
        isinstance(own, str) for own in column.levels or ()
    )


def _as_categories(column: Column, values: Floats) -> tuple[Column, Floats]:
    if column.levels is not None:
        return column, values
    numbers = np.unique(values[~np.isnan(values)])
    codes = np.where(np.isnan(values), np.nan, np.searchsorted(numbers, values))
    return replace(column, levels=tuple(map(column.cell, numbers))), codes


def _as_numbers(
    column: Column, values: Floats, marks: set[str], log: ReadingLog
) -> tuple[Column, Floats]:
    numbers = []
    for level in column.levels or ():
        key = folded(str(level))
        if key in MISSING | PERHAPS_MISSING | marks:
            numbers.append(np.nan)
        elif isinstance(level, int | float | np.number):
            numbers.append(float(level))
        elif (number := to_number(str(level))) is not None:
            numbers.append(number)
        elif (said := truth(key)) is not None and len(key) > 1:
            numbers.append(float(said))
            if key not in ("true", "false"):
                log.assume(f"In “{column.name}”, the model gets yes as 1 and no as 0.")
        else:
            raise InputError(
                f"The model takes numbers in “{column.name}”, which holds {quoted([str(level)])}. "
                "Give the table as the model was fitted on it, or a pipeline that encodes it. If "
                "that marks a missing value, name it with `missing`."
            )
    return Column(column.label, column.name), recoded(values, numbers)


def _as_read(
    column: Column, values: Floats, marks: set[str], takes_no_missing: bool, log: ReadingLog
) -> tuple[Column, Floats]:
    """A file's categories, for a model that has not kept its own. The commonest spelling stands."""
    texts = column.levels or ()
    keys = [tidy(text).casefold() for text in texts]
    counts, first = Counter(values.astype(np.int64).tolist()), dict[str, int]()
    for at in sorted(range(len(texts)), key=lambda at: -counts[at]):
        if (takes_no_missing or keys[at] not in _READ_AS_MISSING) and folded(
            texts[at]
        ) not in marks:
            first.setdefault(keys[at], at)
    kept = sorted(first.values())
    if merged := [texts[at] for at, key in enumerate(keys) if first.get(key, at) != at]:
        log.assume(f"In “{column.name}”, {quoted(merged, 3)} took the commonest spelling.")
    if doubtful := [texts[at] for at in kept if re.fullmatch(r"na|none|0\d+", keys[at])]:
        log.assume(f"In “{column.name}”, the model gets {quoted(doubtful[:1])} as that text.")
    places = {keys[at]: code for code, at in enumerate(kept)}
    column = replace(column, levels=tuple(texts[at] for at in kept))
    return column, recoded(values, [places.get(key, np.nan) for key in keys])


def _as_native(column: Column, values: Floats, log: ReadingLog) -> tuple[Column, Floats]:
    if hasattr(column.dtype, "categories"):
        return column, values
    log.assume(
        f"The model has not kept the categories of “{column.name}”. They are numbered in "
        "alphabetical order, which is right only if this table has all of them."
    )
    return replace(column, dtype=_categorical(sorted(column.levels or ()))), values


def _categorical(categories: Sequence[Any]) -> Any:
    import pandas as pd

    return pd.CategoricalDtype([*categories])


def _as_known(
    column: Column, values: Floats, field: Field, marks: set[str], log: ReadingLog
) -> tuple[Column, Floats]:
    """Each value becomes the model's own category, however it is spelt."""
    known = [value for value in field.known or () if value is not None and value == value]
    levels, texts = [*known], [*map(str, known)]
    exact = {value: at for at, value in enumerate(known)}
    by_number = {to_number(text): at for at, text in enumerate(texts) if tidy(text).isdecimal()}
    alike = places_of(map(str, column.levels or ()), texts)
    codes, respelt, is_held = list[float](), list[str](), {*np.unique(values).tolist()}
    for at, (level, place) in enumerate(zip(column.levels or (), alike, strict=True)):
        key = folded(str(level))
        if key in marks or (level not in exact and place < 0 and key in MISSING | PERHAPS_MISSING):
            codes.append(np.nan)
        elif level in exact or place >= 0 or to_number(key) in by_number:
            codes.append(
                exact.get(level, place if place >= 0 else by_number.get(to_number(key), 0))
            )
            respelt += [str(level)] * (tidy(str(level)) != tidy(texts[int(codes[-1])]))
        else:
            codes.append(len(levels) if at in is_held else np.nan)
            levels += [level] * (at in is_held)
    values, unseen = recoded(values, codes), tuple(range(len(known), len(levels)))
    if respelt:
        log.note(f"In “{column.name}”, {quoted(respelt, 5)} took the model's own spelling.")
    are_numbers = all(isinstance(level, int | float) for level in levels)
    dtype = np.asarray(levels).dtype if are_numbers else np.dtype(object)
    blank = None if None in (field.known or ()) else np.nan
    column = Column(column.label, column.name, tuple(levels), dtype, blank, unseen)
    if unseen:
        rows = np.flatnonzero(np.isin(values, unseen))
        if field.is_strict:
            raise unseen_error(column, values[rows[0]], int(rows[0]))
        log.assume(
            f"In “{column.name}”, {counted(len(rows), 'row')} had a value that the model was not "
            f"fitted on: {quoted([str(levels[at]) for at in unseen], 3)}."
        )
    return replace(column, dtype=_categorical(known)) if field.is_native else column, values


def unseen_error(column: Column, code: float, row: int) -> InputError:
    levels = [tidy(str(level)) for level in column.levels or ()]
    unseen = {*column.unseen}
    known = [level for at, level in enumerate(levels) if at not in unseen]
    return InputError(
        f"Row {row} has {quoted([levels[int(code)]])} in “{column.name}”, which the model was not "
        f"fitted on. It knows {quoted(known, 12)}. Mend the value, or name it with `missing`."
    )
