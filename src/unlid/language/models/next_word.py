"""A language model as a classifier of texts, whose classes are the next words."""

from collections.abc import Sequence

import numpy as np

from unlid.estimates import Floats
from unlid.files.texts import Span
from unlid.language.models.model import LanguageModel


class NextWordClassifier:
    """Has what the explainer of text asks of a `NextWordModel`."""

    def __init__(self, model: LanguageModel) -> None:
        self._model, self.name, self.classes = model, model.name, model.spellings
        self.inputs = model.inputs
        self.blank = None if model.unknown is None else model.words[model.unknown]

    def spans(self, text: str) -> list[Span]:
        found = self._model.located(text)
        return [(start, end) for start, end, _ in found if text[start:end].strip()]

    def next_logits(self, texts: Sequence[str]) -> Floats:
        logs = np.array([next(self._model.follow(self._model.context(each))) for each in texts])
        if self._model.unknown is not None:  # It is no word, and would often come first.
            logs[:, self._model.unknown] = -np.inf
        return logs
