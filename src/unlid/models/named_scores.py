"""Scores that come with their classes' names, a row for each input, as services give them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.models.labels import Labels
from unlid.models.options import ModelOptions
from unlid.models.score_finder import ScoreFinder
from unlid.models.tensors import to_array

Row = dict[str, float]

TOP_ONLY = (
    "The model names only its top classes, or other classes than `labels`, so the rest have no "
    "probability. Have it return all of them (top_k=None for a pipeline); if it has just two, "
    "name both as `labels`."
)

_LABEL_KEYS = ("label", "prediction", "class", "name")
_SCORE_KEYS = ("score", "confidence", "probability", "prob")
_NESTED_KEYS = ("probabilities", "probs", "scores", "category_scores")
_PLACEHOLDER = re.compile(r"(LABEL_)?\d+")


class ScoreReader:
    """Reads a function's outputs in one order of classes, which its first output settles.

    Attributes:
        names: The user's class names, or else the model's own, as far as they are known yet.
        finder: Takes the scores from an output that has no row of names for each input.
    """

    def __init__(self, own: Labels | None, options: ModelOptions) -> None:
        given = None if options.labels is None else Labels.given(options.labels).renaming(own)
        self.names, self._given = own if given is None else given, [*(given or ())]
        self._is_multi_label = options.head == "multi-label"
        self._returned_names: list[str] = []
        self.finder = ScoreFinder(len(self.names) if self.names else None)

    @property
    def has_returned_names(self) -> bool:
        return bool(self._returned_names)

    def read(self, output: Any, rows: int) -> Floats:
        """What a function returned, as rows × classes."""
        given = self._given
        if (named := _named_rows(output, given, self._is_multi_label)) is None:
            scores = to_array(self.finder(output, rows))
            if len(columns := _column_names(output)) != scores.shape[1]:
                return scores
            if not self._returned_names:
                if rows == len(columns) > 1:  # They may be each row's answer.
                    return scores
                own, self._returned_names = Labels.given(columns), columns
                self.names = Labels.given(given).renaming(own) if given else own
            if columns == self._returned_names:
                return scores
            named = [dict(zip(columns, row, strict=True)) for row in scores.tolist()]
        if len(named) != rows:
            raise InputError(
                f"The model returned {len(named)} rows of labels for {rows} input"
                f"{'s' * (rows > 1)}. It must return a list with one entry for each."
            )
        self._returned_names = self._returned_names or self._order(named[0], given)
        return np.asarray(_in_order(named, self._returned_names))

    def _order(self, row: dict[str, float], given: list[str]) -> list[str]:
        """The classes of a model that names them itself. `labels` renames only placeholders."""
        returned = sorted(row)
        if not given:
            self.names = Labels.given(returned)
        elif all(map(_PLACEHOLDER.fullmatch, returned)) and not set(returned) <= set(given):
            prefix = returned[0].rstrip("0123456789")
            return [f"{prefix}{index}" for index in range(len(given))]
        return given or returned


def _named_rows(output: Any, wanted: Sequence[str], is_multi_label: bool) -> list[Row] | None:
    """None unless the output is such rows. Of a mapping's keys, the `wanted` ones are taken."""
    if not isinstance(output, list | tuple) or not output:
        return None
    rows = [_row(row, wanted, is_multi_label) for row in output]
    return [row for row in rows if row] if all(rows) else None


def _column_names(output: Any) -> list[str]:
    """Of a data frame, or of a response that lists its classes once."""
    names = getattr(output, "columns", ())
    if isinstance(output, Mapping):
        names = next(
            (output[key] for key in ("classes", "class_names", "labels") if key in output), ()
        )
    is_list = not isinstance(names, str) and hasattr(names, "__len__")
    return [*map(str, names)] if is_list and all(isinstance(name, str) for name in names) else []


def _row(row: Any, wanted: Sequence[str], is_multi_label: bool) -> Row | None:
    if isinstance(row, Mapping):
        nested = next((row[key] for key in _NESTED_KEYS if key in row), None)
        if isinstance(nested, Mapping):
            return _of_mapping(nested, wanted, is_multi_label)
        if nested is not None:
            return _summed(zip(row["labels"], nested, strict=True)) if "labels" in row else None
        if not _entry(row):
            return _of_mapping(row, wanted, is_multi_label)
    entries = [row] if _entry(row) or not isinstance(row, list | tuple) else row
    pairs = [_entry(entry) for entry in entries]
    return _summed(pairs) if all(pairs) else None


def _entry(entry: Any) -> tuple[Any, Any] | None:
    """One class and its score: {"label": "cat", "score": 0.9}, or ("cat", 0.9)."""
    if isinstance(entry, Mapping) and "box" not in entry:
        found = [[entry[k] for k in keys if k in entry] for keys in (_LABEL_KEYS, _SCORE_KEYS)]
        return (found[0][0], found[1][0]) if all(found) else None
    if isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[1], float | np.floating):
        is_class = isinstance(entry[0], str | int | np.integer)
        return entry if is_class and 0 <= entry[1] <= 1 else None
    return None


def _of_mapping(row: Mapping[Any, Any], wanted: Sequence[str], is_multi_label: bool) -> Row | None:
    """Its keys are classes if their values show that, or if the user says so."""
    fields = {str(key): value for key, value in row.items()}
    if wanted and set(wanted) <= fields.keys():
        return _summed((name, fields[name]) for name in wanted)
    if [*fields] in (["score"], ["logit"], ["logits"]) or (
        scores := _summed(fields.items())
    ) is None:
        return None
    values = np.array([*scores.values()])
    is_shares = len(values) == 1 or is_multi_label or abs(values.sum() - 1) <= 0.02
    has_flags = any(isinstance(value, bool | np.bool_) for value in fields.values())
    if has_flags or not is_shares or values.min(initial=0) < 0 or values.max(initial=0) > 1:
        raise InputError(
            f"The model returns the fields {', '.join([*fields][:8])}, and not all may be classes. "
            "Name those that hold the classes' scores as `labels`."
        )
    return scores


def _summed(pairs: Any) -> Row | None:
    """Two classes of one name, as ImageNet has, cannot be told apart here."""
    scores: Row = {}
    for name, score in pairs:
        if not isinstance(score, float | int | np.number | np.bool_):
            return None
        if not isinstance(name, str | int | np.integer):
            return None
        scores[str(name)] = scores.get(str(name), 0) + float(score)
    return scores


def _in_order(rows: Sequence[Row], names: Sequence[str]) -> Floats:
    """Rows × names. Of two classes, the winner's probability gives the other's."""
    full = []
    for row in rows:
        missing = [name for name in names if name not in row]
        if len(names) == 2 and len(missing) == len(row) == 1 and 0.5 <= max(row.values()) <= 1:
            row = {**row, missing[0]: 1 - max(row.values())}
        if row.keys() != set(names):
            raise InputError(TOP_ONLY)
        full.append([row[name] for name in names])
    return np.array(full)
