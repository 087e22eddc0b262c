"""scikit-learn's classifiers of text, whose scores must bear out their own `predict`."""

import copy
import dis
import inspect
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from unlid.errors import InputError, wrap_errors
from unlid.estimates import Floats
from unlid.models.heads import HeadKind
from unlid.models.labels import Labels
from unlid.models.source import Source

_SQUASHED = "The model gives scores, not probabilities. Those shown are its scores' {}."
_DECIDES_OTHERWISE = (
    "The model decides by its scores, and its predict_proba may favour another class. The "
    "probabilities shown are its scores' {}."
)
_AS_FUNCTION = "To explain its scores all the same, give its predict_proba or decision_function."
_TIED = 1e-12
_SQUASHING = re.compile(r"calib|cdf|clip|exp|logistic|prob|sig|soft|tanh", re.IGNORECASE)


def from_estimator(estimator: Any, name: str) -> Source:
    classes, last = getattr(estimator, "classes_", None), _last_step(estimator)
    labels = _labels(estimator)
    threshold = getattr(last, "best_threshold_", getattr(last, "threshold", "auto"))
    if "ThresholdClassifier" in type(last).__name__ and threshold not in ("auto", 0.5):
        raise InputError(
            f"This {name} decides at a threshold of {threshold:.3g}, and unlid explains the "
            f"likeliest class. {_AS_FUNCTION}"
        )
    if isinstance(classes, list):
        labels = _of_outputs(classes, name)
    with wrap_errors("The model failed on a list of strings", "It must take texts as they are."):
        is_multi_label = _is_multi_label(estimator)
    check = None if is_multi_label or labels is None else partial(_check_answer, estimator)
    if hasattr(estimator, "predict_proba") and not _decides_by_margins(estimator):
        scorer = partial(_probabilities if check is None else _untied, estimator)
        head: HeadKind | None = "multi-label" if is_multi_label else None
        return Source(
            scorer, name, labels=labels, head=head, outputs="probabilities", check_answer=check
        )
    return replace(_of_margins(estimator, name, labels, is_multi_label), check_answer=check)


def from_function(function: Any, name: str) -> Source:
    """Any function of texts. An estimator's method, or a call of one, says what its scores are."""
    owner = getattr(function, "__self__", None)
    if name == "predict" and _is_regressor(owner):
        raise no_class_scores(owner)
    if name == "decision_function" and owner is not None:
        is_multi_label = False
        with suppress(Exception):  # It may take only pairs.
            is_multi_label = _is_multi_label(owner)
        return _of_margins(owner, name, _labels(owner), is_multi_label)
    if name in ("predict_proba", "predict_log_proba"):
        return Source(function, name, labels=_labels(owner))
    calls_for_margins = _calls_for_margins(function, name)
    if calls_for_margins and _only_passes_on(function):
        return Source(function, name, outputs="logits", notes=(_SQUASHED.format("softmax"),))
    return Source(function, name, may_give_margins=calls_for_margins)


def no_class_scores(estimator: Any) -> InputError:
    name = type(_last_step(estimator)).__name__
    what = (
        "is a regressor"
        if _is_regressor(estimator)
        else "gives no class scores, as a regressor does not"
    )
    return InputError(
        f"This {name} {what}, and unlid explains classifiers. Give one that has "
        "predict_proba or decision_function."
    )


def _calls_for_margins(function: Any, name: str) -> bool:
    """Whether its own code calls `decision_function`, and names nothing that squashes margins."""
    used = getattr(getattr(function, "__code__", None), "co_names", ())
    if "decision_function" not in used or any(map(_SQUASHING.search, used)):
        return False
    known: list[Any] = []
    with suppress(ValueError):  # A variable of the enclosing function has no value yet.
        variables = inspect.getclosurevars(function)
        known = [*variables.nonlocals.values(), *variables.globals.values()]
    estimators = [value for value in known if hasattr(value, "decision_function")]
    if estimators and all(map(_is_pairwise, estimators)):
        raise InputError(
            f"{name} calls the decision_function of a one-vs-one model, which scores pairs of "
            "classes. Give the model itself, or set its decision_function_shape to “ovr”."
        )
    return True


def _only_passes_on(function: Any) -> bool:
    """Whether it makes one call and does no arithmetic, so that it returns that result."""
    steps = [step.opname for step in dis.get_instructions(function.__code__)]
    computing = ("CALL", "BINARY", "UNARY", "INPLACE", "COMPARE")
    return sum(step.startswith(computing) for step in steps) == 1


