"""Telling covariate shift from concept drift, a change in how inputs relate to the outcome."""

from collections.abc import Sequence

import numpy as np

from unlid import progress
from unlid.estimates import UNDEFINED, Floats, Integers, Mean
from unlid.files.tables.features import Feature, take
from unlid.models.tabular.learners import Target, lookup_predictions, split, trees
from unlid.validity.drift.result import Inputs, Relation

_FEWEST_ROWS = 100
_LEAST_AUC = 0.55
_LEAST_OVERLAP = 0.05


class Periods:
    """Half of each period's rows train, and the other half give the figures."""

    def __init__(
        self, features: Sequence[Feature], old: Integers, new: Integers, most: int, seed: int
    ) -> None:
        self._features, self._seed = features, seed
        self.is_usable = min(len(old), len(new)) >= _FEWEST_ROWS and bool(features)
        halves = [
            [rows[half] for half in split(len(rows), seed, 0.5, most=most)] for rows in (old, new)
        ]
        self._trains = [period[0] for period in halves]
        self._train, self._test = (np.concatenate(parts) for parts in zip(*halves, strict=True))
        self._was_new, self._is_new = (np.isin(rows, new) for rows in (self._train, self._test))

    def _fitted(self, rows: Integers, target: Target) -> Floats:
        return trees(take(self._features, rows), target, self._seed)(
            take(self._features, self._test)
        )

    def inputs(self, alpha: float) -> tuple[Inputs, Floats]:
        """Whether trees can tell the periods apart; with each tested row's chance of being new."""
        progress.step("Telling the periods apart")
        chance = self._fitted(self._train, Target(self._was_new.astype(float), 2))[:, 1]
        auc = Mean.auc(chance, self._is_new)
        shifted = auc.value > _LEAST_AUC and auc.estimate(alpha=alpha).is_above(0.5)
        return Inputs(auc.estimate((0, 1)), shifted), chance

    def relation(self, name: str, target: Target, tolerance: float, alpha: float) -> Relation:
        """At equal inputs, does the period still say anything about the outcome?

        The period and the outcome are both predicted from the inputs, and only what is left of
        them is compared. A model that is merely worse in new territory does not pass for a change.
        """
        period = self._is_new - self.inputs(alpha)[1]
        progress.step("Fitting the outcome in each period")
        old, new, pooled = (
            self._fitted(rows, target[rows]) for rows in (*self._trains, self._train)
        )
        truth, shown = (
            target[self._test].matrix,
            slice(1, None) if target.classes == 2 else slice(None),
        )
        truth, left, direction = truth[:, shown], (truth - pooled)[:, shown], (new - old)[:, shown]
        weights = np.square(period)
        overlap = float(min(1, weights.mean() / self._is_new.var()))
        # The models' difference only says where to look. The held-out rows say how much is there.
        scale = np.sqrt((weights * np.square(direction).sum(1)).mean() * weights.mean()) or 1
        size = Mean.of(period * (left * direction).sum(1)) * float(1 / scale)
        is_large = size.value > tolerance * np.sqrt(truth.var(0).sum())
        changed = (
            None
            if overlap < _LEAST_OVERLAP
            else bool(is_large and size.estimate(alpha=alpha).is_above(0))
        )
        whole = by_inputs = None
        if truth.shape[1] == 1:
            whole, by_inputs = self._difference(truth[:, 0]), self._difference(old[:, -1])
        return Relation(
            outcome=name,
            is_share=bool(target.classes),
            changed=changed,
            size=UNDEFINED if changed is None else size.estimate((0, np.inf)),
            overlap=overlap,
            where=self._where(direction) if changed else None,
            mean_change=whole.estimate() if whole else None,
            from_inputs=by_inputs.estimate() if by_inputs else None,
        )

    def _difference(self, values: Floats) -> Mean:
        means = [Mean.of(values * side) / Mean.of(side) for side in (self._is_new, ~self._is_new)]
        return means[0] - means[1]

    def _where(self, direction: Floats) -> str | None:
        """The column that the change depends on most, unless it is much the same everywhere."""
        change, rows = Target(direction[:, direction.var(0).argmax()]), np.arange(len(direction))
        parts = [
            lookup_predictions(feature[self._test], change, rows, rows).var()
            for feature in self._features
        ]
        return (
            self._features[int(np.argmax(parts))].name
            if max(parts) > 0.15 * np.square(change.values).mean()
            else None
        )
