"""A training checkpoint: which of the tensors in it are the model's weights."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from unlid.errors import InputError
from unlid.models.labels import Labels
from unlid.models.tensors import is_torch
from unlid.models.weights import (
    Unopened,
    Weights,
    carries_code,
    plain_values,
    read_file,
    read_folder,
)

_WRAPPERS = {"module", "_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module"}
_AVERAGED = re.compile(r"(?<![a-z])(ema|swa|shadow|averaged?)(?![a-z])|EMA|Ema")
# Names of a loss's or a metric's own state. A matrix under one may be a head, as in ArcFace.
_OF_TRAINING = re.compile(r"(?i)loss|criterion|metric|(?<![a-z])acc|class_weight|n_averaged")
_CLASS_NAMES = ("class_to_idx", "idx_to_class", "id2label", "class_names", "classes")
_PREPROCESSING = {
    "size": ("img_size", "image_size", "input_size"),
    "mean": ("mean", "image_mean"),
    "std": ("std", "image_std"),
}
_RIVAL_SHARE = 0.4  # Of the best prefix's keys. An average may lack the buffers, about half.
_MOST_SHOWN = 4
_FIX = "Name the architecture that was trained, or build it in file.py:function."


class MisfitError(InputError):
    """Weights that are not the architecture's. `count` is how many keys are at fault."""

    def __init__(self, message: str, count: int = 0) -> None:
        super().__init__(message)
        self.count = count


def check_fit(
    file: str,
    model: str,
    missing: Collection[str] = (),
    unexpected: Collection[str] = (),
    shapes: Collection[tuple[str, Any, Any]] = (),
    fix: str = _FIX,
) -> None:
    """`shapes` has a key, its shape in the file, and its shape in the model."""
    faults = {
        "It lacks": missing,
        "The model has no place for": unexpected,
        "Shapes differ for": [
            f"{key} ({list(saved)} in the file, {list(own)} in the model)"
            for key, saved, own in shapes
        ],
    }
    found = [f"{fault} {_listed(sorted(keys))}." for fault, keys in faults.items() if keys]
    if found:
        count = sum(map(len, faults.values()))
        raise MisfitError(f"{file} does not fit {model}. {' '.join(found)} {fix}", count)


def split_part(given: str | os.PathLike[str]) -> tuple[Path, str]:
    """The file and the key of last.ckpt:ema."""
    whole = Path(given).expanduser()
    file, _, part = str(whole).rpartition(":")
    has_part = os.path.isfile(file) and not os.path.exists(whole)  # noqa: PTH110, PTH113
    return (Path(file), part) if has_part else (whole, "")


