"""scikit-learn's trees, forests and boosters, read from their arrays."""

import sys
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import is_classifier
from sklearn.tree import BaseDecisionTree

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.models.links import Link
from unlid.models.trees import building
from unlid.models.trees.building import Array
from unlid.models.trees.ensemble import Ensemble
from unlid.models.trees.inputs import as_columns, is_frame, round_to_float32, to_matrix
from unlid.models.trees.model import TreeModel

LINKS = {
    "IdentityLink": Link("value"),
    "LogLink": Link("exp"),
    "LogitLink": Link("sigmoid"),
    "HalfLogitLink": Link("sigmoid", 2.0),
    "MultinomialLogit": Link("softmax"),
}


def read(model: Any) -> TreeModel | None:
    if not any(hasattr(model, name) for name in ("tree_", "estimators_", "_predictors")):
        raise building.not_fitted(model)
    link = Link("probability" if is_classifier(model) else "value")
    if hasattr(model, "_loss"):
        if type(model._loss.link).__name__ not in LINKS:
            return None
        link = LINKS[type(model._loss.link).__name__]
    if hasattr(model, "_predictors"):
        return _read_histogram_booster(model, link)
    return _read_trees(model, link)


def _read_trees(model: Any, link: Link) -> TreeModel | None:
    is_booster = hasattr(model, "_loss")
    members = [model] if hasattr(model, "tree_") else model.estimators_
    members = list(np.ravel(members) if is_booster else members)
    if getattr(model, "init", None) not in (None, "zero") or not all(map(_is_plain_tree, members)):
        return None
    if members[0].n_outputs_ > 1:
        raise building.several_targets(model)
    found = _describe(model, link)
    trees = [member.tree_ for member in members]
    if len({tree.value.shape[2] for tree in trees}) > 1:
        return None
    value = np.concatenate([tree.value[:, 0] for tree in trees])
    outputs = model.estimators_.shape[1] if is_booster else 1
    if is_booster:
        value *= model.learning_rate
        base = model._raw_predict_init(np.zeros((1, found.width), np.float32))
    else:
        value = (value[:, 1:] if value.shape[1] == 2 else value) / len(trees)
        base = np.zeros(value.shape[1])
    features = [tree.feature for tree in trees]
    for number, subset in enumerate(getattr(model, "estimators_features_", ())):
        features[number] = subset[features[number].clip(0)]

    def joined(name: str) -> Array:
        return np.concatenate([getattr(tree, name) for tree in trees])

    ensemble = building.assemble(
        [tree.node_count for tree in trees],
        left=joined("children_left"),
        right=joined("children_right"),
        feature=np.concatenate(features),
        threshold=joined("threshold"),
        missing_left=joined("missing_go_to_left"),
        weight=joined("weighted_n_node_samples"),
        value=value,
        output=np.arange(len(trees)) % outputs,
        base=base,
        players=np.arange(found.width),
    )
    return replace(
        found, ensemble=ensemble, encode=lambda inputs: round_to_float32(to_matrix(inputs, {}))
    )


def _is_plain_tree(member: Any) -> bool:
    is_categorical = getattr(member, "is_categorical_", None)
    return isinstance(member, BaseDecisionTree) and not np.any(is_categorical)


def _describe(model: Any, link: Link) -> TreeModel:
    """All but the trees."""
    classes = tuple(model.classes_.tolist()) if link.has_classes else None
    if classes and len(classes) == 1:
        raise InputError(f"This {type(model).__name__} was fitted on one class, {classes[0]!r}.")
    quiet = copy(model)
    quiet.verbose = 0

    def raw(inputs: Any) -> Floats:
        inputs = _as_fitted(model, inputs)
        if link.kind == "probability":
            probabilities = as_columns(quiet.predict_proba(inputs))
            return probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities
        if link.has_classes:
            return as_columns(quiet.decision_function(inputs))
        values = as_columns(quiet.predict(inputs))
        return np.log(values) if link.kind == "exp" else values

    names = tuple(getattr(model, "feature_names_in_", ())) or None
    return TreeModel(type(model).__name__, model.n_features_in_, names, {}, classes, link, raw)


def _as_fitted(model: Any, inputs: Any) -> Any:
    """With names if it was fitted with them, and else without, or scikit-learn warns."""
    names = getattr(model, "feature_names_in_", None)
    if is_frame(inputs):
        return inputs.set_axis(range(inputs.shape[1]) if names is None else names, axis=1)
    if names is not None and (pandas := sys.modules.get("pandas")):
        return pandas.DataFrame(inputs.toarray() if issparse(inputs) else inputs, columns=names)
    return inputs


def _read_histogram_booster(model: Any, link: Link) -> TreeModel:
    found = _describe(model, link)
    categories: dict[int, tuple[Any, ...] | None] = {}
    players = np.arange(found.width)
    if model.is_categorical_ is not None:
        players = np.argsort(~model.is_categorical_, kind="stable")  # It moves them to the front.
        encoder = model._preprocessor.named_transformers_["encoder"]
        for place, seen in zip(players.tolist(), encoder.categories_, strict=False):
            known = tuple(value for value in seen.tolist() if value == value)
            # To scikit-learn None is a category apart from NaN, which pandas cannot express.
            categories[place] = None if None in known else known

    def encode(inputs: Any) -> Floats:
        return np.array(model._preprocess_X(_as_fitted(model, inputs), reset=False), np.float64)

    ensemble = _histogram_ensemble(model, players)
    return replace(found, categories=categories, ensemble=ensemble, encode=encode)


def _histogram_ensemble(model: Any, players: Array) -> Ensemble:
    trees = [tree for iteration in model._predictors for tree in iteration]
    sizes = [len(tree.nodes) for tree in trees]
    nodes = np.concatenate([tree.nodes for tree in trees], dtype=trees[0].nodes.dtype)
    bitsets = [tree.raw_left_cat_bitsets for tree in trees]
    counts = [len(own) for own in bitsets]
    sets = nodes["bitset_idx"] + np.repeat(np.cumsum(counts) - counts, sizes)
    return building.assemble(
        sizes,
        left=np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int64)),
        right=nodes["right"],
        feature=nodes["feature_idx"],
        threshold=nodes["num_threshold"],
        missing_left=nodes["missing_go_to_left"],
        category_set=np.where(nodes["is_categorical"] > nodes["is_leaf"], sets, -1),
        categories=building.unpack_bits(np.concatenate(bitsets)),
        weight=nodes["count"],
        value=nodes["value"],
        output=np.arange(len(trees)) % model.n_trees_per_iteration_,
        base=model._baseline_prediction,
        players=players,
    )
