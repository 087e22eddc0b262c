"""A column to predict or to compare, which may hold yes and no, classes, or numbers."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from unlid.errors import InputError
from unlid.files.tables.arguments import PerColumn
from unlid.files.tables.labels import MAX_CLASSES
from unlid.files.tables.part import quoted
from unlid.files.tables.rows import Rows
from unlid.files.tables.values import FEW_NUMBERS
from unlid.models.tabular.learners import Target

Task = Literal["classes", "numbers"]


@dataclass(frozen=True, eq=False)
class Outcome:
    name: str
    target: Target  # NaN where it is missing.
    names: tuple[str, ...]  # Of the classes. Of two, the positive one is last.

    @classmethod
    def of(
        cls, rows: Rows, name: str, positive: PerColumn | None, task: Task | None = None
    ) -> "Outcome":
        """Numbers with few values are classes, unless `task` says otherwise."""
        values = rows[name]
        is_many = len(set(values.keys) - {""}) > FEW_NUMBERS and not values.words().any()
        if task == "numbers" or (
            task is None and (values.converted is not None or is_many) and positive is None
        ):
            numbers = rows.numbers(name)
            if not np.nanmax(numbers, initial=-np.inf) > np.nanmin(numbers, initial=np.inf):
                raise InputError(f"“{values.name}” is constant or empty.")
            return cls(values.name, Target(numbers), ())
        labels = None if values.converted is not None else rows.labels(name)
        if labels is None or positive is not None or labels.yes_or_no or labels.blank_is_no:
            codes, positives = rows.yes_or_no(name, positive)
            names: tuple[str, ...] = ("other", " or ".join(positives))
        else:
            names = tuple(labels.names.values())
            codes = labels.encode(values, {key: at for at, key in enumerate(labels.names)})
            rows.log.note(*labels.notes)
            rows.log.record(values, rows.ones, "classes", labels.changed, codes < 0)
        if not 2 <= len(names) <= MAX_CLASSES:
            what = "a single class" if len(names) < 2 else f"over {MAX_CLASSES} classes"
            raise InputError(f"“{values.name}” has {what}: {quoted(names)}.")
        return cls(values.name, Target(np.where(codes < 0, np.nan, codes), len(names)), names)


def with_outcome(
    rows: Rows, name: str, positive: PerColumn | None, least: int, task: Task | None = None
) -> tuple[Rows, Outcome]:
    """The rows that have it."""
    outcome = Outcome.of(rows, name, positive, task)
    is_known = ~np.isnan(outcome.target.values)
    rows = rows.having(outcome.name, is_known, least)
    return rows, Outcome(outcome.name, outcome.target[is_known], outcome.names)
