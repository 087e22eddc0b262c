"""What classifiers of pictures and of text share: their head, and their class names."""

from collections.abc import Callable, Iterable

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.models.head_inference import check_not_values, infer_head, is_softmax
from unlid.models.heads import Head
from unlid.models.labels import Labels
from unlid.models.named_scores import ScoreReader
from unlid.models.options import ModelOptions
from unlid.models.sorted_scores import check_not_sorted, may_sort
from unlid.models.source import Source

NUMBERED = "The model came without class names, so its classes are numbered."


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
        self._reader = ScoreReader(source.labels, options)

    @property
    def _classes(self) -> int | None:
        return self._reader.classes

    def _read(
        self,
        scores: Floats,
        probe: Callable[[], Floats],
        unlike: Iterable[Floats],
        extreme: Callable[[], Floats] | None = None,
    ) -> Floats:
        """One input's log-probabilities.

        `unlike` scores varied inputs one by one. See `infer_head` for the other arguments.
        """
        if not hasattr(self, "head"):
            self._settle(scores, probe, unlike, extreme)
        return self.head.log_probabilities(scores)[0]  # type: ignore[no-any-return]

    def _settle(
        self,
        scores: Floats,
        probe: Callable[[], Floats],
        unlike: Iterable[Floats],
        extreme: Callable[[], Floats] | None,
    ) -> None:
        source, options, names = self.source, self.options, self._reader.names
        kind, outputs = options.head or source.head, options.outputs or source.outputs
        head, count = infer_head(scores, probe, kind, outputs, extreme), scores.shape[1]
        is_told = options.outputs or source.pipeline
        if outputs == "logits" and not is_told and is_softmax(scores):  # The user added one.
            own = infer_head(scores, probe, kind, None, extreme)
            head = own if own == Head("softmax", "probabilities") else head
        if options.labels is None and names and len(names) not in (count, max(count, 2)):
            names = None  # The user has put a new head on a published model.
        is_stated = kind or options.outputs or (names and len(names) > 1)
        is_logit = head.outputs == "logits"
        # A pipeline takes the sigmoid of any single output, whatever that stands for.
        is_unnamed = is_logit if names is None else [*names] == ["LABEL_0"]
        if count == 1 and is_unnamed and not is_stated:
            raise InputError(
                f"{source.name} gives one number, which may be a value, such as a rating or a "
                "similarity, or the logit of a class, and unlid explains classifiers. If it is a "
                "class's score, name the two classes as `labels`, such as no,yes."
            )
        if is_logit and not is_stated:
            check_not_values(scores, probe)
        is_known = (
            outputs or source.labels or kind == "multi-label" or self._reader.has_returned_names
        )
        if not is_known and may_sort(source.model):
            check_not_sorted(scores, unlike)
        self.labels = (names or Labels.numbered(max(count, 2))).fitted_to(count)
        self.notes += (NUMBERED,) * (names is None)
        self.head = head
