"""What a model of tables returns: probabilities, scores, classes or values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from unlid.errors import InputError, wrap_errors
from unlid.estimates import Floats
from unlid.models.links import Link
from unlid.models.table.model import TableModel
from unlid.models.tensors import is_torch, to_array

Head = Literal["softmax", "value"]
Given = Literal["logits", "probabilities"]

_MOST_CLASSES = 100


@dataclass(frozen=True)
class Outputs:
    """Attributes:
    read: From what the model returns to rows × outputs. Two classes have one output.
    link, classes: As in `TableModel`, but settled.
    is_hard: It names a class and gives no score, so its "probabilities" are 0 and 1.
    is_guessed: Its one number is taken for a probability, only because it lies within 0 to 1.
    """

    read: Callable[[Any], Floats]
    link: Link
    classes: tuple[Any, ...] | None
    is_hard: bool = False
    is_guessed: bool = False

    @classmethod
    def of(
        cls, model: TableModel, returned: Any, head: Head | None, given: Given | None
    ) -> "Outputs":
        """`returned` is its answer to a sample of the table."""
        array, names = _array(returned)
        classes = model.classes or names
        is_class = model.link is None and classes and {*array[:, 0].tolist()} <= {*classes}
        if array.shape[1] == 1 and (array.dtype.kind not in "fiu" or (is_class and not head)):
            return cls._of_labels(array, classes)
        scores = _scores(returned)
        if not (model.link or given or head == "value") and _are_codes(scores):
            if head:
                return cls._of_labels(array, classes)
            raise InputError(
                "The model gives a few whole numbers. If they are classes, give `head` softmax; "
                "if they are a quantity, give `head` value."
            )
        link = model.link or _guessed_link(scores, head, given)
        if head == "value" and link.has_classes:
            raise InputError("This model has classes. Leave `head` out.")
        if not link.has_classes:
            if scores.shape[1] > 1:
                raise InputError(
                    "This model has several outputs. Give a function that returns one."
                )
            return cls(_scores, link, None)
        count = max(2, scores.shape[1])
        classes = classes if len(classes or ()) == count else tuple(range(count))
        if scores.shape[1] != 2:
            is_guess = not (model.link or head or given) and scores.shape[1] == 1
            is_hard = is_guess and bool(np.isin(scores, (0, 1)).all())
            return cls(_scores, link, classes, is_hard, is_guess and not is_hard)
        if link.kind == "probability":
            return cls(lambda own: _scores(own)[:, 1:], link, classes)
        link = Link("sigmoid", link.scale) if link.kind == "softmax" else link
        if link.kind == "one-vs-rest":
            return cls(_scores, link, classes)
        return cls(lambda own: np.diff(_scores(own)), link, classes)

    @classmethod
    def _of_labels(cls, array: NDArray[Any], classes: tuple[Any, ...] | None) -> "Outputs":
        said = (
            (False, True) if array.dtype.kind == "b" else sorted({*array[:, 0].tolist()}, key=str)
        )
        known = classes or tuple(said)
        if not 1 < len(known) <= _MOST_CLASSES:
            raise InputError(
                f"The model gives {'the same answer' if len(known) < 2 else 'too many answers'} "
                "for these rows. Have it return probabilities, or a number for each row."
            )

        def read(returned: Any) -> Floats:
            chosen = _array(returned)[0].astype(object) == np.array(known, dtype=object)
            if not chosen.any(1).all():
                raise InputError("The model has a rare answer. Have it return probabilities.")
            return np.asarray(chosen[:, len(known) == 2 :], float)

        return cls(read, Link("probability"), known, is_hard=True)


def _array(returned: Any) -> tuple[NDArray[Any], tuple[Any, ...] | None]:
    """Rows × numbers; and their names, in a frame or in a mapping for each row."""
    names = tuple(getattr(returned, "columns", ())) or None
    if isinstance(returned, list) and returned and isinstance(returned[0], Mapping):
        names = tuple(returned[0])
        returned = [[row[name] for name in names] for row in returned]
    array = to_array(returned) if is_torch(returned, "Tensor") else np.asarray(returned)
    if array.ndim not in (1, 2):
        raise InputError("The model must return a number, or a score for each class, for each row.")
    array = array.reshape(len(array), -1)
    is_numbers = array.dtype == object and all(isinstance(own, float) for own in array.flat)
    return array.astype(float) if is_numbers else array, names


def _scores(returned: Any) -> Floats:
    with wrap_errors("The model must return numbers"):
        return _array(returned)[0].astype(float)


def _are_codes(scores: Floats) -> bool:
    """Such as 0, 1 and 2, or −1 and 1. Plain 0 and 1 are no and yes."""
    is_small = scores.shape[1] == 1 and np.isin(scores, range(-1, 10)).all()
    return bool(is_small and np.ptp(scores) and not np.isin(scores, (0, 1)).all())


def _guessed_link(scores: Floats, head: Head | None, given: Given | None) -> Link:
    is_single, finite = scores.shape[1] == 1, scores[np.isfinite(scores).all(1)]
    if head == "value":
        return Link("value")
    if given == "logits":
        return Link("sigmoid" if is_single else "softmax")
    is_bounded = bool(((finite >= -1e-6) & (finite <= 1 + 1e-6)).all())
    if is_bounded and (is_single or np.allclose(finite.sum(1), 1, atol=1e-3)):
        return Link("probability")
    if given or (head and is_single):
        raise InputError("The model's numbers are not probabilities. Give `outputs` logits.")
    if is_single:
        return Link("value")
    if head:
        return Link("margin")
    raise InputError(
        f"The model gives {scores.shape[1]} numbers for each row, which are not probabilities of "
        "one class each. If they are logits, give `outputs` logits; otherwise return one of them."
    )
