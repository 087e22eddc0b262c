"""Turning batches of items into shards. The explanations themselves are those of `explain`."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, tee
from typing import Any

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.explanation.core.engine import Steps, run_batched
from unlid.explanation.result import Explanation, Feature
from unlid.explanation.study.findings.table import StudyTable
from unlid.explanation.study.items import Item, Medium
from unlid.explanation.study.result import ShortcutSearch
from unlid.explanation.study.shards import FIGURES, Shards, to_shard
from unlid.models.classifier import Classifier
from unlid.models.pytorch.running import plain_torch

Row = dict[str, Any]


@dataclass(frozen=True)
class Explained:
    """A `shard` with a batch's items of these `keys`, and the `problems` of the rest."""

    keys: list[str]
    shard: bytes
    problems: dict[str, str]  # By key, for the items that could not be explained.


class BatchExplainer(ABC):
    """A subclass settles the model's head on a fixed sample, so that all workers agree on it."""

    medium: Medium
    runner: Classifier
    together: int  # Items whose variants share the model's batches.
    notes: tuple[str, ...] = ()

    @abstractmethod
    def predict(self, item: Item) -> Floats:
        """The log-probabilities."""

    @abstractmethod
    def _row(self, content: Any) -> Steps[Row]:
        """Explain what `_load` gave, and return what is stored of that."""

    def repeats_removal(self, item: Item, shards: Shards) -> bool:
        """Whether a perturbed input gives what was stored. A photo's cannot be rebuilt exactly."""
        return True

    def shortcuts(self, table: StudyTable, shown: Sequence[int]) -> ShortcutSearch:
        """Only photos have any."""
        return ShortcutSearch()

    def _load(self, items: Iterator[Item]) -> Iterator[Any]:
        """Each item's content, or the `InputError` that it cannot be read."""
        return (item.content for item in items)

    def explain(self, batches: Iterable[Sequence[Item]]) -> Generator[Explained]:
        """What one batch gives depends on no other."""
        batches, ahead = tee(batches)
        contents = self._load(chain.from_iterable(ahead))
        for batch in batches:
            found: dict[str, Row | InputError] = {}
            for start in range(0, len(batch), self.together):
                loaded = {item.key: next(contents) for item in batch[start:][: self.together]}
                found |= {key: own for key, own in loaded.items() if isinstance(own, InputError)}
                found |= self._skipping_failures({k: loaded[k] for k in loaded if k not in found})
            rows = [row | {"key": key} for key, row in found.items() if isinstance(row, dict)]
            problems = {key: str(row) for key, row in found.items() if not isinstance(row, dict)}
            yield Explained([row["key"] for row in rows], to_shard(rows, self.medium), problems)

    @plain_torch()
    def _skipping_failures(self, contents: dict[str, Any]) -> dict[str, Row | InputError]:
        """If the model fails on the items together, each is tried alone."""
        try:
            rows = run_batched([*map(self._row, contents.values())])
            return dict(zip(contents, rows, strict=True))
        except InputError as error:
            if len(contents) == 1:
                return dict.fromkeys(contents, error)
        return {key: self._skipping_failures({key: own})[key] for key, own in contents.items()}


def shared_columns(result: Explanation, features: Sequence[Feature]) -> Row:
    figures = {name: [getattr(feature, name) for feature in features] for name in FIGURES}
    figures["npirp"] = [float("nan") if value is None else value for value in figures["npirp"]]
    return {"answer": result.target_index, "probability": result.probability, **figures}
