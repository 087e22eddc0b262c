"""Where and how a module is run, so that its answers repeat and it is left as it came.

Importing this does not import torch, so code that may be handed any model can use it.
"""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from unlid.overrides import shared_by_threads

if TYPE_CHECKING:
    import torch


@contextmanager
def plain_torch(*, no_grad: bool = False) -> Iterator[None]:
    """Undo any inference mode or autocast that the caller has around the call."""
    with ExitStack() as modes:
        if "torch" in sys.modules:  # Otherwise there is nothing to undo.
            import torch

            modes.enter_context(torch.inference_mode(False))
            modes.enter_context(torch.autocast("cpu", enabled=False))
            modes.enter_context(torch.autocast("cuda", enabled=False))
            modes.enter_context(torch.set_grad_enabled(not no_grad))
        yield


@shared_by_threads
def _deterministic_cudnn() -> AbstractContextManager[object]:
    from torch.backends import cudnn

    return cudnn.flags(True, deterministic=True, allow_tf32=False)


def repeatable(device: "torch.device") -> AbstractContextManager[object]:
    """By default cuDNN may sum in any order, and rounds float32 to three digits."""
    return _deterministic_cudnn() if device.type == "cuda" else nullcontext()


def best_device(current: "torch.device") -> "torch.device":
    """The accelerator that the model is on, or else any that is present."""
    import torch

    if current.type == "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if current.type == "cpu" and torch.backends.mps.is_available():
        return torch.device("mps")
    return current


@contextmanager
def evaluating(module: Any) -> Iterator[None]:
    """Eval mode for a while. Each part gets its own mode back: users freeze parts of a model."""
    training = [part for part in module.modules() if getattr(part, "training", False)]
    for part in training:
        part.training = False
    try:
        yield
    finally:
        for part in training:
            part.training = True
