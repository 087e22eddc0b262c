"""Learners of one column from others. Each gives rows × classes, or one column of numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unlid.estimates import Floats, Integers
from unlid.files.tables.features import Feature, take
from unlid.models.tabular.design import Term, design_matrix
from unlid.overrides import ignoring_warnings

Predict = Callable[[Sequence[Feature]], Floats]
Learner = Callable[[Sequence[Feature], "Target", int], Predict]

_TREE_LEVELS = 200  # The commonest categories, which trees can split on.
MANY_LEVELS = 30  # Past this, the trees are also given each category's mean outcome.
_BATCH = 100_000
_LOOKUP_BANDS = 64


@dataclass(frozen=True, eq=False)
class Target:
    values: Floats
    classes: int = 0  # 0 for numbers.

    def __getitem__(self, rows: Any) -> "Target":
        return Target(self.values[rows], self.classes)

    @property
    def matrix(self) -> Floats:
        """One-hot classes, or the numbers as one column."""
        return (
            np.eye(self.classes)[self.values.astype(np.int64)]
            if self.classes
            else self.values[:, None]
        )


def split(count: int, seed: int, *shares: float, most: int) -> list[Integers]:
    """Rows at random, in parts of these shares and then the rest. No part is over `most`."""
    order = np.random.default_rng(seed).permutation(count)
    return [part[:most] for part in np.split(order, (np.cumsum(shares) * count).astype(int))]


def predicted(predict: Predict, features: Sequence[Feature], rows: Integers) -> Floats:
    return np.concatenate(
        [predict(take(features, batch)) for batch in np.array_split(rows, 1 + len(rows) // _BATCH)]
    )


def constant(features: Sequence[Feature], target: Target, seed: int) -> Predict:
    mean = target.matrix.mean(0)
    return lambda new: np.tile(mean, (len(new[0].values), 1))


def trees(features: Sequence[Feature], target: Target, seed: int) -> Predict:
    """Gradient-boosted trees with early stopping. Their size grows with the rows."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    encode, features = _target_encoded(_parts(features), target, seed)
    back, rest = split(len(target.values), seed, 0.15, most=len(target.values))
    used = [at for at, feature in enumerate(features) if len(np.unique(feature.values[rest])) > 1]
    if not used or np.ptp(target.values[rest]) == 0:
        return constant(features, target, seed)
    recoded = {at: _commonest(features[at]) for at in used if features[at].levels is not None}

    def matrix(new: Sequence[Feature]) -> Floats:
        return np.column_stack(
            [
                recoded[at][np.nan_to_num(new[at].values, nan=-1).astype(int)]
                if at in recoded
                else new[at].values
                for at in used
            ]
        )

    kind = HistGradientBoostingClassifier if target.classes else HistGradientBoostingRegressor
    model = kind(
        learning_rate=0.15,
        max_iter=200,
        max_leaf_nodes=int(np.clip(len(rest) // 400, 4, 31)),
        min_samples_leaf=int(np.clip(len(rest) // 20, 3, 20)),
        l2_regularization=1,
        categorical_features=[at in recoded for at in used],
        early_stopping=True,
        n_iter_no_change=6,
        tol=1e-4 * (1 if target.classes else target.values.var() / 10),
        random_state=seed % 2**32,
    )
    if target.classes and not len(back := back[np.isin(target.values[back], target.values[rest])]):
        back = rest
    x_back, y_back = matrix(take(features, back)), target.values[back]
    model.fit(matrix(take(features, rest)), target.values[rest], X_val=x_back, y_val=y_back)
    return lambda new: _outputs(model, matrix(encode(_parts(new))), target)


def _target_encoded(
    features: list[Feature], target: Target, seed: int
) -> tuple[Callable[[list[Feature]], list[Feature]], list[Feature]]:
    """Adds a target encoding of each column of many categories: to new rows, and cross-fitted."""
    many = [at for at, feature in enumerate(features) if len(feature.levels or ()) > MANY_LEVELS]
    if not many or len(target.values) < 20:
        return lambda new: new, features
    truths = target.matrix[:, 1:] if target.classes == 2 else target.matrix

    def means(at: int, rows: Integers, new: Feature) -> Floats:
        codes, names = features[at][rows].strata(0)
        return _shrunk_means(codes, len(names), truths[rows], truths.mean(0))[new.strata(0)[0]]

    def as_features(columns: list[Floats]) -> list[Feature]:
        return [Feature("", column) for column in np.hstack(columns).T]

    everyone, fitted = np.arange(len(truths)), [np.empty(truths.shape) for _ in many]
    for fold in split(len(truths), seed, *[0.1] * 9, most=len(truths)):
        rest = np.delete(everyone, fold)
        for at, column in zip(many, fitted, strict=True):
            column[fold] = means(at, rest, features[at][fold])
    return (
        lambda new: new + as_features([means(at, everyone, new[at]) for at in many]),
        features + as_features(fitted),
    )


def _parts(features: Sequence[Feature]) -> list[Feature]:
    return [part for feature in features for part in feature.parts]


def linear(features: Sequence[Feature], target: Target, seed: int) -> Predict:
    """Logistic or ridge regression."""
    from sklearn.linear_model import LogisticRegression, Ridge

    if np.ptp(target.values) == 0:
        return constant(features, target, seed)
    terms = [*map(Term.of, features)]
    model = LogisticRegression(max_iter=300) if target.classes else Ridge(tol=1e-8)
    with ignoring_warnings():  # Of stopping a little short.
        model.fit(design_matrix(terms, features), target.values)
    return lambda new: _outputs(model, design_matrix(terms, new), target)


def lookup_predictions(feature: Feature, target: Target, known: Integers, new: Integers) -> Floats:
    """Target encoding of one column: the mean of the known rows in the same category or bin."""
    codes, names = feature[np.r_[known, new]].strata(
        int(np.clip(len(known) // 30, 4, _LOOKUP_BANDS))
    )
    seen, truths = codes[: len(known)], target[known].matrix
    return _shrunk_means(seen, len(names), truths, truths.mean(0))[codes[len(known) :]]


def _shrunk_means(codes: Integers, count: int, truths: Floats, prior: Floats) -> Floats:
    """Each category's mean, as if it had one more row that holds the prior."""
    sums = np.array([np.bincount(codes, column, count) for column in truths.T]).T
    return np.asarray((sums + prior) / (np.bincount(codes, minlength=count)[:, None] + 1))


def _commonest(feature: Feature) -> Floats:
    """New codes, which the rarer levels share. The last entry is for a missing value."""
    known = feature.values[~np.isnan(feature.values)].astype(np.int64)
    ranks = (
        (-np.bincount(known, minlength=len(feature.levels or ()))).argsort(kind="stable").argsort()
    )
    return np.append(np.minimum(ranks, _TREE_LEVELS), _TREE_LEVELS + 1.0)


def _outputs(model: Any, matrix: Any, target: Target) -> Floats:
    if not target.classes:
        return np.asarray(model.predict(matrix)[:, None])
    found = np.zeros((matrix.shape[0], target.classes))
    found[:, model.classes_.astype(np.int64)] = model.predict_proba(matrix)
    return found
