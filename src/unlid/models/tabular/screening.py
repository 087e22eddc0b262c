"""Feature screening: forward selection, and target leakage."""

from collections.abc import Sequence

import numpy as np

from unlid.files.tables.features import Feature, take
from unlid.models.tabular.design import Term, design_matrix
from unlid.models.tabular.learners import Target, lookup_predictions, split

_ROWS = 20_000
_FEW = 3
_WORTHWHILE = 0.15  # Of what the earlier columns explain.
_LEAK = 0.9  # Of the variance, from one column.
_FORMULA = 0.999  # From a few together.


def select_few_columns(features: Sequence[Feature], target: Target, seed: int) -> list[int]:
    return _forward(features, target, seed, _WORTHWHILE)[0]


def leaking_columns(features: Sequence[Feature], target: Target, seed: int) -> list[str]:
    """Columns that all but give the target: each alone, or a few as the terms of a sum."""
    found = [
        feature.name for feature in features if explains_variance(feature, target, seed, _LEAK)
    ]
    together = formula_columns(features, target, seed)
    return [feature.name for feature in features if feature.name in {*found, *together}]


def formula_columns(features: Sequence[Feature], target: Target, seed: int) -> list[str]:
    """The few columns of which the target is a weighted sum, if there are such."""
    chosen, explained = _forward(features, target, seed, 0.001)
    return [features[at].name for at in chosen] if explained > _FORMULA else []


def explains_variance(feature: Feature, target: Target, seed: int, share: float) -> bool:
    """Whether one column explains this share of the target's variance, in held-out rows."""
    known, new = split(len(target.values), seed, 0.5, most=_ROWS)
    truths = target[new].matrix
    left = np.square(truths - lookup_predictions(feature, target, known, new)).sum()
    return bool(left < (1 - share) * np.square(truths - truths.mean(0)).sum())


def _forward(
    features: Sequence[Feature], target: Target, seed: int, gain: float
) -> tuple[list[int], float]:
    """Forward selection by least squares. Gives the chosen columns and their R²."""
    (rows,) = split(len(target.values), seed, most=_ROWS)
    features, truths = take(features, rows), target[rows].matrix
    terms, truths = [*map(Term.of, features)], truths - truths.mean(0)
    matrix = design_matrix(terms, features)
    group_ids = np.repeat(np.arange(len(terms)), [term.width for term in terms])
    products, spread = matrix.T @ truths, np.square(truths).sum() or 1

    def explained(chosen: list[int]) -> float:
        """R², penalised for the number of columns."""
        columns = np.flatnonzero(np.isin(group_ids, chosen))
        part = matrix[:, columns]
        means = part.mean(0)
        gram = (part.T @ part).toarray() - len(rows) * np.outer(means, means)
        weights, _, rank, _ = np.linalg.lstsq(gram, products[columns], rcond=1e-9)
        left = 1 - float((weights * products[columns]).sum()) / spread
        return float(1 - left * (1 + 2 * rank / len(rows)))

    matrix = matrix.tocsc()
    chosen: list[int] = []
    reached = 0.0
    while len(chosen) < min(_FEW, len(terms)):
        best, place = max(
            (explained([*chosen, at]), -at) for at in range(len(terms)) if at not in chosen
        )
        if chosen and best - reached <= gain * abs(reached):
            break
        chosen, reached = [*chosen, -place], best
    return chosen, reached
