"""Scoring a corpus with one model or several, a block at a time."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from unlid import progress
from unlid.errors import InputError
from unlid.estimates import Estimate, Flags, Floats, Mean
from unlid.files.tables.writing import unused_name
from unlid.language.models.mixture import Mixture, opened
from unlid.language.models.model import LanguageModel, WordModel
from unlid.language.models.scores import ModelScore, Scores
from unlid.language.models.texts import open_text

_EXCERPT = 1500  # Characters.
_LARGEST = 700  # Of logarithms, so that a perplexity stays finite.
_STRETCH = 200  # Tokens that count as one observation, for the interval.


def score(
    model: LanguageModel, source: Any, text: str | None, beside: Any, encoding: str | None
) -> Scores:
    opened_text, strict = open_text(source, text, encoding)
    models = [model, *opened(beside)]
    tallies = [[_Tally(it) for it in (each, *getattr(each, "members", ()))] for each in models]
    excerpt, characters = None, 0
    for block in opened_text.blocks:
        if excerpt is None and block.strip():
            excerpt = _start_of(block := block.lstrip("\n"))
        for each, own in zip(models, tallies, strict=True):
            progress.step(f"Scoring with {each.name}: {characters:,} characters done")
            ids = each.encode(block, strict=strict)
            if not len(ids):
                continue
            located = [] if own[0].count or not excerpt else each.located(excerpt, strict=strict)
            is_unknown = ids == each.unknown
            for tally, logs in zip(own, _logs(each, ids), strict=True):
                tally.add(logs, is_unknown, located)
        characters += len(block)
    if not all(own[0].count for own in tallies):
        raise InputError(f"{opened_text.name} holds no words.")
    found = _scores([each for own in tallies for each in own])
    reads_loosely = any(
        isinstance(it.model, WordModel) and it.model.vocabulary.tokens == "spaces"
        for own in tallies
        for it in own
    )
    note = (
        "The model was trained on prepared text, and this text is plain. Its punctuation was split "
        "off, marks that the model does not know were skipped, and letter case was ignored."
    )
    result = Scores(
        opened_text.name,
        float(found[0].perplexity.value or math.inf),
        found[0].unknown_rate,
        excerpt or "",
        found,
        (*opened_text.notes, *[note] * (reads_loosely and not strict)),
    )
    result.protect(*opened_text.files, *(path for each in models for path in each.inputs))
    return result


def _start_of(block: str) -> str:
    start = block[:_EXCERPT]
    return start if len(block) <= _EXCERPT else start.rpartition(" ")[0] or start


def _logs(model: LanguageModel, ids: Any) -> Iterator[Floats]:
    """The model's, and then those of its members."""
    if isinstance(model, Mixture):
        yield model.mixed(own := model.of_members(ids))
        yield from own
    else:
        yield model.log_probabilities(ids)


def _scores(tallies: list["_Tally"]) -> tuple[ModelScore, ...]:
    found: list[ModelScore] = []
    groups: dict[object, int] = {}
    for each in tallies:
        words = frozenset(each.model.words) if len(tallies) > 1 else None
        group = groups.setdefault((words, each.count), len(groups))
        found.append(each.score(unused_name(each.model.name, [it.name for it in found]), group))
    return tuple(found)


class _Tally:
    def __init__(self, model: LanguageModel) -> None:
        self.model, self.count = model, 0
        self._unknown = 0
        self._of_unknown = 0.0
        self._stretches: list[Floats] = []  # Their sums, and their lengths.
        self._surprise: list[tuple[int, int, float, bool]] = []

    def add(self, logs: Floats, is_unknown: Flags, located: list[tuple[int, int, int]]) -> None:
        if not np.isfinite(logs).all():
            raise InputError(
                f"{self.model.name} gives NaN or infinity. Check that its file is whole."
            )
        starts = np.arange(0, len(logs), _STRETCH)
        self._stretches.append(
            np.array([np.add.reduceat(logs, starts), np.diff(starts, append=len(logs))])
        )
        self.count, self._unknown = self.count + len(logs), self._unknown + int(is_unknown.sum())
        self._of_unknown += float(logs[is_unknown].sum())
        bits = (-logs[: len(located)] / math.log(2)).round(2).tolist()
        rows = zip(located, bits, is_unknown[: len(located)].tolist(), strict=False)
        self._surprise += [(start, end, each, unknown) for (start, end, _), each, unknown in rows]

    def score(self, name: str, group: int) -> ModelScore:
        sums, lengths = np.concatenate(self._stretches, 1)
        loss, known = (
            (Mean.of(-sums) / Mean.of(lengths)).estimate((0, _LARGEST)),
            self.count - self._unknown,
        )
        return ModelScore(
            name,
            group,
            len(self.model.words),
            self.count,
            Estimate(*(None if nats is None else math.exp(nats) for nats in loss.figures)),
            self._unknown / self.count,
            math.exp(min(_LARGEST, (self._of_unknown - sums.sum()) / known)) if known else None,
            tuple(self._surprise),
        )
