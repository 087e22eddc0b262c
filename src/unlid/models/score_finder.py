"""Taking the same field from each of a model's outputs, and knowing what it is called."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.models import output_names
from unlid.models.heads import in_unit_range
from unlid.models.scores import as_floats, fields_of, find_scores, row_field, softmax
from unlid.models.tensors import to_array

_ROUNDING = 6e-3  # Probabilities may come with two decimals, or in 16 bits.


class ScoreFinder:
    """`find_scores` for one model. Its first output settles the field, which later values cannot.

    Attributes:
        classes: How many there are, if that is known.
        name: What the model calls its scores; empty if it does not name them.
    """

    def __init__(self, classes: int | None = None) -> None:
        self.name, self.classes, self._is_settled = "", classes, False
        self._probabilities: Any = None  # Their field, where it is taken in place of the logits.

    def __call__(self, output: Any, rows: int) -> Any:
        if not self._is_settled:
            self._probabilities = _probabilities_beside_logits(output, rows)
        if self._probabilities is not None:
            output = {"probabilities": fields_of(output)[self._probabilities]}
        scores = find_scores(output, rows, self.classes)
        if not self._is_settled:
            self.name, self._is_settled = _name_of(scores, output), True
        return scores


def _name_of(scores: Any, output: Any) -> str:
    if isinstance(output, list) and output and isinstance(output[0], Mapping):
        return str(row_field(output[0]))
    wanted = to_array(scores).ravel()
    for name, part in fields_of(output).items():
        if isinstance(part, Mapping) and (inner := _name_of(scores, part)):
            return inner
        array = as_floats(part)
        fits = array is not None and np.prod(array.shape) == len(wanted)
        if fits and np.array_equal(to_array(array).ravel(), wanted, equal_nan=True):
            return str(name)
    return ""


def _probabilities_beside_logits(output: Any, rows: int) -> Any:
    """The field whose probabilities the logits alone would not give, if there is one."""
    arrays = {
        name: array
        for name, part in fields_of(output).items()
        if not output_names.is_other(str(name)) and (array := as_floats(part)) is not None
    }
    named = [name for name in arrays if output_names.is_logits(str(name))]
    if len(named) != 1 or "probabilities" in arrays or "probs" in arrays:
        return None
    logits = to_array(arrays.pop(named[0]))
    if logits.size % rows or not np.isfinite(logits).all():
        return None
    logits = logits.reshape(rows, -1)
    rivals = {
        name: values
        for name, array in arrays.items()
        if np.prod(array.shape) == logits.size
        and in_unit_range(values := to_array(array).reshape(rows, -1))
        and not _adds_nothing(values, logits)
    }
    found = [
        name
        for name, values in rivals.items()
        if output_names.is_probabilities(str(name)) or _follow_logits(values, logits)
    ]
    if rivals and len(found) != 1:
        shown = ", ".join(f"“{name}”" for name in (*named, *rivals))
        raise InputError(
            f"The model returns {len(rivals) + 1} different outputs of one size ({shown}), and any "
            "could hold the classes. Wrap it so that it returns one, or name that one "
            "“probabilities”."
        )
    return found[0] if found else None


def _adds_nothing(values: Floats, logits: Floats) -> bool:
    """Whether they are hard decisions, or what unlid computes from the logits, in any order."""
    if np.isin(values, (0, 1)).all():
        return True
    sigmoid = _sigmoid(logits)
    if logits.shape[1] == 1:
        return bool(np.allclose(np.abs(values - 0.5), np.abs(sigmoid - 0.5), 0, _ROUNDING))
    error = np.abs(np.sort(values) - np.sort(softmax(logits))).max()
    return bool(error <= _ROUNDING and error < np.abs(values - sigmoid).max())


def _follow_logits(values: Floats, logits: Floats) -> bool:
    """Whether they are the logits' sigmoid, or their softmax at another temperature."""
    if np.allclose(values, _sigmoid(logits), 0, _ROUNDING):
        return True
    top, bottom = logits[0].argmax(), logits[0].argmin()
    # Some temperature fits any two probabilities.
    if len(np.unique(logits[0])) < 3 or not values[0, top] > values[0, bottom] > 0:
        return False
    scale = np.log(values[0, top] / values[0, bottom]) / np.ptp(logits[0])
    return bool(np.allclose(values, softmax(scale * logits), 1e-3, 1e-6))


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))
