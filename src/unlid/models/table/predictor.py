"""A model joined to a table: raw outputs for any rows of its matrix, checked on the original."""

import copy
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, NoReturn

import numpy as np

from unlid.errors import InputError, wrap_errors
from unlid.estimates import Floats, Integers
from unlid.files.tables.dataset import Dataset, sample_of
from unlid.files.tables.part import quoted
from unlid.models.labels import Labels, LabelSource
from unlid.models.table.matching import unseen_error
from unlid.models.table.model import TableModel
from unlid.models.table.outputs import Given, Head, Outputs
from unlid.overrides import ignoring_warnings

_SAMPLED = 5000  # Rows whose outputs show what a function returns.
_CHECKED = 200
_BATCH_CELLS = 2**21
_OR_A_VALUE = " If it is a quantity, give the option “head” as “value”."


class Predictor:
    """Attributes:
    model, data: The model, and the table that says what its columns are.
    link, is_hard: See `Outputs`.
    assumed: What a reader must know about how its outputs are read.
    labels: The classes, or None for a value.
    """

    def __init__(
        self,
        model: TableModel,
        data: Dataset,
        library: str,
        labels: LabelSource | None = None,
        head: Head | None = None,
        given: Given | None = None,
    ) -> None:
        self.model, self.data, self._library = model, data, library
        is_numeric = all(column.levels is None for column in data.columns)
        self._takes_array = not model.labels and (bool(model.width) or library == "numpy")
        if not self._takes_array and not find_spec("pandas"):
            if not is_numeric:
                raise InputError("This model takes a data frame. Run: pip install pandas")
            self._takes_array = True
        rows = data.matrix[sample_of(len(data), _CHECKED if model.link else _SAMPLED, 0)]
        if not self._takes_array and not model.width and is_numeric and self._failure(rows[:2]):
            self._takes_array = True  # A function may be written for arrays.
            self._takes_array = not self._failure(rows[:2])
        if model.fallback and not self._reproduces_itself(rows):
            self.model = model = model.fallback
        self._outputs = outputs = Outputs.of(model, self._call(model.run, rows), head, given)
        self.link, self.is_hard = outputs.link, outputs.is_hard
        self.labels, self.assumed = _labels(outputs.classes, labels), ""
        if outputs.is_guessed and self.labels:
            self.assumed = f"The model's number is read as the probability of “{self.labels[1]}”."
            self.assumed += _OR_A_VALUE * (labels is None)
        self._check(rows[:_CHECKED])

    def for_table(self, data: Dataset) -> "Predictor":
        """For the same columns with other categories."""
        other = copy.copy(self)
        other.data = data
        return other

    def inputs(self, matrix: Floats) -> Any:
        """The frame or array that the model takes."""
        columns = self.data.columns
        if self._takes_array and all(column.levels is None for column in columns):
            return matrix.astype(columns[0].dtype if self._library == "numpy" else float)
        arrays = [column.array(matrix[:, at]) for at, column in enumerate(columns)]
        if self._takes_array:
            is_numeric = all(array.dtype.kind in "biuf" for array in arrays)
            return np.stack([np.asarray(own, float if is_numeric else object) for own in arrays], 1)
        import pandas as pd

        # pandas would take an array of objects for one of strings.
        series = (pd.Series(own, dtype=object) if own.dtype == object else own for own in arrays)
        frame = pd.DataFrame(dict(enumerate(series)), copy=False)
        frame.columns = [column.label for column in columns]
        if self._library == "polars" and not self.model.width:
            import polars as pl

            return pl.from_pandas(frame)
        return frame

    def raw(self, matrix: Floats) -> Floats:
        """Rows × outputs."""
        batches = np.array_split(matrix, 1 + matrix.size // _BATCH_CELLS)
        found = [self._outputs.read(self._call(self.model.run, batch)) for batch in batches]
        if [*map(len, found)] != [*map(len, batches)]:
            raise InputError("The model must return one answer for each row.")
        outputs = np.concatenate(found)
        if not (is_finite := np.isfinite(outputs).all(1)).all():
            self._blame(matrix[is_finite.argmin()], "The model gives no finite number for {}.")
        return outputs

    def encoded(self, matrix: Floats) -> Any:
        """What a pipeline's last step gets."""
        return self._call(self.model.transform, matrix)

    def answers(self, raw: Floats) -> Integers:
        """The model's own classes."""
        scores = self.link(raw)
        if self.model.threshold is None:
            return np.asarray(scores.argmax(1))
        return np.asarray(scores[:, 1] >= self.model.threshold, np.int64)

    def _call(self, function: Callable[[Any], Any], matrix: Floats) -> Any:
        try:
            with wrap_errors("The model failed on {}"), ignoring_warnings():
                return function(self.inputs(matrix))
        except InputError as error:
            if len(matrix) == 1:
                self._blame(matrix[0], str(error), function, error)
            for half in np.array_split(matrix, 2):  # One of them raises, for a single row.
                self._call(function, half)
            raise InputError(str(error).replace("{}", "many rows at once", 1)) from error.__cause__

    def _failure(self, matrix: Floats, function: Callable[[Any], Any] | None = None) -> bool:
        try:
            with wrap_errors(""), ignoring_warnings():
                returned = (function or self.model.run)(self.inputs(matrix))
        except InputError:
            return True
        returned = np.asarray(returned if function in (None, self.model.run) else ())
        return returned.dtype.kind == "f" and not np.isfinite(returned).all()

    def _blame(
        self,
        row: Floats,
        problem: str,
        function: Callable[[Any], Any] | None = None,
        cause: InputError | None = None,
    ) -> NoReturn:
        """Names the row, and the value whose replacement by another row's would mend it."""
        table, reason = self.data.matrix, cause and cause.__cause__
        same = np.flatnonzero(((table == row) | (np.isnan(table) & np.isnan(row))).all(1))
        which = f"row {same[0]}" if len(same) else "a mix of two rows"
        others = table[sample_of(len(table), 8, 0)]
        sound = next((own for own in others if not self._failure(own[None], function)), None)
        if sound is None:
            fix = "" if self.model.width else " Choose its columns with `inputs` or `drop`."
            empty = [*np.compress(np.isnan(table).all(0), self.data.names)]
            given = f" It was given {quoted(self.data.names, 20)}.{fix}"
            given += f" Every value of {quoted(empty)} is missing." * bool(empty)
            raise InputError(problem.replace("{}", "this table", 1) + given) from reason
        for at, column in enumerate(self.data.columns):
            if self._failure(np.where(np.arange(len(row)) == at, row, sound)[None], function):
                if row[at] in column.unseen and len(same):
                    raise unseen_error(column, row[at], int(same[0])) from reason
                value = column.cell(row[at])
                which += f", where “{column.name}” is "
                which += "missing" if value is None else quoted([str(value)])
                break
        raise InputError(problem.replace("{}", which, 1)) from reason

    def _reproduces_itself(self, rows: Floats) -> bool:
        """Whether the trees or weights, through the link, give the estimator's own figures."""
        model = self.model
        assert model.reported and model.link
        theirs = np.asarray(self._call(model.reported, rows), float).reshape(len(rows), -1)
        ours = model.link(np.asarray(self._call(model.run, rows), float).reshape(len(rows), -1))
        ours = ours[:, 1:] if (ours.shape[1], theirs.shape[1]) == (2, 1) else ours
        return ours.shape == theirs.shape and is_close(ours, theirs)

    def _check(self, rows: Floats) -> None:
        model, raw = self.model, self.raw(rows)
        if not model.core and not is_close(self.raw(rows[::-2]), raw[::-2]):
            raise InputError(
                "The model's answer for a row changes from call to call, or with the other rows. "
                "Turn off its randomness, and do not fit or encode anything inside it."
            )
        if model.predict and model.classes and self.labels:
            scores = np.sort(self.link(raw))
            said = np.asarray(self._call(model.predict, rows)).ravel().astype(str)
            is_other = np.array(model.classes).astype(str)[self.answers(raw)] != said
            if (is_other & (scores[:, -1] - scores[:, -2] > 1e-5)).any():
                raise InputError(
                    f"This {model.name} does not predict the class with the highest score. Give "
                    "its predict or predict_proba method as the model."
                )


def is_close(ours: Floats, theirs: Floats) -> bool:
    """To within the rounding of sums in float32."""
    size = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
    return bool(np.allclose(ours, theirs, rtol=0, atol=2e-5 * max(size, 1e-3), equal_nan=True))


def _labels(classes: tuple[Any, ...] | None, given: LabelSource | None) -> Labels | None:
    if classes is None:
        if given is not None:
            raise InputError("This model gives a value, and has no classes. Leave `labels` out.")
        return None
    own = Labels(tuple(map(_names, classes)))
    if given is None:
        return own
    new = Labels.given(given).fitted_to(len(own) if len(own) > 2 else 1).renaming(own)
    return replace(new, synonyms=tuple((a, *b) for a, b in zip(new, own.synonyms, strict=True)))


def _names(value: Any) -> tuple[str, ...]:
    """A bare number says nothing in a sentence."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return (str(value).strip(),)
    return f"class {value:g}", f"{value:g}"
