"""Explaining one row of a table: its Shapley values, its reasons, and a way out."""

import operator
from collections.abc import Mapping
from itertools import compress
from pathlib import Path
from typing import Any, get_args

import numpy as np

from unlid import progress
from unlid.errors import InputError, check_choice, wrap_errors
from unlid.estimates import Floats
from unlid.explanation.table.comparison import Comparison, lead, principal, shared_fields
from unlid.explanation.table.decision import Decision
from unlid.explanation.table.recourse import WayFinder
from unlid.explanation.table.refusals import write_reasons
from unlid.explanation.table.result import Influence, Recourse, Reference, Refusals, RowExplanation
from unlid.explanation.table.task import (
    RowOptions,
    TableTask,
    column_names,
    open_task,
    refuse_others,
)
from unlid.files.tables.dataset import Cell, Column, is_identifier
from unlid.files.tables.names import names_protected
from unlid.files.tables.part import counted
from unlid.models.table.matching import unseen_error

_SHARED = ("source", "model", "background", "reference", "threshold", "checks")
_FOR_A_ROW = ("row", "target", "against", "fixed")
_FOR_ALL = ("reasons", "refused")
_MOST_WAYS = 3


def explain_table(options: Mapping[str, Any]) -> RowExplanation | Refusals:
    """`options` are the arguments of `unlid.explain`."""
    row, path = options["row"], options["reasons"]
    reference: Reference | None = options["reference"]
    if options["source"] is None or (row is None) == (path is None):
        raise InputError(
            "For a table, give `row` to explain one row, from 0; or `reasons` FILE.csv for the "
            "reasons of every refused one. To sum up all rows, use unlid study."
        )
    own, job = (_FOR_A_ROW, "a table's row") if path is None else (_FOR_ALL, "a file of reasons")
    refuse_others(options, [*_SHARED, *own], job)
    check_choice("reference", reference, (None, *get_args(Reference)))
    result: RowExplanation | Refusals
    with open_task(
        options["source"],
        options["model"],
        RowOptions.among(options),
        background=options["background"],
    ) as task:
        if path is not None:
            result = write_reasons(
                task, Path(path).expanduser(), options["refused"], options["threshold"], reference
            )
        else:
            result = _explain_row(task, _position(row, task), reference, options)
    result.protect(*task.files)
    return result


def _position(row: Any, task: TableTask) -> int:
    with wrap_errors("`row` must be a whole number"):
        position = operator.index(row)
    if not 0 <= position < len(task.data):
        raise InputError(
            f"There is no row {position}: {task.data.name} has {counted(len(task.data), 'row')}. "
            f"Give a position from 0 to {len(task.data) - 1} as `row`."
        )
    for column, value in zip(task.data.columns, task.data.matrix[position], strict=True):
        if value in column.unseen:
            raise unseen_error(column, value, position)
    return position


