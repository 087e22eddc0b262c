"""Logistic regression with a penalty on the gap between groups."""

import warnings
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.fairness.mitigate.criteria import criterion_named
from unlid.fairness.mitigate.regulariser import SHARPNESSES, PenalisedLogistic


class FairLogisticRegression(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A binary classifier that is trained to treat groups alike, and needs no group to predict.

    It minimises the mean log loss, plus `strength` times the mean squared difference between two
    groups' rates. They are taken from sigmoid(`sharpness` × logit), which is near the decision.

    Args:
        criterion: "demographic_parity", "equal_opportunity" or "equalized_odds".
        tolerance: The gap in decisions to reach on the training rows, by the weakest penalty.
        strength: A fixed weight for the penalty, in place of that search.
        sharpness: With 1, the penalty is on probabilities, and may leave a gap in decisions. The
            search tries 2 and then 8; a fixed `strength` has 8.
        C: The inverse of the L2 penalty, as in scikit-learn's `LogisticRegression`.

    Attributes:
        strength_, sharpness_: Those that were used.
        gap_: The largest difference between two groups, in decisions on the training rows.
    """

    def __init__(
        self,
        criterion: str = "demographic_parity",
        *,
        tolerance: float = 0.01,
        strength: float | None = None,
        sharpness: float | None = None,
        C: float = 1.0,  # noqa: N803
    ) -> None:
        self.criterion, self.tolerance, self.strength = criterion, tolerance, strength
        self.sharpness, self.C = sharpness, C

    def fit(self, X: Any, y: Any, groups: Any = None) -> "FairLogisticRegression":  # noqa: N803
        """`groups` has a value for each row, or several columns of them, which are crossed."""
        matrix, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        self.classes_, outcome = np.unique(y, return_inverse=True)
        if type_of_target(y) != "binary" or len(self.classes_) < 2:
            raise InputError(
                f"Only binary classification is supported, and y has {len(self.classes_)} "
                "class(es)."
            )
        if min(self.tolerance, self.strength or 0) < 0 or self.C <= 0 or (self.sharpness or 1) < 0:
            raise InputError("C must be above 0, and the other numbers not below it.")
        if groups is None:
            warnings.warn("Without groups, fit closes no gap.", UserWarning, stacklevel=2)
            groups = np.zeros(len(y))
        check_consistent_length(y, groups)
        texts = np.asarray(groups).astype(str).reshape(len(y), -1)
        codes = np.column_stack([np.unique(column, return_inverse=True)[1] for column in texts.T])
        group_ids = np.unique(
            np.ravel_multi_index(tuple(codes.T), tuple(codes.max(0) + 1)), return_inverse=True
        )[1]
        problem = PenalisedLogistic(
            matrix, outcome, group_ids, criterion_named(self.criterion), self.C
        )
        tried = SHARPNESSES if self.sharpness is None else [self.sharpness]
        found = (
            problem.within(self.tolerance, tried)
            if self.strength is None
            else problem.solved(self.strength, tried[-1])
        )
        if self.strength is None and found.gap > self.tolerance:
            warnings.warn(
                f"The gap stays at {found.gap:.3f}, above the tolerance.", UserWarning, stacklevel=2
            )
        self.coef_, self.intercept_ = found.weights[None, :-1], found.weights[-1:]
        self.strength_, self.sharpness_, self.gap_ = found.strength, found.sharpness, found.gap
        return self

    def decision_function(self, X: Any) -> Floats:  # noqa: N803
        check_is_fitted(self)
        matrix = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        return np.asarray(matrix @ self.coef_[0] + self.intercept_)

    def predict_proba(self, X: Any) -> Floats:  # noqa: N803
        return np.asarray(expit(self.decision_function(X)[:, None] * [-1, 1]))

    def predict(self, X: Any) -> Any:  # noqa: N803
        is_positive = self.decision_function(X) > 0
        return self.classes_[is_positive.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class, tags.input_tags.sparse = False, True
        return tags
