"""The perplexity of a corpus under one model or several, computed a block at a time."""

import math
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

from unlid import progress
from unlid.errors import InputError
from unlid.estimates import Estimate, Flags, Floats, Mean
from unlid.files.tables.writing import unused_name
from unlid.language.models.base import TokenModel
from unlid.language.models.scores import BATCH_TOKENS, ModelScore, Scores
from unlid.language.models.texts import check_not_text, open_text
from unlid.language.models.vocabulary import Token

_EXCERPT_LENGTH = 1500  # Characters whose surprisal is stored. More make a longer report.
_MAX_LOSS = 700  # Nats. Its exponential is still a finite float.
_RETOKENIZED_NOTE = (
    "The model was trained on prepared text, and this text is plain. Its punctuation was split "
    "off, marks that the model does not know were skipped, and letter case was ignored."
)
_FIRST_TOKEN_NOTE = "{} adds no start token to a text, so the first token is given, not scored."
_CLOSED_NOTE = (
    "{} has no probability for unknown words, so its perplexity is that of the words it knows."
)


def score(
    models: Sequence[TokenModel], source: Any, text: str | None, encoding: str | None
) -> Scores:
    check_not_text(source)
    corpus, strict = open_text(source, text, encoding)
    # For each model, its own accumulator and then those of its members.
    by_model = [[*map(_Accumulator, (model, *model.members))] for model in models]
    excerpt, characters = None, 0
    for block, following in pairwise(chain(corpus.blocks, [None])):
        block = block or ""
        lines = block if following is not None else block.rstrip(" \t\r\n") + "\n"
        if excerpt is None and block.strip():
            excerpt = _excerpt(lines)
        for model, accumulators in zip(models, by_model, strict=True):
            progress.step(f"Scoring with {model.name}: {characters:,} characters done")
            ids = model.encode(lines if model.reads_lines else block, strict=strict)
            given = int(not model.scores_first_token)
            if len(ids) <= given:
                continue
            is_first = not accumulators[0].count
            shown = model.token_spans(excerpt, strict=strict) if is_first and excerpt else []
            is_unknown = ids == model.unknown
            rows = model.log_probabilities_with_members(ids)
            for accumulator, log_probs in zip(accumulators, rows, strict=True):
                accumulator.add(log_probs[given:], is_unknown[given:], shown[given:])
        characters += len(block)
    accumulators = [accumulator for group in by_model for accumulator in group]
    unscored = [a.model for a in accumulators if not (a.count or a.model.scores_first_token)]
    if excerpt is not None and unscored:
        raise InputError(f"{_FIRST_TOKEN_NOTE.format(unscored[0].name)} Give a longer text.")
    if excerpt is None or not all(accumulator.count for accumulator in accumulators):
        raise InputError(f"{corpus.name} holds no words.")
    scores, notes = _model_scores(accumulators), [*corpus.notes]
    if not strict and any(accumulator.model.is_pretokenized for accumulator in accumulators):
        notes.append(_RETOKENIZED_NOTE)
    notes += [_FIRST_TOKEN_NOTE.format(m.name) for m in models if not m.scores_first_token]
    notes += [_CLOSED_NOTE.format(a.model.name) for a in accumulators if a.skipped_count]
    result = Scores(
        source=corpus.name,
        perplexity=float(scores[0].perplexity.value or math.inf),
        unknown_rate=scores[0].unknown_rate,
        excerpt=excerpt or "",
        models=scores,
        notes=tuple(notes),
    )
    result.protect(*corpus.files, *(path for model in models for path in model.inputs))
    return result


def _excerpt(block: str) -> str:
    """The start of the block, cut between two words."""
    start = block[:_EXCERPT_LENGTH]
    return start if len(block) <= _EXCERPT_LENGTH else start.rpartition(" ")[0] or start


def _model_scores(accumulators: list["_Accumulator"]) -> tuple[ModelScore, ...]:
    """Models with the same vocabulary and token count get the same group, and can be compared."""
    scores: list[ModelScore] = []
    groups: dict[object, int] = {}
    for accumulator in accumulators:
        words = frozenset(accumulator.model.words) if len(accumulators) > 1 else None
        group = groups.setdefault(
            (words, accumulator.count, accumulator.skipped_count), len(groups)
        )
        name = unused_name(accumulator.model.name, [earlier.name for earlier in scores])
        scores.append(accumulator.score(name, group))
    return tuple(scores)


class _Accumulator:
    """The running log-likelihood of one model."""

    def __init__(self, model: TokenModel) -> None:
        self.model, self.count = model, 0
        self.skipped_count = 0  # Unknown words that a closed vocabulary cannot score.
        self._unknown_count = 0
        self._unknown_log_prob = 0.0
        self._batches: list[Floats] = []  # Two rows each: summed log-probabilities, and lengths.
        self._surprisal: list[tuple[int, int, float, bool]] = []

    def add(self, log_probs: Floats, is_unknown: Flags, shown: list[Token]) -> None:
        """Add a block. `shown` are its leading tokens that lie in the excerpt."""
        if not np.isfinite(log_probs).all():
            raise InputError(
                f"{self.model.name} gives NaN or infinity. Check that its file is whole."
            )
        if self.model.is_closed_vocabulary:
            scored = log_probs[~is_unknown]
            self.skipped_count += len(log_probs) - len(scored)
        else:
            scored = log_probs
            self._unknown_log_prob += float(log_probs[is_unknown].sum())
        starts = np.arange(0, len(scored), BATCH_TOKENS)
        lengths = np.diff(starts, append=len(scored))
        self._batches.append(np.array([np.add.reduceat(scored, starts), lengths]))
        self.count += len(log_probs)
        self._unknown_count += int(is_unknown.sum())
        surprisal = (-log_probs[: len(shown)] / math.log(2)).round(2).tolist()
        rows = zip(shown, surprisal, is_unknown[: len(shown)].tolist(), strict=False)
        self._surprisal += [(start, end, bits, unknown) for (start, end, _), bits, unknown in rows]

    def score(self, name: str, group: int) -> ModelScore:
        sums, lengths = np.concatenate(self._batches, 1)
        loss = (Mean.of(-sums) / Mean.of(lengths)).estimate((0, _MAX_LOSS))
        known_perplexity = None
        if known_count := self.count - self._unknown_count:
            known_loss = (self._unknown_log_prob - sums.sum()) / known_count
            known_perplexity = math.exp(min(_MAX_LOSS, known_loss))
        return ModelScore(
            name=name,
            vocabulary=group,
            words=len(self.model.words),
            tokens=self.count,
            perplexity=Estimate(
                *(None if nats is None else math.exp(nats) for nats in loss.figures)
            ),
            unknown_rate=self._unknown_count / self.count,
            known_perplexity=known_perplexity,
            surprise=tuple(self._surprisal),
        )
