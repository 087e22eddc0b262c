"""The principal reasons of every refused row, written to a CSV file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats, Integers
from unlid.explanation.table.comparison import (
    MOST_REASONS,
    Comparison,
    lead,
    principal,
    shared_fields,
)
from unlid.explanation.table.result import ReasonCount, Reference, Refusals
from unlid.explanation.table.task import TableTask
from unlid.files.tables.dataset import is_identifier
from unlid.files.tables.names import names_protected
from unlid.files.tables.part import quoted
from unlid.files.tables.writing import check_csv_path, unused_name, write_csv

_MOSTLY = 0.9


def write_reasons(
    task: TableTask,
    path: Path,
    refused: str | int | None,
    threshold: float | str | None,
    reference: Reference | None,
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
    first_reference, *later = comparison.references(reference, refusal)
    background, drawn_from = comparison.background(first_reference, refusal)
    answers = np.full(len(rows), refusal)
    contrasts = decision.contrasts(raw.shape[1], answers, decision.rivals(raw[rows], answers))
    pushes = np.zeros((len(rows), len(data.columns)))
    places = np.full((len(rows), min(MOST_REASONS, len(data.columns))), -1)
    compared = np.full(len(rows), first_reference, object)
    for own_reference in (first_reference, *later):
        if len(left := np.flatnonzero(places[:, 0] < 0)):
            below = comparison.background(own_reference, refusal)[0]
            found = comparison.shapley.values(data.matrix[rows[left]], below)
            pushes[left] = comparison.netted(lead(found.values, contrasts[left]))
            compared[left] = own_reference
            places[left] = principal(
                pushes[left], lead(found.errors, contrasts[left], is_error=True)
            )
    if len(rows) > _MOSTLY * len(data) and not task.has_own_background:
        task.log.assume(
            "Nearly all of these rows are refused, and they are compared with each other. To "
            "compare them with all applicants, give those as the option “background”."
        )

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
        reference=first_reference,
        near_cutoff=int((compared != first_reference).sum()),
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
    columns["reference"] = compared.tolist()
    write_csv(path, [*columns], zip(*columns.values(), strict=True))
    return result


def _rounded(numbers: Floats) -> list[object]:
    return [float(f"{number:.6g}") for number in numbers.tolist()]


def _identifiers(task: TableTask, rows: Integers) -> Iterator[tuple[str, list[object]]]:
    """The table's columns of ids, by which a letter finds its applicant."""
    for name, cells in task.origin.possible_ids():
        codes = np.unique(cells.astype(str), return_inverse=True)[1]
        if is_identifier(name, codes.astype(float)):
            yield name, cells[rows].tolist()
