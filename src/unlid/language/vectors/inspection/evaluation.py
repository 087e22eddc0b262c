"""Benchmarks for word vectors: analogy accuracy, and correlation with similarity ratings."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from unlid.errors import InputError, checked_int
from unlid.estimates import UNDEFINED, Estimate, Flags, Floats, Integers, Z, proportion
from unlid.files.tables.spelling import to_number
from unlid.files.texts import printable
from unlid.language.corpus.tokens import fold_case
from unlid.language.vectors.embeddings import Embeddings, PathLike, first_rows, normalize
from unlid.language.vectors.inspection.lists import read_rows
from unlid.language.vectors.inspection.nearest import batched_dot
from unlid.report.blocks import Block, Column, Folded, Report, Section, Table
from unlid.report.numbers import decimals, listing, tenths
from unlid.report.ranges import ranged
from unlid.report.result import Result

Rows = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Score:
    """The score on one benchmark file, or on a section of it.

    Attributes:
        name: The file's or the section's name.
        task: "analogies" or "similarities".
        score: The accuracy, or Spearman's correlation, with its 95% interval.
        covered: The number of questions or pairs with no out-of-vocabulary word. The score is over
            these.
        total: The number of questions or pairs in the file.
        sections: The scores of an analogy file's sections.
    """

    name: str
    task: Literal["analogies", "similarities"]
    score: Estimate
    covered: int
    total: int
    sections: tuple["Score", ...] = ()

    def shown(self, value: float | None) -> str:
        return tenths(value) if self.task == "analogies" else decimals(value)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Result):
    """Scores of word vectors on benchmark files.

    Attributes:
        source: The vectors' name.
        max_words: The number of most frequent words among which analogies were answered.
        scores: A score for each file.
    """

    kind: ClassVar[str] = "word-evaluation"
    format: ClassVar[int] = 1

    source: str
    max_words: int
    scores: tuple[Score, ...]

    def report(self) -> Report:
        parts = [
            f"{score.shown(score.score.value)} on {score.name} (covering "
            f"{score.covered / score.total:.0%})"
            for score in self.scores
        ]
        summary = ["Each score counts only the questions or pairs whose words are all known."]
        tasks = {score.task for score in self.scores}
        if "analogies" in tasks:
            summary.append(
                f"For analogies it is the share answered rightly, among the {self.max_words:,} "
                "commonest words."
            )
        if "similarities" in tasks:
            summary.append("For similarities it is the rank correlation with people's judgements.")
        blocks: list[Block] = [_table("File", self.scores)]
        blocks += [
            Folded(score.name, [_table("Section", score.sections)], True)
            for score in self.scores
            if score.sections
        ]
        return Report(
            self.source, f"The vectors score {listing(parts)}.", summary, [], [Section("", blocks)]
        )


def _table(title: str, scores: Sequence[Score]) -> Table:
    return Table(
        [
            Column(title, [score.name for score in scores]),
            Column("Score", [ranged(score.score, score.shown, scale=(0, 1)) for score in scores]),
            Column("Covered", [f"{score.covered:,} of {score.total:,}" for score in scores], True),
        ]
    )


def evaluate(
    vectors: Embeddings, files: PathLike | Sequence[PathLike], max_words: int
) -> Evaluation:
    max_words = min(len(vectors), checked_int("max_words", max_words, 4, 10**9))
    paths = [
        Path(file).expanduser()
        for file in ([files] if isinstance(files, str | os.PathLike) else files)
    ]
    if not paths:
        raise InputError("Give a file of analogies, or of word pairs with their similarity.")
    scores = []
    for path in paths:
        rows, name = read_rows(path), printable(path.name)
        rated = sum(_rating(row) is not None for _, row in rows[:100])
        is_rated = 2 * rated > len(rows[:100])
        scores.append(
            _similarities(vectors, rows, name)
            if is_rated
            else _analogies(vectors, rows, name, max_words)
        )
    result = Evaluation(vectors.name, max_words, tuple(scores))
    result.protect(*vectors.inputs, *paths)
    return result


def _rating(row: list[str]) -> float | None:
    """The first number after a row's two words, with a decimal point or comma."""
    numbers = (to_number(cell.replace(",", ".")) for cell in row[2:])
    return next((number for number in numbers if number is not None), None)


