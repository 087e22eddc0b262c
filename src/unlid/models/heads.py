"""From whatever a model returns to log-probabilities, in NumPy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from unlid.errors import InputError, wrap_errors
from unlid.estimates import Floats
from unlid.models.tensors import is_torch

HeadKind = Literal["softmax", "multi-label"]
OutputKind = Literal["logits", "probabilities"]

_SCORE_NAMES = ("logits", "probabilities", "probs", "scores")
# A rounded 0 or 1 is kept at the edge of what float32 can tell apart from it.
_LEAST, _MOST = float(np.finfo(np.float32).tiny), 1 - 2**-25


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
    return found[0]


def _arrays_in(output: Any) -> list[Any]:
    for name in _SCORE_NAMES:
        found = output.get(name) if isinstance(output, Mapping) else getattr(output, name, None)
        if found is not None:
            return _arrays_in(found)
    if isinstance(output, Mapping):
        output = tuple(output.values())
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


@dataclass(frozen=True)
class Head:
    """How a model's scores become probabilities. A single score stands for two classes."""

    kind: HeadKind | Literal["single-score"]
    outputs: OutputKind

    @classmethod
    def infer(
        cls,
        scores: Floats,
        more_scores: Callable[[], Floats],
        kind: HeadKind | None,
        outputs: OutputKind | None,
    ) -> "Head":
        """Settle what the user left open. `more_scores` is run only if `scores` could be either."""
        if outputs != "logits" and not (outputs and kind) and in_unit_range(scores):
            more = more_scores()
            scores = np.concatenate([scores, more[np.isfinite(more).all(1)]])
        outputs = outputs or ("probabilities" if in_unit_range(scores) else "logits")
        if scores.shape[1] == 1:
            return cls("single-score", outputs)
        independent = outputs == "probabilities" and not _sum_to_one(scores, 1e-3)
        return cls(kind or ("multi-label" if independent else "softmax"), outputs)

    def log_probabilities(self, scores: Floats) -> Floats:
        """Rows × classes, precise enough near 0 to give the log-odds of a sure class."""
        logits = self._logits(scores)
        if self.kind == "multi-label":
            return np.asarray(-np.logaddexp(0, -logits))
        shifted = logits - logits.max(1, keepdims=True)
        others = np.exp(shifted)
        others[np.arange(len(logits)), logits.argmax(1)] = 0
        return np.asarray(shifted - np.log1p(others.sum(1, keepdims=True)))

    def backward(self, scores: Floats, gradient: Callable[[Floats], Floats]) -> Floats:
        """The chain rule: from a gradient for the log-probabilities to one for the scores."""
        logs = self.log_probabilities(scores)
        found = gradient(logs)
        if self.kind == "multi-label":
            found = found * -np.expm1(logs)
        else:
            found = found - np.exp(logs) * found.sum(1, keepdims=True)
            top = np.arange(len(logs)), logs.argmax(1)
            found[top] = 0  # For a sure class that difference is all rounding, but rows sum to 0.
            found[top] = -found.sum(1)
        found = found[:, -scores.shape[1] :]
        if self.outputs == "probabilities":
            most, rest = (np.inf, 1) if self.kind == "softmax" else (_MOST, 1 - scores)
            found = found / np.where((scores >= _LEAST) & (scores <= most), scores * rest, np.inf)
        return found

    def _logits(self, scores: Floats) -> Floats:
        if (np.isnan(scores) | np.isposinf(scores)).any():
            raise InputError(
                "The model returned NaN or infinity. Check its weights and its preprocessing."
            )
        if self.outputs == "probabilities":
            self._check_probabilities(scores)
            scores = scores.clip(_LEAST, None if self.kind == "softmax" else _MOST)
            scores = np.log(scores if self.kind == "softmax" else scores / (1 - scores))
        scores = scores.clip(min=-1e9)  # Models rule classes out with minus infinity.
        return np.c_[np.zeros_like(scores), scores] if self.kind == "single-score" else scores

    def _check_probabilities(self, scores: Floats) -> None:
        taken = "The model's outputs were taken for probabilities"
        if not in_unit_range(scores):
            raise InputError(f"{taken}, but some lie outside 0 to 1. Pass `outputs` as logits.")
        if self.kind == "softmax" and not _sum_to_one(scores, 5e-3):
            raise InputError(f"{taken}, but they do not sum to 1. Pass `head` as multi-label.")


def in_unit_range(scores: Floats) -> bool:
    return bool(((scores >= 0) & (scores <= 1 + 1e-6)).all())


def _sum_to_one(scores: Floats, tolerance: float) -> bool:
    return bool((np.abs(scores.sum(1) - 1) < tolerance).all())
