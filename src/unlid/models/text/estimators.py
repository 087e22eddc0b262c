"""scikit-learn's classifiers of text, whose scores must bear out their own `predict`."""

import copy
from functools import partial
from typing import Any

import numpy as np

from unlid.errors import InputError, wrap_errors
from unlid.estimates import Floats
from unlid.models.labels import Labels
from unlid.models.source import Source

_SQUASHED = "The model gives scores, not probabilities. Those shown are its scores' {}."
_AS_FUNCTION = "To explain its scores all the same, give its predict_proba or decision_function."


def from_estimator(estimator: Any, name: str) -> Source:
    classes, last = getattr(estimator, "classes_", None), _last_step(estimator)
    labels = Labels.given(classes) if isinstance(classes, np.ndarray) else None
    threshold = getattr(last, "best_threshold_", getattr(last, "threshold", "auto"))
    if "ThresholdClassifier" in type(last).__name__ and threshold not in ("auto", 0.5):
        raise InputError(
            f"This {name} decides at a threshold of {threshold:.3g}, and unlid explains the "
            f"likeliest class. {_AS_FUNCTION}"
        )
    if isinstance(classes, list):
        labels = _of_outputs(classes, name)
    with wrap_errors("The model failed on a list of strings", "It must take texts as they are."):
        answer: Any = estimator.predict([""]) if hasattr(estimator, "predict") else 0
    is_multi_label = np.prod(np.shape(answer)) > 1
    source = partial(
        Source, name=name, labels=labels, head="multi-label" if is_multi_label else None
    )
    check = None if is_multi_label or labels is None else partial(_check_answer, estimator)
    if hasattr(estimator, "predict_proba"):
        scorer = partial(_probabilities, estimator)
        return source(scorer, outputs="probabilities", check_answer=check)
    if getattr(last, "decision_function_shape", None) == "ovo":  # A margin for each pair.
        estimator = copy.deepcopy(estimator)
        _last_step(estimator).decision_function_shape = "ovr"
    notes = (_SQUASHED.format("sigmoid" if is_multi_label else "softmax"),)
    return source(
        estimator.decision_function,
        head="multi-label" if is_multi_label else "softmax",
        outputs="logits",
        notes=notes,
        check_answer=check,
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


def _check_answer(estimator: Any, text: Any, outputs: Floats) -> None:
    """An SVM's probabilities are fitted apart from its decisions, and may favour another class."""
    answer: Any = np.ravel(estimator.predict([text])) if hasattr(estimator, "predict") else []
    if len(answer) == 1 and len(estimator.classes_) == len(outputs):
        likeliest = estimator.classes_[outputs >= outputs.max() - 1e-9]
        if answer[0] in estimator.classes_ and answer[0] not in likeliest:
            raise InputError(
                f"The model predicts “{answer[0]}”, but its scores favour “{likeliest[0]}”. "
                f"{_AS_FUNCTION}"
            )
