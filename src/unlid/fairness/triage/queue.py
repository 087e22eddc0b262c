"""The file that reviewers work through, and their verdicts in it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats, Integers
from unlid.files.destinations import QUEUE_COLUMNS
from unlid.files.tables.labels import Labels
from unlid.files.tables.options import Reading
from unlid.files.tables.part import quoted
from unlid.files.tables.rows import Rows, open_rows
from unlid.files.tables.spelling import truth
from unlid.files.tables.writing import check_csv_path, unused_name, write_csv


def check_queue_path(path: Path) -> None:
    if os.path.isfile(path):  # noqa: PTH113 (a name may be too long for pathlib)
        raise InputError(
            f"{path} exists, and may hold reviewers' verdicts. Give a new name as `queue`."
        )
    check_csv_path(path, ())


def write_queue(
    path: Path, rows: Rows, ranked: Integers, score: Floats, context: Sequence[str]
) -> None:
    """`table_row` counts the table's rows from 1, and is how a verdict finds its way back."""
    places = rows.places[ranked].tolist()
    cells: dict[int, Sequence[object]] = dict.fromkeys(places, ())
    if context:
        cells = {at: row for at, row in enumerate(rows.table.texts(context)) if at in cells}
    found = zip(places, score[ranked].tolist(), strict=True)
    lines = ((rank, at + 1, value, "", *cells[at]) for rank, (at, value) in enumerate(found, 1))
    write_csv(
        path, [*QUEUE_COLUMNS, *(unused_name(name, QUEUE_COLUMNS) for name in context)], lines
    )


def read_verdicts(
    source: Any, rows: Rows, score: Floats, reading: Reading
) -> tuple[Integers, list[Path]]:
    """For each row: 1 if it was confirmed, 0 if overturned, −1 if it waits, −2 if never queued."""
    with open_rows(
        source, QUEUE_COLUMNS[1:], {"encoding": reading.get("encoding")}, features=False
    ) as queue:
        name, values = queue.table.name, queue["verdict"]
        words = Labels.of(values, queue.ones, ()).names if any(values.keys) else {}
        if odd := [shown for key, shown in words.items() if truth(key) is None]:
            raise InputError(
                f"A verdict is yes (a real case), no, or empty, but {name} has {quoted(odd)}."
            )
        verdicts = np.array([int(bool(truth(key))) if key in words else -1 for key in values.keys])[
            values.codes
        ]
        wanted, given = queue["table_row"].numbers() - 1, queue["score"].numbers()
    places = np.minimum(np.searchsorted(rows.places, wanted), len(rows) - 1)
    # A spreadsheet saves numbers as it shows them, which may be rounded.
    is_same = (rows.places[places] == wanted) & np.isclose(
        score[places], given, 1e-3, 0.006 * min(1, np.ptp(score))
    )
    if not is_same.all():
        raise InputError(
            f"The table_row {wanted[~is_same][0] + 1:g} of {name} has another score in "
            f"{rows.table.name}. "
            "Give the table that the queue was made from, with its rows in the same order."
        )
    found = np.full(len(rows), -2)
    np.maximum.at(found, places, verdicts)
    if (torn := (verdicts >= 0) & (found[places] != verdicts)).any():
        raise InputError(
            f"The table_row {wanted[torn][0] + 1:g} of {name} has both verdicts. Keep one."
        )
    return found, list(queue.table.paths)
