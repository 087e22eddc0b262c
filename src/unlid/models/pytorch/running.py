"""Where and how a module is run, so that its answers repeat and it is left as it came.

Importing this does not import torch, so code that may be handed any model can use it.
"""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

from unlid.overrides import ignoring_warnings, shared_by_threads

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
@contextmanager
def _exact_cuda() -> Iterator[None]:
    """`cudnn.flags` does not serve: it leaves out matmul, and raises after `fp32_precision`."""
    import torch

    backends: Any = torch.backends
    cudnn, matmul = backends.cudnn, backends.cuda.matmul
    with ExitStack() as undo:

        def override(owner: Any, name: str, value: object) -> None:
            if (before := getattr(owner, name)) != value:
                setattr(owner, name, value)
                undo.callback(setattr, owner, name, before)

        override(cudnn, "benchmark", False)
        override(cudnn, "deterministic", True)
        if matmul.fp32_precision == "tf32":
            # Where the older API turned TF32 on, it turns it off: its getters, which
            # `torch.compile` calls, raise while the two APIs disagree.
            with suppress(RuntimeError), ignoring_warnings():
                if torch.get_float32_matmul_precision() == "medium":
                    undo.callback(torch.set_float32_matmul_precision, "medium")
                override(matmul, "allow_tf32", False)
        # A level that is not set reads as its parent. With parents first, a level is written only
        # if it has a value of its own, so the others still follow their parents afterwards.
        for level in (backends, cudnn, cudnn.conv, cudnn.rnn, matmul, backends.mkldnn.matmul):
            override(level, "fp32_precision", "ieee")
        yield


def repeatable(device: "torch.device") -> AbstractContextManager[object]:
    """Left alone, CUDA may sum in any order, and round float32 to three digits (TF32)."""
    return _exact_cuda() if device.type == "cuda" else nullcontext()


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
