"""What a row's explanation and the file of reasons share, so that the two agree."""

from functools import cached_property
from typing import Any

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats, Integers
from unlid.explanation.table.decision import Decision, unit_of
from unlid.explanation.table.result import Cutoff, Reference, Shown
from unlid.explanation.table.shapley import MOST_BACKGROUND, Shapley
from unlid.explanation.table.task import TableTask
from unlid.files.tables.dataset import sample_of
from unlid.files.texts import printable
from unlid.report.table_result import logged

MOST_REASONS = 4

_SECONDS = 2.0  # For one row. Past that, deep trees get a sample of the background.
_NEAR = 0.1  # The share of the rows across the cut-off that are just across it.
_FEWEST_NEAR = 20
_RANKED_ROWS = 1000
_COPY = 0.95  # The rank correlation of two near copies.
_MINOR = 0.05  # Of the strongest reason.


class Comparison:
    """Attributes:
    task, decision, shapley: The table and model; its answers; and the method.
    rows, raw: The background, and its raw outputs.
    """

    def __init__(self, task: TableTask, threshold: float | str | None) -> None:
        background = task.background
        if not (background.matrix != background.matrix[0])[~np.isnan(background.matrix)].any():
            raise InputError(
                "A row is explained by comparing it with others, and there are no others. Give a "
                "table of usual rows, such as the training data, as `background`."
            )
        self.task, self.decision = task, Decision.of(task.predictor, threshold)
        self.shapley = Shapley(task)
        self.rows = background.matrix[
            sample_of(len(background), MOST_BACKGROUND, task.options.seed)
        ]

    @cached_property
    def raw(self) -> Floats:
        return self.task.predictor.raw(self.rows)

    def references(self, asked: Reference | None, answer: int) -> list[Reference]:
        """Those to try in turn. A row that is above average in every column has no reason against
        all rows, but has one against those that passed.
        """
        if self.decision.labels and not self.task.has_own_background and not self._varies(answer):
            raise InputError(
                f"The model says “{self.decision.labels[answer]}” for every row, so there are none "
                "that differ to compare with. Give a table of all kinds of rows as `background`; "
                "or this one, to compare them with each other."
            )
        has_cutoff = self.decision.labels and not self.task.predictor.is_hard
        return (
            [asked]
            if asked
            else ["all", "cutoff"]
            if has_cutoff and self._varies(answer)
            else ["all"]
        )

    def _varies(self, answer: int) -> bool:
        """Whether a row gets another answer. A few rows usually settle it."""
        answers = self.decision.answers
        return bool((answers(self._first) != answer).any() or (answers(self.raw) != answer).any())

    @cached_property
    def _first(self) -> Floats:
        return self.task.predictor.raw(self.rows[:: 1 + len(self.rows) // 200])

    @property
    def spread(self) -> float:
        """About the standard deviation of the first raw output."""
        return float(self._first[:, 0].std())

    def netted(self, values: Floats) -> Floats:
        """Rows × columns, in which the weaker of two near copies that pull apart joins the other.

        A number and its square may get large opposite values, of which only the sum counts.
        """
        values = values.copy()
        for pair in self._copies:
            both = values[:, pair]
            apart = np.flatnonzero(both.prod(1) < 0)
            values[apart[:, None], pair] = 0
            values[apart, pair[np.abs(both[apart]).argmax(1)]] = both[apart].sum(1)
        return values

    @cached_property
    def _copies(self) -> Integers:
        rows = self.rows[:: 1 + len(self.rows) // _RANKED_ROWS]
        numbers = np.flatnonzero([column.levels is None for column in self.task.data.columns])
        if len(rows) < _FEWEST_NEAR or len(numbers) < 2:
            return np.zeros((0, 2), np.int64)
        ranks = [np.searchsorted(np.sort(own), own) for own in rows.T[numbers]]
        with np.errstate(all="ignore"):
            return numbers[np.argwhere(np.triu(np.abs(np.corrcoef(ranks)) > _COPY, 1))]

    def background(self, reference: Reference, answer: int) -> tuple[Floats, int]:
        """The rows that one with this answer is compared with, and how many they are drawn from."""
        rows, count = self.rows, len(self.task.background)
        if reference == "cutoff":
            if not self.decision.labels or self.task.predictor.is_hard:
                raise InputError("`reference` cutoff needs classes with scores, or a `threshold`.")
            across = np.flatnonzero(self.decision.answers(self.raw) != answer)
            if not len(across):
                raise InputError("Every row gets the same answer, so none is across the cut-off.")
            margins = self.decision.margins(self.raw[across], answer)
            nearest = np.sort(-margins)[: max(_FEWEST_NEAR, int(_NEAR * len(across)))]
            rows = rows[across[-margins <= nearest[-1]]]
            count = len(rows)
        return rows[self.shapley.affordable_background(len(rows), 1, _SECONDS)], count


def principal(pushes: Floats, errors: Floats | None) -> Integers:
    """For each row, the places of its principal reasons, strongest first; −1 past the last."""
    floor = np.maximum(_MINOR * pushes.max(1), 1e-6 * np.abs(pushes).max(1))[:, None]
    counts = (pushes > floor) & (pushes > (0 if errors is None else 2 * errors))
    order = np.argsort(np.where(counts, -pushes, 0), 1, kind="stable")[:, :MOST_REASONS]
    return np.where(np.take_along_axis(counts, order, 1), order, -1)


def lead(values: Floats | None, contrasts: Floats, *, is_error: bool = False) -> Any:
    """From rows × columns × outputs to each row's contrast. Errors add up in the worst case."""
    weights = np.abs(contrasts) if is_error else contrasts
    return None if values is None else np.einsum("rco,ro->rc", values, weights)


def shared_fields(
    task: TableTask, decision: Decision, shapley: Shapley, background: int, of: int
) -> dict[str, Any]:
    """The fields of `ModelResult`."""
    shown: Shown = "probability" if decision.has_probabilities else "score"
    shown = "nothing" if task.predictor.is_hard else shown if decision.link.has_classes else "value"
    labels, threshold = decision.labels, decision.threshold
    return {
        "source": task.data.name,
        "model": printable(task.predictor.model.name),
        "method": shapley.method,
        "unit": unit_of(decision.link),
        "shown": shown,
        "cutoff": Cutoff(labels[decision.positive], threshold)
        if labels and threshold is not None
        else None,
        "background": background,
        "background_of": of,
        "seed": task.options.seed,
        **logged(task.log),
    }
