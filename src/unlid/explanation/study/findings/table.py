"""One model's stored explanations, side by side with the items and their labels."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.special import logit

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.study.items import Collection
from unlid.explanation.study.result import Example
from unlid.explanation.study.shards import Shards
from unlid.explanation.study.truth import true_classes
from unlid.models.labels import Labels

LONGEST_TEXT = 20_000  # Characters that an example keeps.

_COLUMNS = {
    "photos": ["share", "ir", "irp", "npirp", "painted"],
    "texts": [
        "word",
        "ir",
        "irp",
        "npirp",
        "strongest_npir",
        "strongest_words",
        "strongest_phrases",
        "is_cut",
    ],
}


@dataclass(frozen=True)
class Occurrences:
    """Each row is one pattern in one item."""

    names: list[str]
    kinds: list[Any]
    pattern: Integers
    item: Integers
    influence: Floats
    npirp: Floats
    weight: Floats  # What patterns are ranked by, once summed.
    leads: Flags
    chance: Floats | None = None  # Of a concept's leading, were a region picked at random.
    is_needed: Flags | None = None  # Whether the probability falls plainly without a concept.
    area: Floats | None = None  # The share of the photo that a concept covers.


class StudyTable:
    """A row for each explained item, with its answer, its true class and its features' figures."""

    def __init__(
        self, collection: Collection, shards: Shards, labels: Labels, skipped: Container[int]
    ) -> None:
        self.collection, self.shards, self.labels = collection, shards, labels
        self.places = [at for at in range(len(collection.items)) if at not in skipped]
        self.items = [collection.items[at] for at in self.places]
        self.keys = [item.key for item in self.items]
        columns = ["answer", "probability", "influence", "npir", *_COLUMNS[collection.medium]]
        self.columns = shards.table(self.keys, columns)
        self.answers: Integers = self.columns["answer"].to_numpy().astype(np.int64)
        self.probability: Floats = self.columns["probability"].to_numpy()
        self.given = [collection.labels[at] for at in self.places]
        self.truth, self.notes = true_classes(self.given, labels)
        self.is_labelled: Flags = self.truth >= 0
        self.is_wrong: Flags = self.is_labelled & (self.truth != self.answers)
        self.feature_names: pa.Array = pa.array([])  # Set once the patterns are known.

    def __len__(self) -> int:
        return len(self.items)

    def flat(self, column: str) -> NDArray[Any]:
        """A figure of every feature of every item."""
        return np.asarray(self.columns[column].combine_chunks().flatten())

    @cached_property
    def starts(self) -> Integers:
        """Where each item's features begin among those, and where the last ones end."""
        lengths = self.columns["influence"].combine_chunks().value_lengths()
        return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])

    @cached_property
    def group_ids(self) -> Integers:
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @cached_property
    def strongest(self) -> Integers:
        """Each item's most influential feature, which need not be its first."""
        return np.lexsort((-self.flat("influence"), self.group_ids))[self.starts[:-1]]

    @cached_property
    def removal_effects(self) -> Floats:
        """What the answer's log-odds lose when each feature is taken out of its own item."""
        before = self.probability[self.group_ids]
        return log_odds(before) - log_odds(before / self.flat("ir"))

    @cached_property
    def painting_effects(self) -> Floats:
        """The same for each photo's strongest region, painted over. NaN in an earlier format."""
        return log_odds(self.probability) - log_odds(self.columns["painted"].to_numpy())

    def label(self, at: int) -> str | None:
        return self.labels[self.truth[at]] if self.is_labelled[at] else self.given[at]

    def singles(self, chosen: Sequence[int]) -> list[Example]:
        rows = self.shards.table([self.keys[at] for at in chosen]).to_pylist()
        return [self._single(at, row) for at, row in zip(chosen, rows, strict=True)]

    def _single(self, at: int, row: dict[str, Any]) -> Example:
        edges = row.get("strongest_spans", [])
        names = self.feature_names[self.starts[at] : self.starts[at + 1]].to_pylist()
        return Example(
            self.items[at].name,
            self.labels[row["answer"]],
            row["probability"],
            self.label(at),
            not self.is_wrong[at] if self.is_labelled[at] else None,
            tuple(name or "" for name in names),
            tuple(row["influence"]),
            self.items[at].content[:LONGEST_TEXT] if edges else "",
            tuple(zip(edges[::2], edges[1::2], strict=True)),
            row.get("thumbnail", b""),
            row.get("regions", b""),
        )


def log_odds(probabilities: Floats) -> Floats:
    """Finite, even for a probability that was rounded to 0 or 1."""
    return np.asarray(logit(np.clip(probabilities, 1e-300, 1 - 1e-15)))