def _explain_row(
    task: TableTask, position: int, asked: Reference | None, options: Mapping[str, Any]
) -> RowExplanation:
    data, row = task.data, task.data.matrix[position : position + 1]
    fixed = column_names(options["fixed"], task.origin)
    comparison = Comparison(task, options["threshold"])
    decision, raw = comparison.decision, task.predictor.raw(row)
    answer, rival, target = _classes(decision, raw, options["target"], options["against"])
    toward_answer = decision.contrasts(raw.shape[1], np.array([answer]), np.array([rival]))
    has_reasons = decision.labels is not None and not decision.is_approval(answer)
    for reference in comparison.references(asked, answer):
        background, drawn_from = comparison.background(reference, answer)
        found = comparison.shapley.values(row, background)
        errors = lead(found.errors, toward_answer, is_error=True)
        (reasons,) = principal(comparison.netted(lead(found.values, toward_answer)), errors)
        if reasons[0] >= 0 or not (decision.refusal == answer or target != answer):
            break

    toward_target = toward_answer * (1 if target == answer else -1)
    (influences,) = lead(found.values, toward_target)
    (nets,) = comparison.netted(influences[None])
    order = np.argsort(-np.abs(influences), kind="stable")
    steps = decision.shown(found.base + found.values[0, order].cumsum(0), target)
    features = {
        at: Influence(
            data.names[at],
            data.columns[at].cell(row[0, at]),
            float(influences[at]) + 0.0,
            float(nets[at]) + 0.0,
            None if errors is None else float(errors[0, at]),
            _usual(data.columns[at], background[:, at]),
            float(after),
        )
        for at, after in zip(order.tolist(), steps, strict=True)
    }
    labels, shown = decision.labels, float(decision.shown(raw, target)[0])
    protected = [name for name in data.names if names_protected(name)]
    ids = compress(data.names, map(is_identifier, data.names, task.background.matrix.T))
    held = sorted({*fixed, *protected, *ids} & {*data.names}, key=data.names.index)
    ways, search = list[Recourse](), "skipped"
    if labels and options["checks"]:
        progress.step("Searching for a way out")
        ways, is_late = WayFinder(task, decision, held, influences).find(row[0], rival)
        search = "cut short" if is_late else "complete"
    # The first class's probability is 1 less the output.
    offset = float(decision.link.kind == "probability" and raw.shape[1] == 1 and target == 0)
    far_side = found.base - 4 * (raw - found.base)
    is_usual = labels and (decision.answers(np.vstack([found.base, far_side])) == answer).all()
    return RowExplanation(
        **shared_fields(task, decision, comparison.shapley, len(background), drawn_from),
        row=position,
        answer=labels[answer] if labels else None,
        rival=labels[rival] if labels else None,
        target=labels[target] if labels else None,
        scores={labels[at]: float(decision.shown(raw, at)[0]) for at in (answer, rival) if labels},
        probability=shown if decision.has_probabilities else None,
        value=None if decision.has_probabilities else shown,
        base=offset + float(toward_target[0] @ found.base),
        raw=offset + float(toward_target[0] @ raw[0]),
        start=float(decision.shown(found.base[None], target)[0]),
        spread=comparison.spread,
        features=tuple(features.values()),
        reasons=tuple(features[at] for at in reasons if at >= 0 and has_reasons),
        reference=reference,
        alike=float(np.mean(decision.answers(comparison.raw) == answer)) if is_usual else None,
        recourse=next(iter(ways), None),
        alternatives=tuple(ways[1:_MOST_WAYS]),
        fixed=tuple(held),
        protected=tuple(protected),
        search=search,  # type: ignore[arg-type]
    )


def _classes(
    decision: Decision, raw: Floats, target: str | int | None, against: str | int | None
) -> tuple[int, int, int]:
    """The answer, the class that it is set against, and which of the two is the target."""
    if decision.labels is None:
        if target is not None or against is not None:
            raise InputError(
                "This model gives a value. For an answer of yes or no, give `threshold`."
            )
        return 1, 0, 1
    answers = decision.answers(raw)
    answer, rival = int(answers[0]), int(decision.rivals(raw, answers)[0])
    asked = [decision.labels.find(name) for name in (target, against) if name is not None]
    if (
        len({*asked} - {answer}) > 1
        or len({*asked}) < len(asked)
        or (target is None and asked == [answer])
    ):
        raise InputError(
            f"The model says {decision.labels[answer]}, and a row's answer is set against one "
            "other class. Name that as `target` or as `against`."
        )
    rival = next((own for own in asked if own != answer), rival)
    return answer, rival, answer if target is None else asked[0]


def _usual(column: Column, values: Floats) -> Cell:
    known = values[~np.isnan(values)]
    if not len(known):
        return None
    if column.levels is None:
        return column.cell(np.quantile(known, 0.5, method="lower"))
    return column.cell(float(np.bincount(known.astype(np.int64)).argmax()))
