"""A model's answer to the input itself, which also settles how its scores are read."""

from collections.abc import Callable

from torch import Tensor

from unlid.models.heads import Head
from unlid.models.labels import Labels
from unlid.models.options import ModelOptions
from unlid.models.source import Source


class Classifier:
    def __init__(
        self,
        source: Source,
        options: ModelOptions,
        labels: Labels | None,
        scores: Tensor,
        more_scores: Callable[[], Tensor],
    ) -> None:
        """`more_scores` gives those of some other inputs, and is run only where need be."""
        self.source = source
        self.head = Head.infer(
            scores, more_scores, options.head or source.head, options.outputs or source.outputs
        )
        self.original = self.head.log_probabilities(scores)[0].numpy()
        counts = (scores.shape[1], len(self.original))
        if options.labels is None and labels and len(labels) not in counts:
            labels = None  # The user has put a new head on a published model.
        self.has_labels = labels is not None
        labels = Labels.numbered(len(self.original)) if labels is None else labels
        self.labels = labels.fitted_to(scores.shape[1])
