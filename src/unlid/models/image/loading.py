"""From whatever the user calls a model of pictures to an `ImageRunner`."""

from pathlib import Path

import torch

from unlid.models.image import libraries
from unlid.models.image.objects import from_object
from unlid.models.image.onnx import from_onnx
from unlid.models.image.runner import ImageRunner
from unlid.models.loading import find_model, published_name
from unlid.models.options import ModelOptions
from unlid.models.source import Source


def load_image_classifier(model: object, options: ModelOptions) -> ImageRunner:
    return ImageRunner(*find_model(model, options, from_object, _from_name))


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