@dataclass(frozen=True)
class Checkpoint:
    """A file of weights, or a folder with one.

    Attributes:
        part: The key or prefix in it that the user chose, if any.
        trusted: Whether it may be unpickled in full.
    """

    path: Path
    part: str
    trusted: bool

    @property
    def name(self) -> str:
        return ":".join(filter(None, [Path(os.path.abspath(self.path)).name, self.part]))  # noqa: PTH100

    @property
    def labels(self) -> Labels | None:
        """The class names that the training saved beside the weights."""
        for names in self._settings(_CLASS_NAMES):
            if isinstance(names, list | Mapping) and names:
                parts = [*names, *(names.values() if isinstance(names, Mapping) else ())]
                if all(isinstance(part, str | int) for part in parts):
                    with suppress(InputError):
                        return Labels.given(names)
        return None

    @property
    def preprocessing(self) -> str:
        """Any mean, std and size that the training saved beside the weights, as options."""
        found = {}
        for option, keys in _PREPROCESSING.items():
            for value in self._settings(keys):
                with suppress(TypeError, ValueError):
                    numbers = np.asarray(value, float).ravel()
                    if 0 < len(numbers) <= 3 and np.isfinite(numbers).all():
                        found[option] = ",".join(f"{number:.6g}" for number in numbers)
        return " ".join(f"--{option} {numbers}" for option, numbers in found.items())

    def _settings(self, keys: Collection[str]) -> list[Any]:
        """At the top of the file, or one level down, as among Lightning's hyper-parameters."""
        content = self._content if isinstance(self._content, Mapping) else {}
        scopes = [content, *(inner for inner in content.values() if isinstance(inner, Mapping))]
        return [plain_values(scope[key]) for scope in scopes for key in keys if key in scope]

    def has_key(self, pattern: str) -> bool:
        return any(re.search(pattern, key) for key in self._tensors)

    def weights_for(self, keys: Collection[str], model: str) -> Weights:
        """The tensors of a model with those keys, without their prefix. None is left unused."""
        own = {_unwrapped(key): key for key in keys}
        tensors = self._tensors
        counts = Counter(
            key[:start]
            for key in tensors
            for start in [0, *(dot.end() for dot in re.finditer(r"\.", key))]
            if key[start:] in own
        )
        if not counts:
            check_fit(self.name, model, keys, tensors)
        prefix = max(counts, key=lambda found: (counts[found], -len(found)))
        used = {prefix + key for key in own} & tensors.keys()
        copies = self._check_one_set(prefix, counts, own, used)
        holders = {tensors[key][0] for key in used}
        weights, strays = {}, []
        for key, (holder, tensor) in tensors.items():
            inner = key.removeprefix(prefix)
            if key in used:
                weights[own[inner]] = tensor
            elif key.startswith(copies) or (tensor.ndim < 2 and _OF_TRAINING.search(inner)):
                continue
            elif key.startswith(prefix) and holder in holders:
                weights[inner] = tensor  # transformers may know it by an older name.
            elif holder in holders or key.endswith(".weight"):
                strays.append(key)
        if strays:
            fix = (
                "Build the whole model in file.py:function; or if these play no part in its "
                f"answer, give --checkpoint {self._with_part(prefix)}."
            )
            lacking = [key for key in keys if key not in weights]
            check_fit(self.name, model, lacking, strays, fix=_FIX if lacking else fix)
        # A copy, since training may write the file again while the model is in use.
        return {key: tensor.detach().clone() for key, tensor in weights.items()}

    def _check_one_set(
        self, prefix: str, counts: Counter[str], own: Collection[str], used: set[str]
    ) -> tuple[str, ...]:
        """Asks which set of weights is meant. Returns the prefixes of those that equal this one."""
        tensors, rivals, copies = self._tensors, list[str](), list[str]()
        for other, count in counts.items():
            shared = [key for key in own if other + key in tensors and other + key not in used]
            if shared and count >= _RIVAL_SHARE * counts[prefix]:
                is_copy = all(
                    prefix + key in used and tensors[prefix + key][1].equal(tensors[other + key][1])
                    for key in shared
                )
                (copies if is_copy else rivals).append(other)
        known = tuple(filter(None, [prefix, *rivals, *copies]))
        averages = [
            key
            for key, (_, tensor) in tensors.items()
            if not self.part and key not in used and not key.startswith(known)
            if _AVERAGED.search(key) and tensor.ndim > 1
        ]
        if not rivals and not averages:
            return tuple(filter(None, copies))
        choices = " or ".join(f"--checkpoint {self._with_part(p)}" for p in [prefix, *rivals])
        unnamed = (
            f" Those in {averages[0]} have other names, and cannot be used." if averages else ""
        )
        raise InputError(
            f"{self.name} holds more than one set of weights, such as plain and averaged (EMA) "
            f"ones. Say which you use: {choices}.{unnamed}"
        )

    def _with_part(self, prefix: str) -> str:
        part = ".".join(filter(None, [self.part.strip("."), prefix.rstrip(".")]))
        return f"{self.path.name}:{part or '.'}"

    @cached_property
    def _content(self) -> Any:
        if self.path.is_dir():
            return read_folder(self.path, self.name)
        return read_file(self.path, trusted=self.trusted)

    @cached_property
    def _tensors(self) -> dict[str, tuple[str, Any]]:
        """By their dotted path within the chosen part, each with the path of its dictionary."""
        found = [*_leaves(self._content, "", "")]
        plain = {_unwrapped(key): (holder, value) for key, holder, value in found}
        if len(plain) < len(found):  # Then "module" is a name of the user's own.
            plain = {key: (holder, value) for key, holder, value in found}
        start = f"{part}." if (part := _unwrapped(self.part.strip("."))) else ""
        chosen = {
            key.removeprefix(start): entry
            for key, entry in plain.items()
            if f"{key}.".startswith(start)
        }
        tensors = {key: entry for key, entry in chosen.items() if is_torch(entry[1], "Tensor")}
        modules = chosen.keys() - tensors.keys()
        if modules and not any(tensor.ndim > 1 for _, tensor in tensors.values()):
            raise carries_code(self.name, "holds a whole pickled model")
        if not self.part and any(map(_AVERAGED.search, modules)):
            raise carries_code(self.name, "holds its averaged (EMA) weights as a pickled model")
        if not tensors:
            parts = _listed([*dict.fromkeys(key.partition(".")[0] for key in plain)])
            raise InputError(f"{self.name} holds no weights. {f'It has: {parts}.' * bool(plain)}")
        if self.part == ".":  # The weights at the top, beside others under a prefix.
            return {key: entry for key, entry in tensors.items() if not _AVERAGED.search(key)}
        return tensors


def _leaves(value: Any, key: str, holder: str, depth: int = 0) -> Iterator[tuple[str, str, Any]]:
    """Tensors and unopened modules, however dictionaries and lists nest them."""
    if is_torch(value, "Module"):
        value = value.state_dict()
    if is_torch(value, "Tensor") or (isinstance(value, Unopened) and value.is_module):
        yield key, holder, value
    elif isinstance(value, Mapping | list | tuple) and depth < 8:
        for name, inner in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(inner, f"{key}.{name}".removeprefix("."), key, depth + 1)


def _unwrapped(key: str) -> str:
    return ".".join(name for name in key.split(".") if name not in _WRAPPERS)


def _listed(keys: list[str]) -> str:
    more = len(keys) - _MOST_SHOWN
    return ", ".join(keys[:_MOST_SHOWN]) + f" and {more} more" * (more > 0)
