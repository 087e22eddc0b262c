"""How good some predictions are, in a form that gives paired intervals."""

from dataclasses import dataclass

import numpy as np

from unlid.estimates import Floats, Mean
from unlid.models.tabular.learners import Target


@dataclass(frozen=True, eq=False)
class Predictions:
    scores: Floats | None  # For yes or no: higher is likelier yes.
    answers: Floats | None  # Classes or numbers.

    @classmethod
    def of(cls, outputs: Floats) -> "Predictions":
        answers = outputs[:, 0] if outputs.shape[1] == 1 else outputs.argmax(1).astype(float)
        return cls(outputs[:, 1] if outputs.shape[1] == 2 else None, answers)


def measures(predictions: Predictions, truth: Target, trivial: Floats) -> dict[str, Mean]:
    """R² is against the `trivial` answers: the mean of the training rows."""
    found, answers = {}, predictions.answers
    if predictions.scores is not None:
        found["auc"] = Mean.auc(predictions.scores, truth.values == 1)
    if answers is not None and truth.classes:
        found["accuracy"] = Mean.of(answers == truth.values)
    elif answers is not None:
        squares, spread = (
            Mean.of(np.square(guesses - truth.values)) for guesses in (answers, trivial)
        )
        found = {
            "r2": (spread - squares) / spread,
            "mean_error": Mean.of(np.abs(answers - truth.values)),
        }
    return found
