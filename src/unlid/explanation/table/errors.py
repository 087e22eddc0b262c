"""Where a model of a table errs, given the true labels."""

from contextlib import suppress
from typing import Any

import numpy as np

from unlid import progress
from unlid.errors import InputError
from unlid.estimates import Floats, Mean, proportion
from unlid.explanation.table.decision import Decision
from unlid.explanation.table.grouping import groups_of
from unlid.explanation.table.study_result import Errors
from unlid.explanation.table.task import TableTask
from unlid.files.tables.dataset import sample_of
from unlid.files.tables.names import names_identifier, names_score
from unlid.files.tables.part import name_key, quoted
from unlid.files.tables.spelling import places_of, truth
from unlid.files.tables.values import Values
from unlid.slices.sample import Column, Sample
from unlid.slices.search import find_slices

_ROWS = 300_000
_MOST_VALUES = 200
_LABEL_NAMES = ("label", "true_label", "target", "class", "outcome", "y", "y_true")
_RELATED = 0.2  # The least correlation with the model's answers, of labels that nobody named.


def find_errors(task: TableTask, decision: Decision, label: str | None) -> Errors | None:
    progress.step("Searching for errors")
    rows = sample_of(len(task.data), _ROWS, task.options.seed)
    if not (names := _candidates(task, decision) if label is None else [str(label)]):
        return None
    raw = task.predictor.raw(task.data.matrix[rows])
    said: Any = decision.answers(raw) if decision.labels else decision.shown(raw, 0)
    found = {}
    for values in map(task.origin.values, names):
        with suppress(*[InputError] * (label is None)):
            outcome = _outcome(values, decision)[rows]
            if label is not None or _may_be_labels(outcome, said, bool(decision.labels)):
                found[values.name] = outcome
    if len(found) != 1:
        return None
    ((name, outcome),) = found.items()
    if label is None:
        task.log.assume(f"“{name}” is taken for the true labels; the option “label” names another.")
    if not (known := np.isfinite(outcome)).any():
        raise InputError(f"The column “{name}” is empty.")
    said, outcome, large = said[known], outcome[known], None
    if decision.labels:
        rate = proportion((said != outcome).sum(), len(said))
    else:
        sizes = np.abs(said - outcome)
        rate, large = Mean.of(sizes).estimate((0, np.inf)), float(np.quantile(sizes, 0.9))
        said, outcome = sizes > large, np.zeros(len(said))
    ones = np.ones(len(said), np.int64)
    coded = [
        Column.of(own, ones)
        for own in (group.feature for group in groups_of(task.data[rows[known]]))
        if not names_identifier(own.name) and len(own.levels or ()) <= _MOST_VALUES
    ]
    sample = Sample(coded, said.astype(np.int64), outcome.astype(np.int64), ones)
    slices = find_slices(sample, task.options.seed)
    return Errors(name, len(said), rate, large, slices, len(decision.labels or ()) == 2)


def _candidates(task: TableTask, decision: Decision) -> list[str]:
    """Columns that the model is not given: with a label's name; or if classes are words, any."""
    others = [name for name in task.origin.names if name not in {*task.data.names}]
    words = [names[-1] for names in decision.labels.synonyms] if decision.labels else []
    has_words = any(truth(word.lower()) is None and not word.isdecimal() for word in words)
    named = [name for name in others if name_key(name) in _LABEL_NAMES]
    return named or [name for name in others if has_words and not names_score(name)]


def _may_be_labels(outcome: Floats, said: Floats, are_classes: bool) -> bool:
    """Not the model's own answers, nor something that has nothing to do with them."""
    outcome, said = outcome[np.isfinite(outcome)], said[np.isfinite(outcome)]
    if len(outcome) < 2 or np.allclose(outcome, said, rtol=1e-3) or not np.ptp(outcome):
        return False
    if are_classes:
        commonest = np.bincount(outcome.astype(int)).argmax()
        outcome, said = (1.0 * (own == commonest) for own in (outcome, said))
    return bool(np.ptp(said) and np.corrcoef(outcome, said)[0, 1] > _RELATED)


def _outcome(values: Values, decision: Decision) -> Floats:
    """Each row's true value, or its class by any of the class's names. NaN where it has none."""
    if not decision.labels:
        return values.numbers()
    found = values.categories(np.ones(len(values.codes), np.int64))
    spellings = ([names[at] for names in decision.labels.synonyms] for at in (0, -1))
    places = np.max([places_of(found.names, own) for own in spellings], 0)
    if (places < 0).any():
        raise InputError(
            f"“{values.name}” holds {quoted([*np.compress(places < 0, found.names)])}, but the "
            f"model's classes are {quoted([*decision.labels])}. Name its classes in order with "
            "`labels`, or another column as `label`."
        )
    return np.asarray(np.r_[places, np.nan][found.codes])
