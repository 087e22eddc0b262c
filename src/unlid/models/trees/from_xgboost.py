"""XGBoost's models, read from their JSON form."""

import json
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import xgboost
from scipy import sparse, special

from unlid.estimates import Floats
from unlid.models.links import Link
from unlid.models.trees import building
from unlid.models.trees.building import Array
from unlid.models.trees.ensemble import Ensemble
from unlid.models.trees.inputs import as_columns, is_frame, recode, round_to_float32, to_matrix
from unlid.models.trees.model import TreeModel

LOGISTIC = ("binary:logistic", "reg:logistic")
LOGARITHMIC = ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft")


def open_file(path: Path) -> Any:
    """A wrapper's file opens as a wrapper, since only that stops at the best iteration."""
    content = bytearray(path.read_bytes())  # From a path, XGBoost would go by the suffix.
    booster = xgboost.Booster(model_file=content)
    if (saved := booster.attr("scikit_learn")) is None:
        return booster
    wrappers = {"classifier": xgboost.XGBClassifier, "regressor": xgboost.XGBRegressor}
    model = wrappers.get(msgspec.json.decode(saved).get("_estimator_type"), xgboost.XGBRanker)()
    model.load_model(content)
    return model


def read(model: Any) -> TreeModel:
    is_wrapper = not isinstance(model, xgboost.Booster)
    try:
        booster = model.get_booster() if is_wrapper else model
        width = booster.num_features()
    except ValueError as error:
        raise building.not_fitted(model) from error
    learner = _decode(booster.save_raw("json"))["learner"]
    if int(learner["learner_model_param"].get("num_target", 1)) > 1:
        raise building.several_targets(model)
    objective, gradient_booster = learner["objective"]["name"], learner["gradient_booster"]
    forest = gradient_booster.get("gbtree", gradient_booster)["model"]
    is_linear = gradient_booster["name"] == "gblinear"
    rounds = int(booster.attr("best_iteration") or -1) + 1 if is_wrapper and not is_linear else 0
    missing = np.nan if getattr(model, "missing", None) is None else model.missing
    classes = tuple(model.classes_.tolist()) if isinstance(model, xgboost.XGBClassifier) else None
    link = _link(objective, classes is not None)
    stored = dict(enumerate(forest.get("cats", {}).get("enc", [])))
    categories = {
        place: _category_names(stored.get(place, {}))
        for place, kind in enumerate(booster.feature_types or ())
        if kind == "c"
    }
    garbled = [at for at in categories if stored.get(at, {}).get("values") and not categories[at]]

    def raw(inputs: Any) -> Floats:
        numbers = inputs.tocsr() if sparse.issparse(inputs) else to_matrix(inputs, categories)
        if is_frame(inputs) and any(inputs.dtypes.iloc[at] == "category" for at in garbled):
            numbers = inputs  # Only XGBoost can match these to the names that it kept.
        if is_linear:
            table = xgboost.DMatrix(numbers, missing=missing)
            return as_columns(
                booster.predict(table, output_margin=bool(link), validate_features=False)
            )
        options = {"iteration_range": (0, rounds), "missing": missing, "validate_features": False}
        kind = "margin" if link else "value"
        return as_columns(booster.inplace_predict(numbers, predict_type=kind, **options))

    names = building.given_names(booster.feature_names)
    found = TreeModel(
        type(model).__name__, width, names, categories, classes, link or Link("value"), raw
    )
    trees = forest.get("trees", [])[: forest["iteration_indptr"][rounds] if rounds else None]
    if not (link and trees) or int(trees[0]["tree_param"]["size_leaf_vector"]) > 1:
        return found
    ensemble, used = _ensemble(learner, forest, trees, width)
    coded = np.unique(ensemble.feature[ensemble.category_set >= 0])

    def encode(inputs: Any) -> Floats:
        matrix = round_to_float32(to_matrix(inputs, categories, absent=np.nan))
        matrix[matrix == np.float32(missing)] = np.nan
        matrix[:, coded] = np.floor(matrix[:, coded])  # Nothing below 0 is a category.
        return recode(matrix, coded, used)

    return replace(found, ensemble=ensemble, encode=encode)


