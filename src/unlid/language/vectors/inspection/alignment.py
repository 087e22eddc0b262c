"""Aligning two languages, and translating between them."""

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
from unlid.language.vectors.embeddings import Embeddings, PathLike, unit
from unlid.language.vectors.inspection import mapping
from unlid.language.vectors.inspection.lists import read_rows
from unlid.language.vectors.subwords import Matrix
from unlid.report.blocks import Column, Report, Section, Table
from unlid.report.numbers import tenths
from unlid.report.ranges import worded
from unlid.report.result import Result

MAX_CANDIDATES = 200_000

_TOP = 5
_EXAMPLES = 12
_FEWEST = 5


@dataclass(frozen=True)
class Translation:
    word: str
    found: tuple[str, ...]  # The best first.
    listed: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Spaces:
    mapped: Embeddings
    weighting: Matrix  # What the target's vectors were multiplied by.
    target: Embeddings
    hubs: Matrix

    def nearest(self, rows: Matrix, top: int) -> Integers:
        return mapping.retrieve(rows, self.target.matrix[: len(self.hubs)], self.hubs, top)


@dataclass(frozen=True, eq=False, repr=False)
class Alignment(Result):
    kind: ClassVar[str] = "word-alignment"
    format: ClassVar[int] = 1

    source: str
    target: str
    method: str
    seed: int
    listed: int  # Pairs in the list.
    covered: int  # Of those, the ones whose words both have vectors.
    trained: int
    held_out: int  # Source words, none of whose pairs were trained on.
    precision_at_1: Estimate
    precision_at_5: Estimate
    examples: tuple[Translation, ...]  # Held out.
    translations: tuple[Translation, ...]  # Asked for.

    @property
    def mapped(self) -> Any:
        """The source language's `Vectors`, in the target's space."""
        # The class is the source's. It cannot be named here, since `Vectors` imports this module.
        spaces = self._spaces
        # Re-weighting the source a second time lets the target's vectors stay as they are.
        return spaces.mapped.with_matrix(unit(spaces.mapped.matrix @ spaces.weighting))

    def translate(self, word: str, top: int = _TOP) -> list[str]:
        spaces = self._spaces
        return [spaces.target.words[at] for at in spaces.nearest(spaces.mapped[word][None], top)[0]]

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
            Column(title, [each.word for each in rows]),
            Column("Nearest", [", ".join(each.found) for each in rows]),
            Column("In the list", [", ".join(each.listed) or "–" for each in rows]),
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
    listed = [*dict.fromkeys(tuple(each) for each in given)]
    answers = _answers(source, target, listed)
    words = generator.permutation(sorted(answers))
    tested, trained = np.split(words, [round(share("held_out", held_out) * len(words))])
    if len(trained) < _FEWEST:
        raise InputError(
            f"Only {len(trained)} listed words are left to learn from. Each line must be a word of "
            f"{source.name} and then one of {target.name}."
        )
    progress.step("Aligning")
    ours, theirs = mapping.centred(source), mapping.centred(target)
    known = np.array([(word, each) for word in trained for each in answers[word]])
    fit = mapping.procrustes if method == "procrustes" else mapping.least_squares
    maps = fit(ours, theirs, known)
    mapped, theirs = unit(ours @ maps[0]), unit(theirs @ maps[1])
    spaces = _Spaces(
        source.with_matrix(mapped, [*target.inputs, *files]),
        maps[1],
        target.with_matrix(theirs),
        mapping.hubness(theirs[:MAX_CANDIDATES], mapped),
    )
    found = spaces.nearest(mapped[tested], _TOP)
    hits = np.array(
        [np.isin(row, answers[word]) for word, row in zip(tested, found, strict=True)]
    ).reshape(found.shape)

    def translation(word: str) -> Translation:
        (rows,) = spaces.nearest(spaces.mapped[word][None], _TOP)
        own = answers.get(source.row(word), [])
        return Translation(word, *(tuple(target.words[at] for at in each) for each in (rows, own)))

    result = Alignment(
        source.name,
        target.name,
        method,
        seed,
        len(listed),
        sum(map(len, answers.values())),
        len(known),
        len(tested),
        proportion(hits[:, :1].sum(), len(tested)),
        proportion(hits.any(1).sum(), len(tested)),
        tuple(translation(source.words[each]) for each in np.sort(tested[:_EXAMPLES])),
        tuple(map(translation, asked)),
    )
    object.__setattr__(result, "_live", spaces)
    result.protect(*spaces.mapped.inputs)
    return result


def _answers(
    source: Embeddings, target: Embeddings, listed: Sequence[tuple[str, ...]]
) -> dict[int, list[int]]:
    """For each source row in the list, the rows of its translations. Phrases have none."""
    found: dict[int, list[int]] = defaultdict(list)
    for ours, theirs in (each for each in listed if len(each) == 2):
        row, other = source.find(ours), target.find(theirs)
        if row is not None and other is not None and other not in found[row]:
            found[row].append(other)
    return dict(found)
