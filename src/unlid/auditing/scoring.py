"""An audit with a model, which scores the rows itself and says which columns make each gap."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from unlid import progress
from unlid.errors import InputError
from unlid.estimates import Integers
from unlid.explanation.table.decision import Decision, is_yes_or_no, unit_of
from unlid.explanation.table.shapley import Shapley
from unlid.explanation.table.task import RowOptions, TableTask, flattened, open_task
from unlid.fairness.audit.audit import audit_table
from unlid.fairness.audit.result import Audit, Why
from unlid.fairness.audit.why import explain_gap, pairs_of
from unlid.files.tables.arguments import band_edges, per_column, several
from unlid.files.tables.arrays import MAX_ROWS
from unlid.files.tables.attributes import attribute
from unlid.files.tables.dataset import objects, sample_of
from unlid.files.tables.headcounts import chosen_weight
from unlid.files.tables.log import ReadingLog
from unlid.files.tables.part import quoted
from unlid.files.tables.spelling import places_of
from unlid.files.tables.values import Values
from unlid.files.tables.writing import unused_name

_SECONDS = 10.0  # For the Shapley values. Past that, each group is sampled.
_MOST_ROWS = 200_000
_CALLS = 2_000_000
_LEAST_CALLS = 40


def audit_model(arguments: Mapping[str, Any], own: Mapping[str, Any]) -> Audit:
    """`arguments` are all those of `unlid.audit`, and `own` those of an audit without a model."""
    for name in ("decision", "score", "example"):
        if own[name]:
            raise InputError(f"The `model` gives the scores and decisions. Leave `{name}` out.")
    groups, weight = several(own["group"]), chosen_weight(own["weight"])
    withheld = [str(name) for name in (own["outcome"], weight) if name is not None]
    options = RowOptions.among(arguments)
    with open_task(
        own["source"], arguments["model"], options, withheld=withheld, groups=groups
    ) as task:
        origin = task.origin
        names = [*groups, *withheld, *origin.names * own["slices"]]
        columns = {values.name: values for values in map(origin.values, names)}
        outcome = None if own["outcome"] is None else origin.values(str(own["outcome"]))
        target, positive = _target(task, arguments["target"], own["positive"], outcome)
        scored, roles = _scored(task, target, own["threshold"], [*columns])
        reading = {name: flattened(arguments).get(name) for name in ("missing", "decimal")}
        frame = _frame({name: _cells(values) for name, values in columns.items()} | scored)
        result = audit_table(**{**own, "source": frame, "positive": positive, **roles, **reading})

        people = origin.values(weight).numbers() if weight else np.ones(len(task.data))
        why = _why(task, result, target, np.nan_to_num(people).astype(np.int64), own["bands"])
        result = replace(
            result,
            source=origin.name,
            why=why,
            notes=(*result.notes, *filter(None, [" ".join(task.log.assumed)])),
            reading=(
                f"{task.predictor.model.name} scored the rows.",
                *task.log.notes,
                *result.reading,
            ),
        )
    result.protect(*task.files)
    return result


def _target(task: TableTask, target: Any, positive: Any, outcome: Values | None) -> tuple[int, Any]:
    """The class that is a positive decision, and the outcome's positive value, which must agree."""
    labels, names = task.predictor.labels, [outcome.name] if outcome else []
    given = [value for own in per_column("positive", positive, names).values() for value in own]
    if labels is None:
        if target is not None:
            raise InputError("This model gives a value, and has no classes. Leave `target` out.")
        return 0, positive
    named = [
        place for place in places_of(given, [own[-1] for own in labels.synonyms]) if place >= 0
    ]
    if target is not None:
        index = labels.find(target)
    elif len({*named}) == 1:
        index = named[0]
    elif is_yes_or_no(labels):
        index = 1
    else:
        raise InputError(
            f"Say which class is a positive decision with `target`: {quoted([*labels])}."
        )
    if outcome is None:
        return index, None
    held = outcome.categories(np.ones(len(task.data), np.int64)).names
    matching = [held[at] for at in places_of(labels.synonyms[index][::-1], held) if at >= 0]
    return index, {outcome.name: given or matching[:1]} if given or matching else None


