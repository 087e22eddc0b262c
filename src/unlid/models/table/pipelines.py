"""scikit-learn's pipelines and searches: the estimator inside, and what its encoders expect."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from unlid.models.table.model import Field, field_of_scaler

_TAKE_NUMBERS = ("Scaler", "PowerTransformer", "QuantileTransformer", "PolynomialFeatures", "PCA")
_MIDDLES = ("mean", "median")  # An imputer's strategies for numbers.


def unwrapped(model: Any) -> tuple[list[Any], Any]:
    """The transformers that a row passes through, and the estimator that it then reaches."""
    steps: list[Any] = []
    while True:
        if _is_pipeline(model):
            *first, model = _steps(model)
            steps += first
        elif hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        elif type(model).__name__ == "FrozenEstimator":
            model = model.estimator
        elif threshold_of(model) is not None:
            model = getattr(model, "estimator_", model.estimator)
        else:
            return steps, model


def threshold_of(model: Any) -> float | None:
    """The cut-off of a FixedThresholdClassifier or a TunedThresholdClassifierCV, wherever it is."""
    if _is_pipeline(model):
        return None if _is_pipeline(last := _steps(model)[-1]) else _own_threshold(last)
    return _own_threshold(model)


def _own_threshold(model: Any) -> float | None:
    if "ThresholdClassifier" not in type(model).__name__:
        return None
    threshold = getattr(model, "best_threshold_", getattr(model, "threshold", "auto"))
    return 0.5 if isinstance(threshold, str) else float(threshold)


def _is_pipeline(model: Any) -> bool:
    return hasattr(model, "named_steps")


def _steps(pipeline: Any) -> list[Any]:
    """A sampler of imbalanced-learn acts only in training."""
    steps = (step for _, step in pipeline.steps if step is not None and not isinstance(step, str))
    return [step for step in steps if not hasattr(step, "fit_resample")]


def fields_of(steps: Sequence[Any], places: Sequence[int]) -> Iterator[tuple[int, Field]]:
    """What the first steps ask of the columns at these places, where they show it."""
    if not steps:
        return
    first, *rest = steps
    if _is_pipeline(first):
        yield from fields_of([*_steps(first), *rest], places)
    elif hasattr(first, "transformers_"):
        yield from _column_fields(first, places)
    elif isinstance(known := getattr(first, "categories_", None), list):
        for place, own in zip(places, known, strict=False):
            yield place, Field(is_categorical=True, known=tuple(own.tolist()))
    elif type(first).__name__.endswith(_TAKE_NUMBERS) or getattr(first, "strategy", "") in _MIDDLES:
        yield from zip(places, _numeric_fields(first, len(places)), strict=False)
    elif type(first).__name__ == "SimpleImputer" and all(s == s for s in first.statistics_):
        marked = first.missing_values  # Such as "?", which the encoder behind it never sees.
        for place, field in fields_of(rest, places):
            known = field.known and (*field.known, *[marked] * isinstance(marked, str))
            yield place, Field(field.is_numeric, field.is_categorical, known)


def _numeric_fields(step: Any, count: int) -> list[Field]:
    middles = (getattr(step, name, None) for name in ("mean_", "center_", "statistics_"))
    if (middle := next((own for own in middles if own is not None), None)) is None:
        return [Field(is_numeric=True)] * count
    variances = getattr(step, "var_", None)
    deviations = np.zeros(count) if variances is None else np.sqrt(variances)
    return [*map(field_of_scaler, middle.tolist(), deviations.tolist())]


def _column_fields(columns: Any, places: Sequence[int]) -> Iterator[tuple[int, Field]]:
    names, used = [*getattr(columns, "feature_names_in_", ())], set()
    for _, step, selected in columns.transformers_:
        if isinstance(selected, slice):
            ends = [selected.start, selected.stop]
            if any(isinstance(end, str) for end in ends):  # By name, the last is included.
                start, stop = (None if end is None else names.index(end) for end in ends)
                selected = slice(start, None if stop is None else stop + 1)
        elif (selected := np.atleast_1d(selected)).dtype.kind != "b":
            found = [names.index(key) if isinstance(key, str) else key for key in selected.tolist()]
            selected = np.array(found, dtype=int)
        own = np.asarray(places)[selected].tolist()
        if step != "drop" and own:
            used.update(own)
            yield from fields_of([step], own)
    yield from ((place, Field(is_used=False)) for place in places if place not in used)
