"""From whatever the user calls a model of pictures to an `ImageRunner`."""

from dataclasses import replace
from pathlib import Path

import torch

from unlid.models.image import libraries
from unlid.models.image.architectures import (
    assumed_preprocessing,
    from_checkpoint,
    timm_registered,
)
from unlid.models.image.objects import from_object
from unlid.models.image.onnx import from_onnx
from unlid.models.image.runner import ImageRunner
from unlid.models.loading import find_model
from unlid.models.options import ModelOptions
from unlid.models.places import Place, published_name
from unlid.models.source import Source


def load_image_classifier(model: object, options: ModelOptions) -> ImageRunner:
    source, options = find_model(model, options, from_object, _from_name, from_checkpoint)
    if options.checkpoint and source.preprocessing:
        notes = assumed_preprocessing(source, options)
        source = replace(source, notes=(*source.notes, *notes))
    return ImageRunner(source, options)


def _from_name(name: str, device: torch.device | None) -> Source:
    path = Path(name).expanduser()
    if name and path.is_dir():
        return libraries.from_place(Place.of(name))
    if path.suffix.lower() == ".onnx" and path.exists():
        return from_onnx(path, device)
    name = published_name(name)
    if name.startswith("torchvision/") or not ("/" in name or "." in name):
        if not (published := _timm_default(name)):
            return libraries.from_torchvision(name)
        name = published
    return libraries.from_place(Place.of(name if "/" in name else f"timm/{name}"))


def _timm_default(name: str) -> str | None:
    """The Hub's name for the default weights of an architecture that only timm has."""
    from torchvision import models

    if "/" in name or name.lower() in models.list_models(models):
        return None
    settings = (timm_registered(name) or {}).get("pretrained_cfg", {})
    return str(settings["hf_hub_id"]) if settings.get("hf_hub_id") else None
