"""What a user asks of any explanation, and the fields that every kind of result shares."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from unlid.errors import InputError, check_choice, checked_seed
from unlid.estimates import Floats
from unlid.explanation.result import ModelIdentity
from unlid.explanation.targets.classes import ClassTarget
from unlid.explanation.targets.figures import class_score
from unlid.files.texts import printable
from unlid.models.classifier import Classifier
from unlid.models.options import ModelOptions

Effort = Literal["quick", "normal", "thorough"]

PASSES: dict[Effort, int] = {"quick": 24, "normal": 64, "thorough": 500}


@dataclass(frozen=True)
class ExplainTask:
    """The arguments of `explain` that do not depend on the kind of input."""

    model: Any
    options: ModelOptions
    effort: Effort = "normal"
    seed: int = 0
    checks: bool = False
    target: str | int | None = None
    against: str | int | None = None

    def __post_init__(self) -> None:
        check_choice("effort", self.effort, list(PASSES))
        object.__setattr__(self, "seed", checked_seed(self.seed))

    def class_target(self, classifier: Classifier, original: Floats) -> ClassTarget:
        labels = classifier.labels
        index = int(original.argmax()) if self.target is None else labels.find(self.target)
        rival = None if self.against is None else labels.find(self.against)
        if rival == index:
            raise InputError(
                f"{labels[index]} is the class being explained. Give another class as `against`."
            )
        return ClassTarget(
            index, rival, classifier.head.kind == "multi-label", classifier.head.floor
        )

    def fields(self, classifier: Classifier, original: Floats, source: str) -> dict[str, Any]:
        """The fields of `Explanation` that the model's prediction alone settles."""
        target = self.class_target(classifier, original)
        order = np.argsort(-original, kind="stable").tolist()
        shown = {*order[:5], target.index, target.against}
        scores = {i: class_score(i, classifier.labels, original) for i in order if i in shown}
        return {
            "source": printable(source),
            "model": identity_of(classifier),
            "seed": self.seed,
            "target": scores[target.index].name,
            "target_index": target.index,
            "probability": scores[target.index].probability,
            "predicted": bool(target.holds(original)),
            "against": scores.get(target.against),
            "top_classes": tuple(scores.values()),
        }


def identity_of(classifier: Classifier) -> ModelIdentity:
    source, head = classifier.source, classifier.head
    name = printable(source.name)
    return ModelIdentity(name, source.revision, head.kind, head.outputs, len(classifier.labels))
