"""What a user asks of any explanation, and the part of the answer that every kind shares."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from unlid.errors import check_choice
from unlid.explanation.result import ClassScore, ModelIdentity
from unlid.explanation.targets.classes import ClassTarget
from unlid.files.texts import printable
from unlid.models.classifier import Classifier
from unlid.models.loading import local_files
from unlid.models.options import ModelOptions

Effort = Literal["quick", "normal", "thorough"]

PASSES: dict[Effort, int] = {"quick": 24, "normal": 64, "thorough": 500}


@dataclass(frozen=True)
class ExplainTask:
    model: Any
    options: ModelOptions
    target: str | int | None
    against: str | int | None
    effort: Effort
    checks: bool
    seed: int

    def __post_init__(self) -> None:
        check_choice("effort", self.effort, list(PASSES))

    def question(self, verdict: Classifier) -> ClassTarget:
        multi_label = verdict.head.kind == "multi-label"
        return ClassTarget.asked(
            verdict.labels, verdict.original, self.target, self.against, multi_label
        )

    def answer(self, verdict: Classifier, question: ClassTarget, source: str) -> dict[str, Any]:
        """The fields of `Explanation` that the model's answer alone settles."""
        labels = verdict.labels

        def score(index: int) -> ClassScore:
            return ClassScore.of(index, labels[index], verdict.original)

        order = np.argsort(-verdict.original, kind="stable").tolist()
        shown = {*order[:5], question.target, question.against}
        return {
            "source": printable(source),
            "model": identity_of(verdict),
            "seed": self.seed,
            "target": labels[question.target],
            "target_index": question.target,
            "probability": score(question.target).probability,
            "predicted": bool(question.is_said(verdict.original)),
            "against": None if question.against is None else score(question.against),
            "top_classes": tuple(score(index) for index in order if index in shown),
        }


def identity_of(verdict: Classifier) -> ModelIdentity:
    model, head = verdict.source, verdict.head
    name = printable(model.name)
    return ModelIdentity(name, model.revision, head.kind, head.outputs, len(verdict.labels))


def model_notes(verdict: Classifier) -> list[str]:
    numbered = "The model came without class names, so its classes are numbered."
    return [*verdict.source.notes, *([] if verdict.has_labels else [numbered])]


def as_path(given: object) -> Path | None:
    return Path(given).expanduser() if isinstance(given, str | os.PathLike) and given else None


def files_of(*arguments: object) -> list[Path]:
    """The files that these arguments name."""
    return [file for path in filter(None, map(as_path, arguments)) for file in local_files(path)]
