"""What one pass shows of how a module makes its scores."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from unlid.estimates import Floats
from unlid.models.tensors import to_array

_SORTING = {"argsort", "kthvalue", "msort", "numpy", "sort", "tolist", "topk"}  # Or hiding it.


class Watched(NamedTuple):
    """Whether a linear layer's output is returned unsquashed, and whether anything may sort it."""

    is_linear: bool
    may_sort: bool


class _Calls(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.names: set[str] = set()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.names.add(getattr(func, "__name__", "").partition(".")[0])
        return func(*args, **kwargs or {})


def watch(module: nn.Module, run: Callable[[], Tensor | Floats]) -> Watched:
    """`run` passes one input through the module."""
    outputs, calls = list[Tensor](), _Calls()

    def keep(_: nn.Module, __: object, output: Tensor) -> None:
        if output.numel() == output.shape[-1]:  # One row. A later step may work in place.
            outputs.append(output.detach().clone())

    with ExitStack() as hooks:
        for layer in module.modules():
            if isinstance(layer, nn.Linear):
                hooks.callback(layer.register_forward_hook(keep).remove)
        with calls:
            found = run()
    scores = to_array(found).ravel().tolist()
    is_linear = any(to_array(output).ravel().tolist() == scores for output in outputs)
    is_scripted = any(hasattr(part, "graph") for part in module.modules())
    return Watched(is_linear, not is_linear and (is_scripted or bool(calls.names & _SORTING)))
