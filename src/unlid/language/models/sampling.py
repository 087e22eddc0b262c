"""Next-word prediction and text generation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from unlid import progress
from unlid.errors import InputError, checked_int, checked_seed
from unlid.estimates import Floats
from unlid.files.texts import checked_text
from unlid.language.models.base import TokenModel
from unlid.report.blocks import Bar, Report, Section, Shares
from unlid.report.numbers import percent
from unlid.report.passages import Passage, Passages, Run
from unlid.report.result import Result

MAX_LENGTH = 100_000

_QUOTED_LENGTH = 80  # Characters of the prompt that a finding quotes.


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Result):
    """The most probable next words. It iterates and indexes as (word, probability) pairs.

    Attributes:
        model: The model's name.
        text: The prompt.
        unknown: The prompt's out-of-vocabulary words.
        words: The (word, probability) pairs, most probable first.
    """

    kind: ClassVar[str] = "next-words"
    format: ClassVar[int] = 1

    model: str
    text: str
    unknown: tuple[str, ...]
    words: tuple[tuple[str, float], ...]

    def __iter__(self) -> Iterator[tuple[str, float]]:
        return iter(self.words)

    def __getitem__(self, index: int) -> tuple[str, float]:
        return self.words[index]

    def __repr__(self) -> str:
        return (
            f"<Prediction: {', '.join(f'{word} {probability:.1%}' for word, probability in self)}>"
        )

    def report(self) -> Report:
        text = " ".join(self.text.split())
        place = (
            f"After “{'…' * (len(text) > _QUOTED_LENGTH)}{text[-_QUOTED_LENGTH:]}”"
            if text
            else "At the start"
        )
        special_tokens = {"<unk>": "a word that it does not know", "</s>": "the end of the line"}
        best = special_tokens.get(self[0][0], f"“{self[0][0]}”")
        bars = [Bar(word, probability, percent(probability), "for") for word, probability in self]
        summary = [
            f"{word} is {meaning}."
            for word, meaning in special_tokens.items()
            if word in dict(self.words)
        ]
        section = Section("", [Shares("The next word", bars)])
        return Report(
            self.model,
            f"{place}, the model expects {best}.",
            summary,
            _notes(self.unknown),
            [section],
        )


@dataclass(frozen=True, eq=False, repr=False)
class Generation(Result):
    """A sampled continuation of a prompt.

    Attributes:
        model: The model's name.
        prompt: The text that was continued.
        added: The generated text.
        text: The prompt and the generated text together.
        unknown: The prompt's out-of-vocabulary words.
        temperature: The sampling temperature. 0 is greedy decoding.
        top_k: The cut-off of top-k sampling, or None.
        top_p: The probability mass of nucleus sampling.
        seed: The random seed.
    """

    kind: ClassVar[str] = "generated-text"
    format: ClassVar[int] = 1

    model: str
    prompt: str
    added: str
    unknown: tuple[str, ...]
    temperature: float
    top_k: int | None
    top_p: float
    seed: int

    @property
    def text(self) -> str:
        return self.prompt + self.added

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Generation: {self.text!r}>"

    def report(self) -> Report:
        passage = Passage([Run(self.prompt, style="faded"), Run(self.added)])
        summary = [f"The temperature was {self.temperature:g}, and the seed {self.seed}."]
        return Report(
            self.model,
            "The model wrote this.",
            summary,
            _notes(self.unknown),
            [Section("", [Passages([passage])])],
        )


def _notes(unknown: tuple[str, ...]) -> list[str]:
    return [f"The model does not know: {', '.join(unknown[:12])}."] * bool(unknown)


def _unknown_words(model: TokenModel, text: str) -> tuple[str, ...]:
    """Validate a prompt, which may be blank, and return its out-of-vocabulary words."""
    if text != "":
        checked_text(f"{text}." if isinstance(text, str) else text, "The text")
    words = (
        text[start:end]
        for start, end, token_id in model.token_spans(text)
        if token_id == model.unknown
    )
    return tuple(word for word in dict.fromkeys(words) if word != "<unk>")


def predict(model: TokenModel, text: str, top: int) -> Prediction:
    unknown, probabilities = _unknown_words(model, text), model.probabilities(text)
    best = np.argsort(-probabilities, kind="stable")[: checked_int("top", top, 1, 10**9)].tolist()
    result = Prediction(
        model.name,
        text,
        unknown,
        tuple((model.display_words[word_id], float(probabilities[word_id])) for word_id in best),
    )
    result.protect(*model.inputs)
    return result


def generate(
    model: TokenModel,
    text: str,
    length: int,
    temperature: float,
    top_k: int | None,
    top_p: float,
    seed: int,
) -> Generation:
    length, unknown = checked_int("length", length, 1, MAX_LENGTH), _unknown_words(model, text)
    top_k = None if top_k is None else checked_int("top_k", top_k, 1, 10**9)
    if not (0 <= temperature < math.inf and 0 < top_p <= 1):
        raise InputError("`temperature` must be 0 or more, and `top_p` above 0 and at most 1.")
    generator, meter = np.random.default_rng(checked_seed(seed)), progress.Meter("Writing", length)
    decoder, chosen = model.start_decoding(model.context(text)), list[int]()
    while len(chosen) < length and model.end not in chosen[-1:]:
        log_probs = decoder.send(chosen[-1]) if chosen else next(decoder)
        if model.unknown is not None:  # It stands for no word in particular.
            log_probs[model.unknown] = -np.inf
        cumulative = sampling_distribution(log_probs, temperature, top_k, top_p).cumsum()
        chosen.append(
            int(np.searchsorted(cumulative, generator.random() * cumulative[-1], side="right"))
        )
        meter.advance(1)
    result = Generation(
        model.name, text, model.decode(text, chosen), unknown, temperature, top_k, top_p, seed
    )
    result.protect(*model.inputs)
    return result


def sampling_distribution(
    log_probs: Floats, temperature: float, top_k: int | None, top_p: float
) -> Floats:
    """Apply the temperature, then top-k, then top-p (nucleus) filtering, and renormalise."""
    weights = np.exp((log_probs - log_probs.max()) / (temperature or 1))
    top_k = top_k if temperature else 1
    if top_k or top_p < 1:
        order = np.argsort(-weights, kind="stable")
        cumulative = weights[order[:top_k]].cumsum()
        weights[
            order[min(len(cumulative), np.searchsorted(cumulative, top_p * cumulative[-1]) + 1) :]
        ] = 0
    return np.asarray(weights / weights.sum())
