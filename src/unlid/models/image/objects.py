"""From a Python object that reads pictures, such as a pipeline or a function, to a `Source`."""

from dataclasses import replace
from typing import Any

from torch import nn

from unlid.errors import InputError
from unlid.models.image import libraries
from unlid.models.image.preprocessing import Preprocessing
from unlid.models.source import Source


def from_object(model: Any) -> Source:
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