def _scored(
    task: TableTask, target: int, threshold: Any, taken: list[str]
) -> tuple[dict[str, Any], dict[str, str]]:
    """The columns that the model adds, and their roles. Its own answer stands for no threshold."""
    progress.step("Scoring the rows")
    predictor, decision = task.predictor, Decision.of(task.predictor)
    raw, labels = predictor.raw(task.data.matrix), predictor.labels
    if labels is None:
        name = unused_name("predicted value", taken)
        return {name: decision.shown(raw, 0)}, {"score": name}
    kind = "probability" if decision.has_probabilities else "score"
    score, says = (
        unused_name(f"{start} {labels[target]}", taken) for start in (f"{kind} of", "model says")
    )
    columns: dict[str, Any] = {score: decision.shown(raw, target)}
    if threshold is not None:
        return columns, {"score": score}
    columns[says] = np.where(decision.answers(raw) == target, "yes", "no")
    if predictor.is_hard:
        return {says: columns[says]}, {"decision": says}
    return columns, {"score": score, "decision": says, "direction": "higher"}


def _cells(values: Values) -> Any:
    values = values.as_text()
    return objects(values.spellings)[values.codes]


def _frame(columns: Mapping[str, Any]) -> Any:
    import pyarrow as pa

    return pa.table(columns)


def _why(
    task: TableTask, audit: Audit, target: int, people: Integers, bands: Any
) -> tuple[Why, ...]:
    pairs, seed = pairs_of(audit), task.options.seed
    if not pairs:
        return ()
    if people.sum() > MAX_ROWS:
        raise InputError(f"An audit with a `model` takes up to {MAX_ROWS:,} people.")
    edges = band_edges(bands, [table.by[0] for table in audit.tables if len(table.by) == 1])
    members = {}
    for by in dict.fromkeys(pair[0] for pair in pairs):
        found = attribute(task.origin.values(by), people, edges.get(by), ReadingLog())
        for name in {name for own, *names in pairs if own == by for name in names}:
            rows = np.flatnonzero(found.codes == found.names.index(name))
            members[by, name] = rows.repeat(people[rows])

    shapley, everyone = Shapley(task), np.arange(len(people)).repeat(people)
    background = everyone[shapley.affordable_background(len(everyone), 1000, _SECONDS / 4)]
    most = (
        _MOST_ROWS
        if shapley.method != "sampled"
        else int(_CALLS * task.options.scale / _LEAST_CALLS)
    )
    most = shapley.affordable_rows(min(len(everyone), most), len(background), _SECONDS)
    if most < len(everyone):
        each = max(most // len(members), 200)
        members = {key: rows[sample_of(len(rows), each, seed)] for key, rows in members.items()}
    rows = np.unique(np.concatenate([*members.values()]))
    calls = int(np.clip(_CALLS * task.options.scale / len(rows), _LEAST_CALLS, 2000))
    values = shapley.values(task.data.matrix[rows], task.data.matrix[background], calls).values

    predictor, labels = task.predictor, task.predictor.labels
    unit = unit_of(predictor.link)
    if values.shape[2] == 1:
        own = values[..., 0] * (-1 if labels and not target else 1)
    elif predictor.link.kind == "probability":
        own = values[..., target]
    else:  # Scores of several classes mean something only beside each other.
        own, unit = (
            values[..., target] - np.delete(values, target, 2).mean(2),
            f"{unit} against the other classes",
        )
    features = [task.data[rows].feature(at) for at in range(own.shape[1])]
    places = {key: np.searchsorted(rows, own_rows) for key, own_rows in members.items()}
    return tuple(
        explain_gap(
            (by, group, other),
            features,
            own,
            places[by, group],
            places[by, other],
            unit,
            shapley.method,
            seed,
        )
        for by, group, other in pairs
    )
