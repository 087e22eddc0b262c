"""Where a model of a table errs, given the true labels."""

from contextlib import suppress
from typing import Any

import numpy as np

from unlid import progress
from unlid.errors import InputError
from unlid.estimates import FEWEST_SHOWN, Floats, Mean, proportion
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
_ENOUGH_ROWS = 30
_UNITS = 3.0  # How far the slope of the labels on the predictions may be from 1.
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
    said, outcome, large, missed, miss_rate = said[known], outcome[known], None, None, None
    _check_fit(name, outcome, said, decision)
    if decision.labels:
        rate = proportion((said != outcome).sum(), len(said))
        counts, wrong = (np.bincount(outcome.astype(int), own) for own in (None, said != outcome))
        shares = np.where(counts >= FEWEST_SHOWN, wrong / np.maximum(counts, 1), -1)
        baseline = 1 - counts.max() / len(said)
        if shares.max() > 0:
            missed, miss_rate = decision.labels[int(shares.argmax())], float(shares.max())
    else:
        sizes, baseline = np.abs(said - outcome), np.abs(outcome - np.median(outcome)).mean()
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
    return Errors(
        name,
        len(said),
        rate,
        float(baseline),
        missed,
        miss_rate,
        large,
        slices,
        len(decision.labels or ()) == 2,
    )


def _check_fit(name: str, outcome: Floats, said: Floats, decision: Decision) -> None:
    """Refuses labels that plainly run the other way than the answers, or are in another unit."""
    if len(said) < _ENOUGH_ROWS or not np.ptp(said) or not np.ptp(outcome):
        return
    correlation = np.corrcoef(outcome, said)[0, 1]
    if len(decision.labels or ()) == 2 and correlation * np.sqrt(len(said)) < -3:
        raise InputError(
            f"The model's answers run against “{name}”, so its classes seem to be the other way "
            "round. Name them in the model's order with `labels`, as that column spells them."
        )
    ratio = outcome.std() / said.std()
    is_offset = abs(outcome.mean() - said.mean()) > outcome.std() / 2
    if not decision.labels and is_offset and not 1 / _UNITS < ratio * correlation < _UNITS:
        raise InputError(
            f"“{name}” averages {outcome.mean():.3g} and the model's predictions {said.mean():.3g}"
            ", and they vary by unlike amounts, so they seem to be in different units. Give a "
            "`label` in the model's own, such as a logarithm."
        )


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
