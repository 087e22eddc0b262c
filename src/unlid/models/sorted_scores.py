"""Telling a model that sorts its scores, so that their places no longer name the classes."""

from collections.abc import Iterable

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.models.heads import in_unit_range
from unlid.models.tensors import is_torch

# How much a gap between two scores must vary. Scores that hardly move keep their order anyway.
_GAP_RATIO = 2
# Labels vouch for the order, unless two scores nearly meet and part again, as sorted ones do where
# their classes change places. A larger ratio asks fewer honest models and misses more sorted ones.
_LABELLED_GAP_RATIO = 5
_LIBRARIES = ("torch", "torchvision", "timm", "transformers")


def may_sort(model: object) -> bool:
    """No layer of the usual libraries sorts its outputs."""
    parts = model.modules() if is_torch(model, "Module") else [model]  # type: ignore[attr-defined]
    return any(
        type(part).__module__.partition(".")[0] not in _LIBRARIES or hasattr(part, "graph")
        for part in parts
    )


def could_be_sorted(scores: Floats) -> bool:
    """Two sorted scores pass: they are just what a model gives whose first class wins."""
    return scores.shape[1] > 2 and _is_ordered(scores)


def check_not_sorted(scores: Floats, unlike: Iterable[Floats], *, is_labelled: bool) -> None:
    """Refuses scores that always fall, or always rise. `unlike` is run only while they do."""
    for row in unlike:
        scores = np.concatenate([scores, row[~np.isnan(row).any(1)]])
        if not _is_ordered(scores):
            return
    gaps, ratio = np.abs(_steps(scores)), _LABELLED_GAP_RATIO if is_labelled else _GAP_RATIO
    if is_labelled and in_unit_range(scores):  # Small probabilities are close without being tied.
        gaps = np.abs(_steps(np.log(scores.clip(min=1e-30))))
    if gaps.any(0).sum() > 1 and (gaps.max(0) > ratio * gaps.min(0)).any():
        raise InputError(
            f"The model's scores {'rise' if _steps(scores).max() > 0 else 'fall'} from first to "
            f"last on each of {len(scores)} unlike inputs, so it seems to sort them, and then "
            "their places name no classes. Have it return them in a fixed order, or with their "
            "names. If that is the order of its classes, say what they are as `outputs`."
        )


def _steps(scores: Floats) -> Floats:
    return np.diff(scores.clip(-1e9, 1e9))


def _is_ordered(scores: Floats) -> bool:
    steps = _steps(scores)
    return bool((steps <= 0).all() or (steps >= 0).all())
