"""Finding the class scores in whatever a model returns."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

import numpy as np

from unlid.errors import InputError, wrap_errors
from unlid.estimates import Floats
from unlid.models.output_names import is_other
from unlid.models.tensors import is_torch, to_array

# Probabilities come first: a model that gives both may have calibrated them, or taken a sigmoid.
_SCORE_NAMES = ("probabilities", "probs", "logits", "scores")
_AMBIGUOUS = (
    "The model returns {}, and any could hold the classes. Wrap it so that it returns one, or name "
    "that one “logits” or “probabilities”."
)


def find_scores(output: Any, rows: int, classes: int | None = None) -> Any:
    """The rows × classes scores in a model's output: a tensor, array, object, tuple or dict."""
    arrays = [array for array in _arrays_in(output, classes) if _holds_scores(array, rows)]
    _check_not_ranked(output, arrays)
    found = [array.reshape(rows, -1) for array in arrays]
    # A column of whole numbers is the predicted class, which is no score.
    found = [array for array in found if "float" in str(array.dtype) or array.shape[1] > 1]
    if len(found) > 1:
        found = _as_wide_as(classes, found)
    if not found:
        raise InputError(
            "The model does not return one row of class scores for each input. "
            "unlid explains classifiers: give one that returns logits or probabilities, as "
            "predict_proba does and predict does not."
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
    for pair in fitting[:1]:
        if not all(_follows_from(own, pair) for own in singles):
            raise InputError(_AMBIGUOUS.format("outputs of 1 and of 2 values"))
    return fitting or singles or found


def _follows_from(single: Any, scores: Any) -> bool:
    """Whether one column is the top class's score, or that of either of two classes."""
    own, wide = to_array(single).ravel(), to_array(scores).reshape(-1, scores.shape[-1])
    forms = [wide, softmax(wide)]
    derived = [form.max(1) for form in forms]
    derived += [column for form in forms for column in form.T if wide.shape[1] == 2]
    return len(own) == len(wide) and any(np.allclose(own, other, 1e-2, 1e-4) for other in derived)


def fields_of(output: Any) -> Mapping[Any, Any]:
    """The parts of a mapping, a named tuple, or an object that has scores among its attributes."""
    if isinstance(output, Mapping):
        return output
    stated = [name for name in _SCORE_NAMES if hasattr(output, name)]
    if hasattr(output, "shape") or not (stated or hasattr(output, "_fields")):
        return {}
    names = getattr(output, "_fields", None) or getattr(output, "__dict__", ())
    names = [field.name for field in fields(output)] if is_dataclass(output) else names
    return {name: getattr(output, name) for name in (*stated, *names) if not name.startswith("_")}


def _named_arrays(named: dict[str, list[Any]], others: list[Any], classes: int | None) -> list[Any]:
    """The first clearly named output of each width, and what else could hold the classes.

    One named column may be the top class's confidence, and “scores” may be those of attention or
    of boxes. So other outputs compete with these.
    """
    by_width: dict[int, list[Any]] = {}
    for name, arrays in named.items():
        if name != "scores":
            by_width.setdefault(max(map(_width, arrays), default=0), arrays)
    clear = [array for width, arrays in by_width.items() if width > 1 for array in arrays]
    found = [*clear, *named.get("scores", ())]
    if clear:
        return [array for array in found if _width(array) > 1]
    found += by_width.get(1, ())
    rivals = [array for array in map(as_floats, others) if array is not None]
    if 1 in by_width:
        rivals = [array for array in rivals if _width(array) > 1]
    # Where the number of classes cannot decide, the top score beside “scores” is no rival.
    wide = [array for array in found if _width(array) > 1 and classes is None]
    return [
        array
        for array in (*found, *rivals)
        if _width(array) > 1 or not any(_follows_from(array, other) for other in wide)
    ]


def as_floats(part: Any) -> Any:
    """An array or nested lists of floats, as an array; None for anything else."""
    if isinstance(part, list):
        with suppress(ValueError, TypeError, RuntimeError):  # It is ragged, or holds tensors.
            part = np.array(part)
    return part if "float" in str(getattr(part, "dtype", "")) and part.shape else None


def _arrays_in(output: Any, classes: int | None) -> list[Any]:
    """The candidates."""
    get = output.get if isinstance(output, Mapping) else partial(getattr, output)
    named = {
        name: _arrays_in(part, classes)
        for name in _SCORE_NAMES
        if (part := get(name, None)) is not None
    }
    others = [
        part
        for name, part in fields_of(output).items()
        if name not in named and not is_other(str(name))
    ]
    if named:
        return _named_arrays(named, others, classes)
    if isinstance(output, Mapping):
        output = tuple(others or output.values())
        if len(output) == 1:
            return _arrays_in(output[0], classes)
    is_outputs = isinstance(output, list) and any(getattr(part, "ndim", 0) > 1 for part in output)
    if isinstance(output, tuple) or is_outputs:
        return [_numbers(part) for part in output if getattr(part, "shape", ()) != ()]
    if isinstance(output, list) and output and all(isinstance(row, Mapping) for row in output):
        output = [row[row_field(output[0])] for row in output]
    return [_numbers(output)]


def row_field(row: Mapping[Any, Any]) -> Any:
    """The key of a row's scores. Beside another field, one number or list may be of that field."""
    lists = [key for key, value in row.items() if isinstance(value, list) or np.ndim(value) == 1]
    keys = lists or [*row]
    if len(keys) != 1 or keys[0] not in (*_SCORE_NAMES, "score", "logit"):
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
    parts = [*fields_of(output).values()] or output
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
    """Whether two outputs are equal, or are logits and their sigmoid, softmax or log-softmax."""

    def forms(scores: Floats) -> list[Floats]:
        if scores.shape[1] == 1:
            return [scores, softmax(np.c_[scores, np.zeros_like(scores)])[:, :1]]
        return [scores, softmax(scores)]

    pairs = ((a, b) for a in forms(to_array(first)) for b in forms(to_array(second)))
    return any(np.allclose(a, b, 1e-3, 1e-6) for a, b in pairs)


def softmax(scores: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.exp(scores - np.logaddexp.reduce(scores, 1, keepdims=True)))