def _decode(content: bytearray) -> Any:
    try:
        return msgspec.json.decode(content)
    except msgspec.DecodeError:  # XGBoost writes NaN and Infinity, which only the slower one takes.
        return json.loads(content)


def _link(objective: str, is_classifier: bool) -> Link | None:
    """None for a regression through the logistic function, which no link describes."""
    if objective.startswith("multi:"):
        return Link("softmax")
    if objective == "reg:logistic":
        return Link("sigmoid") if is_classifier else None
    if objective.startswith("binary:"):
        return Link("margin" if objective == "binary:hinge" else "sigmoid")
    if is_classifier:
        return Link("probability") if objective not in LOGARITHMIC else Link("margin")
    return Link("exp" if objective in LOGARITHMIC else "value")


def _category_names(stored: dict[str, Any]) -> tuple[Any, ...] | None:
    """XGBoost keeps them from 3.1 on, but cuts short those that are not ASCII."""
    values = stored.get("values", [])
    if "offsets" not in stored or not values:
        return tuple(values) or None
    text = np.array(values).astype(np.uint8).tobytes()
    if not text.isascii():
        return None
    return tuple(text[start:end].decode() for start, end in pairwise(stored["offsets"]))


def _ensemble(learner: Any, forest: Any, trees: list[Any], width: int) -> tuple[Ensemble, Array]:
    """Also returns the category codes that splits use."""

    def joined(key: str, kind: type = np.int64) -> Array:
        return np.fromiter(chain.from_iterable(tree[key] for tree in trees), kind)

    sizes = [len(tree["left_children"]) for tree in trees]
    left, conditions = joined("left_children"), joined("split_conditions", np.float32)
    conditions = conditions.astype(np.float64)
    shrinkage = learner["gradient_booster"].get("weight_drop", np.ones(len(trees)))[: len(trees)]
    is_categorical = (joined("split_type") == 1) & (left >= 0)
    category_set = building.number_sets(is_categorical)
    counts = [len(tree["categories_nodes"]) for tree in trees]
    nodes = joined("categories_nodes") + np.repeat(np.cumsum(sizes) - sizes, counts)
    sets, codes = np.repeat(category_set[nodes], joined("categories_sizes")), joined("categories")
    goes_right, used = building.category_table(
        int(is_categorical.sum()), sets[sets >= 0], codes[sets >= 0]
    )
    parameters, objective = learner["learner_model_param"], learner["objective"]["name"]
    base = round_to_float32(np.array(parameters["base_score"].strip("[]").split(","), float))
    if objective in LOGISTIC + LOGARITHMIC:
        base = special.logit(base) if objective in LOGISTIC else np.log(base)
    ensemble = building.assemble(
        sizes,
        left=left,
        right=joined("right_children"),
        feature=joined("split_indices"),
        threshold=np.nextafter(conditions, -np.inf),  # XGBoost compares with <.
        missing_left=joined("default_left"),
        category_set=category_set,
        categories=~goes_right,
        weight=joined("sum_hessian", np.float32),
        value=conditions * np.repeat(shrinkage, sizes),
        output=forest["tree_info"][: len(trees)],
        base=np.broadcast_to(base, max(1, int(parameters["num_class"]))),
        players=np.arange(width),
    )
    return _without_pruned(ensemble), used


def _without_pruned(ensemble: Ensemble) -> Ensemble:
    """Pruning leaves nodes behind that no split leads to."""
    is_split = ensemble.left >= 0
    kept = np.zeros(len(is_split), bool)
    kept[np.r_[ensemble.roots, ensemble.left[is_split], ensemble.right[is_split]]] = True
    moved = np.r_[np.cumsum(kept) - 1, -1].astype(np.int32)
    fields = ("feature", "threshold", "missing_left", "category_set", "weight", "value")
    return replace(
        ensemble,
        roots=moved[ensemble.roots],
        left=moved[ensemble.left[kept]],
        right=moved[ensemble.right[kept]],
        **{name: getattr(ensemble, name)[kept] for name in fields},
    )
