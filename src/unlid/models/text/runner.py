"""The one interface through which explanations reach a text classifier."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from unlid.errors import wrap_errors
from unlid.estimates import Floats, Integers
from unlid.files.texts import Text
from unlid.models import registry
from unlid.models.classifier import Classifier
from unlid.models.heads import find_scores
from unlid.models.options import ModelOptions
from unlid.models.pytorch.running import evaluating, plain_torch
from unlid.models.source import Source
from unlid.models.tensors import is_torch, to_array

if TYPE_CHECKING:
    from unlid.models.text.network import TextNetwork

_FUNCTION_BATCH = 32


@dataclass(frozen=True)
class TextPrediction:
    """A text's raw `scores`, and the log-probabilities of it and of any other text that was run."""

    scores: Floats
    outputs: dict[Text, Floats]
    passes: int
    low_precision: bool  # Whether a 16-bit copy is quicker here, and agrees on this text.


class TextRunner(Classifier):
    """Runs a transformers model or a function on texts. Only the first needs torch."""

    def __init__(self, source: Source, options: ModelOptions) -> None:
        super().__init__(source, options)
        self.network: TextNetwork | None = None
        if source.tokenizer is not None:
            from unlid.models.text import network

            self.network = network.TextNetwork(
                source.model, source.tokenizer, options.torch_device, frozen=source.frozen
            )

    def predict(self, text: Text) -> TextPrediction:
        empty = "" if isinstance(text, str) else ("", "")
        scores = {text: self._scores([text])}
        self._read(scores[text], lambda: scores.setdefault(empty, self._scores([empty])))
        passes, agrees = len(scores), False
        if self.network and self.network.quick_dtype:
            passes += 1
            with suppress(Exception):  # A copy may fail in any way.
                agrees = self.network.agree(self._scores([text], True), scores[text])
        outputs = {key: self.head.log_probabilities(row)[0] for key, row in scores.items()}
        return TextPrediction(scores[text], outputs, passes, agrees)

    def outputs(self, texts: Sequence[Text], low_precision: bool = False) -> Floats:
        """Log-probabilities. The texts of a study share many variants, which are run once."""
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        outputs = self.head.log_probabilities(self._scores([*rows], low_precision))
        return outputs[[rows[text] for text in texts]]

    def low_precision_outputs(self, texts: Sequence[Text]) -> Floats:
        return self.outputs(texts, low_precision=True)

    def gradients(
        self,
        text: Text,
        spans: Integers,
        levels: Sequence[float],
        gradient: Callable[[Floats], Floats],
        low_precision: bool,
    ) -> tuple[Floats, Floats]:
        """As `TextNetwork.gradients`, given a target's `gradient` for the log-probabilities."""
        assert self.network
        backward = partial(self.head.backward, gradient=gradient)
        return self.network.gradients(text, spans, levels, backward, low_precision)

    def _scores(self, texts: list[Text], low_precision: bool = False) -> Floats:
        if self.network:
            with wrap_errors(
                "The model failed on the text", "Check that the tokenizer is its own."
            ):
                return self.network.scores(texts, low_precision)
        model = self.source.model
        given = "strings" if isinstance(texts[0], str) else "pairs of strings"
        fix = "A model of text must take such a list, in which a string may be empty."
        starts = range(0, len(texts), _FUNCTION_BATCH)
        batches = [texts[start : start + _FUNCTION_BATCH] for start in starts]
        with wrap_errors(f"The model failed on a list of {given}", fix), ExitStack() as modes:
            modes.enter_context(plain_torch(no_grad=True))
            if is_torch(model, "Module"):
                modes.enter_context(registry.lock_of(model))
                modes.enter_context(evaluating(model))
            return np.concatenate([to_array(find_scores(model(b), len(b))) for b in batches])
