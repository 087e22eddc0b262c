"""From whatever the user calls a model of pictures to an `ImageRunner`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from unlid.errors import InputError
from unlid.models.image import libraries
from unlid.models.image.onnx import from_onnx
from unlid.models.image.preprocessing import Preprocessing
from unlid.models.image.runner import ImageRunner
from unlid.models.loading import find_model, published_name
from unlid.models.options import ModelOptions
from unlid.models.source import Source


def load_image_classifier(model: object, options: ModelOptions) -> ImageRunner:
    return ImageRunner(*find_model(model, options, _from_object, _from_name))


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


def _from_name(name: str, device: torch.device | None) -> Source:
    path = Path(name).expanduser()
    if name and path.is_dir():
        return libraries.from_folder(path, path.resolve().name)
    if path.suffix.lower() == ".onnx" and path.exists():
        return from_onnx(path, device)
    name = published_name(name)
    if name.startswith("torchvision/") or not ("/" in name or "." in name):
        return libraries.from_torchvision(name)
    return libraries.from_hub(name if "/" in name else f"timm/{name}")