def _analogies(vectors: Embeddings, rows: Rows, name: str, max_words: int) -> Score:
    """Accuracy by 3CosAdd, ignoring letter case in both questions and answers."""
    keys = [*map(fold_case, vectors.words[:max_words])]
    known = first_rows(keys)
    titles, section_ids, asked = [""], [], []
    for line, row in rows:
        if row[0].startswith(":"):
            titles.append(" ".join(row).lstrip(": "))
        elif len(row) == 4:
            section_ids.append(len(titles) - 1)
            asked += row
        else:
            raise InputError(
                f"Line {line:,} of {name} is neither four words nor two words and a number."
            )
    if not section_ids:
        raise InputError(f"{name} holds no questions.")
    word_rows = {word: known.get(fold_case(word), -1) for word in set(asked)}
    questions = np.array([*map(word_rows.get, asked)]).reshape(-1, 4)
    sections = np.array(section_ids)
    covered, is_correct = questions.min(1) >= 0, np.zeros(len(questions), dtype=bool)
    is_correct[covered] = _solve_analogies(
        vectors, questions[covered], np.array([known[key] for key in keys])
    )

    def score(title: str, chosen: Flags, parts: tuple[Score, ...] = ()) -> Score:
        count = int(covered[chosen].sum())
        return Score(
            title,
            "analogies",
            proportion(is_correct[chosen].sum(), count),
            count,
            int(chosen.sum()),
            parts,
        )

    parts = tuple(
        score(titles[section], sections == section) for section in np.unique(sections) if section
    )
    return score(name, sections >= 0, parts)


def _solve_analogies(vectors: Embeddings, questions: Integers, canonical: Integers) -> Flags:
    """Whether each question is answered correctly. The question's own words are excluded.

    `canonical` has, for each word, the first row that differs from it at most in letter case.
    """
    units = vectors.normalized(slice(len(canonical)))
    is_correct = np.zeros(len(questions), dtype=bool)
    variants = np.flatnonzero(canonical != np.arange(len(canonical)))
    queries = units[questions[:, 1]] - units[questions[:, 0]] + units[questions[:, 2]]
    for rows, scores in batched_dot(queries, units):
        for given in questions[rows, :3].T:
            scores[np.arange(len(scores)), given] = -np.inf
            question_rows, matches = np.nonzero(given[:, None] == canonical[variants])
            scores[question_rows, variants[matches]] = -np.inf
        is_correct[rows] = canonical[scores.argmax(1)] == questions[rows, 3]
    return is_correct


def _similarities(vectors: Embeddings, rows: Rows, name: str) -> Score:
    """Spearman's correlation of cosines with ratings. Lines above the first rating are titles."""
    cosines, ratings, total = [], [], 0
    for line, row in rows:
        if (rating := _rating(row)) is None:
            if total:
                raise InputError(f"Line {line:,} of {name} is not two words and a number.")
            continue
        total += 1
        first, second = vectors.get(row[0]), vectors.get(row[1])
        if first is not None and second is not None:
            cosines.append(normalize(first) @ normalize(second))
            ratings.append(rating)
    return Score(
        name, "similarities", _spearman(np.array(cosines), np.array(ratings)), len(cosines), total
    )


def _spearman(first: Floats, second: Floats) -> Estimate:
    """Spearman's correlation, with Bonett and Wright's interval."""
    if len(first) < 4 or not (np.ptp(first) and np.ptp(second)):
        return UNDEFINED
    value = float(np.corrcoef(_ranks(first), _ranks(second))[0, 1])
    fisher_z = math.atanh(value * (1 - 1e-12))
    half_width = Z * math.sqrt((1 + value**2 / 2) / (len(first) - 3))
    return Estimate(value, math.tanh(fisher_z - half_width), math.tanh(fisher_z + half_width))


def _ranks(values: Floats) -> Floats:
    """Mid-ranks, up to a constant. Importing `scipy.stats` would take longer than the scoring."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[inverse])
