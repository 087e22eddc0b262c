"""From a model's raw outputs to its answer, at its own cut-off or at the user's."""

from dataclasses import dataclass

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats, Integers
from unlid.files.tables.arguments import number, share
from unlid.files.tables.bands import written
from unlid.files.tables.names import implied_effect
from unlid.files.tables.spelling import folded, truth
from unlid.models.labels import Labels
from unlid.models.links import Link
from unlid.models.table.predictor import Predictor

_UNITS = {"probability": "probability", "value": "the value", "exp": "the value's logarithm"}


def unit_of(link: Link) -> str:
    is_log_odds = link.kind in ("sigmoid", "softmax") and link.scale == 1
    return _UNITS.get(link.kind, "log-odds" if is_log_odds else "raw score")


def is_yes_or_no(labels: Labels) -> bool:
    """Whether the classes are no and then yes, so that "the" probability is the second's."""
    return [truth(folded(names[-1])) for names in labels.synonyms] == [False, True]


@dataclass(frozen=True)
class Decision:
    """Attributes:
    link: The model's.
    labels: The answers. A value has none, unless a threshold cuts it in two.
    threshold, positive: The answer is `positive` from this probability, score or value on.
    """

    link: Link
    labels: Labels | None
    threshold: float | None = None
    positive: int = 1

    @classmethod
    def of(cls, predictor: Predictor, threshold: float | str | None = None) -> "Decision":
        link, labels = predictor.link, predictor.labels
        if threshold is None:
            return cls(link, labels, predictor.model.threshold)
        if labels is None:
            cut = number("threshold", threshold)
            return cls(
                link, Labels.given([f"under {written(cut)}", f"{written(cut)} or more"]), cut
            )
        if len(labels) > 2 or predictor.is_hard:
            raise InputError("`threshold` is for a model that scores two classes. Leave it out.")
        name, _, typed = str(threshold).rpartition("=")
        if not name and not is_yes_or_no(labels):
            raise InputError(
                f"Say which class must reach the `threshold`: '{labels[0]}={typed}' or "
                f"'{labels[1]}={typed}'."
            )
        cut = (number if link.kind == "margin" else share)("threshold", typed)
        return cls(link, labels, cut, labels.find(name) if name else 1)

    @property
    def has_probabilities(self) -> bool:
        return self.link.has_classes and self.link.kind != "margin"

    @property
    def refusal(self) -> int | None:
        """The class that refuses, where the names of two leave no doubt."""
        effects = [*map(implied_effect, self.labels or ())]
        if len(effects) != 2 or effects[0] == effects[1]:
            return effects.index("harms") if effects.count("harms") == 1 else None
        return effects.index("harms") if "harms" in effects else 1 - effects.index("helps")

    def is_approval(self, answer: int) -> bool:
        assert self.labels
        is_the_other = len(self.labels) == 2 and self.refusal == 1 - answer
        return is_the_other or implied_effect(self.labels[answer]) == "helps"

    def shown(self, raw: Floats, answer: int) -> Floats:
        """That answer's probability or score; or the value."""
        return self.link(raw)[:, answer if self.link.has_classes else 0]

    def answers(self, raw: Floats) -> Integers:
        if self.threshold is None:
            return np.asarray(self.link(raw).argmax(1))
        is_reached = self.shown(raw, self.positive) >= self.threshold
        return np.where(is_reached, self.positive, 1 - self.positive)

    def margins(self, raw: Floats, answer: int) -> Floats:
        """How far each row is on that answer's side, in the raw output, which never saturates."""
        if self.threshold is not None or raw.shape[1] == 1:
            return raw[:, 0] * (2 * answer - 1) if raw.shape[1] == 1 else self.shown(raw, answer)
        return np.asarray(raw[:, answer] - np.delete(raw, answer, 1).max(1))

    def rivals(self, raw: Floats, answers: Integers) -> Integers:
        """The runner-up in each row."""
        if raw.shape[1] == 1:
            return 1 - answers
        is_answer = np.eye(raw.shape[1], dtype=bool)[answers]
        return np.asarray(np.where(is_answer, -np.inf, raw).argmax(1))

    def contrasts(self, outputs: int, answers: Integers, rivals: Integers) -> Floats:
        """Rows × outputs: the weights that give each answer's lead over its rival."""
        if outputs == 1:
            return (answers - rivals)[:, None].astype(float)
        return np.asarray(np.eye(outputs)[answers] - np.eye(outputs)[rivals])
