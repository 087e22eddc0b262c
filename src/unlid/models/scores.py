"""Finding the class scores in whatever a model returns."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from unlid.errors import InputError, wrap_errors
from unlid.estimates import Floats
from unlid.models.tensors import is_torch, to_array

# Probabilities come first: a model that gives both may have calibrated them, or taken a sigmoid.
_SCORE_NAMES = ("probabilities", "probs", "logits", "scores")
_AMBIGUOUS = (
    "The model returns {}, and any could hold the classes. Wrap it so that it returns one, or name "
    "that one “logits” or “probabilities”."
)
_OTHER_NAMES = re.compile(r"aux|embed|feature|hidden|loss")


def find_scores(output: Any, rows: int, classes: int | None = None) -> Any:
    """The rows × classes scores in a model's output: a tensor, array, object, tuple or dict."""
    arrays = [array for array in _arrays_in(output) if _holds_scores(array, rows)]
    _check_not_ranked(output, arrays)
    found = [array.reshape(rows, -1) for array in arrays]
    # A column of whole numbers is the predicted class, which is no score.
    found = [array for array in found if "float" in str(array.dtype) or array.shape[1] > 1]
    if len(found) > 1:
        found = _as_wide_as(classes, found)
    if not found:
        raise InputError(
            "The model does not return one row of class scores for each input. "
            "unlid explains classifiers: wrap the model so that it returns logits or probabilities."
        )
    widths = sorted({array.shape[1] for array in found})
    if len(widths) > 1:
        raise InputError(
            f"The model returns several outputs, of {' and '.join(map(str, widths))} values. "
            "Pass `labels`, so that unlid can tell which one holds the classes."
        )
    if not all(_same_answer(found[0], other) for other in found[1:]):
        raise InputError(_AMBIGUOUS.format(f"{len(found)} different outputs of {widths[0]} values"))
    if "int8" in str(found[0].dtype) and not set(found[0].ravel().tolist()) <= {0, 1}:
        raise InputError(
            "The model returns quantised 8-bit scores, without their scale. Export it with float "
            "outputs, or wrap it in a function that dequantises them."
        )
    return found[0]


def _as_wide_as(classes: int | None, found: list[Any]) -> list[Any]:
    """Two classes have two scores or one. If both are there, the one must follow from the two."""
    fitting = [array for array in found if array.shape[1] == classes]
    singles = [array for array in found if array.shape[1] == 1 and classes == 2]
    for pair in map(to_array, fitting[:1] if singles else ()):
        forms = [pair, _softmax(pair)]
        derived = [column for form in forms for column in (*form.T, form.max(1))]
        if not all(
            any(np.allclose(to_array(own)[:, 0], column, 1e-2, 1e-4) for column in derived)
            for own in singles
        ):
            raise InputError(_AMBIGUOUS.format("outputs of 1 and of 2 values"))
    return fitting or singles or found


def _arrays_in(output: Any) -> list[Any]:
    """The candidates. One named column may be the top class's confidence, so wider ones compete."""
    get = output.get if isinstance(output, Mapping) else partial(getattr, output)
    named = [_arrays_in(part) for name in _SCORE_NAMES if (part := get(name, None)) is not None]
    if isinstance(output, Mapping):
        likely = [part for name, part in output.items() if not _OTHER_NAMES.search(str(name))]
        output = tuple(likely or output.values())
        if not named and len(output) == 1:
            return _arrays_in(output[0])
    if named:
        widest = max(named, key=lambda arrays: max(map(_width, arrays), default=0))
        parts = output if isinstance(output, tuple) and [*map(_width, widest)] == [1] else ()
        return [*widest, *(part for part in parts if hasattr(part, "shape") and _width(part) > 1)]
    is_outputs = isinstance(output, list) and any(getattr(part, "ndim", 0) > 1 for part in output)
    if isinstance(output, tuple) or is_outputs:
        return [_numbers(part) for part in output if getattr(part, "shape", ()) != ()]
    if isinstance(output, list) and output and all(isinstance(row, Mapping) for row in output):
        output = [row[_field(output[0])] for row in output]
    return [_numbers(output)]


def _field(row: Mapping[Any, Any]) -> Any:
    """The key of a row's scores. Beside another field, one number or list may be of that field."""
    lists = [key for key, value in row.items() if isinstance(value, list) or np.ndim(value) == 1]
    keys = lists or [*row]
    if len(keys) != 1 or keys[0] not in (*_SCORE_NAMES, "score"):
        raise InputError(
            f"The model returns the fields {', '.join(map(str, [*row][:8]))}, and unlid cannot "
            "tell each class's score from them. Wrap it so that it returns a list of those, in a "
            "fixed order."
        )
    return keys[0]


def _width(array: Any) -> int:
    return int(np.prod(array.shape[1:]))


def _check_not_ranked(output: Any, arrays: list[Any]) -> None:
    """Scores beside class ids of their own shape, as from `max` or `topk`, are of those classes."""
    parts = [*output.values()] if isinstance(output, Mapping) else output
    shapes = {tuple(array.shape) for array in arrays if "float" in str(array.dtype)}
    if isinstance(parts, tuple | list) and any(_are_ids(part, shapes) for part in parts):
        raise InputError(
            "The model returns classes with their scores, as `max` and `topk` do. Have it return "
            "one score for every class, in a fixed order, and nothing else."
        )


def _are_ids(part: Any, shapes: set[tuple[int, ...]]) -> bool:
    """Whole numbers or names, with none twice in a row, which a row of 0s and 1s mostly has."""
    if isinstance(part, list) and part and isinstance(part[0], str | int | np.integer | list):
        with suppress(ValueError):  # It is ragged.
            part = np.array(part)
    kind = str(getattr(part, "dtype", ""))
    if not re.search("int|U|object|str", kind) or tuple(part.shape) not in shapes or not part.ndim:
        return False
    first = np.ravel(part.tolist()[0]).tolist()
    return len(set(first)) == len(first)


def _numbers(output: Any) -> Any:
    """Tensors stay tensors, so that gradients can flow through them."""
    with wrap_errors(
        "The model does not return numbers", "It must return logits or probabilities."
    ):
        if is_torch(output, "Tensor") or (output := np.asarray(output)).dtype.kind in "biuf":
            return output
        raise TypeError(f"its values are of the type {output.dtype}")


def _holds_scores(array: Any, rows: int) -> bool:
    has_a_row_each = rows == 1 or array.shape[:1] == (rows,)
    return has_a_row_each and np.prod(array.shape) in (rows * n for n in (1, *array.shape[-3:]))


def _same_answer(first: Any, second: Any) -> bool:
    """Whether two outputs are equal, or are logits and their softmax or log-softmax."""

    def forms(scores: Floats) -> list[Floats]:
        return [scores, _softmax(scores)] if scores.shape[1] > 1 else [scores]

    pairs = ((a, b) for a in forms(to_array(first)) for b in forms(to_array(second)))
    return any(np.allclose(a, b, 1e-3, 1e-6) for a, b in pairs)


def _softmax(scores: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.exp(scores - np.logaddexp.reduce(scores, 1, keepdims=True)))
