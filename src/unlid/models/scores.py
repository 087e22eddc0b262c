"""Finding the class scores in whatever a model returns."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unlid.errors import InputError, wrap_errors
from unlid.estimates import Floats
from unlid.models.tensors import is_torch, to_array

_SCORE_NAMES = ("logits", "probabilities", "probs", "scores")
_OTHER_NAMES = re.compile(r"aux|embed|feature|hidden|loss")


def find_scores(output: Any, rows: int, classes: int | None = None) -> Any:
    """The rows × classes scores in a model's output: a tensor, array, object, tuple or dict."""
    found = [array.reshape(rows, -1) for array in _arrays_in(output) if _holds_scores(array, rows)]
    # A column of whole numbers is the predicted class, which is no score.
    found = [array for array in found if "float" in str(array.dtype) or array.shape[1] > 1]
    if len(found) > 1:
        found = [array for array in found if array.shape[1] == classes] or found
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
        raise InputError(
            f"The model returns {len(found)} different outputs of {widths[0]} values, and any "
            "could hold the classes. Wrap it so that it returns one, or name that one “logits” or "
            "“probabilities”."
        )
    if "int8" in str(found[0].dtype) and not set(found[0].ravel().tolist()) <= {0, 1}:
        raise InputError(
            "The model returns quantised 8-bit scores, without their scale. Export it with float "
            "outputs, or wrap it in a function that dequantises them."
        )
    return found[0]


def _arrays_in(output: Any) -> list[Any]:
    for name in _SCORE_NAMES:
        found = output.get(name) if isinstance(output, Mapping) else getattr(output, name, None)
        if found is not None:
            return _arrays_in(found)
    if isinstance(output, Mapping):
        likely = [part for name, part in output.items() if not _OTHER_NAMES.search(str(name))]
        output = tuple(likely or output.values())
    is_outputs = isinstance(output, list) and any(getattr(part, "ndim", 0) > 1 for part in output)
    if isinstance(output, tuple) or is_outputs:
        return [_numbers(part) for part in output if hasattr(part, "shape")]
    return [_numbers(output)]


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
        with np.errstate(invalid="ignore"):
            softmax = np.exp(scores - np.logaddexp.reduce(scores, 1, keepdims=True))
        return [scores, softmax] if scores.shape[1] > 1 else [scores]

    pairs = ((a, b) for a in forms(to_array(first)) for b in forms(to_array(second)))
    return any(np.allclose(a, b, 1e-3, 1e-6) for a, b in pairs)


def named_rows(output: Any) -> list[dict[str, float]] | None:
    """Each input's scores by class name, if they come as pipelines and services give them."""
    if not isinstance(output, list | tuple) or not output:
        return None
    rows = [*map(_named_row, output)]
    return [row for row in rows if row] if all(rows) else None


def _named_row(row: Any) -> dict[str, float] | None:
    if isinstance(row, Mapping) and {"labels", "scores"} <= row.keys():
        pairs = [*zip(row["labels"], row["scores"], strict=True)]
    elif isinstance(row, Mapping) and not {"label", "score"} <= row.keys():
        pairs = [*row.items()]
    else:
        entries = row if isinstance(row, list | tuple) else [row]
        if not all(isinstance(entry, Mapping) and "box" not in entry for entry in entries):
            return None
        pairs = [(entry.get("label"), entry.get("score")) for entry in entries]
    scores: dict[str, float] = {}
    for name, score in pairs:
        if not isinstance(name, str | int) or not isinstance(score, float | int | np.number):
            return None
        # Two classes of one name, as ImageNet has, cannot be told apart here.
        scores[str(name)] = scores.get(str(name), 0) + float(score)
    return scores


def in_order(rows: Sequence[Mapping[str, float]], names: Sequence[str]) -> Floats:
    """Rows × names. Of two classes, one gives the other."""
    full = []
    for row in rows:
        missing = [name for name in names if name not in row]
        if len(names) == 2 and len(missing) == len(row) == 1 and 0.5 <= max(row.values()) <= 1:
            row = {**row, missing[0]: 1 - max(row.values())}
        if row.keys() != set(names):
            raise InputError(
                "The model names only its top classes, or other classes than `labels`, so the "
                "rest have no probability. Have it return all of them (top_k=None for a "
                "pipeline); if it has just two, name both as `labels`."
            )
        full.append([row[name] for name in names])
    return np.array(full)
