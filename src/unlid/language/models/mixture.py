"""Several models over one vocabulary, as one."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.files.tables.arguments import number
from unlid.language.corpus.splitting import Ids
from unlid.language.models.files import load_language_model
from unlid.language.models.model import Follower, LanguageModel
from unlid.language.models.texts import open_text
from unlid.language.models.vocabulary import Token


class Mixture(LanguageModel):
    def __init__(self, members: Sequence[LanguageModel], weights: Floats) -> None:
        self.members, self.weights, self._first = members, weights / weights.sum(), members[0]
        self.words, self.end, self.unknown = members[0].words, members[0].end, members[0].unknown
        self.inputs = tuple(path for each in members for path in each.inputs)
        indices = [{word: at for at, word in enumerate(each.words)} for each in members]
        self._places = [np.array([each[word] for word in self.words], np.int32) for each in indices]

    @property
    def name(self) -> str:  # type: ignore[override]
        pairs = zip(self.weights, self.members, strict=True)
        return " + ".join(f"{weight:.0%} {each.name}" for weight, each in pairs)

    @property
    def spellings(self) -> list[str]:
        return self._first.spellings

    def encode(self, text: str, *, strict: bool) -> Ids:
        return self._first.encode(text, strict=strict)

    def located(self, text: str, *, strict: bool = False) -> list[Token]:
        return self._first.located(text, strict=strict)

    def context(self, text: str) -> list[int]:
        return self._first.context(text)

    def written(self, prompt: str, ids: Sequence[int]) -> str:
        return self._first.written(prompt, ids)

    def of_members(self, ids: Ids) -> Floats:
        """Members × tokens."""
        pairs = zip(self.members, self._places, strict=True)
        return np.array([each.log_probabilities(places[ids]) for each, places in pairs])

    def mixed(self, logs: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(np.logaddexp.reduce(logs + np.log(self.weights)[:, None]))

    def log_probabilities(self, ids: Ids) -> Floats:
        return self.mixed(self.of_members(ids))

    def follow(self, ids: Sequence[int]) -> Follower:
        pairs = zip(self.members, self._places, strict=True)
        followers = [(each.follow(places[list(ids)].tolist()), places) for each, places in pairs]
        logs = [next(each)[places] for each, places in followers]
        while True:
            chosen = yield self.mixed(np.array(logs))
            logs = [each.send(int(places[chosen]))[places] for each, places in followers]


def opened(given: Any) -> list[LanguageModel]:
    return [*map(load_language_model, given if isinstance(given, list) or given == () else [given])]


def mix(first: LanguageModel, others: Any, weights: Any, validation: Any) -> Mixture:
    members = [first, *opened(others)]
    for each in members[1:]:
        if set(each.words) != set(first.words):
            raise InputError(
                f"{first.name} and {each.name} know different words ({len(first.words):,} and "
                f"{len(each.words):,}), so they cannot be mixed. Train both on one corpus, with "
                "the same `min_count` and `max_words`."
            )
    if weights is not None and validation is not None:
        raise InputError("Give either `weights` or a `validation` text to fit them on.")
    shares = np.ones(len(members))
    if weights is not None:
        typed = (
            re.split(r"[,\s]+", weights.strip()) if isinstance(weights, str) else np.ravel(weights)
        )
        shares = np.array([number("weights", each) for each in typed])
        if len(shares) != len(members) or shares.min() < 0 or not shares.any():
            raise InputError(
                f"Give {len(members)} `weights` from 0 up, one for each model, as 0.3,0.7."
            )
    mixture = Mixture(members, shares)
    if validation is not None:
        text, strict = open_text(validation, None, None)
        if not len(ids := mixture.encode(next(text.blocks), strict=strict)):
            raise InputError(f"{text.name} holds no words.")
        mixture.weights = _fitted(mixture.of_members(ids))
        mixture.inputs = (*mixture.inputs, *text.files)
    return mixture


def _fitted(logs: Floats) -> Floats:
    """By expectation-maximisation."""
    chances, weights = np.exp(logs - logs.max(0)), np.full(len(logs), 1 / len(logs))
    for _ in range(500):
        before, weights = weights, weights * (chances / (weights @ chances)).mean(1)
        if np.abs(weights - before).max() < 1e-6:
            break
    return weights
