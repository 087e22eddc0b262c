"""Scores on analogy questions and on people's judgements of similarity."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from unlid.errors import InputError, whole_number
from unlid.estimates import UNDEFINED, Estimate, Flags, Floats, Integers, Z, proportion
from unlid.files.tables.spelling import to_number
from unlid.files.texts import printable
from unlid.language.corpus.tokens import folded
from unlid.language.vectors.embeddings import Embeddings, PathLike, first_rows, unit
from unlid.language.vectors.inspection.lists import read_rows
from unlid.language.vectors.inspection.nearest import products
from unlid.report.blocks import Block, Column, Folded, Report, Section, Table
from unlid.report.numbers import decimals, listing, tenths
from unlid.report.ranges import ranged
from unlid.report.result import Result

Rows = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Score:
    name: str
    task: Literal["analogies", "similarities"]
    score: Estimate  # The share that is right, or Spearman's correlation.
    covered: int  # Questions or pairs whose words are all known. The score is over these.
    total: int
    sections: tuple["Score", ...] = ()

    def shown(self, value: float | None) -> str:
        return tenths(value) if self.task == "analogies" else decimals(value)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Result):
    kind: ClassVar[str] = "word-evaluation"
    format: ClassVar[int] = 1

    source: str
    max_words: int
    scores: tuple[Score, ...]

    def report(self) -> Report:
        parts = [
            f"{each.shown(each.score.value)} on {each.name} (covering "
            f"{each.covered / each.total:.0%})"
            for each in self.scores
        ]
        summary = ["Each score counts only the questions or pairs whose words are all known."]
        tasks = {each.task for each in self.scores}
        if "analogies" in tasks:
            summary.append(
                f"For analogies it is the share answered rightly, among the {self.max_words:,} "
                "commonest words."
            )
        if "similarities" in tasks:
            summary.append("For similarities it is the rank correlation with people's judgements.")
        blocks: list[Block] = [_table("File", self.scores)]
        blocks += [
            Folded(each.name, [_table("Section", each.sections)], True)
            for each in self.scores
            if each.sections
        ]
        return Report(
            self.source, f"The vectors score {listing(parts)}.", summary, [], [Section("", blocks)]
        )


def _table(title: str, scores: Sequence[Score]) -> Table:
    return Table(
        [
            Column(title, [each.name for each in scores]),
            Column("Score", [ranged(each.score, each.shown, scale=(0, 1)) for each in scores]),
            Column("Covered", [f"{each.covered:,} of {each.total:,}" for each in scores], True),
        ]
    )


def evaluate(
    vectors: Embeddings, files: PathLike | Sequence[PathLike], max_words: int
) -> Evaluation:
    max_words = min(len(vectors), whole_number("max_words", max_words, 4, 10**9))
    paths = [
        Path(each).expanduser()
        for each in ([files] if isinstance(files, str | os.PathLike) else files)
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
    """By 3CosAdd. Letter case counts neither in a question nor in its answer."""
    keys = [*map(folded, vectors.words[:max_words])]
    known = first_rows(keys)
    titles, owners, asked = [""], [], []
    for line, row in rows:
        if row[0].startswith(":"):
            titles.append(" ".join(row).lstrip(": "))
        elif len(row) == 4:
            owners.append(len(titles) - 1)
            asked += row
        else:
            raise InputError(
                f"Line {line:,} of {name} is neither four words nor two words and a number."
            )
    if not owners:
        raise InputError(f"{name} holds no questions.")
    places = {word: known.get(folded(word), -1) for word in set(asked)}
    questions, sections = np.array([*map(places.get, asked)]).reshape(-1, 4), np.array(owners)
    covered, right = questions.min(1) >= 0, np.zeros(len(questions), dtype=bool)
    right[covered] = _answered(
        vectors, questions[covered], np.array([known[each] for each in keys])
    )

    def score(title: str, chosen: Flags, parts: tuple[Score, ...] = ()) -> Score:
        count = int(covered[chosen].sum())
        return Score(
            title,
            "analogies",
            proportion(right[chosen].sum(), count),
            count,
            int(chosen.sum()),
            parts,
        )

    parts = tuple(score(titles[each], sections == each) for each in np.unique(sections) if each)
    return score(name, sections >= 0, parts)


def _answered(vectors: Embeddings, questions: Integers, firsts: Integers) -> Flags:
    """`firsts` has, for each word, the first one that differs from it only in letter case."""
    units, right = vectors.units(slice(len(firsts))), np.zeros(len(questions), dtype=bool)
    variants = np.flatnonzero(firsts != np.arange(len(firsts)))
    wanted = units[questions[:, 1]] - units[questions[:, 0]] + units[questions[:, 2]]
    for rows, scores in products(wanted, units):
        for given in questions[rows, :3].T:
            scores[np.arange(len(scores)), given] = -np.inf
            asking, places = np.nonzero(given[:, None] == firsts[variants])
            scores[asking, variants[places]] = -np.inf
        right[rows] = firsts[scores.argmax(1)] == questions[rows, 3]
    return right


def _similarities(vectors: Embeddings, rows: Rows, name: str) -> Score:
    """The first number after the two words is their rating. Lines above the first are titles."""
    pairs, ratings, total = [], [], 0
    for line, row in rows:
        if (rating := _rating(row)) is None:
            if total:
                raise InputError(f"Line {line:,} of {name} is not two words and a number.")
            continue
        total += 1
        first, second = vectors.get(row[0]), vectors.get(row[1])
        if first is not None and second is not None:
            pairs.append(unit(first) @ unit(second))
            ratings.append(rating)
    return Score(
        name, "similarities", _spearman(np.array(pairs), np.array(ratings)), len(pairs), total
    )


def _spearman(first: Floats, second: Floats) -> Estimate:
    """With Bonett and Wright's interval."""
    if len(first) < 4 or not (np.ptp(first) and np.ptp(second)):
        return UNDEFINED
    value = float(np.corrcoef(_ranks(first), _ranks(second))[0, 1])
    middle = math.atanh(value * (1 - 1e-12))
    reach = Z * math.sqrt((1 + value**2 / 2) / (len(first) - 3))
    return Estimate(value, math.tanh(middle - reach), math.tanh(middle + reach))


def _ranks(values: Floats) -> Floats:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[places])
