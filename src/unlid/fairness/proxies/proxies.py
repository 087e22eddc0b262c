"""`unlid.proxies`: how well the other columns recover an attribute."""

from collections.abc import Iterator, Sequence
from typing import Any, Unpack

import numpy as np

from unlid import progress
from unlid.errors import InputError, checked_seed
from unlid.estimates import ALPHA, Estimate, Floats, Integers, Mean
from unlid.fairness.proxies.result import FAINT, Proxies, Proxy, Recovery, Step
from unlid.files.tables.arguments import Names, PerColumn, band_edges
from unlid.files.tables.features import Feature, take
from unlid.files.tables.options import Reading
from unlid.files.tables.rows import open_rows
from unlid.models.tabular.learners import Predict, Target, lookup_predictions, split, trees
from unlid.report.table_result import logged

_FEWEST_ROWS = 200
_FEWEST_IN_GROUP = 30
_MOST_GROUPS = 12  # The rest are one more.
_MOST_ROWS = 40_000  # In each part.
_SHUFFLED_ROWS = 3000
_STEPS = 5


def proxies(
    source: Any,
    *,
    group: str,
    features: Names | None = None,
    drop: Names | None = None,
    bands: PerColumn | None = None,
    weight: str | None = None,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Proxies:
    """Show how well the other columns recover a masked attribute, and which of them do it.

    Args:
        source: A table, as for `audit`, which has the arguments that are not described here.
        group: The attribute.
        features: The columns that a model would see. The default is all the others.
        drop: Columns that it would not see, such as the outcome.
    """
    seed = checked_seed(seed)
    if not isinstance(group, str):
        raise InputError("`group` is one column here. Run it once for each attribute.")
    with open_rows(
        source, [group], reading, features=features, drop=drop, weight=weight, bands=bands
    ) as rows:
        name = rows[group].name
        attribute = rows.attribute(name, band_edges(bands, [name]))
        codes = attribute.codes[attribute.codes >= 0]
        rows = rows.having(name, attribute.codes >= 0, _FEWEST_ROWS)
        columns = rows.features()
    sizes = np.bincount(codes)
    large = [
        code
        for code in np.argsort(-sizes, kind="stable")[:_MOST_GROUPS]
        if sizes[code] >= _FEWEST_IN_GROUP
    ]
    if not large or len(codes) - sizes.max() < _FEWEST_IN_GROUP:
        raise InputError(f"“{name}” needs {_FEWEST_IN_GROUP} rows both in a group and outside it.")
    places = np.full(len(sizes), len(large))
    places[large] = range(len(large))
    search = _Search(
        columns, Target(places[codes].astype(float), places[codes].max() + 1), len(large), seed
    )

    everything = list(range(len(columns)))
    predict, whole = search.fitted(everything)
    order = search.ranked(everything, predict)
    by_value = search.areas(predict(take(columns, search.test)))
    is_found = whole.estimate().is_above(0.5) and whole.value > FAINT
    result = Proxies(
        source=rows.table.name,
        count=len(rows),
        seed=seed,
        **logged(rows.log),
        group=name,
        tested=len(search.test),
        auc=_area(whole),
        recovered=bool(is_found),
        values=tuple(
            Recovery(attribute.names[at], int(sizes[at]), _area(auc))
            for at, auc in zip(large, by_value, strict=True)
        ),
        columns=tuple(search.proxies(order, predict)),
        together=search.together(order, whole) if is_found else (),
        without=search.without(order) if is_found else (),
    )
    result.protect(*rows.table.paths)
    return result


def _area(auc: Mean) -> Estimate:
    return auc.estimate((0, 1))


class _Search:
    """Training rows fit, validation rows rank the columns, and test rows give the figures."""

    def __init__(self, columns: Sequence[Feature], target: Target, groups: int, seed: int) -> None:
        self._columns, self._target, self._groups, self._seed = columns, target, groups, seed
        self.test, self._ranking, self._train = split(
            len(target.values), seed, 0.3, 0.15, most=_MOST_ROWS
        )

    def areas(self, chances: Floats, rows: Integers | None = None) -> list[Mean]:
        truth = self._target.values[self.test if rows is None else rows]
        return [Mean.auc(chances[:, group], truth == group) for group in range(self._groups)]

    def auc(self, chances: Floats, rows: Integers | None = None) -> Mean:
        """Each group against the rest, averaged by their sizes."""
        sizes = np.bincount(self._target.values.astype(np.int64))
        found = [
            (auc, size)
            for auc, size in zip(self.areas(chances, rows), sizes, strict=False)
            if not np.isnan(auc.value)
        ]
        total = sum(size for _, size in found)
        return sum(
            (auc * (size / total) for auc, size in found),
            Mean(0 if found else 0.5, np.zeros(len(chances))),
        )

    def fitted(self, chosen: Sequence[int]) -> tuple[Predict, Mean]:
        progress.step(f"Fitting to {len(chosen)} of the columns")
        features = [self._columns[at] for at in chosen]
        predict = trees(take(features, self._train), self._target[self._train], self._seed)
        return predict, self.auc(predict(take(features, self.test)))

    def _loss(
        self, chosen: Sequence[int], predict: Predict, shuffled: int | None, rows: Integers
    ) -> Mean:
        rows = rows[:_SHUFFLED_ROWS]  # They are in random order, so one step along shuffles them.
        features = [self._columns[at][np.roll(rows, at == shuffled)] for at in chosen]
        return self.auc(predict(features), rows)

    def _alone(self, at: int, rows: Integers) -> Mean:
        return self.auc(
            lookup_predictions(self._columns[at], self._target, self._train, rows), rows
        )

    def ranked(self, chosen: Sequence[int], predict: Predict) -> list[int]:
        """By permutation importance. A column's AUC alone breaks near ties."""
        return sorted(
            chosen,
            key=lambda at: (
                self._loss(chosen, predict, at, self._ranking).value
                - 0.2 * self._alone(at, self._ranking).value
            ),
        )

    def proxies(self, order: Sequence[int], predict: Predict) -> Iterator[Proxy]:
        everything, strict = range(len(self._columns)), ALPHA / len(self._columns) / 2
        unshuffled = self._loss(everything, predict, None, self.test)
        for at in order:
            alone = self._alone(at, self.test)
            needed = unshuffled - self._loss(everything, predict, at, self.test)
            is_proxy = (alone.value > FAINT and alone.estimate(alpha=strict).is_above(0.5)) or (
                needed.value > FAINT - 0.5 and needed.estimate(alpha=strict).is_above(0)
            )
            yield Proxy(self._columns[at].name, _area(alone), needed.estimate(), bool(is_proxy))

    def together(self, order: Sequence[int], whole: Mean) -> tuple[Step, ...]:
        """Adds columns until they reach 95% of the full model's AUC above chance."""
        steps: list[Step] = []
        for count in range(1, min(_STEPS, len(order)) + 1):
            auc = self.fitted(order[:count])[1]
            steps.append(Step(self._columns[order[count - 1]].name, _area(auc)))
            if auc.value - 0.5 > 0.95 * (whole.value - 0.5):
                break
        return tuple(steps)

    def without(self, order: Sequence[int]) -> tuple[Step, ...]:
        """Each time the model is fitted anew, so that it can turn to the columns that are left."""
        steps: list[Step] = []
        while len(order) > 1 and len(steps) < _STEPS:
            dropped, *left = order
            predict, auc = self.fitted(left)
            steps.append(Step(self._columns[dropped].name, _area(auc)))
            order = self.ranked(left, predict) if auc.value > FAINT else []
        return tuple(steps)
