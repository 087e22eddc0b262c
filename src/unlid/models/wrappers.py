"""The plain module inside what training and deployment wrap around it."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from unlid.errors import InputError, wrap_errors
from unlid.models.tensors import is_torch


def unwrapped(model: Any) -> Any:
    """A module that computes the same. Where the wrapper is on an inner part, it is a copy."""
    if isinstance(model, torch.export.ExportedProgram):
        return ExportedModule(model)
    module = innermost(model)
    # These two names are private, and torch has no public way to undo `compile`.
    if any(
        innermost(part) is not part or vars(part).get("_compiled_call_impl")
        for part in module.modules()
    ):
        module = copied(module)  # A copy is not compiled.
        for name, part in reversed([*module.named_modules(remove_duplicate=False)]):
            if (inner := innermost(part)) is not part:
                module.set_submodule(name, inner)
    return module


def copied(module: nn.Module) -> nn.Module:
    fix = "Pass the plain module, with its weights loaded."
    with wrap_errors(f"The {type(module).__name__} cannot be copied", fix):
        return copy.deepcopy(module)


def innermost(module: Any) -> Any:
    """The module without the wrappers around the whole of it."""
    if is_torch(module, "OptimizedModule"):
        return innermost(module._orig_mod)
    if type(module) in (nn.DataParallel, nn.parallel.DistributedDataParallel):
        return innermost(module.module)
    if type(module).__module__ == "peft.peft_model":
        config = module.active_peft_config
        # These adapters work in the wrapper's own forward pass.
        if not (config.is_prompt_learning or getattr(config, "alora_invocation_tokens", None)):
            return innermost(module.get_base_model())
    return module


class ExportedModule(nn.Module):
    """An exported program that takes a batch of any size.

    Attributes:
        shape: Of its input, with None for a side that is free.
    """

    def __init__(self, program: torch.export.ExportedProgram) -> None:
        super().__init__()
        names = program.graph_signature.user_inputs
        inputs = [node.meta.get("val") for node in program.graph.nodes if node.name in names]
        if len(inputs) != 1 or getattr(inputs[0], "ndim", 0) != 4:
            raise InputError(
                "An exported program must take one batch of pictures. Wrap any other in a function."
            )
        if any(map(_is_training, program.graph.nodes)):
            raise InputError(
                "The program was exported in training mode, so its answers are not those in use. "
                "Call .eval() on the module, and export it again."
            )
        self.shape = [side if isinstance(side, int) else None for side in inputs[0].shape]
        self._fewest = self._most = self.shape[0] or 1
        if self.shape[0] is None:
            limits = program.range_constraints.get(inputs[0].shape[0].node.expr)
            self._fewest = int(limits.lower) if limits and limits.lower > 2 else 1
            self._most = int(min(limits.upper, 4096)) if limits else 4096
        self.program = program.module()

    def train(self, mode: bool = True) -> "ExportedModule":
        return self  # Its mode was fixed when it was exported, and torch raises if asked.

    def forward(self, batch: Tensor) -> Any:
        outputs = []
        for chunk in batch.split(self._most):
            filler = chunk[:1].expand(max(0, self._fewest - len(chunk)), -1, -1, -1)
            outputs.append(self.program(torch.cat([chunk, filler]).contiguous()))
        return _joined(outputs, len(batch))


def _joined(outputs: list[Any], rows: int) -> Any:
    first = outputs[0]
    if isinstance(first, dict):
        return {key: _joined([output[key] for output in outputs], rows) for key in first}
    if isinstance(first, tuple | list):
        return tuple(_joined([*parts], rows) for parts in zip(*outputs, strict=True))
    return torch.cat(outputs)[:rows] if isinstance(first, Tensor) and first.ndim else first


def _is_training(node: torch.fx.Node) -> bool:
    if node.op != "call_function" or not any(
        name in str(node.target) for name in ("batch_norm", "dropout")
    ):
        return False
    found = node.normalized_arguments(nn.Module(), normalize_to_only_use_kwargs=True)
    given = found.kwargs if found else {}
    drops = given.get("train") and given.get("p")
    return bool(drops or (given.get("training") and given.get("running_mean") is not None))
