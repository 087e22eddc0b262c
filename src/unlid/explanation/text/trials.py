"""Variants of one text, tried on the model within a budget of passes."""

from collections.abc import Sequence

import numpy as np

from unlid.estimates import Flags, Floats
from unlid.explanation.core.engine import Engine, Engines
from unlid.explanation.targets.classes import ClassTarget
from unlid.explanation.text.variants import Variants
from unlid.explanation.text.words import Words
from unlid.models.text.runner import TextRunner

_BATCH = 64


class Trials:
    def __init__(
        self,
        reading: TextRunner,
        question: ClassTarget,
        words: Words,
        fills: Sequence[str],
        budget: int,
        *,
        blanks: bool = False,
    ) -> None:
        """Words that are taken away leave their `fills`. Words shown alone have nothing around.

        With `blanks`, the fills are around those too, so that no word ever moves.
        """
        self.reading, self.question, self.words, self.budget = reading, question, words, budget
        self.blanks, self._keeping = blanks, Variants(words, fills if blanks else ())
        self._removing = Variants(words, fills) if fills else self._keeping
        self.engines, self._rough = self._engines(rough=False), self._engines(rough=True)
        self.whole = float(question.log_odds(reading.original))

    @property
    def left(self) -> int:
        return self.budget - self.reading.passes

    def without(self, chosen: Flags, *, rough: bool = False) -> Floats:
        """The log-odds for each row of sets × words."""
        return self.question.log_odds((self._rough if rough else self.engines).removing(~chosen))

    def alone(self, chosen: Flags, *, rough: bool = False) -> Floats:
        return self.question.log_odds((self._rough if rough else self.engines).keeping(chosen))

    def empty(self) -> float:
        return float(self.question.log_odds(self.engines.keeping.with_none())[0])

    def first_gradients(self, levels: Sequence[float]) -> Floats | None:
        goal = self.question.differentiable_log_odds
        return self.reading.first_gradients(self.words.spans, levels, goal)

    def gradients(self, removed: Flags) -> Floats:
        """For each word that is left, what it adds to the log-odds at the margin."""
        text, spans = self._removing.text(~removed), self._removing.spans(~removed)
        found = np.zeros(len(self.words))
        found[~removed] = self.reading.gradients(text, spans, self.question.differentiable_log_odds)
        return found

    def _engines(self, *, rough: bool) -> Engines:
        def engine(variants: Variants) -> Engine:
            def run(kept: Flags) -> Floats:
                return self.reading.log_probabilities([*map(variants.text, kept)], rough)

            return Engine(run, len(self.words), _BATCH, self.reading.original)

        return Engines(engine(self._removing), engine(self._keeping))
