"""What the explainers of photos and of texts share: many items go through the model in step."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.explanation.study.items import Item, Medium
from unlid.explanation.study.shards import to_shard
from unlid.explanation.targets import indices
from unlid.explanation.targets.classes import ClassTarget
from unlid.models.classifier import Classifier

T = TypeVar("T")
Row = dict[str, Any]
Inquiry = Generator[list[T], Floats, Row]  # Yields variants, and is sent their log-probabilities.


@dataclass(frozen=True)
class Explained:
    keys: list[str]
    shard: bytes
    problems: dict[str, str]  # By key, for the items that could not be explained.

    @classmethod
    def of(cls, rows: list[Row], problems: dict[str, str], medium: Medium) -> "Explained":
        return cls([each["key"] for each in rows], to_shard(rows, medium), problems)


class Explainer(ABC):
    verdict: Classifier
    notes: tuple[str, ...] = ()

    @abstractmethod
    def explain(self, batches: Iterable[Sequence[Item]]) -> Generator[Explained]:
        """What one batch gives depends on no other."""

    @abstractmethod
    def predict(self, item: Item) -> Floats:
        """The log-probabilities."""

    def question(self, original: Floats) -> ClassTarget:
        return ClassTarget(int(original.argmax()), None, self.verdict.head.kind == "multi-label")


def skip_failures(
    explain: Callable[[list[T]], list[Row]], items: dict[str, T], problems: dict[str, str]
) -> list[Row]:
    """An item on which the model fails joins the `problems`, and costs no other its place."""
    try:
        return explain([*items.values()]) if items else []
    except InputError as error:
        if len(items) == 1:
            problems |= dict.fromkeys(items, str(error))
            return []
    return [
        row for key, each in items.items() for row in skip_failures(explain, {key: each}, problems)
    ]


def run_batched(inquiries: Sequence[Inquiry[T]], run: Callable[[list[T]], Floats]) -> list[Row]:
    """Each round runs together whatever all the inquiries ask for."""
    rows: dict[int, Row] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(inquiries)))
    while answers:
        asked: dict[int, list[T]] = {}
        for at, answer in answers.items():
            try:
                asked[at] = inquiries[at].send(answer)
            except StopIteration as end:
                rows[at] = end.value
        variants = [variant for each in asked.values() for variant in each]
        ends = np.cumsum([*map(len, asked.values())], dtype=int)
        found = np.split(run(variants), ends[:-1]) if asked else []
        answers = dict(zip(asked, found, strict=True))
    return [rows[at] for at in range(len(inquiries))]


def measured(question: ClassTarget, before: Floats, after: Floats, influence: Floats) -> Row:
    """The figures of an item's features, each a list."""
    target = question.target
    many = len(before) > 2
    return {
        "answer": target,
        "probability": float(np.exp(before[target])),
        "influence": influence,
        "ir": indices.ir(before, after, target),
        "irp": indices.irp(before, after, target),
        "npir": indices.npir(before[target], after[:, target]),
        "npirp": indices.npirp(before, after, target) if many else np.full(len(after), np.nan),
    }