def _is_regressor(estimator: Any) -> bool:
    if not hasattr(estimator, "get_params"):
        return False
    with suppress(ImportError, AttributeError):  # It only resembles an estimator.
        from sklearn.base import is_regressor

        return bool(is_regressor(estimator))
    return False


def _is_pairwise(estimator: Any) -> bool:
    """Whether it gives a margin for each pair of classes. Two classes have just one either way."""
    is_ovo = getattr(_last_step(estimator), "decision_function_shape", None) == "ovo"
    return is_ovo and len(getattr(estimator, "classes_", ())) > 2


def _decides_by_margins(estimator: Any) -> bool:
    """An SVM's probabilities are fitted apart from its decisions, and Huber's are cut off at 1."""
    last = _last_step(estimator)
    is_apart = getattr(last, "probability", None) is True
    is_cut_off = getattr(last, "loss", None) == "modified_huber"
    return (is_apart or is_cut_off) and hasattr(estimator, "decision_function")


def _voted_margins(estimator: Any, texts: list[Any]) -> Floats:
    """Where an SVM's votes are tied, it predicts the first of those classes, whatever the margins.

    That class then changes places with the top one.
    """
    margins, rows = np.array(estimator.decision_function(texts)), np.arange(len(texts))
    top, said = margins.argmax(1), np.searchsorted(estimator.classes_, estimator.predict(texts))
    margins[rows, top], margins[rows, said] = margins[rows, said], margins[rows, top]
    return margins


def _is_multi_label(estimator: Any) -> bool:
    return hasattr(estimator, "predict") and bool(np.prod(np.shape(estimator.predict([""]))) > 1)


def _labels(estimator: Any) -> Labels | None:
    classes = getattr(estimator, "classes_", None)
    return Labels.given(classes) if isinstance(classes, np.ndarray) else None


def _of_margins(estimator: Any, name: str, labels: Labels | None, is_multi_label: bool) -> Source:
    if _is_pairwise(estimator):
        estimator = copy.deepcopy(estimator)
        _last_step(estimator).decision_function_shape = "ovr"
    note = _DECIDES_OTHERWISE if _decides_by_margins(estimator) else _SQUASHED
    notes = (note.format("sigmoid" if is_multi_label else "softmax"),)
    is_voted = hasattr(_last_step(estimator), "break_ties") and len(labels or ()) > 2
    return Source(
        partial(_voted_margins, estimator) if is_voted else estimator.decision_function,
        name,
        labels=labels,
        head="multi-label" if is_multi_label else "softmax",
        outputs="logits",
        notes=notes,
    )


def _of_outputs(classes: list[Any], name: str) -> Labels | None:
    """Each output of a multi-output model is one label: its second class."""
    if any(len(own) != 2 for own in classes):
        raise InputError(
            f"This {name} has several outputs, and not each has two classes. Choose one with a "
            "function, such as lambda texts: model.predict_proba(texts)[0]."
        )
    names = [own[1] for own in classes]
    is_named = all(isinstance(own, str) for own in names) and len(set(names)) == len(names)
    return Labels.given(names) if is_named else None


def _last_step(estimator: Any) -> Any:
    if hasattr(estimator, "best_estimator_"):
        return _last_step(estimator.best_estimator_)
    return _last_step(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator


def _probabilities(estimator: Any, texts: list[Any]) -> Any:
    found = estimator.predict_proba(texts)  # One of several outputs gives an array for each.
    return np.stack([output[:, -1] for output in found], 1) if isinstance(found, list) else found


def _untied(estimator: Any, texts: list[Any]) -> Floats:
    """Probabilities in which the predicted class leads those that it is tied with."""
    found = np.array(estimator.predict_proba(texts), dtype=float)
    is_top = found >= found.max(-1, keepdims=True) - _TIED
    if hasattr(estimator, "predict") and len(rows := np.flatnonzero(is_top.sum(-1) > 1)):
        said = np.reshape(estimator.predict([texts[row] for row in rows]), (-1, 1))
        found[rows] += 2 * _TIED * (is_top[rows] & (said == estimator.classes_))
    return found


def _check_answer(estimator: Any, text: Any, outputs: Floats) -> None:
    answer: Any = np.ravel(estimator.predict([text])) if hasattr(estimator, "predict") else []
    if len(answer) == 1 and len(estimator.classes_) == len(outputs):
        likeliest = estimator.classes_[outputs.argmax()]
        if answer[0] in estimator.classes_ and answer[0] != likeliest:
            raise InputError(
                f"The model predicts “{answer[0]}”, but its scores favour “{likeliest}”. "
                f"{_AS_FUNCTION}"
            )
