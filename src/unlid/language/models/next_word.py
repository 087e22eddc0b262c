"""A language model as a classifier of texts, whose classes are the next words."""

from collections.abc import Sequence

import numpy as np

from unlid.estimates import Floats
from unlid.files.texts import Span
from unlid.language.models.model import LanguageModel

_SPARE = "<ids without a token>"


class NextWordClassifier:
    """Implements the text explainer's `NextWordModel` protocol."""

    def __init__(self, model: LanguageModel) -> None:
        self._model, self.name, self.inputs = model, model.name, model.inputs
        self.classes = model.spellings + [(_SPARE,)] * model.has_spare_outputs
        self.blank = None if model.unknown is None else model.words[model.unknown]

    def spans(self, text: str) -> list[Span]:
        tokens = self._model.token_spans(text)
        return [(start, end) for start, end, _ in tokens if text[start:end].strip()]

    def next_logits(self, texts: Sequence[str]) -> Floats:
        log_probs = np.array(
            [next(self._model.start_decoding(self._model.context(text))) for text in texts]
        )
        if self._model.unknown is not None:  # <unk> is no word, and would often rank first.
            log_probs[:, self._model.unknown] = -np.inf
        if self._model.has_spare_outputs:  # Without their share, the others' would be scaled up.
            spare = (1 - np.exp(log_probs).sum(1)).clip(min=np.finfo(float).eps)
            return np.column_stack([log_probs, np.log(spare)])
        return log_probs
