"""Each word's gradient, through gates on the attention that a transformer pays to it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unlid.errors import is_out_of_memory
from unlid.estimates import Flags, Floats
from unlid.explanation.core.engine import PASSES_PER_GRADIENT
from unlid.explanation.core.evaluator import Evaluator
from unlid.explanation.text.variants import Variants
from unlid.models.selfcheck import agree_roughly
from unlid.models.text.runner import TextPrediction, TextRunner


@dataclass(frozen=True)
class WordGradients:
    """A target's gradients for one text. It adds their passes to the engine's count."""

    runner: TextRunner
    prediction: TextPrediction
    evaluator: Evaluator[Variants]

    def along(self, levels: Sequence[float]) -> Floats | None:
        """For the whole text, averaged over the gates' levels; None where the model gives none."""
        if not (self.runner.network and self.runner.network.has_gates):
            return None
        try:
            scores, found = self._run(np.ones(len(self.evaluator.shares), bool), levels)
        except Exception as error:  # A model may fail on the gates, or have no attention at all.
            if is_out_of_memory(error):
                raise MemoryError(str(error)) from error
            return None
        is_sound = agree_roughly(scores[:1], self.prediction.scores) and found.any()
        return np.asarray(found.mean(0)) if is_sound else None

    def without(self, removed: Flags) -> tuple[float, Floats]:
        """The score, and for each word that is left, what it adds to that at the margin."""
        found = np.zeros(len(removed))
        scores, (found[~removed],) = self._run(~removed, [1.0])
        outputs = self.runner.head.log_probabilities(scores)[0]
        return float(self.evaluator.target.score(outputs)), found

    def _run(self, kept: Flags, levels: Sequence[float]) -> tuple[Floats, Floats]:
        words, gradient = self.evaluator.features, self.evaluator.target.gradient
        found = self.runner.gradients(
            words.variant(kept), words.spans(kept), levels, gradient, self.prediction.low_precision
        )
        self.evaluator.engine.passes += PASSES_PER_GRADIENT * len(levels)
        return found
