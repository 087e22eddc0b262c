"""The principal reasons of every refused row, written to a CSV file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats, Integers
from unlid.explanation.table.comparison import Comparison, lead, principal, shared_fields
from unlid.explanation.table.result import ReasonCount, Reference, Refusals
from unlid.explanation.table.task import TableTask
from unlid.files.tables.names import names_identifier, names_protected
from unlid.files.tables.part import quoted
from unlid.files.tables.writing import check_csv_path, unused_name, write_csv


def write_reasons(
    task: TableTask,
    path: Path,
    refused: str | int | None,
    threshold: float | str | None,
    reference: Reference,
) -> Refusals:
    check_csv_path(path, task.files)
    comparison, data = Comparison(task, threshold), task.data
    decision, labels = comparison.decision, comparison.decision.labels
    if labels is None:
        raise InputError("This model gives a value. Say where it refuses with `threshold`.")
    refusal = decision.refusal if refused is None else labels.find(refused)
    if refusal is None:
        raise InputError(f"Say which class is the refusal with `refused`: {quoted([*labels])}.")
    raw = task.predictor.raw(data.matrix)
    rows = np.flatnonzero(decision.answers(raw) == refusal)
    background, drawn_from = comparison.background(reference, refusal)
    pushes, places = np.zeros((0, len(data.columns))), np.zeros((0, 1), np.int64)
    if len(rows):
        found = comparison.shapley.values(data.matrix[rows], background)
        answers = np.full(len(rows), refusal)
        contrasts = decision.contrasts(raw.shape[1], answers, decision.rivals(raw[rows], answers))
        pushes = lead(found.values, contrasts)
        places = principal(pushes, lead(found.errors, contrasts, is_error=True))

    among = np.bincount(places[places >= 0], minlength=len(data.columns)).tolist()
    first = np.bincount(places[places[:, 0] >= 0, 0], minlength=len(data.columns)).tolist()
    counts = map(ReasonCount, data.names, first, among, map(names_protected, data.names))
    result = Refusals(
        **shared_fields(task, decision, comparison.shapley, len(background), drawn_from),
        refusal=labels[refusal],
        count=len(data),
        refused=len(rows),
        unexplained=int((places[:, 0] < 0).sum()),
        reasons=tuple(
            sorted((own for own in counts if own.among), key=lambda own: (-own.first, -own.among))
        ),
        reference=reference,
    )
    figure = result.shown if result.shown == "value" else f"{result.shown} of {labels[refusal]}"
    columns: dict[str, list[object]] = {"row": [*rows.tolist()]}
    for name, ids in _identifiers(task, rows):
        columns[unused_name(name, [*columns])] = ids
    if result.shown != "nothing":
        columns[figure] = _rounded(decision.shown(raw[rows], refusal))
    for rank, own in enumerate(places.T, 1):
        cells = zip(own.tolist(), data.matrix[rows, own].tolist(), strict=True)
        pushed = zip(own, _rounded(pushes[np.arange(len(rows)), own]), strict=True)
        columns[f"reason {rank}"] = [data.names[at] if at >= 0 else "" for at in own]
        columns[f"value {rank}"] = [
            data.columns[at].cell(value) if at >= 0 else "" for at, value in cells
        ]
        columns[f"influence {rank}"] = [push if at >= 0 else "" for at, push in pushed]
    write_csv(path, [*columns], zip(*columns.values(), strict=True))
    return result


def _rounded(numbers: Floats) -> list[object]:
    return [float(f"{number:.6g}") for number in numbers.tolist()]


def _identifiers(task: TableTask, rows: Integers) -> Iterator[tuple[str, list[object]]]:
    """The table's columns of ids, by which a letter finds its applicant."""
    for place, name in enumerate(task.origin.names):
        if names_identifier(name):
            column, values = task.origin.column(place, as_text=True)
            yield name, [*map(column.cell, values[rows].tolist())]
