"""A study of a table's rows: which columns matter, how, together with which, and where it errs."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from unlid import progress
from unlid.errors import InputError
from unlid.estimates import FEWEST_SHOWN, Floats, Integers, Mean, proportion
from unlid.explanation.table.bands import bands_of
from unlid.explanation.table.comparison import Comparison, shared_fields
from unlid.explanation.table.decision import Decision
from unlid.explanation.table.study_result import Band, Effect, Errors, Interaction, TableStudy
from unlid.explanation.table.task import RowOptions, TableTask, open_task, refuse_others
from unlid.files.tables.arguments import several
from unlid.files.tables.dataset import sample_of
from unlid.files.tables.features import Feature
from unlid.files.tables.names import names_identifier, names_protected
from unlid.files.tables.part import name_key, quoted
from unlid.files.tables.spelling import places_of
from unlid.files.tables.values import Values
from unlid.slices.sample import Column, Sample
from unlid.slices.search import find_slices

_SECONDS = 4.0
_EXACT_ROWS = 20_000
_SAMPLED_ROWS = 1500
_CALLS = 800  # For each sampled row.
_MOST_BANDS = 24
_ENOUGH_ROWS = 20  # In a band of a large table.
_PAIRED = 8  # The most important columns, whose pairs are tried.
_PAIRED_ROWS = 1000
_SLICED_ROWS = 300_000
_MOST_VALUES = 200
_LABEL_NAMES = ("label", "true_label", "target", "class", "outcome", "y", "y_true")


def study_table(arguments: Mapping[str, Any]) -> TableStudy:
    """`arguments` are those of `unlid.study`."""
    refuse_others(arguments, ["source", "model", "rows", "label", "show"], "a study of rows")
    source, model, label = arguments["source"], arguments["model"], arguments["label"]
    if isinstance(model, list):
        if len(model) != 1:
            raise InputError("A study of rows takes one model. Study each by itself.")
        (model,) = model
    options = RowOptions.among(arguments)
    with open_task(source, model, options, withheld=several(label)) as task:
        comparison, data = Comparison(task, None), task.data
        shapley, decision = comparison.shapley, comparison.decision
        shown = _shown_class(decision, several(arguments["show"]))
        truth = _true_labels(task, label)
        background = data.matrix[shapley.affordable_background(len(data), 1000, _SECONDS / 2)]
        most = int((_SAMPLED_ROWS if shapley.method == "sampled" else _EXACT_ROWS) * options.scale)
        most = shapley.affordable_rows(min(len(data), most), len(background), _SECONDS)
        rows = data[sample_of(len(data), most, options.seed)]
        values = _comparable(shapley.values(rows.matrix, background, _CALLS).values, decision)
        effects = [
            _effect(rows.feature(at), values[:, at], decision, shown)
            for at in range(values.shape[1])
        ]
        order = sorted(range(len(effects)), key=lambda at: -(effects[at].importance.value or 0))
        used = [at for at in order if effects[at].importance.value]
        interactions = [*_interactions(task, decision, used[:_PAIRED])]
        result = TableStudy(
            errors=_errors(task, decision, truth) if truth else None,
            **shared_fields(task, decision, shapley, len(background), len(data)),
            count=len(data),
            explained=len(rows),
            columns=tuple(effects[at] for at in order),
            interactions=tuple(sorted(interactions, key=lambda own: -(own.strength.value or 0))),
            protected=tuple(data.names[at] for at in used if names_protected(data.names[at])),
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


def _effect(feature: Feature, values: Floats, decision: Decision, shown: int | None) -> Effect:
    """`values` are rows × outputs. Unless a class is `shown`, it is the one that moves most."""
    sizes, labels = np.abs(values), decision.labels
    if values.shape[1] == 1:
        target = 1 if shown is None else shown
        own = values[:, 0] * (2 * target - 1)
    else:
        target = int(sizes.mean(0).argmax()) if shown is None else shown
        own = values[:, target]
    codes, names = bands_of(feature)
    counts = np.bincount(codes, minlength=len(names))
    kept = np.sort(np.argsort(-counts, kind="stable")[:_MOST_BANDS])
    bands = []
    for code in kept[counts[kept] >= np.clip(len(own) // 100, FEWEST_SHOWN, _ENOUGH_ROWS)]:
        is_number = feature.levels is None and code < len(names) - 1
        middle = float(np.median(feature.values[codes == code])) if is_number else None
        bands.append(
            Band(names[code], int(counts[code]), middle, Mean.of(own[codes == code]).estimate())
        )
    importance = Mean.of(sizes.mean(1)).estimate((0, np.inf))
    return Effect(feature.name, importance, labels[target] if labels else None, tuple(bands))


def _interactions(
    task: TableTask, decision: Decision, places: Sequence[int]
) -> Iterator[Interaction]:
    progress.step("Measuring interactions")
    data, rng = task.data, np.random.default_rng(task.options.seed)
    rows, partners = data.matrix[rng.integers(len(data), size=(2, _PAIRED_ROWS))]

    def swapped(*chosen: int) -> Floats:
        mixed = np.where(np.isin(np.arange(rows.shape[1]), chosen), partners, rows)
        return _comparable(task.predictor.raw(mixed), decision)

    whole, alone = swapped(), {place: swapped(place) for place in places}
    for first, second in combinations(places, 2):
        sizes = np.abs(swapped(first, second) - alone[first] - alone[second] + whole).mean(1) / 2
        if sizes.mean() > 1e-5 * np.abs(whole).max():  # More than rounding.
            names = data.names[first], data.names[second]
            yield Interaction(names, Mean.of(sizes).estimate((0, np.inf)))


def _true_labels(task: TableTask, label: str | None) -> Values | None:
    """The named column; or one that the model is not given, whose name or words leave no doubt."""
    origin, labels = task.origin, task.predictor.labels
    if label is not None:
        return origin.values(str(label))
    words = [names[-1] for names in labels.synonyms] if labels else []
    has_words = (
        bool(words) and places_of(["yes", "no"], words) == [-1, -1] and not words[0].isdecimal()
    )
    given = {*task.data.names}
    others = [name for name in origin.names if name not in given]
    found = [name for name in others if name_key(name) in _LABEL_NAMES]
    for name in others if has_words and not found else ():
        keys = {*origin.values(name).as_text().keys} - {""}
        found += [name] * (0 < len(keys) <= len(words) and -1 not in places_of(keys, words))
    if len(found) != 1:
        return None
    task.log.assume(f"“{found[0]}” is taken for the true labels; the option “label” names another.")
    return origin.values(found[0])


def _errors(task: TableTask, decision: Decision, truth: Values) -> Errors:
    progress.step("Searching for errors")
    labels, data, large = decision.labels, task.data, None
    outcome = _classes_of(truth, decision) if labels else truth.numbers()
    known = np.flatnonzero(outcome >= 0 if labels else np.isfinite(outcome))
    if not len(known):
        raise InputError(f"The column “{truth.name}” is empty.")
    known = known[sample_of(len(known), _SLICED_ROWS, task.options.seed)]
    raw, outcome = task.predictor.raw(data.matrix[known]), outcome[known]
    if labels:
        said = decision.answers(raw)
        rate = proportion((said != outcome).sum(), len(known))
    else:
        sizes = np.abs(decision.shown(raw, 0) - outcome)
        rate, large = Mean.of(sizes).estimate((0, np.inf)), float(np.quantile(sizes, 0.9))
        said, outcome = (sizes > large).astype(np.int64), np.zeros(len(known))
    ones = np.ones(len(known), np.int64)
    features = [*map(data[known].feature, range(len(data.columns)))]
    coded = [
        Column.of(own, ones)
        for own in features
        if not names_identifier(own.name) and len(own.levels or ()) <= _MOST_VALUES
    ]
    slices = find_slices(Sample(coded, said, outcome.astype(np.int64), ones), task.options.seed)
    return Errors(truth.name, len(known), rate, large, slices, len(labels or ()) == 2)


def _classes_of(truth: Values, decision: Decision) -> Integers:
    """Each row's true class, by any of its names; −1 where it has none."""
    assert decision.labels
    found = truth.categories(np.ones(len(truth.codes), np.int64))
    spellings = ([names[at] for names in decision.labels.synonyms] for at in (0, -1))
    places = np.max([places_of(found.names, own) for own in spellings], 0)
    if (places < 0).any():
        raise InputError(
            f"“{truth.name}” holds {quoted([*np.compress(places < 0, found.names)])}, but the "
            f"model's classes are {quoted([*decision.labels])}. Name its classes in order with "
            "`labels`, or another column as `label`."
        )
    return np.asarray(np.r_[places, -1][found.codes])
