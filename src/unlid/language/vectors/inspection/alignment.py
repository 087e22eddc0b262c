"""Cross-lingual alignment of word vectors, evaluated by bilingual lexicon induction."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, get_args

import numpy as np

from unlid import progress
from unlid.errors import InputError, check_choice, checked_seed
from unlid.estimates import Estimate, Integers, proportion
from unlid.files.tables.arguments import several, share
from unlid.language.choices import AlignmentMethod
from unlid.language.vectors.embeddings import Embeddings, PathLike, normalize
from unlid.language.vectors.inspection import mapping
from unlid.language.vectors.inspection.lists import read_rows
from unlid.language.vectors.subwords import Matrix
from unlid.report.blocks import Column, Report, Section, Table
from unlid.report.numbers import tenths
from unlid.report.ranges import worded
from unlid.report.result import Result

MAX_CANDIDATES = 200_000  # Target words searched. More find rarer translations, and take longer.

_TOP = 5  # Translations listed for a word.
_EXAMPLES = 12  # Held-out words that the report shows.
_MIN_TRAINING_WORDS = 5


@dataclass(frozen=True)
class Translation:
    """One word's translations.

    Attributes:
        word: The source word.
        found: The nearest target words by CSLS, best first.
        listed: Its translations in the dictionary.
    """

    word: str
    found: tuple[str, ...]
    listed: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Spaces:
    """Both languages in the shared space. They are not saved with the result.

    Attributes:
        mapped: The source vectors.
        weighting: The re-weighting that was applied to the target vectors.
        target: The target vectors.
        hubs: The CSLS penalty of each candidate target word.
    """

    mapped: Embeddings
    weighting: Matrix
    target: Embeddings
    hubs: Matrix

    def nearest(self, rows: Matrix, top: int) -> Integers:
        return mapping.csls_nearest(rows, self.target.matrix[: len(self.hubs)], self.hubs, top)


@dataclass(frozen=True, eq=False, repr=False)
class Alignment(Result):
    """A mapping from one language's vectors to another's, with its held-out precision.

    Attributes:
        source: The source vectors' name.
        target: The target vectors' name.
        method: "procrustes" or "least-squares".
        seed: The seed of the held-out split.
        listed: The number of pairs in the dictionary.
        covered: The number of those whose words both have vectors.
        trained: The number of pairs that the mapping was fitted on.
        held_out: The number of source words kept for the test, with all their pairs.
        precision_at_1: The fraction of those whose first translation is right.
        precision_at_5: The fraction with a right one among the first five.
        examples: Translations of some held-out words.
        translations: Translations of the words given as `translate`.
        mapped: The source `Vectors` in the target's space. A result loaded from JSON has none.
    """

    kind: ClassVar[str] = "word-alignment"
    format: ClassVar[int] = 1

    source: str
    target: str
    method: str
    seed: int
    listed: int
    covered: int
    trained: int
    held_out: int
    precision_at_1: Estimate
    precision_at_5: Estimate
    examples: tuple[Translation, ...]
    translations: tuple[Translation, ...]

    @property
    def mapped(self) -> Any:
        """The source language's `Vectors`, in the target's space."""
        # The class is the source's. It cannot be named here, since `Vectors` imports this module.
        spaces = self._spaces
        # Re-weighting the source a second time lets the target's vectors stay as they are.
        return spaces.mapped.with_matrix(normalize(spaces.mapped.matrix @ spaces.weighting))

    def translate(self, word: str, top: int = _TOP) -> list[str]:
        """The `top` nearest target words by CSLS, best first."""
        spaces = self._spaces
        return [
            spaces.target.words[row] for row in spaces.nearest(spaces.mapped[word][None], top)[0]
        ]

    @property
    def _spaces(self) -> _Spaces:
        if not isinstance(spaces := getattr(self, "_live", None), _Spaces):
            raise InputError("A saved alignment holds no vectors. Save `mapped`, or align again.")
        return spaces

    def report(self) -> Report:
        finding = "No words were held out, so the mapping is untested."
        summary = [
            f"Of the {self.listed:,} listed pairs, {self.covered:,} have vectors in both "
            "languages, "
            f"and {self.trained:,} of those gave the mapping, by {self.method}."
        ]
        if self.held_out:
            finding = (
                f"The first translation is right for {worded(self.precision_at_1, tenths)} of "
                f"{self.held_out:,} held-out words."
            )
            summary.insert(
                0, f"One of the first five is right for {worded(self.precision_at_5, tenths)}."
            )
        sections = [
            Section(title, [_table(rows, title)])
            for title, rows in (("Translated", self.translations), ("Held out", self.examples))
            if rows
        ]
        return Report(f"{self.source} to {self.target}", finding, summary, [], sections)


def _table(rows: Sequence[Translation], title: str) -> Table:
    return Table(
        [
            Column(title, [row.word for row in rows]),
            Column("Nearest", [", ".join(row.found) for row in rows]),
            Column("In the list", [", ".join(row.listed) or "–" for row in rows]),
        ]
    )


def align(
    source: Embeddings,
    target: Embeddings,
    pairs: PathLike | Iterable[Sequence[str]],
    method: AlignmentMethod,
    held_out: float,
    translate: str | Sequence[str],
    seed: int,
) -> Alignment:
    check_choice("method", method, get_args(AlignmentMethod))
    generator, asked = np.random.default_rng(checked_seed(seed)), several(translate)
    for word in asked:  # Only the vocabulary is mapped, so subwords are of no help.
        source.row(word)
    files = [Path(pairs).expanduser()] if isinstance(pairs, str | os.PathLike) else []
    given = (
        [row for _, row in read_rows(files[0])] if isinstance(pairs, str | os.PathLike) else pairs
    )
    listed = [*dict.fromkeys(tuple(pair) for pair in given)]
    gold = _gold_translations(source, target, listed)
    words = generator.permutation(sorted(gold))
    tested, trained = np.split(words, [round(share("held_out", held_out) * len(words))])
    if len(trained) < _MIN_TRAINING_WORDS:
        raise InputError(
            f"Only {len(trained)} listed words are left to learn from. Each line must be a word of "
            f"{source.name} and then one of {target.name}."
        )
    progress.step("Aligning")
    source_rows, target_rows = mapping.centred(source), mapping.centred(target)
    train_pairs = np.array([(word, translation) for word in trained for translation in gold[word]])
    fit = mapping.procrustes if method == "procrustes" else mapping.least_squares
    maps = fit(source_rows, target_rows, train_pairs)
    mapped, target_rows = normalize(source_rows @ maps[0]), normalize(target_rows @ maps[1])
    spaces = _Spaces(
        source.with_matrix(mapped, [*target.inputs, *files]),
        maps[1],
        target.with_matrix(target_rows),
        mapping.hubness(target_rows[:MAX_CANDIDATES], mapped),
    )
    retrieved = spaces.nearest(mapped[tested], _TOP)
    hits = np.array(
        [np.isin(row, gold[word]) for word, row in zip(tested, retrieved, strict=True)]
    ).reshape(retrieved.shape)

    def translation(word: str) -> Translation:
        (rows,) = spaces.nearest(spaces.mapped[word][None], _TOP)
        listed_rows = gold.get(source.row(word), [])
        return Translation(
            word,
            *(tuple(target.words[index] for index in indices) for indices in (rows, listed_rows)),
        )

    result = Alignment(
        source.name,
        target.name,
        method,
        seed,
        len(listed),
        sum(map(len, gold.values())),
        len(train_pairs),
        len(tested),
        proportion(hits[:, :1].sum(), len(tested)),
        proportion(hits.any(1).sum(), len(tested)),
        tuple(translation(source.words[row]) for row in np.sort(tested[:_EXAMPLES])),
        tuple(map(translation, asked)),
    )
    object.__setattr__(result, "_live", spaces)
    result.protect(*spaces.mapped.inputs)
    return result


def _gold_translations(
    source: Embeddings, target: Embeddings, listed: Sequence[tuple[str, ...]]
) -> dict[int, list[int]]:
    """For each source row in the dictionary, the rows of its translations. Phrases are skipped."""
    gold: dict[int, list[int]] = defaultdict(list)
    for word, translation in (pair for pair in listed if len(pair) == 2):
        row, other = source.find(word), target.find(translation)
        if row is not None and other is not None and other not in gold[row]:
            gold[row].append(other)
    return dict(gold)
