"""An audit with a model, which scores the rows itself and says which columns make each gap."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from unlid import progress
from unlid.auditing.parts import explain_gaps
from unlid.errors import InputError
from unlid.estimates import Flags, Floats
from unlid.explanation.table.decision import Decision, is_yes_or_no
from unlid.explanation.table.task import RowOptions, TableTask, flattened, open_task
from unlid.fairness.audit.audit import audit_table
from unlid.fairness.audit.result import Audit, Settings
from unlid.files.tables.arguments import per_column, several
from unlid.files.tables.bands import written
from unlid.files.tables.dataset import objects
from unlid.files.tables.direction import beyond, sign
from unlid.files.tables.headcounts import chosen_weight
from unlid.files.tables.part import quoted
from unlid.files.tables.spelling import folded, places_of, truth
from unlid.files.tables.values import Values
from unlid.files.tables.writing import unused_name
from unlid.report.numbers import amount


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
        if outcome and outcome.converted is not None:
            raise InputError(
                f"An audit's `outcome` is a yes or a no, but “{outcome.name}” holds many numbers. "
                "Leave it out. unlid study shows where a model of a value errs."
            )
        name, _, threshold = str(own["threshold"]).rpartition("=")
        threshold = threshold if name else own["threshold"]
        target, positive = _target(task, name or arguments["target"], own["positive"], outcome)
        if name and arguments["target"] is not None:
            raise InputError("Name the class in `threshold` or in `target`, not in both.")
        if own["direction"] and task.predictor.labels and threshold is None:
            raise InputError("To count the model's other class as positive, name it as `target`.")
        scored, roles = _scored(task, target, threshold, [*columns])
        roles |= {"threshold": threshold, "positive": positive}
        reading = {name: flattened(arguments).get(name) for name in ("missing", "decimal")}
        frame = _frame({name: _cells(values) for name, values in columns.items()} | scored)
        result = audit_table(**{**own, "source": frame, **roles, **reading})

        people = origin.values(weight).numbers() if weight else np.ones(len(task.data))
        counts = np.nan_to_num(people).astype(np.int64)
        decides, meaning = _rule(task, target, result.settings)
        why = explain_gaps(task, result, target, decides, counts, own["bands"])
        result = replace(
            result,
            source=origin.name,
            settings=replace(result.settings, meaning=meaning),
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
    """The class that is a positive decision, and the outcome's positive value.

    Words carry over from one to the other. A 0 or a yes does not: the outcome may be a default,
    and the model's class an approval.
    """
    labels, names = task.predictor.labels, [outcome.name] if outcome else []
    given = per_column("positive", positive, names)
    values = [value for own in given.values() for value in own]
    if labels is None:
        if target is not None:
            raise InputError("This model gives a value, and has no classes. Leave `target` out.")
        return 0, positive
    own_names, is_plain = [own[-1] for own in labels.synonyms], is_yes_or_no(labels)
    named = {*places_of(given.get(None, []) if is_plain else values, own_names)} - {-1}
    if target is None and len(named) != 1 and not is_plain:
        raise InputError(
            f"Say which class is a positive decision with `target`: {quoted([*labels])}."
        )
    index = labels.find(target) if target is not None else named.pop() if len(named) == 1 else 1
    if outcome and not values:
        held = outcome.categories(np.ones(len(task.data), np.int64)).names
        words = [name for name in labels.synonyms[index] if truth(folded(name)) is None]
        values = [held[at] for at in places_of(words, held) if at >= 0][:1]
    return index, {outcome.name: values} if outcome and values else None


def _rule(
    task: TableTask, target: int, settings: Settings
) -> tuple[Callable[[Floats], Flags], str]:
    """The audit's positive decisions, from raw outputs; and the same in words."""
    decision, labels = Decision.of(task.predictor), task.predictor.labels
    if settings.decision and labels:
        return lambda raw: decision.answers(raw) == target, f"the model says “{labels[target]}”"
    side, subject = sign(settings.direction), f"the {settings.score}"
    if labels:
        subject = f"the model's {str(settings.score).partition(' ')[0]} of “{labels[target]}”"
    if (cut := settings.threshold) is not None:
        meaning = f"{subject} is {written(cut)} {beyond(settings.direction)}"
        return lambda raw: side * decision.shown(raw, target) >= side * cut, meaning
    median = settings.median or 0
    meaning = f"{subject} is {'above' if side > 0 else 'below'} its median of {amount(median)}"
    return lambda raw: side * decision.shown(raw, target) > side * median, meaning


def _scored(
    task: TableTask, target: int, threshold: Any, taken: list[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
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
    if values.converted is not None and not values.words().any():
        return values.numbers()
    values = values.as_text()
    return objects(values.spellings)[values.codes]


def _frame(columns: Mapping[str, Any]) -> Any:
    import pyarrow as pa

    return pa.table(columns)
