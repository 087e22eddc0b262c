"""What classifiers of pictures and of text share: their head, and their class names."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import tee
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.models import output_names
from unlid.models.head_inference import (
    check_not_log_probability,
    check_not_values,
    infer_head,
    is_softmax,
    looks_like_sigmoid,
)
from unlid.models.heads import Head, in_unit_range, sum_to_one
from unlid.models.labels import Labels
from unlid.models.named_scores import ScoreReader
from unlid.models.options import ModelOptions
from unlid.models.sorted_scores import check_not_sorted, could_be_sorted, may_sort
from unlid.models.source import Source

if TYPE_CHECKING:
    from unlid.models.pytorch.watching import Watched

NUMBERED = "The model came without class names, so its classes are numbered."


class Probes(NamedTuple):
    """Further runs of a model, each made only where its first scores leave a doubt."""

    plain: Callable[[], Floats]  # Scores of some plain inputs.
    unlike: Iterable[Floats]  # Scores of varied inputs, one by one.
    extreme: Callable[[], Floats] | None = None  # Scores of inputs far out of range.
    watched: Callable[[], "Watched"] | None = None  # How a module makes its scores.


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

    def _read(self, scores: Floats, probes: Probes) -> Floats:
        """One input's log-probabilities."""
        if not hasattr(self, "head"):
            self._settle(scores, probes)
        return self.head.log_probabilities(scores)[0]  # type: ignore[no-any-return]

    def _settle(self, scores: Floats, probes: Probes) -> None:
        source, options, names = self.source, self.options, self._reader.names
        kind, count = options.head or source.head, scores.shape[1]
        outputs, field = options.outputs or source.outputs, self._reader.finder.name
        if not outputs and output_names.is_no_scores(field):
            raise InputError(
                f"{source.name} returns “{field}” and no class scores, and unlid explains "
                "classifiers. If those are its scores, say what they are as `outputs`."
            )
        probes = probes._replace(watched=probes.watched and cache(probes.watched))
        for_range, for_sign, for_order = tee(probes.unlike, 3)  # No input is run twice.
        head = self._infer_head(scores, probes._replace(unlike=for_range))
        if options.labels is None and names and len(names) not in (count, max(count, 2)):
            names = None  # The user has put a new head on a published model.
        is_stated = kind or options.outputs or (names and len(names) > 1)
        is_logit = head.outputs == "logits"
        if count == 1 and not is_stated and self._may_be_value(names, is_logit):
            raise InputError(
                f"{source.name} gives one number, which may be a value, such as a rating or a "
                "similarity, or the logit of a class, and unlid explains classifiers. If it is a "
                "class's score, name the two classes as `labels`, such as no,yes."
            )
        if is_logit and not is_stated:
            check_not_values(scores, probes.plain)
        if count == 1 and is_logit and not (outputs or output_names.is_logits(field)):
            check_not_log_probability(scores, probes.extreme or probes.plain, for_sign)
        is_known = (
            outputs or source.labels or kind == "multi-label" or self._reader.has_returned_names
        )
        is_suspect = not is_known and may_sort(source.model) and could_be_sorted(scores)
        if is_suspect and (not probes.watched or probes.watched().may_sort):
            check_not_sorted(scores, for_order, is_labelled=names is not None)
        self.labels = (names or Labels.numbered(max(count, 2))).fitted_to(count)
        self.notes += (NUMBERED,) * (names is None)
        self.head = head

    def _infer_head(self, scores: Floats, probes: Probes) -> Head:
        source, options, field = self.source, self.options, self._reader.finder.name
        kind = options.head or source.head
        infer = partial(infer_head, scores, probes.plain, kind, extreme=probes.extreme)
        if options.outputs or source.pipeline or source.outputs == "probabilities":
            return infer(options.outputs or source.outputs)
        if source.outputs == "logits" and not is_softmax(scores):
            return infer("logits")
        head = infer(None)
        # Logits do not sum to 1 on several inputs. If they are called so, the user added a softmax.
        if head.outputs == "logits" or (head.kind == "softmax" and sum_to_one(scores, head.slack)):
            return head
        if source.outputs == "logits" or (probes.watched and probes.watched().is_linear):
            return infer("logits")
        is_called_logits = output_names.is_logits(field)
        if output_names.is_probabilities(field) or (probes.extreme and not is_called_logits):
            return head
        seen = [scores]
        for row in probes.unlike:
            if not in_unit_range(row[np.isfinite(row)]):
                return infer("logits")
            seen.append(row)
        if is_called_logits and not looks_like_sigmoid(np.concatenate(seen)):
            return infer("logits")
        if is_called_logits or source.may_give_margins:
            clue = f"returns “{field}”" if is_called_logits else "calls decision_function"
            raise InputError(
                f"{source.name} {clue}, yet its scores stay within 0 to 1 on every input tried. "
                "Say whether they are logits or probabilities as `outputs`; margins are logits."
            )
        return head

    def _may_be_value(self, names: Labels | None, is_logit: bool) -> bool:
        """Whether nothing says that a single output is a class's score."""
        if names is None:
            return is_logit or output_names.is_value(self._reader.finder.name)
        if names[0] == "LABEL_0":  # A pipeline takes the sigmoid of any single output.
            return True
        is_quantity = output_names.is_degree if self.source.labels else output_names.is_value
        return self.options.labels is None and is_quantity(names[0])
