"""Finding a model's own spelling of a category, where the model has not kept a list of them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from unlid.errors import InputError
from unlid.files.tables.dataset import Column, Dataset, sample_of
from unlid.files.tables.log import ReadingLog
from unlid.files.tables.part import quoted
from unlid.files.tables.spelling import tidy
from unlid.models.table.predictor import Predictor

_MOST_LEVELS = 100
_ROWS = 24
_NONSENSE = "no category of this model"


def respelt(predictor: Predictor, log: ReadingLog) -> Dataset:
    """A text that the model treats like nonsense becomes a variant of it that it tells apart."""
    data, columns = predictor.data, [*predictor.data.columns]
    if any(field.known is not None for field in predictor.model.fields.values()):
        return data
    for place, column in enumerate(data.columns):
        levels = column.levels or ()
        is_text = column.dtype == object and all(isinstance(level, str) for level in levels)
        if is_text and 0 < len(levels) <= _MOST_LEVELS:
            with suppress(InputError):  # Then it refuses what it does not know.
                columns[place] = _respelt(predictor, place, log)
    return replace(data, columns=tuple(columns))


def _variants(text: str) -> list[str]:
    plain = tidy(text)
    number = [str(int(plain))] if plain.isdecimal() else []
    cases = plain.lower(), plain.upper(), plain.capitalize(), plain.title()
    return [*dict.fromkeys([text, plain, *cases, *number])]


def _respelt(predictor: Predictor, place: int, log: ReadingLog) -> Column:
    data, column = predictor.data, predictor.data.columns[place]
    variants = [*map(_variants, column.levels or ())]
    texts = [_NONSENSE, *dict.fromkeys(text for own in variants for text in own)]
    rows = np.tile(data.matrix[sample_of(len(data), _ROWS, 0)], (len(texts), 1))
    rows[:, place] = np.arange(len(texts)).repeat(len(rows) // len(texts))
    columns = (*data.columns[:place], replace(column, levels=(*texts,)), *data.columns[place + 1 :])
    probe = predictor.for_table(Dataset(data.name, columns, rows))
    nonsense, *outputs = np.split(probe.raw(rows), len(texts))
    known = {
        text
        for text, own in zip(texts[1:], outputs, strict=True)
        if not np.allclose(own, nonsense, 0, 1e-7)
    }
    chosen = [next((text for text in own if text in known), own[0]) for own in variants]
    if changed := [new for own, new in zip(variants, chosen, strict=True) if new != own[0]]:
        log.note(f"In “{column.name}”, the model gets its own spelling of {quoted(changed, 5)}.")
    return replace(column, levels=tuple(chosen))
