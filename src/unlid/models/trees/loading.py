"""Recognise a tree model or its file. A library is imported only for a model of its own."""

import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from unlid.errors import InputError, wrap_errors
from unlid.models.trees.model import TreeModel

BASE_CLASSES = {
    "xgboost": {"Booster", "XGBModel"},
    "lightgbm": {"Booster", "LGBMModel"},
    "catboost": {"CatBoost"},
    "sklearn": {
        "BaseDecisionTree",
        "ForestClassifier",
        "ForestRegressor",
        "BaggingClassifier",
        "BaggingRegressor",
        "BaseGradientBoosting",
        "BaseHistGradientBoosting",
    },
}
FIRST_BYTES = {
    "xgboost": rb'\{(\s*"learner"\s*:|(L\x00{7}|[iU])\x07learner)',
    "lightgbm": rb"(\xef\xbb\xbf)?tree\r?\nversion=",
    "catboost": rb'CBM1|\{\s*"(ctr_data|features_info)"\s*:',
}


def as_trees(model: Any) -> TreeModel | None:
    """None unless it is a supported library's tree model, and predicts as the library does."""
    for base in type(model).__mro__:
        library = _library(base)
        if base.__name__ in BASE_CLASSES.get(library, ()):
            # A subclass that predicts in its own way may not return what its trees do.
            methods = [getattr(type(model), name, base) for name in ("predict", "predict_proba")]
            if any(_library(method) != library for method in methods):
                return None
            found: TreeModel | None = _reader(library).read(model)
            return found
    return None


def is_tree_file(path: Path) -> bool:
    """Whether it starts as a model that XGBoost, LightGBM or CatBoost saved."""
    return _library_of_file(path) is not None


def open_tree_file(path: Path) -> Any:
    """The library's own object. Nothing is unpickled."""
    if (library := _library_of_file(path)) is None:
        raise InputError(f"{path} is not a model that XGBoost, LightGBM or CatBoost saved.")
    if find_spec(library) is None:
        raise InputError(f"Opening {path} needs {library}. Install it: pip install {library}")
    with wrap_errors(f"{library} could not open {path}", "Save it again with `save_model`."):
        return _reader(library).open_file(path)


def _library(defined: Any) -> str:
    return str(getattr(defined, "__module__", "")).partition(".")[0]


def _reader(library: str) -> Any:
    return import_module(f"unlid.models.trees.from_{library}")


def _library_of_file(path: Path) -> str | None:
    if not path.is_file():
        return None
    with wrap_errors(f"Could not read {path}"), path.open("rb") as file:
        start = file.read(64)
    return next((name for name, sign in FIRST_BYTES.items() if re.match(sign, start)), None)
