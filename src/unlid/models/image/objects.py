"""From a Python object that reads pictures, such as a pipeline or a function, to a `Source`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import nn

from unlid.errors import InputError, wrap_errors
from unlid.models import pipelines, registry
from unlid.models.image import libraries
from unlid.models.image.preprocessing import Preprocessing
from unlid.models.pytorch.network import first_weight
from unlid.models.pytorch.running import evaluating
from unlid.models.source import Source
from unlid.models.tensors import to_array


def from_object(model: Any) -> Source:
    if isinstance(model, nn.Module):
        return libraries.from_module(model)
    if pipelines.is_pipeline(model):
        return _from_pipeline(model)
    if callable(model):
        return Source(model, getattr(model, "__name__", type(model).__name__), takes_pixels=True)
    raise InputError(
        f"A {type(model).__name__} is not a model. Give a name, a torch module, or a function "
        "from a batch of pictures to scores."
    )


def _from_pipeline(pipeline: Any) -> Source:
    """Its model, if that alone gives the pipeline's answer; or else the pipeline as a function."""
    module, function = pipeline.model, pipelines.AllClasses(pipeline)
    source = libraries.from_module(module)  # Which refuses a model of text.
    if not pipelines.is_customised(pipeline):
        preprocessing = Preprocessing(pipeline.image_processor)
        sample = Image.radial_gradient("L").resize((96, 64)).convert("RGB")
        batch = preprocessing.frame(sample).inputs[None].to(first_weight(module))
        with (
            wrap_errors("The pipeline failed"),
            registry.lock_of(module),
            evaluating(module),
            torch.no_grad(),
        ):
            scores, (answer,) = to_array(module(batch).logits), function([sample])
        if found := pipelines.matching(source, scores, answer):
            return replace(found, preprocessing=preprocessing)
    on_pixels = partial(_on_pixels, function)
    return Source(on_pixels, source.name, takes_pixels=True, is_regressor=source.is_regressor)


def _on_pixels(function: pipelines.AllClasses, pictures: NDArray[np.uint8]) -> Any:
    return function([*map(Image.fromarray, pictures)])
