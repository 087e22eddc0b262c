"""Estimators in scikit-learn's style, boosters, and functions, as models of tables."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.models.links import Link
from unlid.models.table.model import Field, Linear, TableModel, fields_of_splits
from unlid.models.table.pipelines import fields_of, threshold_of, unwrapped
from unlid.models.trees.loading import as_trees
from unlid.models.trees.model import TreeModel

MODEL_FORMS = (
    "Give a fitted XGBoost, LightGBM, CatBoost or scikit-learn model or its file, an ONNX file, "
    "or a function from a frame to scores."
)


def from_object(model: Any) -> TableModel:
    is_booster = type(model).__name__ == "CatBoost"  # Its `predict` gives margins, even of classes.
    if hasattr(model, "fit") and hasattr(model, "predict") and not is_booster:
        return _from_estimator(model)
    if (trees := as_trees(model)) is not None:
        return _with_trees(TableModel(trees.name, trees.raw), [], trees)
    if not callable(function := getattr(model, "predict", model)):
        raise InputError(f"A {type(model).__name__} is no model of tables. {MODEL_FORMS}")
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    if not hasattr(owner, "fit") or not hasattr(owner, "predict"):
        is_named = function is model and name.isidentifier()
        return TableModel(name if is_named else "the model", function)
    # An estimator's method is explained as it is, but the estimator knows the columns.
    known = _from_estimator(owner)
    link = Link("margin") if name == "decision_function" else None
    link = Link("value") if name == "predict" and not known.classes else link
    title = f"{known.name}.{name}"
    return TableModel(title, function, known.labels, known.width, known.fields, link, known.classes)


def _from_estimator(model: Any) -> TableModel:
    steps, last = unwrapped(model)
    _check_fitted(last)
    trees, first = as_trees(last), [*steps, last][0]
    names = getattr(first, "feature_names_in_", None)
    width = getattr(first, "n_features_in_", None)
    classes: Any = getattr(last, "classes_", None)
    if isinstance(classes, list) and classes and np.ndim(classes[0]):
        raise InputError("This model has several outputs. Give a function that returns one.")
    classes = tuple(np.asarray(classes).tolist()) if np.size(classes) > 1 else None
    # An SVC decides by its margins, which its probabilities may contradict.
    has_chances = hasattr(last, "predict_proba") and not hasattr(last, "support_vectors_")
    threshold = threshold_of(model)
    if classes and len(classes) == 2 and hasattr(last, "get_probability_threshold"):  # CatBoost.
        threshold = threshold or last.get_probability_threshold()
    link: Link | None
    if classes and (has_chances or (threshold and hasattr(model, "predict_proba"))):
        run, link = model.predict_proba, Link("probability")
    elif classes and hasattr(model, "decision_function"):
        run, link = model.decision_function, Link("margin")
    else:
        run, link = model.predict, None if classes or not _is_regressor(last) else Link("value")
    fields = dict(fields_of(steps, range(width or 0)))
    if not steps and type(last).__module__.startswith("sklearn.") and not _wraps_others(last):
        fields = dict.fromkeys(range(width or 0), Field(is_numeric=True))
    plain = TableModel(
        type(last).__name__,
        run,
        None if names is None else tuple(np.asarray(names).tolist()),
        width,
        fields,
        link,
        classes,
        None if threshold == 0.5 else threshold,
        model.predict if classes else None,
    )
    plain = _with_trees(plain, steps, trees, described_only=True) if trees else plain
    whole = replace(
        plain,
        transform=_through(steps),
        encoded_names=lambda: reduce(lambda own, s: s.get_feature_names_out(own), steps, None),
        reported=run,
        fallback=plain,
    )
    if trees:
        return _with_trees(whole, steps, trees)
    return _with_weights(whole, last) or plain


def _with_trees(
    model: TableModel, steps: list[Any], trees: TreeModel, *, described_only: bool = False
) -> TableModel:
    if not steps:
        splits = _split_fields(trees)
        fields = {place: _field_of(trees, place, splits.get(place)) for place in range(trees.width)}
        model = replace(model, labels=trees.names, width=trees.width, fields=fields)
    if described_only:
        return model
    return replace(
        model,
        run=lambda inputs: trees.raw(model.transform(inputs)),
        link=trees.link,
        classes=model.classes or trees.classes,
        core=trees if trees.ensemble and len(trees.ensemble.roots) else None,
    )


def _split_fields(trees: TreeModel) -> dict[int, Field]:
    if not (own := trees.ensemble):
        return {}
    is_cut = (own.left >= 0) & (own.category_set < 0)
    return fields_of_splits(own.players[own.feature[is_cut]], own.threshold[is_cut])


def _field_of(trees: TreeModel, place: int, numeric: Field | None) -> Field:
    if place not in trees.categories:
        return numeric or Field(is_numeric=True)
    is_xgboost = trees.name.startswith("XGB")
    known = trees.categories[place]
    is_native = trees.names is not None and (known is not None or is_xgboost)
    return Field(is_categorical=True, known=known, is_native=is_native, is_strict=is_xgboost)


def _with_weights(model: TableModel, last: Any) -> TableModel | None:
    """The predictor checks that the weights give the estimator's own figures."""
    if not hasattr(last, "coef_") or not hasattr(last, "intercept_") or not model.link:
        return None
    weights = np.atleast_2d(dense(last.coef_)).T
    linear = Linear(weights, np.zeros(weights.shape[1]) + last.intercept_)
    if model.link.kind == "probability":
        is_pairwise = getattr(last, "solver", "liblinear") == "liblinear"
        link = Link("one-vs-rest" if is_pairwise else "softmax")
        link = Link("sigmoid") if weights.shape[1] == 1 else link
    else:
        is_log = (
            type(getattr(getattr(last, "_base_loss", None), "link", None)).__name__ == "LogLink"
        )
        link = Link("exp") if is_log else model.link

    def run(inputs: Any) -> Floats:
        encoded = model.transform(inputs)
        encoded = encoded if hasattr(encoded, "toarray") else np.asarray(encoded, float)
        return np.asarray(encoded @ linear.weights + linear.intercept)

    return replace(model, run=run, link=link, core=linear)


def dense(encoded: Any) -> Floats:
    return np.asarray(encoded.toarray() if hasattr(encoded, "toarray") else encoded, float)


def _through(steps: list[Any]) -> Callable[[Any], Any]:
    return lambda inputs: reduce(lambda own, step: step.transform(own), steps, inputs)


def _is_regressor(estimator: Any) -> bool:
    with suppress(AttributeError):
        return bool(estimator.__sklearn_tags__().estimator_type == "regressor")
    return False


def _wraps_others(estimator: Any) -> bool:
    """Such as a calibrated pipeline, which may take text."""
    return any(hasattr(estimator, name) for name in ("estimator", "estimators", "regressor"))


def _check_fitted(estimator: Any) -> None:
    is_sklearn = type(estimator).__module__.startswith("sklearn.")
    if is_sklearn and not any(name.endswith("_") for name in vars(estimator)):
        raise InputError(f"This {type(estimator).__name__} is not fitted. Call its `fit` first.")
