"""From whatever the user calls a model to a `Source`, and for pictures to a classifier."""

import os
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import nn

from unlid.errors import InputError
from unlid.models.hub import MODEL_FORMS
from unlid.models.image import libraries
from unlid.models.image.onnx import from_onnx
from unlid.models.image.preprocessing import Preprocessing
from unlid.models.image.runner import ImageClassifier
from unlid.models.options import ModelOptions
from unlid.models.scripts import from_script
from unlid.models.source import Source

Model = str | os.PathLike[str] | nn.Module | Callable[[Any], Any]

_WEIGHT_FILES = (".pt", ".pth", ".bin", ".ckpt", ".pkl", ".safetensors", ".h5", ".keras")


def load_image_classifier(model: Model, options: ModelOptions) -> ImageClassifier:
    return ImageClassifier(*find_model(model, options, _from_object, _from_name))


def find_model(
    model: object,
    options: ModelOptions,
    from_object: Callable[[Any], Source],
    from_name: Callable[[str, object, torch.device | None], Source],
) -> tuple[Source, ModelOptions]:
    """The model, and the options with those that its script returned."""
    if not isinstance(model, str | os.PathLike):
        return from_object(model), options
    text = os.fspath(model)
    file, _, function = text.rpartition(":")
    if not file.endswith(".py"):
        return from_name(text, stamp(text), options.torch_device), options
    found = from_script(Path(file).expanduser(), function)
    if isinstance(found, Mapping):
        options = _merged(found, options, text)
        found = found.get("model")
    return replace(from_object(found), name=Path(text).name), options


def _from_object(model: Any) -> Source:
    if isinstance(model, nn.Module):
        return libraries.from_module(model)
    if getattr(model, "image_processor", None) and hasattr(model, "model"):  # A pipeline.
        source = libraries.from_module(model.model)
        return replace(source, preprocessing=Preprocessing(model.image_processor))
    if getattr(model, "tokenizer", None) and hasattr(model, "model"):
        return libraries.from_module(model.model)  # Which says that it reads text.
    if callable(model):
        return Source(model, getattr(model, "__name__", type(model).__name__), takes_pixels=True)
    raise InputError(
        f"A {type(model).__name__} is not a model. Give a name, a torch module, or a function "
        "from a batch of pictures to scores."
    )


@lru_cache(maxsize=3)
def _from_name(name: str, _stamp: object, device: torch.device | None) -> Source:
    path = Path(name).expanduser()
    if name and path.is_dir():
        return libraries.from_folder(path, path.resolve().name)
    if path.suffix.lower() == ".onnx" and path.exists():
        return from_onnx(path, device)
    name = published_name(name)
    if name.startswith("torchvision/") or not ("/" in name or "." in name):
        return libraries.from_torchvision(name)
    return libraries.from_hub(name if "/" in name else f"timm/{name}")


def published_name(name: str) -> str:
    """Refuses a name that was meant as a path."""
    path = Path(name).expanduser()
    suffix = path.suffix.lower()
    if suffix == ".py":
        raise InputError(f"Say which function of {name} gives the model: {name}:function.")
    if suffix in _WEIGHT_FILES or path.is_file():
        raise InputError(
            f"{name} does not describe a model. Give the folder that holds its config.json, or "
            "write a function that builds and loads it, and give that as file.py:function."
        )
    if suffix == ".onnx" or path.is_absolute() or name.startswith("."):
        raise InputError(f"{name} does not exist. {MODEL_FORMS}")
    return name.removeprefix("hf-hub:").removeprefix("hf_hub:")


def local_files(path: Path) -> list[Path]:
    """The files that a model at this path is read from."""
    if not os.path.exists(path):  # noqa: PTH110 (a name may be too long for pathlib)
        return []
    beside = [path.parent / each for each in ("config.json", "preprocessor_config.json")]
    files = sorted(path.iterdir()) if path.is_dir() else [path, *beside]
    return [each for each in files if each.is_file()]


def stamp(name: str) -> object:
    """Changes when a local model does, so that the one in memory is not used in its place."""
    found = [(each.resolve(), each.stat()) for each in local_files(Path(name).expanduser())]
    return tuple((file, stat.st_size, stat.st_mtime_ns) for file, stat in found)


def _merged(returned: Mapping[str, Any], options: ModelOptions, name: str) -> ModelOptions:
    known = [each.name for each in fields(options)]
    if unknown := set(returned) - {"model", *known}:
        raise InputError(
            f"{name} returned the unknown key {min(unknown)!r}. Use: model, {', '.join(known)}."
        )
    given = {key: value for key in known if (value := getattr(options, key)) is not None}
    return ModelOptions(**{key: returned[key] for key in known if key in returned} | given)
