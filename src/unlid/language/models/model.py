"""`unlid.LanguageModel`, and the mixture that its `mix` returns."""

import os
from collections.abc import Sequence
from functools import singledispatch
from pathlib import Path
from typing import Any

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.files.texts import Span
from unlid.language.corpus.splitting import Ids
from unlid.language.model_format import no_embeddings
from unlid.language.models.base import Decoder, TokenModel
from unlid.language.models.mixing import check_same_words, fit_weights, parse_weights
from unlid.language.models.replacing import replacements
from unlid.language.models.sampling import Generation, Prediction, generate, predict
from unlid.language.models.scores import Scores
from unlid.language.models.scoring import score
from unlid.language.models.texts import encode_held_out
from unlid.language.models.vocabulary import Token
from unlid.language.vectors.vectors import Vectors


@singledispatch
def as_model(source: object) -> TokenModel:
    """A model from its file or name. The loader needs every subclass, so it registers itself."""
    raise NotImplementedError(f"No loader is registered for {type(source).__name__}.")


def _as_models(given: Any) -> list[TokenModel]:
    """One source, or a list of them. A tuple is one (model, tokenizer) pair."""
    return [*map(as_model, given if isinstance(given, list) or given == () else [given])]


class LanguageModel(TokenModel):
    """An n-gram model, a neural network or a causal transformer, behind one interface.

    `train_language_model` and `load_language_model` return one.

    Attributes:
        name: What reports call it.
        words: The vocabulary. A token's id is its position here.
        display_words: The same, decoded as reports show them.
        end: The id of the end-of-text token, at which generation stops; or None.
        unknown: The id of the out-of-vocabulary token <unk>; or None.
        training: The settings and history of its training, if unlid trained it.
        inputs: The files that it came from, which `save` never overwrites.
        members: The models in a mixture; otherwise empty.
        is_pretokenized: Whether its corpus was split at whitespace only.
    """

    def score(
        self,
        source: Any = None,
        *,
        text: str | None = None,
        beside: Any = (),
        encoding: str | None = None,
    ) -> Scores:
        """The perplexity of a corpus or of a `text`, and that of the models `beside` this one."""
        return score([self, *_as_models(beside)], source, text, encoding)

    def predict(self, text: str = "", *, top: int = 10) -> Prediction:
        """The `top` most probable next words after the text."""
        return predict(self, text, top)

    def generate(
        self,
        text: str = "",
        *,
        length: int = 50,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float = 1.0,
        seed: int = 0,
    ) -> Generation:
        """Sample a continuation of `length` tokens. A `temperature` of 0 is greedy decoding."""
        return generate(self, text, length, temperature, top_k, top_p, seed)

    def mix(self, others: Any, *, weights: Any = None, validation: Any = None) -> "Mixture":
        """Interpolate with other models that have the same vocabulary.

        The weights are equal, or the given `weights`, or fitted on a `validation` corpus.
        """
        members = [self, *_as_models(others)]
        check_same_words(members)
        if weights is not None and validation is not None:
            raise InputError("Give either `weights` or a `validation` text to fit them on.")
        mixture = Mixture(members, parse_weights(weights, len(members)))
        if validation is not None:
            mixture._fit(validation)
        return mixture

    def replacements(self, text: str, spans: Sequence[Span]) -> list[str]:
        """For `unlid.explain`: for each span, the other word that best fits its context."""
        return replacements(self, text, spans)

    def vectors(self) -> Vectors:
        """The input embeddings."""
        raise no_embeddings(self.name)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Save in unlid's format or, for an n-gram model, as .arpa or .arpa.gz."""
        raise InputError("Only a model that unlid trained, or read from ARPA, can be saved.")


class Mixture(LanguageModel):
    """A linear interpolation of models that share a vocabulary.

    Attributes:
        members: The models. The first one tokenizes.
        weights: One for each member. They sum to 1.
    """

    def __init__(self, members: Sequence[TokenModel], weights: Floats) -> None:
        self._first = first = members[0]
        self.members, self.weights = members, weights / weights.sum()
        self.words, self.end, self.unknown = first.words, first.end, first.unknown
        self.inputs = tuple(path for member in members for path in member.inputs)
        self.reads_lines = first.reads_lines
        self.scores_first_token = all(member.scores_first_token for member in members)
        self.has_spare_outputs = any(member.has_spare_outputs for member in members)
        # Members may number the same words differently. Each comes with a map to its own ids.
        self._id_maps: list[tuple[TokenModel, Ids]] = []
        for member in members:
            ids = {word: index for index, word in enumerate(member.words)}
            self._id_maps.append((member, np.array([ids[word] for word in self.words], np.int32)))

    @property
    def name(self) -> str:  # type: ignore[override]
        pairs = zip(self.weights, self.members, strict=True)
        return " + ".join(f"{weight:.0%} {member.name}" for weight, member in pairs)

    @property
    def display_words(self) -> list[str]:
        return self._first.display_words

    @property
    def spellings(self) -> list[tuple[str, ...]]:
        return self._first.spellings

    @property
    def whole_words(self) -> list[str]:
        return self._first.whole_words

    @property
    def is_closed_vocabulary(self) -> bool:  # type: ignore[override]
        pairs = zip(self.weights, self.members, strict=True)
        return all(member.is_closed_vocabulary for weight, member in pairs if weight)

    def encode(self, text: str, *, strict: bool) -> Ids:
        return self._first.encode(text, strict=strict)

    def token_spans(self, text: str, *, strict: bool = False) -> list[Token]:
        return self._first.token_spans(text, strict=strict)

    def decode(self, prompt: str, ids: Sequence[int]) -> str:
        return self._first.decode(prompt, ids)

    def log_probabilities(self, ids: Ids) -> Floats:
        return self._interpolate(self._member_log_probabilities(ids))

    def log_probabilities_with_members(self, ids: Ids) -> list[Floats]:
        log_probs = self._member_log_probabilities(ids)
        return [self._interpolate(log_probs), *log_probs]

    def start_decoding(self, ids: Sequence[int]) -> Decoder:
        decoders = [
            (member.start_decoding(id_map[list(ids)].tolist()), id_map)
            for member, id_map in self._id_maps
        ]
        log_probs = [next(decoder)[id_map] for decoder, id_map in decoders]
        while True:
            chosen = yield self._interpolate(np.array(log_probs))
            log_probs = [decoder.send(int(id_map[chosen]))[id_map] for decoder, id_map in decoders]

    def _fit(self, validation: Any) -> None:
        ids, files = encode_held_out(validation, self.encode)
        self.weights = fit_weights(self._member_log_probabilities(ids))
        self.inputs = (*self.inputs, *files)

    def _member_log_probabilities(self, ids: Ids) -> Floats:
        """An array of members × tokens."""
        rows = np.array([member.log_probabilities(id_map[ids]) for member, id_map in self._id_maps])
        rows[:, :1] *= self.scores_first_token
        return rows

    def _interpolate(self, log_probs: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(np.logaddexp.reduce(log_probs + np.log(self.weights)[:, None]))
