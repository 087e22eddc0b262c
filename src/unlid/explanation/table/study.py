"""A study of a table's rows: which columns matter, how, together with which, and where it errs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from unlid import progress
from unlid.errors import InputError
from unlid.estimates import FEWEST_SHOWN, Floats, Mean
from unlid.explanation.table.bands import bands_of
from unlid.explanation.table.comparison import Comparison, shared_fields
from unlid.explanation.table.decision import Decision
from unlid.explanation.table.errors import find_errors
from unlid.explanation.table.grouping import Group, groups_of
from unlid.explanation.table.study_result import Band, Effect, Interaction, TableStudy
from unlid.explanation.table.task import RowOptions, TableTask, open_task, refuse_others
from unlid.files.tables.arguments import several
from unlid.files.tables.dataset import sample_of
from unlid.files.tables.names import names_protected

_SECONDS = 4.0
_EXACT_ROWS = 20_000
_SAMPLED_ROWS = 1500
_CALLS = 800  # For each sampled row.
_MOST_BANDS = 24
_ENOUGH_ROWS = 20  # In a band of a large table.
_PAIRED = 8  # The most important columns, whose pairs are tried.
_PAIRED_ROWS = 1000
_LEFT = 0.35  # Of the smaller of two columns' importance. Where their sum has less, they cancel.


def study_table(arguments: Mapping[str, Any]) -> TableStudy:
    """`arguments` are those of `unlid.study`."""
    known = ["source", "model", "rows", "label", "show", "threshold"]
    refuse_others(arguments, known, "a study of rows")
    source, model, label = arguments["source"], arguments["model"], arguments["label"]
    if isinstance(model, list):
        if len(model) != 1:
            raise InputError("A study of rows takes one model. Study each by itself.")
        (model,) = model
    options = RowOptions.among(arguments)
    with open_task(source, model, options, withheld=several(label)) as task:
        comparison, data = Comparison(task, arguments["threshold"]), task.data
        shapley, decision = comparison.shapley, comparison.decision
        if decision.labels and not task.predictor.labels:
            raise InputError("A study of a value takes no `threshold`. Leave it out.")
        shown = _shown_class(decision, several(arguments["show"]))
        errors = find_errors(task, decision, label)
        background = data.matrix[shapley.affordable_background(len(data), 1000, _SECONDS / 2)]
        most = int((_SAMPLED_ROWS if shapley.method == "sampled" else _EXACT_ROWS) * options.scale)
        most = shapley.affordable_rows(min(len(data), most), len(background), _SECONDS)
        rows = data[sample_of(len(data), most, options.seed)]
        values = _comparable(shapley.values(rows.matrix, background, _CALLS).values, decision)
        groups = _ranked(groups_of(rows), values)
        used = [group for group in groups if group.of(values).any()]
        interactions = [*_interactions(task, decision, used[:_PAIRED])]
        result = TableStudy(
            **shared_fields(task, decision, shapley, len(background), len(data)),
            count=len(data),
            explained=len(rows),
            columns=tuple(_effect(group, group.of(values), decision, shown) for group in groups),
            interactions=tuple(sorted(interactions, key=lambda own: -(own.strength.value or 0))),
            errors=errors,
            protected=tuple(own.feature.name for own in used if names_protected(own.feature.name)),
        )
    result.protect(*task.files)
    return result


def _shown_class(decision: Decision, show: Sequence[str]) -> int | None:
    if show and (len(show) > 1 or not decision.labels):
        raise InputError("In a study of rows, `show` names one of the model's classes.")
    return decision.labels.find(show[0]) if show and decision.labels else None


def _comparable(values: Floats, decision: Decision) -> Floats:
    """What raises the scores of all classes alike changes nothing, and is taken out."""
    if values.shape[-1] == 1 or decision.link.kind == "probability":
        return values
    return np.asarray(values - values.mean(-1, keepdims=True))


def _ranked(groups: list[Group], values: Floats) -> list[Group]:
    """The most important first. Two near copies whose effects cancel count as one."""

    def size(group: Group) -> float:
        return float(np.abs(group.of(values)).mean())

    groups = sorted(groups, key=size, reverse=True)
    for first, second in combinations(groups[:_PAIRED], 2):
        name = f"{first.feature.name} with {second.feature.name}"
        both = Group(first.places + second.places, replace(first.feature, name=name))
        if size(both) < _LEFT * size(second):
            return _ranked([both, *(own for own in groups if own not in (first, second))], values)
    return groups


def _effect(group: Group, values: Floats, decision: Decision, shown: int | None) -> Effect:
    """`values` are rows × outputs. Unless a class is `shown`, it is the one that moves most."""
    sizes, labels, feature = np.abs(values), decision.labels, group.feature
    if values.shape[1] == 1:
        target = 1 if shown is None else shown
        own = values[:, 0] * (2 * target - 1)
    else:
        target = int(sizes.mean(0).argmax()) if shown is None else shown
        own = values[:, target]
    least = int(np.clip(len(own) // 100, FEWEST_SHOWN, _ENOUGH_ROWS))
    codes, names = bands_of(feature, least)
    counts, sums = (np.bincount(codes, weights, len(names)) for weights in (None, own))
    kept = [at for at in np.argsort(-np.abs(sums), kind="stable") if counts[at] >= least]
    kept = kept[:_MOST_BANDS]
    # The influences average to 0, so the mean of the rows that are left out can be worked out.
    if kept and 0 < len(own) - counts[kept].sum() < FEWEST_SHOWN:
        kept.remove(min(kept, key=lambda at: counts[at]))
    bands = []
    for code in sorted(kept):
        is_number = feature.levels is None and code < len(names) - 1
        middle = float(np.median(feature.values[codes == code])) if is_number else None
        influence = Mean.of(own[codes == code]).estimate()
        bands.append(Band(names[code], int(counts[code]), middle, influence))
    left = np.var(own - (sums / np.maximum(counts, 1))[codes])
    return Effect(
        feature.name,
        Mean.of(sizes.mean(1)).estimate((0, np.inf)),
        labels[target] if labels else None,
        tuple(bands),
        float(1 - left / own.var()) if own.var() else 1.0,
        len(group.places),
    )


def _interactions(
    task: TableTask, decision: Decision, groups: Sequence[Group]
) -> Iterator[Interaction]:
    progress.step("Measuring interactions")
    data, rng = task.data, np.random.default_rng(task.options.seed)
    rows, partners = data.matrix[rng.integers(len(data), size=(2, _PAIRED_ROWS))]

    def swapped(*chosen: int) -> Floats:
        mixed = np.where(np.isin(np.arange(rows.shape[1]), chosen), partners, rows)
        return _comparable(task.predictor.raw(mixed), decision)

    whole, alone = swapped(), {group: swapped(*group.places) for group in groups}
    for first, second in combinations(groups, 2):
        both = swapped(*first.places, *second.places)
        sizes = np.abs(both - alone[first] - alone[second] + whole).mean(1) / 2
        if sizes.mean() > 1e-5 * np.abs(whole).max():  # More than rounding.
            names = first.feature.name, second.feature.name
            yield Interaction(names, Mean.of(sizes).estimate((0, np.inf)))
