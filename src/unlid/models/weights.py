"""Finding and reading files of weights, by loaders that run no code."""

import json
import pickle
import re
import threading
import zipfile
from collections import OrderedDict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from unlid.errors import InputError, wrap_errors
from unlid.overrides import ignoring_warnings

Weights = dict[str, Any]  # A state dict.

TRUST = "If you trust whoever made it, add --trust-pickle (in Python, trust_pickle=True)."

_USUAL_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
_TIMM_SUFFIXES = (".safetensors", ".bin", ".pth", ".tar")
# torch cannot list the classes in a file of its format before 1.6. These are the usual ones.
_OLD_CLASSES = ["argparse.Namespace", "numpy.core.multiarray.scalar", "numpy.dtype"]
_OLD_CLASSES += ["numpy._core.multiarray.scalar", "numpy.ndarray"]
_OLD_CLASSES += ["numpy.core.multiarray._reconstruct", "numpy._core.multiarray._reconstruct"]

_allowing = threading.Lock()  # torch has one list of allowed classes for the whole process.


class Unopened:
    """Stands for an object in a pickle, such as the training's arguments, which is not built."""

    is_module = False
    arguments: tuple[Any, ...] = ()
    state: tuple[Any, ...] = ()

    def __init__(self, *arguments: object) -> None:
        self.arguments = arguments

    def __setstate__(self, state: object) -> None:
        self.is_module = isinstance(state, dict) and "_parameters" in state
        self.state = state if isinstance(state, tuple) else ()


class _PlainDict:
    """Stands for a subclass of dict: torch's loader fills only the plain kinds."""

    def __new__(cls, *_: object) -> Any:
        return OrderedDict()


def plain_values(value: Any, depth: int = 2) -> Any:
    """With arrays, tensors and NumPy's scalars as Python's lists, numbers and strings."""
    if isinstance(value, Unopened):
        return _numpy_values(value)
    if isinstance(value, Mapping) and depth:
        return {plain_values(key, 0): plain_values(part, depth - 1) for key, part in value.items()}
    if isinstance(value, list | tuple) and depth:
        return [plain_values(part, depth - 1) for part in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _numpy_values(pickled: Unopened) -> Any:
    """Read from the bytes that NumPy pickles, if their type is a plain one."""
    with suppress(ValueError, TypeError, LookupError, AttributeError):
        is_array = len(pickled.state) == 5  # Its version, shape, type, order and content.
        dtype, content = pickled.state[2::2] if is_array else pickled.arguments
        code, byte_order = dtype.arguments[0], dtype.state[1]
        if is_array and isinstance(content, list):  # Of objects, as pandas gives strings.
            return [plain_values(part, 0) for part in content]
        if re.fullmatch(r"[<>|=][Uiuf]\d+", byte_order + code):
            values = np.frombuffer(content, byte_order + code).tolist()
            return values if is_array and pickled.state[1] else values[0]
    return pickled


def carries_code(name: str, what: str) -> InputError:
    return InputError(f"{name} {what}, which can run code when it is opened. {TRUST}")


def weight_files(folder: Path) -> list[Path]:
    """The files that hold a folder's weights; none unless all of them are there."""
    file = folder / "config.json"
    config = json.loads(file.read_bytes()) if file.is_file() else {}
    names = [named] if (named := config.get("transformers_weights")) else _USUAL_FILES
    found = [folder / name for name in names if (folder / name).is_file()][:1]
    if not found and "architecture" in config:  # timm takes any name, so it must be the only one.
        others = [file for file in folder.iterdir() if file.suffix in _TIMM_SUFFIXES]
        return others if len(others) == 1 else []
    if found and found[0].name.endswith(".index.json"):
        shards = json.loads(found[0].read_bytes())["weight_map"].values()
        found = [folder / shard for shard in sorted(set(shards))]
    return found if all(file.is_file() for file in found) else []


def read_folder(folder: Path, name: str) -> Weights:
    if not (files := weight_files(folder)):
        raise InputError(
            f"{name} has no model.safetensors or pytorch_model.bin, or lacks a part of one. "
            "If its weights are in another file, give that as --checkpoint."
        )
    return {key: value for file in files for key, value in read_state_dict(file).items()}


def read_state_dict(file: Path) -> Weights:
    """A file that a library saved beside a configuration, which holds tensors alone."""
    import torch

    problem = f"{file.name} holds more than weights, and a pickle can run code"
    with wrap_errors(problem, "Save the model as safetensors, or give the file as --checkpoint."):
        try:
            content = read_file(file)
        except UnsafePickleError as error:
            raise pickle.UnpicklingError("torch's weights_only loader refuses it") from error
        if isinstance(content, dict):
            content = content.get("state_dict", content.get("model", content))
        if not isinstance(content, dict) or not all(map(torch.is_tensor, content.values())):
            raise TypeError("it is no state dict")
    return dict(content)


class UnsafePickleError(InputError):
    """A file that only a full unpickling could read."""


def read_file(file: Path, *, trusted: bool = False) -> Any:
    """What safetensors or `torch.save` wrote. Unless `trusted`, objects come back `Unopened`."""
    import torch
    from safetensors.torch import load_file

    fix = "Check that it is whole, and that torch.save or safetensors wrote it."
    with wrap_errors(f"Cannot read {file.name}", fix), ignoring_warnings():
        with file.open("rb") as stream:
            start = stream.read(9)
        if not start.startswith((b"PK\x03\x04", b"\x80")) or start[8:] == b"{":
            return load_file(file)
        if kind := archive_kind(file):
            raise InputError(f"{file.name} is {kind}, not a file of weights. Give it as --model.")
        if trusted:
            return torch.load(file, map_location="cpu", weights_only=False)
        return _read_weights_only(file, is_archive=start.startswith(b"PK"))


def archive_kind(file: Path) -> str | None:
    """Tells the programs that torch saves from its pickles, whatever the file is called."""
    with file.open("rb") as stream:
        if stream.read(2) != b"PK":
            return None
    with zipfile.ZipFile(file) as archive:
        names = {name.rpartition("/")[2] for name in archive.namelist()}
    if names & {"archive_format", "serialized_exported_program.json"}:
        return "an exported program"
    return "TorchScript" if "constants.pkl" in names else None


def _read_weights_only(file: Path, *, is_archive: bool) -> Any:
    import torch
    from torch import serialization

    try:
        with _allowing:
            names = (
                serialization.get_unsafe_globals_in_checkpoint(file) if is_archive else _OLD_CLASSES
            )
            inert: list[Any] = [
                (_PlainDict if name.lower().endswith("dict") else Unopened, name) for name in names
            ]
            with serialization.safe_globals(inert):
                return torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        refusal = carries_code(file.name, "is a pickle of more than weights")
        raise UnsafePickleError(str(refusal)) from error
