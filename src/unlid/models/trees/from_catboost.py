"""CatBoost's models, read from their JSON form.

A split on categories compares a hash, or a statistic of the target. CatBoost itself is asked for
those decisions, and each distinct one is a column of 0 or 1 after the model's own columns.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import catboost
import msgspec
import numpy as np

from unlid.estimates import Floats
from unlid.models.links import Link, LinkKind
from unlid.models.trees import building
from unlid.models.trees.building import Array
from unlid.models.trees.inputs import as_columns, is_frame, round_to_float32, to_matrix
from unlid.models.trees.model import TreeModel

LINKS: dict[str, LinkKind] = {
    "Logloss": "sigmoid",
    "CrossEntropy": "sigmoid",
    "MultiClass": "softmax",
    "MultiClassOneVsAll": "one-vs-rest",
    "Poisson": "exp",
    "Tweedie": "exp",
}
Nodes = tuple[Array, Array, Array, Array, Array]  # Left, right, split index, weight and value.


def open_file(path: Path) -> Any:
    with path.open("rb") as file:
        kind = "cbm" if file.read(4) == b"CBM1" else "json"
    model = catboost.CatBoost().load_model(str(path), kind)
    is_classifier = _link(model).has_classes
    wrapper = catboost.CatBoostClassifier if is_classifier else catboost.CatBoostRegressor
    return wrapper().load_model(str(path), kind)


def read(model: Any) -> TreeModel:
    if not model.is_fitted():
        raise building.not_fitted(model)
    link, (scale, bias) = _link(model), model.get_scale_and_bias()
    if np.size(bias) > 1 and link.kind not in ("softmax", "one-vs-rest"):
        raise building.several_targets(model)
    names, coded = model.feature_names_, model.get_cat_feature_indices()
    others = model.get_text_feature_indices() + model.get_embedding_feature_indices()
    numeric = np.setdiff1d(np.arange(len(names)), coded + others)

    def named(inputs: Any) -> Any:
        return inputs.set_axis(names, axis=1) if is_frame(inputs) else inputs.copy()

    def raw(inputs: Any) -> Floats:
        return as_columns(model.predict(named(inputs), prediction_type="RawFormulaVal"))

    found = TreeModel(
        name=type(model).__name__,
        width=len(names),
        names=building.given_names(names),
        categories=dict.fromkeys(sorted(coded + others)),
        classes=tuple(np.asarray(model.classes_).tolist()) or None,
        link=link,
        raw=raw,
    )
    if others or (link.has_classes and len(model.classes_) > max(2, np.size(bias))):
        return found  # Classes that training never saw have no trees.
    with TemporaryDirectory() as folder:
        model.save_model(str(path := Path(folder, "model.json")), format="json")
        saved = msgspec.json.decode(path.read_bytes())
    is_oblivious = "oblivious_trees" in saved
    trees = [
        _oblivious_nodes(tree) if is_oblivious else _nested_nodes(tree)
        for tree in saved["oblivious_trees" if is_oblivious else "trees"]
    ]
    left, right, split, weight, value = map(np.concatenate, zip(*trees, strict=True))
    columns, borders, missing_left = _split_rules(saved["features_info"])
    asked = np.unique(split[split >= len(borders)])
    feature = np.array([min(group) for group in columns] + [0])
    feature[asked] = len(names) + np.arange(len(asked))
    groups = {frozenset([place]): place for place in range(len(names))}
    players = [groups.setdefault(columns[index], len(groups)) for index in asked]
    padding = (0, len(feature) - len(borders))
    ensemble = building.assemble(
        [len(nodes[0]) for nodes in trees],
        left=left,
        right=right,
        feature=feature[split],
        threshold=np.pad(round_to_float32(np.array(borders)), padding, constant_values=0.5)[split],
        missing_left=np.pad(missing_left, padding)[split],
        weight=weight,
        value=scale * value,
        base=np.broadcast_to(bias, value.shape[1]),
        players=[*range(len(names)), *players],
    )
    judge, tree_of, bit_of = _judge(model, saved, asked)

    def encode(inputs: Any) -> Floats:
        matrix = np.zeros((inputs.shape[0], len(ensemble.players)))
        numbers = inputs.iloc[:, numeric] if is_frame(inputs) else _take(inputs, numeric)
        matrix[:, numeric] = round_to_float32(to_matrix(numbers, {}))
        if len(asked):
            leaves = judge.calc_leaf_indexes(named(inputs))
            matrix[:, len(names) :] = leaves[:, tree_of] >> bit_of & 1
        return matrix

    spread = None
    if len(groups) > len(names):
        spread = np.zeros((len(groups), len(names)))
        for group, player in groups.items():
            spread[player, list(group)] = 1 / len(group)
    return replace(found, ensemble=ensemble, encode=encode, spread=spread)


def _take(inputs: Any, columns: Array) -> Any:
    return (inputs.tocsr() if hasattr(inputs, "tocsr") else inputs)[:, columns]


def _link(model: Any) -> Link:
    parameters = msgspec.json.decode(model.get_metadata().get("params", "{}"))
    loss = parameters.get("loss_function", {}).get("type")
    if loss in LINKS:
        return Link(LINKS[loss])
    if len(model.classes_) == 0 or loss in ("MultiLogloss", "MultiCrossEntropy"):
        return Link("value")
    return Link("softmax" if np.size(model.get_scale_and_bias()[1]) > 1 else "sigmoid")


def _split_rules(info: Any) -> tuple[list[frozenset[int]], list[float], list[bool]]:
    """By split index: the columns that it reads, and the rule of the numeric ones, which lead."""
    numeric, coded = info.get("float_features", []), info.get("categorical_features", [])
    borders: list[float] = []
    columns, missing_left = [], []
    for feature in numeric:
        own = feature.get("borders") or []
        borders += own
        columns += [frozenset([feature["flat_feature_index"]])] * len(own)
        missing_left += [feature["nan_value_treatment"] != "AsTrue"] * len(own)
    for feature in coded:
        columns += [frozenset([feature["flat_feature_index"]])] * len(feature.get("values", []))
    for statistic in info.get("ctrs", []):
        # As in CatBoost's Shapley values, a numeric or one-hot condition within it gets no share.
        group = frozenset(
            coded[part["cat_feature_index"]]["flat_feature_index"]
            for part in statistic["elements"]
            if part["combination_element"] == "cat_feature_value"
        )
        columns += [group] * len(statistic["borders"])
    return columns, borders, missing_left


def _oblivious_nodes(tree: Any) -> Nodes:
    """In heap order. The last split is the root, as in CatBoost's own Shapley values."""
    splits = [split["split_index"] for split in reversed(tree["splits"] or [])]
    leaves = 2 ** len(splits)
    weights = [np.array(tree["leaf_weights"], float)]
    for _ in splits:
        weights.append(weights[-1][::2] + weights[-1][1::2])
    left = np.arange(1, 4 * leaves - 1, 2)
    left[leaves - 1 :] = -1
    values = np.array(tree["leaf_values"], float).reshape(leaves, -1)
    split = np.repeat([*splits, -1], 2 ** np.arange(len(splits) + 1))
    value = np.concatenate([np.zeros_like(values[1:]), values])
    return left, left + 1, split, np.concatenate(weights[::-1]), value


