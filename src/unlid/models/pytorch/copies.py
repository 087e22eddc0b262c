"""Private copies of a module that compute the same function faster."""

import copy
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn


@torch.no_grad()
def private_copy(module: nn.Module, device: torch.device, dtype: torch.dtype | None) -> nn.Module:
    """A frozen channels-last copy in eval mode, which shares no weight with the module."""
    private = copy.deepcopy(module).eval().to(device=device, dtype=dtype)
    for weight in private.parameters():
        weight.requires_grad_(False)
    for part in private.modules():
        if isinstance(part, nn.Conv2d):
            part.to(memory_format=torch.channels_last)
    return private


def fold_batch_norm(private: nn.Module, run: Callable[[], object]) -> None:
    """Merge each batch norm into the convolution that feeds it. `run` makes one pass."""
    replacements: dict[nn.Module, nn.Module] = {}
    for convolution, norm in _pairs(private, run):
        if norm.running_mean is None or norm.running_var is None:
            continue
        convolution.weight, convolution.bias = nn.utils.fuse_conv_bn_weights(
            convolution.weight,
            convolution.bias,
            norm.running_mean,
            norm.running_var,
            norm.eps,
            norm.weight,
            norm.bias,
        )
        convolution.requires_grad_(False)
        # timm's norm holds its activation.
        replacements[norm] = getattr(norm, "act", nn.Identity())
    for name, module in list(private.named_modules(remove_duplicate=False)):
        if module in replacements:
            private.set_submodule(name, replacements[module])


def _pairs(private: nn.Module, run: Callable[[], object]) -> list[tuple[nn.Conv2d, nn.BatchNorm2d]]:
    """Watch the tensors flow: names and order say nothing sure about what feeds what."""
    pairs: list[tuple[nn.Conv2d, nn.BatchNorm2d]] = []
    producers: dict[int, tuple[nn.Conv2d, Tensor]] = {}
    calls: Counter[nn.Module] = Counter()

    def hook(module: nn.Module, inputs: tuple[Any, ...], output: Tensor) -> None:
        calls[module] += 1
        if type(module) is nn.Conv2d or type(module).__name__ == "Conv2dSame":
            producers[id(output)] = module, output  # type: ignore[assignment]
        elif isinstance(module, nn.BatchNorm2d) and inputs and id(inputs[0]) in producers:
            pairs.append((producers.pop(id(inputs[0]))[0], module))

    if any(isinstance(module, nn.BatchNorm2d) for module in private.modules()):
        with ExitStack() as hooks:
            for module in private.modules():
                if isinstance(module, nn.Conv2d | nn.BatchNorm2d):
                    hooks.enter_context(module.register_forward_hook(hook))
            run()
    return [pair for pair in pairs if calls[pair[0]] == calls[pair[1]] == 1]


def quick_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that this device computes faster than float32, if there is one."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else None
    # Private, but torch 2.9 has no public test for it: the others say whether bfloat16 runs at all.
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return None
