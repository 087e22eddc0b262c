"""What classifiers of pictures and of text share: their head, and their class names."""

from collections.abc import Callable

from unlid.estimates import Floats
from unlid.models.heads import Head
from unlid.models.labels import Labels
from unlid.models.options import ModelOptions
from unlid.models.source import Source

_NUMBERED = "The model came without class names, so its classes are numbered."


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
        self.source, self.options, self.notes = source, options, source.notes
        self._names = source.labels if options.labels is None else Labels.given(options.labels)

    def _read(self, scores: Floats, probe: Callable[[], Floats]) -> Floats:
        """One input's log-probabilities. `probe` scores other inputs, where those are needed."""
        source, options, names = self.source, self.options, self._names
        kind, outputs = options.head or source.head, options.outputs or source.outputs
        head, count = Head.infer(scores, probe, kind, outputs), scores.shape[1]
        if not hasattr(self, "head"):
            if options.labels is None and names and len(names) not in (count, max(count, 2)):
                names = None  # The user has put a new head on a published model.
            self.notes += (_NUMBERED,) * (names is None)
            self.labels = (Labels.numbered(max(count, 2)) if names is None else names).fitted_to(
                count
            )
            self.head = head
        return self.head.log_probabilities(scores)[0]  # type: ignore[no-any-return]
