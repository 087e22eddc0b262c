"""The ways to take words away. Any object with the members of `Perturbation` is another."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, get_args, runtime_checkable

from unlid.errors import InputError, check_choice, wrap_errors
from unlid.explanation.text.words import Words
from unlid.files.texts import Span
from unlid.models.text.next_word import NextWordModel
from unlid.models.text.runner import TextRunner

PerturbationName = Literal["remove", "mask", "replace"]


@runtime_checkable
class Replacer(Protocol):
    """What a language model needs in order to supply the words that stand in for others."""

    def replacements(self, text: str, spans: Sequence[Span]) -> Sequence[str]:
        """For each (start, end), another word that fits there; or "" to remove it."""


@runtime_checkable
class Perturbation(Protocol):
    """A way to take words away, with the `name` that results record."""

    @property
    def name(self) -> str: ...

    def fills(self, words: Words) -> Sequence[str]:
        """What each word leaves when it is taken away. Where there are none, words are deleted."""


@dataclass(frozen=True)
class _BuiltIn:
    name: str
    fills: Callable[[Words], Sequence[str]]
    replacer: str | None = None


def check_perturbation(given: object, replacer: object) -> None:
    if not isinstance(given, Perturbation):
        check_choice("perturbation", given, (None, *get_args(PerturbationName)))
    if replacer is not None and given not in (None, "replace"):
        raise InputError("`replacer` is for the `perturbation` replace. Leave one of them out.")
    if not isinstance(replacer, Replacer | str | os.PathLike | None):
        raise InputError("`replacer` must be a model's name, or have replacements(text, spans).")


def checked_fills(perturbation: Perturbation, words: Words) -> tuple[str, ...]:
    rule = "Its fills() must give one string for each word, or none at all."
    with wrap_errors(f"The perturbation “{perturbation.name}” failed", rule):
        fills = tuple(perturbation.fills(words))
    if len(fills) not in (0, len(words)) or not all(isinstance(fill, str) for fill in fills):
        raise InputError(f"The perturbation “{perturbation.name}” cannot be used. {rule}")
    return fills


def find_perturbation(
    given: PerturbationName | Perturbation | None,
    replacer: Replacer | str | os.PathLike[str] | None,
    runner: TextRunner,
    model: object,
) -> Perturbation:
    if isinstance(given, Perturbation):
        return given
    if given == "replace" or replacer is not None:
        return _replacing(replacer, runner)
    if isinstance(model, NextWordModel) and (blank := model.blank) and given != "remove":
        return _BuiltIn("blank", lambda words: [blank] * len(words))
    if given != "mask":
        return _BuiltIn("remove", lambda words: ())
    if not (mask := runner.network and runner.network.tokens.tokenizer.mask_token):
        raise InputError(
            f"{runner.source.name} has no mask token. Choose the `perturbation` remove or replace."
        )
    return _BuiltIn("mask", lambda words: [str(mask)] * len(words))


def _replacing(given: Replacer | str | os.PathLike[str] | None, runner: TextRunner) -> Perturbation:
    if not isinstance(given, Replacer):
        from unlid.models.text import masked

        name = masked.DEFAULT_MODEL if given is None else os.fspath(given)
        given = masked.MaskedModel(name, runner.options.torch_device)

    def fills(words: Words) -> list[str]:
        words.check_length("Replacing")
        with wrap_errors("The replacer failed", "It must give one string for each span."):
            found = given.replacements(words.whole, [*map(tuple, words.spans.tolist())])
            return [fill.strip() for fill, _ in zip(found, words.spans, strict=True)]

    return _BuiltIn("replace", fills, str(getattr(given, "name", type(given).__name__)))
