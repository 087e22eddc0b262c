"""`unlid.attributions`: the Shapley value of every column in every row."""

from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np

from unlid.estimates import Floats
from unlid.explanation.table.decision import unit_of
from unlid.explanation.table.shapley import Shapley
from unlid.explanation.table.task import Effort, RowOptions, open_task
from unlid.files.tables.arguments import Names
from unlid.files.tables.dataset import Dataset
from unlid.files.tables.options import Reading
from unlid.files.tables.part import counted, quoted
from unlid.files.texts import printable
from unlid.models.labels import Labels, LabelSource
from unlid.models.table.outputs import Given, Head


@dataclass(frozen=True, eq=False, repr=False)
class Attributions:
    """Shapley values in the model's raw output. `base` and a row's values add up to that.

    Attributes:
        values: Rows × columns; and × classes, past two. Of two classes they are the second's.
        base: The raw output of the average row: a number, or one for each class.
        columns: The table's own, in the model's order.
        errors: The standard error of each sampled value. None where the values are exact.
        unit: Of the raw output, such as "log-odds" or "probability".
        classes: The model's, or None if it gives a value.
        notes: What was assumed in reading the table and the model.
    """

    values: Floats
    base: Any
    columns: list[Any]
    errors: Floats | None
    unit: str
    classes: tuple[str, ...] | None
    notes: tuple[str, ...]
    _data: Dataset = field(kw_only=True)
    _index: Any = field(kw_only=True)

    @property
    def finding(self) -> str:
        """The columns whose values are largest on average."""
        sizes = np.abs(self.values.reshape(*self.values.shape[:2], -1)).mean((0, 2))
        names = [self._data.names[at] for at in np.argsort(-sizes, kind="stable")[:3] if sizes[at]]
        rows = counted(len(self.values), "row")
        if not names:
            return f"No column moves the model in these {rows}."
        return f"In {rows}, the mean absolute value is largest for {quoted(names)}."

    def to_frame(self, target: str | int | None = None) -> Any:
        """A pandas frame with the table's index. Past two classes, the columns are pairs of a
        column and a class, unless `target` names one class.
        """
        import pandas as pd

        values = self._for(target, self.values)
        pairs = [self.columns, self.classes or ()]
        columns = pd.MultiIndex.from_product(pairs) if values.ndim > 2 else self.columns
        return pd.DataFrame(values.reshape(len(values), -1), self._index, columns)

    def to_shap(self) -> Any:
        """A `shap.Explanation`, for shap's plots. Categories are coloured by their codes."""
        import shap

        shown = np.empty(self._data.matrix.shape, object)
        for at, column in enumerate(self._data.columns):
            shown[:, at] = np.asarray(column.array(self._data.matrix[:, at]), object)
        has_words = any(column.levels is not None for column in self._data.columns)
        return shap.Explanation(
            self.values,
            np.broadcast_to(self.base, self.values[:, 0].shape).copy(),
            self._data.matrix,
            shown if has_words else None,
            feature_names=self._data.names,
            output_names=[*self.classes] if self.classes and self.values.ndim > 2 else None,
        )

    def _for(self, target: str | int | None, values: Floats) -> Floats:
        if target is None:
            return values
        index = Labels.given(self.classes or ["value"]).find(target)
        if values.ndim > 2:
            return values[..., index]
        return -values if self.classes and not index else values

    def __repr__(self) -> str:
        return printable(f"<Attributions in {self.unit}: {' '.join([self.finding, *self.notes])}>")


def attributions(
    source: Any,
    model: Any,
    background: Any = None,
    *,
    inputs: Names | None = None,
    drop: Names | None = None,
    labels: LabelSource | None = None,
    head: Head | None = None,
    outputs: Given | None = None,
    trust_pickle: bool = False,
    effort: Effort = "normal",
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Attributions:
    """The Shapley value of each column in each row: exact for trees and linear models.

    Args:
        source: A pandas, Polars or Arrow frame, a NumPy array, or a table's file.
        model: An XGBoost, LightGBM, CatBoost or scikit-learn model or pipeline, or its file; an
            ONNX file; or a function from a frame to scores.
        background: The rows that each row is compared with, all of which are used. Without it,
            trees use their own training counts, and other models use `source`.
        inputs: The model's columns in its order, where it has kept no names.
        drop: Columns that such a model is not to be given.
        effort: How many model calls sampled values take: up to 8,000, 40,000 or 400,000 a row.

    The other arguments describe the model as for `explain`, and the table as for `audit`.

    Raises:
        InputError: The table, the model or an argument cannot be used.
    """
    options = RowOptions.among(locals())
    with open_task(source, model, options, background=background) as task:
        data, predictor = task.data, task.predictor
        below = None if background is None else task.background.matrix
        found = Shapley(task).values(data.matrix, below)
        is_single = found.values.shape[2] == 1
        outputs_at = np.s_[..., 0] if is_single else np.s_[...]
        return Attributions(
            found.values[outputs_at],
            float(found.base[0]) if is_single else found.base,
            _labels_of(task.origin.library, source, data),
            None if found.errors is None else found.errors[outputs_at],
            unit_of(predictor.link),
            tuple(predictor.labels or ()) or None,
            tuple(task.log.assumed),
            _data=data,
            _index=source.index if task.origin.library == "pandas" else None,
        )


def _labels_of(library: str, source: Any, data: Dataset) -> list[Any]:
    """A frame's own labels, which need not be text."""
    own = {str(label): label for label in source.columns} if library == "pandas" else {}
    return [
        own.get(str(column.label), own.get(column.name, column.name)) for column in data.columns
    ]
