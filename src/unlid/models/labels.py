"""Class names: reading them, and finding the class that a user means."""

import json
import operator
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from unlid.errors import InputError, suggest_names, wrap_errors

LabelSource = str | os.PathLike[str] | Iterable[str] | Mapping[Any, Any]

_IMAGENET_FIRST = "tench, tinca tinca"  # Its larger sets of classes have this one too.


@dataclass(frozen=True)
class Labels:
    """For each class, the name that reports show, followed by others that it answers to."""

    synonyms: tuple[tuple[str, ...], ...]

    @classmethod
    def numbered(cls, count: int) -> "Labels":
        return cls(tuple((f"class {index}",) for index in range(count)))

    @classmethod
    def published(cls, descriptions: Sequence[str]) -> "Labels":
        """A model's own labels as they were written, but for ImageNet's lists of synonyms."""
        is_imagenet = len(descriptions) >= 1000 and _IMAGENET_FIRST in map(_plain, descriptions)
        return cls.with_synonyms(descriptions) if is_imagenet else cls.given(descriptions)

    @classmethod
    def with_synonyms(cls, descriptions: Sequence[str]) -> "Labels":
        """From descriptions such as "tabby, tabby cat"."""
        split = [description.split(", ") for description in descriptions]
        shared = Counter(names[0] for names in split)
        return cls(
            tuple(
                (*names, whole) if shared[names[0]] == 1 else (whole, *names)
                for names, whole in zip(split, descriptions, strict=True)
            )
        )

    @classmethod
    def given(cls, source: LabelSource) -> "Labels":
        """From a list, a mapping either way round, "cat,dog", or a text or JSON file."""
        if isinstance(source, str | os.PathLike):
            source = _read(source)
        names = _in_index_order(source) if isinstance(source, Mapping) else source
        with wrap_errors("`labels` must be a list of names, a mapping, or a file"):
            return cls(tuple((str(name),) for name in names))

    def renaming(self, own: "Labels | None") -> "Labels":
        """These names in place of a model's own, which its classes still answer to."""
        if own is None or len(own) != len(self):
            return self
        given, known = ([*map(_plain, labels)] for labels in (self, own))
        if given != known and sorted(given) == sorted(known):
            raise InputError(
                "`labels` has the model's own class names in another order, which would swap them. "
                f"Its order is {', '.join([*own][:10])}. Leave `labels` out; or if the model's "
                "names are wrong, give new ones."
            )
        if len(own) >= 1000:  # ImageNet's may have been assumed.
            return self
        return Labels(tuple((new, old) for new, old in zip(self, own, strict=True)))

    def fitted_to(self, scores: int) -> "Labels":
        """These labels for a model with that many scores, where one score means two classes."""
        if scores == len(self) == 1:
            return Labels(((f"not {self[0]}",), *self.synonyms))
        if len(self) != max(scores, 2):
            raise InputError(
                f"There are {len(self)} labels, but the model scores {max(scores, 2)} classes. "
                "Give one label for each class, in the model's order."
            )
        return self

    def __len__(self) -> int:
        return len(self.synonyms)

    def __iter__(self) -> Iterator[str]:
        return (names[0] for names in self.synonyms)

    def __getitem__(self, index: int) -> str:
        return self.synonyms[index][0]

    def find(self, wanted: str | int) -> int:
        """The index of a class, given as an index or by any of its names in any letter case."""
        with suppress(TypeError):
            return self._by_number(operator.index(wanted))  # type: ignore[arg-type]
        matches = self.named(str(wanted))
        if (number := _whole_number(str(wanted))) is not None:
            numbered = self._called(number)  # `named` takes a minus for a hyphen.
            matches = [index for index in matches if index in numbered] or numbered
        if len(matches) > 1:
            choices = ", ".join(f"{index} ({self[index]})" for index in matches)
            raise InputError(f"Several classes are called {wanted!r}. Give its index: {choices}.")
        if matches:
            return matches[0]
        if number is not None:
            return self._checked(number)
        raise InputError(f"The model has no class {wanted!r}. {self._suggestion(str(wanted))}")

    def named(self, name: str) -> list[int]:
        """Exact shown names come first: ImageNet has a "Cardigan" dog and a "cardigan" garment."""
        classes = list(enumerate(self.synonyms))
        plain = _plain(name)
        return (
            [index for index, names in classes if names[0] == name]
            or [index for index, names in classes if _plain(names[0]) == plain]
            or [index for index, names in classes if plain in map(_plain, names)]
        )

    def _called(self, number: int) -> list[int]:
        classes = enumerate(self.synonyms)
        return [index for index, names in classes if number in map(_whole_number, names)]

    def _by_number(self, number: int) -> int:
        """A number is an index or a class's name. Where it is both, they must agree."""
        called = self._called(number)
        if not called or number in called:
            return self._checked(number)
        if 0 <= number < len(self):
            by_name, by_index = self[called[0]], self[number]
            raise InputError(
                f"{number} is the name of one class and the index of another. Give the name as a "
                f"string: {by_name!r}, or {by_index!r} for the class at index {number}."
            )
        return self.find(str(number))

    def _checked(self, index: int) -> int:
        if not 0 <= index < len(self):
            raise InputError(f"There is no class {index}. Give one from 0 to {len(self) - 1}.")
        return index

    def _suggestion(self, name: str) -> str:
        shown = {
            synonym: names[0]
            for names in self.synonyms
            for synonym in names
            if ", " not in synonym or len(names) == 1
        }
        close = dict.fromkeys(shown[synonym] for synonym in suggest_names(_plain(name), shown))
        if close:
            return f"Close names: {', '.join(close)}."
        first = ", ".join(names[0] for names in self.synonyms[:10])
        return f"Give a name ({first}{', …' * (len(self) > 10)}) or an index below {len(self)}."


def _plain(name: str) -> str:
    return " ".join(name.replace("_", " ").replace("-", " ").casefold().split())


def _whole_number(name: str) -> int | None:
    match = re.fullmatch(r"\s*([-+]?\d{1,18})(\.0+)?\s*", name)
    return int(match[1]) if match else None


def _split(names: str) -> list[str]:
    return [name.strip() for name in names.split(",")]


def _read(source: str | os.PathLike[str]) -> Iterable[str] | Mapping[Any, Any]:
    path = Path(source)
    is_a_file_name = re.fullmatch(r"[^,]*(\.[a-zA-Z]{2,5}|[/\\].*)", str(source))
    if isinstance(source, str) and not is_a_file_name and not os.path.isfile(source):  # noqa: PTH113
        return _split(source)
    fix = "Give a UTF-8 file with one name a line, or a JSON list."
    with wrap_errors(f"Cannot read the labels in {path}", fix):
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix.lower() != ".json":
            lines = [line.strip() for line in text.splitlines() if line.strip()]
            return _split(lines[0]) if len(lines) == 1 else lines
        content = json.loads(text)
        return (
            dict(content.get("id2label", content)) if isinstance(content, dict) else list(content)
        )


def _in_index_order(mapping: Mapping[Any, Any]) -> list[str]:
    if all(isinstance(value, Integral) for value in mapping.values()):
        mapping = {index: name for name, index in mapping.items()}  # ImageFolder's class_to_idx
    with wrap_errors("The labels do not cover the indices 0, 1, 2, …", "Give a list of names."):
        by_index = {int(index): name for index, name in mapping.items()}
        names = [by_index[index] for index in range(len(by_index))]
    # Keras's class index pairs each name with its WordNet id: {"0": ["n01440764", "tench"]}.
    return [name[-1] if isinstance(name, list) else name for name in names]
