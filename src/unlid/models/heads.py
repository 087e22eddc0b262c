"""From whatever a model returns to log-probabilities."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from unlid.errors import InputError, blamed_on

HeadKind = Literal["softmax", "multi-label"]
OutputKind = Literal["logits", "probabilities"]

_SCORE_NAMES = ("logits", "probabilities", "probs", "scores")


def find_scores(output: Any, rows: int, classes: int | None = None) -> Tensor:
    """The rows × classes scores in a model's output: a tensor, array, object, tuple or dict."""
    candidates = [
        each.reshape(rows, -1) for each in _tensors_in(output) if _holds_scores(each, rows)
    ]
    # A column of whole numbers is the predicted class, which is no score.
    candidates = [each for each in candidates if each.is_floating_point() or each.shape[1] > 1]
    if len(candidates) > 1:
        candidates = [each for each in candidates if each.shape[1] == classes] or candidates
    if not candidates:
        raise InputError(
            "The model does not return one row of class scores for each input. "
            "unlid explains classifiers: wrap the model so that it returns logits or probabilities."
        )
    widths = sorted({each.shape[1] for each in candidates})
    if len(widths) > 1:
        raise InputError(
            f"The model returns several outputs, of {' and '.join(map(str, widths))} values. "
            "Pass `labels`, so that unlid can tell which one holds the classes."
        )
    return candidates[0]


def _tensors_in(output: Any) -> list[Tensor]:
    for name in _SCORE_NAMES:
        found = output.get(name) if isinstance(output, Mapping) else getattr(output, name, None)
        if found is not None:
            return _tensors_in(found)
    if isinstance(output, Mapping):
        output = tuple(output.values())
    is_outputs = isinstance(output, list) and any(getattr(each, "ndim", 0) > 1 for each in output)
    if isinstance(output, tuple) or is_outputs:
        return [torch.as_tensor(each) for each in output if hasattr(each, "shape")]
    if isinstance(output, Tensor):
        return [output]
    with blamed_on("The model does not return numbers", "It must return logits or probabilities."):
        return [torch.from_numpy(np.array(output))]


def _holds_scores(tensor: Tensor, rows: int) -> bool:
    has_a_row_each = rows == 1 or tensor.shape[:1] == (rows,)
    return has_a_row_each and tensor.numel() in (rows * size for size in (1, *tensor.shape[-3:]))


@dataclass(frozen=True)
class Head:
    """How a model's scores become probabilities. A single score stands for two classes."""

    kind: HeadKind | Literal["single-score"]
    outputs: OutputKind

    @classmethod
    def infer(
        cls,
        scores: Tensor,
        more_scores: Callable[[], Tensor],
        kind: HeadKind | None,
        outputs: OutputKind | None,
    ) -> "Head":
        """Settle what the user left open. `more_scores` is run only if `scores` could be either."""
        if outputs != "logits" and not (outputs and kind) and _in_unit_range(scores):
            more = more_scores().cpu()
            scores = torch.cat([scores.cpu(), more[more.isfinite().all(1)]])
        outputs = outputs or ("probabilities" if _in_unit_range(scores) else "logits")
        if scores.shape[1] == 1:
            return cls("single-score", outputs)
        independent = outputs == "probabilities" and not _sum_to_one(scores, 1e-3)
        return cls(kind or ("multi-label" if independent else "softmax"), outputs)

    def log_probabilities(self, scores: Tensor) -> Tensor:
        """Rows × classes in float64, precise enough near 0 to give the log-odds of a sure class."""
        logits = self._logits(scores.cpu().double())
        if self.kind == "multi-label":
            return torch.nn.functional.logsigmoid(logits)
        top = logits.max(1, keepdim=True)
        shifted = logits - top.values
        others = shifted.exp().scatter(1, top.indices, 0.0).sum(1, keepdim=True)
        return shifted - others.log1p()

    def _logits(self, scores: Tensor) -> Tensor:
        if bool((scores.isnan() | scores.isposinf()).any()):
            raise InputError(
                "The model returned NaN or infinity. Check its weights and its preprocessing."
            )
        if self.outputs == "probabilities":
            self._check_probabilities(scores)
            # Keep a rounded 0 or 1 at the edge of what float32 can tell apart from it.
            scores = scores.clamp(min=torch.finfo(torch.float32).tiny)
            scores = (
                scores.log() if self.kind == "softmax" else scores.clamp(max=1 - 2**-25).logit()
            )
        scores = scores.clamp(min=-1e9)  # Models rule classes out with minus infinity.
        if self.kind == "single-score":
            return torch.cat([torch.zeros_like(scores), scores], 1)
        return scores

    def _check_probabilities(self, scores: Tensor) -> None:
        taken = "The model's outputs were taken for probabilities"
        if not _in_unit_range(scores):
            raise InputError(f"{taken}, but some lie outside 0 to 1. Pass `outputs` as logits.")
        if self.kind == "softmax" and not _sum_to_one(scores, 5e-3):
            raise InputError(f"{taken}, but they do not sum to 1. Pass `head` as multi-label.")


def _in_unit_range(scores: Tensor) -> bool:
    return bool(((scores >= 0) & (scores <= 1 + 1e-6)).all())


def _sum_to_one(scores: Tensor, tolerance: float) -> bool:
    return bool(((scores.double().sum(1) - 1).abs() < tolerance).all())
