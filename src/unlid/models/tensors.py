"""Telling and reading torch's objects, without importing torch where there are none."""

import inspect
from typing import Any

import numpy as np

from unlid.estimates import Floats


def is_torch(value: object, class_name: str) -> bool:
    """Whether it is an instance of torch's "Module" or "Tensor", or another of its classes."""
    return any(
        base.__name__ == class_name and base.__module__.partition(".")[0] == "torch"
        for base in type(value).__mro__
    )


def argument_names(module: Any) -> list[str]:
    """Of its `forward`, with "**" for any others; none if it does not show them."""
    try:
        arguments = inspect.signature(module.forward).parameters.values()
    except (TypeError, ValueError):
        return []
    return ["**" if own.kind is own.VAR_KEYWORD else own.name for own in arguments]


def to_array(scores: Any) -> Floats:
    plain = scores.detach().cpu().double().numpy() if is_torch(scores, "Tensor") else scores
    return np.array(plain, dtype=np.float64)


def tensor_bytes(tensor: Any) -> memoryview:
    import torch

    plain = tensor.dequantize() if tensor.is_quantized else tensor.detach()
    return memoryview(plain.cpu().contiguous().view(-1).view(torch.uint8).numpy())
