"""What classifiers of pictures and of text share: their head, and their class names."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.models.head_inference import check_not_values, infer_head, is_softmax
from unlid.models.heads import Head
from unlid.models.labels import Labels
from unlid.models.named_scores import column_names, in_order, named_rows
from unlid.models.options import ModelOptions
from unlid.models.scores import find_scores
from unlid.models.source import Source
from unlid.models.tensors import to_array

NUMBERED = "The model came without class names, so its classes are numbered."
_PLACEHOLDER = re.compile(r"(LABEL_)?\d+")


class Classifier:
    """A model with the user's options applied. Its first prediction settles `head` and `labels`.

    Attributes:
        source, options: The model as it was found, and what the user said about it.
        head, labels: How its scores become log-probabilities, and the names of the classes.
        notes: What a reader must know about it.
    """

    head: Head
    labels: Labels

    def __init__(self, source: Source, options: ModelOptions) -> None:
        if source.is_regressor and not (options.head or options.outputs):
            raise InputError(
                f"{source.name} has a regression head, whose numbers are no classes, and unlid "
                "explains classifiers. If they are in fact logits, pass `outputs` as logits."
            )
        self.source, self.options, self.notes = source, options, source.notes
        self._names = source.labels
        if options.labels is not None:
            self._names = Labels.given(options.labels).renaming(source.labels)
        self._returned_names: list[str] = []

    @property
    def _classes(self) -> int | None:
        return len(self._names) if self._names else None

    def _read(
        self,
        scores: Floats,
        probe: Callable[[], Floats],
        extreme: Callable[[], Floats] | None = None,
    ) -> Floats:
        """One input's log-probabilities. See `infer_head` for the other arguments."""
        source, options, names = self.source, self.options, self._names
        kind, outputs = options.head or source.head, options.outputs or source.outputs
        head = infer_head(scores, probe, kind, outputs, extreme)
        is_told = hasattr(self, "head") or options.outputs or source.pipeline
        if outputs == "logits" and not is_told and is_softmax(scores):  # The user added one.
            own = infer_head(scores, probe, kind, None, extreme)
            head = own if own == Head("softmax", "probabilities") else head
        if not hasattr(self, "head"):
            count = scores.shape[1]
            if options.labels is None and names and len(names) not in (count, max(count, 2)):
                names = None  # The user has put a new head on a published model.
            is_stated = kind or options.outputs or (names and len(names) > 1)
            if head.outputs == "logits" and not is_stated:
                check_not_values(scores, probe)
            self.notes += (NUMBERED,) * (names is None)
            self.labels = (names or Labels.numbered(max(count, 2))).fitted_to(count)
            self.head = head
        return self.head.log_probabilities(scores)[0]  # type: ignore[no-any-return]

    def _function_scores(self, output: Any, rows: int) -> Floats:
        """What a function returned, as rows × classes."""
        given = [*self._names] if self._names and self.options.labels is not None else []
        if (named := named_rows(output, given, self.options.head == "multi-label")) is None:
            scores = to_array(find_scores(output, rows, self._classes))
            if len(columns := column_names(output)) != scores.shape[1]:
                return scores
            if not self._returned_names:
                if rows == len(columns) > 1:  # They may be each row's answer.
                    return scores
                own, self._returned_names = Labels.given(columns), columns
                self._names = Labels.given(given).renaming(own) if given else own
            if columns == self._returned_names:
                return scores
            named = [dict(zip(columns, row, strict=True)) for row in scores.tolist()]
        if len(named) != rows:
            raise InputError(
                f"The model returned {len(named)} rows of labels for {rows} input"
                f"{'s' * (rows > 1)}. It must return a list with one entry for each."
            )
        self._returned_names = self._returned_names or self._order(named[0], given)
        return np.asarray(in_order(named, self._returned_names))

    def _order(self, row: dict[str, float], given: list[str]) -> list[str]:
        """The classes of a model that names them itself. `labels` renames only placeholders."""
        returned = sorted(row)
        if not given:
            self._names = Labels.given(returned)
        elif all(map(_PLACEHOLDER.fullmatch, returned)) and not set(returned) <= set(given):
            prefix = returned[0].rstrip("0123456789")
            return [f"{prefix}{index}" for index in range(len(given))]
        return given or returned
