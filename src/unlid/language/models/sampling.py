"""The next word, and the words after it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from unlid import progress
from unlid.errors import InputError, checked_seed, whole_number
from unlid.estimates import Floats
from unlid.files.texts import checked_text
from unlid.language.models.base import TokenModel
from unlid.report.blocks import Bar, Report, Section, Shares
from unlid.report.numbers import percent
from unlid.report.passages import Passage, Passages, Run
from unlid.report.result import Result

MAX_LENGTH = 100_000

_SHOWN = 80  # Characters of the text, in a finding.


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Result):
    """Reads as a list of (word, probability), the likeliest first."""

    kind: ClassVar[str] = "next-words"
    format: ClassVar[int] = 1

    model: str
    text: str
    unknown: tuple[str, ...]  # Words of the text.
    words: tuple[tuple[str, float], ...]

    def __iter__(self) -> Iterator[tuple[str, float]]:
        return iter(self.words)

    def __getitem__(self, at: int) -> tuple[str, float]:
        return self.words[at]

    def __repr__(self) -> str:
        return f"<Prediction: {', '.join(f'{word} {share:.1%}' for word, share in self)}>"

    def report(self) -> Report:
        text = " ".join(self.text.split())
        place = f"After “{'…' * (len(text) > _SHOWN)}{text[-_SHOWN:]}”" if text else "At the start"
        marks = {"<unk>": "a word that it does not know", "</s>": "the end of the line"}
        best = marks.get(self[0][0], f"“{self[0][0]}”")
        bars = [Bar(word, share, percent(share), "for") for word, share in self]
        summary = [
            f"{word} is {meaning}." for word, meaning in marks.items() if word in dict(self.words)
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


def _unknown(model: TokenModel, text: str) -> tuple[str, ...]:
    if text != "":
        checked_text(f"{text}." if isinstance(text, str) else text, "The text")
    found = (text[start:end] for start, end, each in model.located(text) if each == model.unknown)
    return tuple(each for each in dict.fromkeys(found) if each != "<unk>")


def predict(model: TokenModel, text: str, top: int) -> Prediction:
    unknown, shares = _unknown(model, text), model.probabilities(text)
    best = np.argsort(-shares, kind="stable")[: whole_number("top", top, 1, 10**9)].tolist()
    result = Prediction(
        model.name, text, unknown, tuple((model.spellings[at], float(shares[at])) for at in best)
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
    length, unknown = whole_number("length", length, 1, MAX_LENGTH), _unknown(model, text)
    top_k = None if top_k is None else whole_number("top_k", top_k, 1, 10**9)
    if not (0 <= temperature < math.inf and 0 < top_p <= 1):
        raise InputError("`temperature` must be 0 or more, and `top_p` above 0 and at most 1.")
    generator, meter = np.random.default_rng(checked_seed(seed)), progress.Meter("Writing", length)
    follower, chosen = model.follow(model.context(text)), list[int]()
    while len(chosen) < length and model.end not in chosen[-1:]:
        logs = follower.send(chosen[-1]) if chosen else next(follower)
        if model.unknown is not None:  # It stands for no word in particular.
            logs[model.unknown] = -np.inf
        shares = sampling_shares(logs, temperature, top_k, top_p).cumsum()
        chosen.append(int(np.searchsorted(shares, generator.random() * shares[-1], side="right")))
        meter.advance(1)
    result = Generation(
        model.name, text, model.written(text, chosen), unknown, temperature, top_k, top_p, seed
    )
    result.protect(*model.inputs)
    return result


def sampling_shares(logs: Floats, temperature: float, top_k: int | None, top_p: float) -> Floats:
    """The temperature applies first, then top-k, then top-p among what is left."""
    shares = np.exp((logs - logs.max()) / (temperature or 1))
    top_k = top_k if temperature else 1
    if top_k or top_p < 1:
        order = np.argsort(-shares, kind="stable")
        reached = shares[order[:top_k]].cumsum()
        shares[order[min(len(reached), np.searchsorted(reached, top_p * reached[-1]) + 1) :]] = 0
    return np.asarray(shares / shares.sum())
