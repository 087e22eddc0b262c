"""The one interface through which explanations reach a text classifier."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from unlid.errors import blamed_on
from unlid.files.texts import Text
from unlid.models.classifier import Classifier
from unlid.models.heads import find_scores
from unlid.models.labels import Labels
from unlid.models.options import ModelOptions
from unlid.models.pytorch.running import evaluating
from unlid.models.source import Source
from unlid.models.text.network import TextNetwork, agree

PASSES_PER_GRADIENT = 2  # One forward and one back.

_FUNCTION_BATCH = 32


class TextRunner(Classifier):
    """A classifier at work on one text and its variants. It runs no text twice."""

    def __init__(
        self, source: Source, options: ModelOptions, text: Text, *, searches: bool = True
    ) -> None:
        """One that `searches` makes a quicker copy of the model, for its rough scores."""
        self.source, self.text = source, text
        self.passes = 0
        self.network: TextNetwork | None = None
        if source.tokenizer is not None:
            self.network = TextNetwork(source.model, source.tokenizer, options.torch_device)
        self._known: dict[tuple[Text, bool], Tensor] = {}
        self._own = self._scores([text])
        labels = source.labels if options.labels is None else Labels.given(options.labels)
        nothing = "" if isinstance(text, str) else ("", "")
        super().__init__(source, options, labels, self._own, lambda: self._scores([nothing]))
        if self.network and searches:
            self.passes += self.network.try_rounding(text, self._own)

    def forget(self) -> None:
        self._known.clear()

    def log_probabilities(self, texts: Sequence[Text], rough: bool = False) -> NDArray[np.float64]:
        """Rows × classes. Rough ones may guide a search, and are never to be shown."""
        rough = rough and self.network is not None and self.network.rounds
        return self.head.log_probabilities(self._scores(texts, rough)).numpy()

    def first_gradients(
        self, words: NDArray[np.int64], levels: Sequence[float], goal: Callable[[Tensor], Tensor]
    ) -> NDArray[np.float64] | None:
        """Those of the text itself, from the level 1 on; or None where the model gives none."""
        if self.network and self.network.has_gates:
            # A model may fail on the gates, ignore them, or lose its own mask to them.
            with suppress(Exception):
                scores, gradients = self._gradients(self.text, words, levels, goal)
                if agree(scores[:1], self._own) and gradients.any():
                    return gradients
        return None

    def gradients(
        self, text: Text, words: NDArray[np.int64], goal: Callable[[Tensor], Tensor]
    ) -> NDArray[np.float64]:
        """For each word, how a goal of the log-probabilities follows the attention paid to it."""
        return np.asarray(self._gradients(text, words, [1.0], goal)[1][0])

    def _gradients(
        self,
        text: Text,
        words: NDArray[np.int64],
        levels: Sequence[float],
        goal: Callable[[Tensor], Tensor],
    ) -> tuple[Tensor, NDArray[np.float64]]:
        assert self.network
        scores, gradients = self.network.gradients(
            text, words, levels, lambda scores: goal(self.head.log_probabilities(scores))
        )
        self.passes += PASSES_PER_GRADIENT * len(levels)
        return scores, np.nan_to_num(gradients, posinf=0, neginf=0)

    def _scores(self, texts: Sequence[Text], rough: bool = False) -> Tensor:
        new = [each for each in dict.fromkeys(texts) if (each, rough) not in self._known]
        if new:
            self._known.update(
                zip([(each, rough) for each in new], self._run(new, rough), strict=True)
            )
            self.passes += len(new)
        return torch.stack([self._known[each, rough] for each in texts])

    def _run(self, texts: list[Text], rough: bool) -> Tensor:
        if self.network:
            with blamed_on("The model failed on the text", "Check that the tokenizer is its own."):
                return self.network.scores(texts, rough=rough)
        model = self.source.model
        given = "strings" if isinstance(self.text, str) else "pairs of strings"
        fix = "A model of text must take such a list, in which a string may be empty."
        with (
            blamed_on(f"The model failed on a list of {given}", fix),
            evaluating(model) if isinstance(model, nn.Module) else nullcontext(),
            torch.no_grad(),
        ):
            starts = range(0, len(texts), _FUNCTION_BATCH)
            batches = [texts[start : start + _FUNCTION_BATCH] for start in starts]
            return torch.cat(
                [find_scores(model(each), len(each)).cpu().double() for each in batches]
            )
