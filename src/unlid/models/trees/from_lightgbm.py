"""LightGBM's models, read from their text form."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from scipy import sparse

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.models.links import Link, LinkKind
from unlid.models.trees import building
from unlid.models.trees.building import Array
from unlid.models.trees.ensemble import Ensemble
from unlid.models.trees.inputs import as_columns, is_frame, recode, round_to_float32, to_matrix
from unlid.models.trees.model import TreeModel

ZERO = float(np.float32(1e-35))  # In a dense row, LightGBM takes anything this small for 0.
NONE_MISSING, ZERO_MISSING, NAN_MISSING = range(3)
LINKS: dict[str, LinkKind] = {
    "binary": "sigmoid",
    "multiclass": "softmax",
    "multiclassova": "one-vs-rest",
    "poisson": "exp",
    "gamma": "exp",
    "tweedie": "exp",
}
Lines = dict[str, list[str]]  # For each key of the text, its value in each tree that has it.


def open_file(path: Path) -> Any:
    text = path.read_text(encoding="utf-8-sig")
    if "\nend of trees" not in text:
        raise InputError(f"The LightGBM model in {path} is cut short. Save or copy it again.")
    # Given the trees' sizes, LightGBM reads them in threads, where an error ends the process.
    return lightgbm.Booster(model_str=re.sub(r"\ntree_sizes=.*", "", text, count=1))


def read(model: Any) -> TreeModel:
    is_wrapper = not isinstance(model, lightgbm.Booster)
    if is_wrapper and not model.__sklearn_is_fitted__():
        raise building.not_fitted(model)
    booster = model.booster_ if is_wrapper else model
    text, _, settings = booster.model_to_string().partition("\nend of trees")  # To the best round.
    lines = _by_key(text)
    if not lines["Tree"]:
        raise building.not_fitted(model)
    width, outputs = booster.num_feature(), booster.num_model_per_iteration()
    is_classifier = isinstance(model, lightgbm.LGBMClassifier)
    link = _link("".join(lines["objective"]).split(), is_classifier, outputs)
    # A random forest's raw score is the sum of its trees, though it predicts from their mean.
    divisor = len(lines["Tree"]) // outputs if link and "average_output" in lines else 1
    lists = [tuple(known) for known in booster.pandas_categorical or ()]
    categories, places = _categories(lines["feature_infos"][0].split(), settings, lists)

    def numbers(inputs: Any) -> Floats:
        if not is_frame(inputs):
            matrix = to_matrix(inputs, {})
            return round_to_float32(matrix) if inputs.dtype.kind in "iu" else matrix
        typed = [place for place, kind in enumerate(inputs.dtypes) if kind == "category"]
        if places is None and len(typed) != len(lists):
            raise InputError(
                f"The model was fitted on {len(lists)} pandas Categorical columns and has not kept "
                f"which, but the data has {len(typed)}. Pass a frame with the types of training."
            )
        return to_matrix(inputs, dict(zip(typed if places is None else places, lists, strict=True)))

    def raw(inputs: Any) -> Floats:
        matrix = sparse.csr_matrix(inputs, dtype=float) if sparse.issparse(inputs) else None
        scores = booster.predict(
            numbers(inputs) if matrix is None else matrix, raw_score=bool(link)
        )
        return as_columns(scores) / divisor

    names = building.given_names(booster.feature_name(), "Column_")
    names = building.given_names(names)
    classes = tuple(model.classes_.tolist()) if is_classifier else None
    found = TreeModel(
        type(model).__name__, width, names, categories, classes, link or Link("value"), raw
    )
    if not link or "1" in lines["is_linear"]:
        return found
    ensemble, missing_type, used = _ensemble(lines, width, outputs, divisor)
    coded = np.unique(ensemble.feature[ensemble.category_set >= 0])
    zero_missing = np.unique(ensemble.feature[missing_type == ZERO_MISSING])
    if np.isin(ensemble.feature[missing_type == NAN_MISSING], zero_missing).any():
        return found  # Training went on under another rule, so 0 is missing in only some trees.

    def encode(inputs: Any) -> Floats:
        matrix = numbers(inputs)
        is_zero = np.abs(matrix) <= ZERO
        matrix[is_zero & (not sparse.issparse(inputs))] = 0
        matrix[:, zero_missing] = np.where(
            is_zero[:, zero_missing], np.nan, matrix[:, zero_missing]
        )
        return recode(matrix, coded, used)

    return replace(found, ensemble=ensemble, encode=encode)


def _by_key(text: str) -> Lines:
    lines: Lines = defaultdict(list)
    for line in text.split("\n"):
        key, _, value = line.partition("=")
        lines[key].append(value)
    return lines


def _link(objective: list[str], is_classifier: bool, outputs: int) -> Link | None:
    """None for a regression through a function that no link describes."""
    name, *options = objective or ["custom"]
    if name == "cross_entropy":
        return Link("sigmoid") if is_classifier else None
    if name == "cross_entropy_lambda" or "sqrt" in options:
        return None
    if name in LINKS:
        scale = dict(option.split(":") for option in options).get("sigmoid", 1)
        return Link(LINKS[name], float(scale))
    if outputs > 1 or (is_classifier and name == "custom"):
        return Link("margin")
    return Link("probability" if is_classifier else "value")


def _categories(
    ranges: list[str], settings: str, lists: list[tuple[Any, ...]]
) -> tuple[dict[int, tuple[Any, ...] | None], list[int] | None]:
    """The categorical columns, and the place of each of `lists` if only one choice fits.

    LightGBM keeps the categories of a frame's columns, but not which columns those were. They need
    not be the ones that it splits as categories: it takes an ordered column's codes as numbers.
    """
    listed = re.search(r"\[categorical_feature: ([\d,]+)\]", settings)
    declared = {int(place) for place in listed[1].split(",")} if listed else set()
    declared |= {place for place, seen in enumerate(ranges) if seen[0] not in "[n"}

    def fits(place: int, known: tuple[Any, ...]) -> bool:
        codes = ranges[place].replace("none", "0").strip("[]").removeprefix("-1:").split(":")
        if ranges[place].startswith("[-"):
            return False
        return all(code.isdigit() and int(code) < len(known) for code in codes)

    def first_fits(columns: range, wanted: list[tuple[Any, ...]]) -> list[int]:
        remaining = iter(columns)
        return [next((at for at in remaining if fits(at, known)), -1) for known in wanted]

    categories: dict[int, tuple[Any, ...] | None] = dict.fromkeys(sorted(declared))
    places, columns = sorted(declared), range(len(ranges))
    if len(places) != len(lists) or not all(map(fits, places, lists)):
        places = first_fits(columns, lists)
        if -1 in places or places != first_fits(columns[::-1], lists[::-1])[::-1]:
            possible = [at for at in columns if any(fits(at, known) for known in lists)]
            return categories | dict.fromkeys(possible), None
    return categories | dict(zip(places, lists, strict=True)), places


def _ensemble(
    lines: Lines, width: int, outputs: int, divisor: int
) -> tuple[Ensemble, Array, Array]:
    """Also returns each numeric split's missing type, and the category codes that splits use."""

    def joined(key: str, kind: type = np.int64) -> Array:
        return np.array(" ".join(lines[key]).split(), kind)

    splits = joined("num_leaves") - 1
    sizes = 2 * splits + 1
    first_leaf = np.repeat(splits, sizes)  # A tree's splits come first, then its leaves.
    is_split = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes) < first_leaf

    def by_node(at_splits: Array | int, at_leaves: Array | int = 0) -> Array:
        merged = np.empty(len(is_split), np.result_type(at_splits, at_leaves))
        merged[is_split], merged[~is_split] = at_splits, at_leaves
        return merged

    def children(key: str) -> Array:
        child = joined(key)
        return by_node(np.where(child < 0, first_leaf[is_split] + ~child, child), -1)

    decision, threshold = by_node(joined("decision_type")), by_node(joined("threshold", float))
    is_categorical = decision & 1 == 1
    missing_type = np.where(is_categorical, NONE_MISSING, decision >> 2)
    # With no missing type, NaN counts as 0.
    missing_left = np.where(missing_type == NONE_MISSING, threshold >= 0, decision & 2 == 2)
    lengths = np.diff(joined("cat_boundaries"))
    lengths = lengths[lengths >= 0]  # The boundaries start again in each tree.
    starts, words = np.cumsum(lengths) - lengths, joined("cat_threshold")
    filled = np.flatnonzero(words)
    word, bit = np.nonzero(building.unpack_bits(words[filled, None]))
    sets = np.searchsorted(starts, filled[word], side="right") - 1
    codes = 32 * (filled[word] - starts[sets]) + bit
    categories, used = building.category_table(len(lengths), sets, codes)
    lines["leaf_count"] = [counts or "1" for counts in lines["leaf_count"]]  # A tree of one leaf.
    ensemble = building.assemble(
        sizes,
        left=children("left_child"),
        right=children("right_child"),
        feature=by_node(joined("split_feature")),
        threshold=threshold,
        missing_left=missing_left & ~is_categorical,
        category_set=building.number_sets(is_categorical),
        categories=categories,
        weight=by_node(joined("internal_count"), joined("leaf_count")),
        value=by_node(0, joined("leaf_value", float) / divisor),
        output=np.arange(len(sizes)) % outputs,
        base=np.zeros(outputs),
        players=np.arange(width),
    )
    return ensemble, missing_type, used
