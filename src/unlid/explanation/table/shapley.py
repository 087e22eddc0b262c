"""Shapley values of the user's columns, by whichever method the model allows."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from unlid import progress
from unlid.estimates import Floats, Integers
from unlid.explanation.table.sampling import sampled_values
from unlid.explanation.table.task import TableTask
from unlid.files.tables.dataset import sample_of
from unlid.models.table.encoding import encoded_from, summed
from unlid.models.table.estimators import dense
from unlid.models.table.model import Linear
from unlid.models.table.predictor import is_close
from unlid.models.trees.ensemble import Ensemble, predict
from unlid.models.trees.model import TreeModel

if TYPE_CHECKING:
    from unlid.explanation.table.trees.shapley import TreeShapley

MOST_BACKGROUND = 100_000  # Rows, in a report.

_CALLS = 40_000  # For each row, while all rows together take no more than `_ALL_CALLS`.
_ALL_CALLS = 5_000_000
_LEAST_CALLS = 1000
_CHECKED = 300
_CHUNK_CELLS = 2**24
_MIXED = "The pipeline mixes columns, so the values are sampled."
_UNLIKE = "The model's trees do not give its own outputs, so the values are sampled."


@dataclass(frozen=True, eq=False)
class Values:
    """Rows × columns × outputs, which add up from the `base`. Exact ones have no `errors`."""

    values: Floats
    base: Floats
    errors: Floats | None = None


class Shapley:
    """`method` is "trees", "linear" or "sampled"."""

    def __init__(self, task: TableTask) -> None:
        self._task, self._predictor = task, task.predictor
        self._core = core = task.predictor.model.core
        self._owners = encoded_from(task.predictor) if core else None
        if core and self._owners is None:
            task.log.note(_MIXED)
            self._core = None
        elif isinstance(core, TreeModel) and not self._is_faithful():
            task.log.note(_UNLIKE)
            self._core = None
        is_linear = isinstance(self._core, Linear)
        self.method = "linear" if is_linear else "trees" if self._core else "sampled"

    def values(self, rows: Floats, background: Floats | None, calls: int | None = None) -> Values:
        """Without `background`, trees use their training counts, and other models the table.

        `calls` is how many the sampling of each row may make.
        """
        core, task = self._core, self._task
        if not isinstance(core, TreeModel) and background is None:
            background = task.background.matrix
        if core is None:
            assert background is not None
            usual = np.clip(_ALL_CALLS / len(rows), _LEAST_CALLS, _CALLS) * task.options.scale
            found, errors, base = sampled_values(
                self._predictor.raw, rows, background, calls or int(usual), task.options.seed
            )
            return Values(_without_rounding(found), base, errors)
        assert self._owners is not None
        outputs = len(core.intercept) if isinstance(core, Linear) else len(self._trees.base)
        step = max(1, _CHUNK_CELLS // (len(self._owners) * outputs))
        below = None if background is None else self._encoded(background, step)
        meter, parts = progress.Meter("Explaining", len(rows), unit=" rows"), []
        for start in range(0, len(rows), step):
            found, base = self._exact(self._encoded(rows[start : start + step]), below)
            parts.append(summed(found, self._owners, rows.shape[1]))
            meter.advance(len(found))
        found = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return Values(_without_rounding(found) if isinstance(core, Linear) else found, base)

    def affordable_background(self, count: int, rows: int, seconds: float) -> Integers:
        """Which of `count` background rows to use, so that `rows` take about that long."""
        most = MOST_BACKGROUND
        if isinstance(self._core, TreeModel):
            most = min(most, _CHUNK_CELLS * 2 // len(self._trees.players))
            while (
                most > 500
                and self._kernels.seconds(rows, min(most, count))
                > seconds * self._task.options.scale
            ):
                most = most * 4 // 5
        return sample_of(count, most, self._task.options.seed)

    def affordable_rows(self, count: int, background: int, seconds: float) -> int:
        """How many of `count` rows the trees explain in about that long."""
        while isinstance(self._core, TreeModel) and count > 500:
            if self._kernels.seconds(count, background) <= seconds * self._task.options.scale:
                break
            count = count * 4 // 5
        return count

    @property
    def _trees(self) -> Ensemble:
        assert isinstance(self._core, TreeModel) and self._core.ensemble
        return self._core.ensemble

    @cached_property
    def _kernels(self) -> "TreeShapley":
        from unlid.explanation.table.trees.shapley import TreeShapley  # Which imports Numba.

        return TreeShapley(self._trees)

    def _encoded(self, matrix: Floats, step: int = 0) -> Floats:
        """With `step`, a linear model's rows come as their mean, which is all that it needs."""
        if isinstance(self._core, TreeModel) and self._core.encode:
            return self._core.encode(self._predictor.encoded(matrix))
        if not step:
            return dense(self._predictor.encoded(matrix))
        parts = (self._encoded(matrix[at : at + step]) for at in range(0, len(matrix), step))
        return np.asarray(sum(part.sum(0, keepdims=True) for part in parts) / len(matrix))

    def _exact(self, encoded: Floats, background: Floats | None) -> tuple[Floats, Floats]:
        core = self._core
        if isinstance(core, Linear):
            assert background is not None
            base = background[0] @ core.weights + core.intercept
            return (encoded - background)[..., None] * core.weights, base
        values, base = self._kernels.values(encoded, background)
        if core and core.spread is not None:
            values = np.einsum("rpo,pc->rco", values, core.spread, optimize=True)
        return values, base

    def _is_faithful(self) -> bool:
        """On a sample, and on a row with a missing value in each column that has any."""
        matrix = self._predictor.data.matrix
        rows = matrix[np.union1d(sample_of(len(matrix), _CHECKED, 0), np.isnan(matrix).argmax(0))]
        return is_close(predict(self._trees, self._encoded(rows)), self._predictor.raw(rows))


def _without_rounding(values: Floats) -> Floats:
    """A column that moves the output only in its last digits, in every row, does not move it."""
    sizes = np.abs(values).max((0, 2))
    values[:, sizes < 1e-10 * sizes.max()] = 0
    return values