def _nested_nodes(tree: Any) -> Nodes:
    """In breadth-first order."""
    nodes, left = [tree], []
    for node in nodes:
        left.append(len(nodes) if "split" in node else -1)
        if "split" in node:
            nodes += node["left"], node["right"]
    weight = [node.get("weight", 0) for node in nodes]
    for place in reversed(range(len(nodes))):
        if left[place] >= 0:
            weight[place] = weight[left[place]] + weight[left[place] + 1]
    split = [node["split"]["split_index"] if "split" in node else -1 for node in nodes]
    value = np.array([node.get("value", nodes[-1]["value"]) for node in nodes], float)
    children = np.array(left)
    return children, children + 1, np.array(split), np.array(weight), value.reshape(len(nodes), -1)


def _judge(model: Any, saved: Any, asked: Array) -> tuple[Any, Array, Array]:
    """A model whose leaf indexes hold the decisions of the splits `asked`, in these trees and bits.

    A leaf of a non-symmetric tree tells only of the splits above it, so each split becomes a stump.
    """
    trees = saved.get("oblivious_trees", [])
    if len(asked) and not trees:
        stump = {"leaf_values": [0, 0], "leaf_weights": [1, 1]}
        trees = [stump | {"splits": [{"split_index": index}]} for index in asked.tolist()]
        kept = {key: saved[key] for key in ("features_info", "ctr_data") if key in saved}
        with TemporaryDirectory() as folder:
            path = Path(folder, "stumps.json")
            path.write_bytes(
                msgspec.json.encode(kept | {"oblivious_trees": trees, "model_info": {}})
            )
            model = catboost.CatBoost().load_model(str(path), "json")
    places = {
        split["split_index"]: (number, bit)
        for number, tree in enumerate(trees)
        for bit, split in enumerate(tree["splits"] or [])
    }
    tree_of, bit_of = np.array([places[index] for index in asked], np.uint32).reshape(-1, 2).T
    return model, tree_of, bit_of
