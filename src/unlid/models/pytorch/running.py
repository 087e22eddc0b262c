"""Where and how a module is run, so that its answers repeat and it is left as it came."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch
from torch import Tensor, nn


@contextmanager
def plain_torch() -> Iterator[None]:
    """The caller may have turned off gradients, or full precision, around the call."""
    with (
        torch.inference_mode(False),
        torch.autocast("cpu", enabled=False),
        torch.autocast("cuda", enabled=False),
    ):
        yield


def repeatable(device: torch.device) -> AbstractContextManager[object]:
    """By default cuDNN may sum in any order, and rounds float32 to three digits."""
    if device.type != "cuda":
        return nullcontext()
    return torch.backends.cudnn.flags(True, deterministic=True, allow_tf32=False)


def best_device(current: torch.device) -> torch.device:
    """The accelerator that the model is on, or else any that is present."""
    if current.type == "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if current.type == "cpu" and torch.backends.mps.is_available():
        return torch.device("mps")
    return current


def first_weight(module: nn.Module) -> Tensor:
    return next((each for each in module.parameters() if each.is_floating_point()), torch.empty(0))


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Eval mode for a while. Each part gets its own mode back: users freeze parts of a model."""
    training = [each for each in module.modules() if getattr(each, "training", False)]
    for each in training:
        each.training = False
    try:
        yield
    finally:
        for each in training:
            each.training = True
