"""A torch module as unlid runs it: the stock model once a picture, and fast copies after that."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from unlid.models.heads import find_scores
from unlid.models.image.layers import Layer, LayerIndex, watching
from unlid.models.pytorch.copies import (
    ROUGH_TOLERANCE,
    fold_batch_norm,
    private_copy,
    quick_precision,
)
from unlid.models.pytorch.running import best_device, evaluating, first_weight, repeatable

# How far a copy's scores may stray from the stock model's, as a share of the largest score.
_EXACT_TOLERANCE = 2e-5
_DEVICE_TOLERANCE = 1e-4


@dataclass
class _Memory:
    """What was worked out about one module for one input shape and device. None: use the stock."""

    layer_index: LayerIndex | None = None
    copies: dict[str, nn.Module | None] = field(default_factory=dict)


_memories: WeakKeyDictionary[nn.Module, dict[object, _Memory]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Trace:
    """One batch's scores, and the maps of some layers with a goal's gradients for them."""

    scores: Tensor
    maps: list[Tensor]
    gradients: list[Tensor]


class ImageNetwork:
    """Runs one module on one picture's variants. `look` comes first, and checks the copies."""

    def __init__(
        self,
        module: nn.Module,
        inputs: Tensor,
        device: torch.device | None = None,
        classes: int | None = None,
        *,
        frozen: bool = False,
    ) -> None:
        """`frozen` says that nobody else holds the module, so it cannot change between calls."""
        self._stock = module
        self._inputs = inputs[None]
        self._classes = classes
        self._frozen = frozen
        self._device = device or best_device(first_weight(module).device)
        key = (inputs.shape, self._device)
        self._memory = _memories.setdefault(module, {}).setdefault(key, _Memory())
        self._stock_scores = torch.empty(0)
        self._checked = False
        self.may_round = True  # Whether rough scores may come from a 16-bit copy.

    def layer_index(self) -> LayerIndex:
        memory = self._memory
        if memory.layer_index is None or not memory.layer_index.describes(self._stock):
            size = (self._inputs.shape[2], self._inputs.shape[3])
            memory.layer_index = LayerIndex(
                self._stock, lambda: self._run(self._stock, self._inputs), size
            )
        return memory.layer_index

    def look(self, layers: Sequence[Layer]) -> tuple[Tensor, dict[Layer, Tensor]]:
        """The stock model's scores for the picture, and those layers' maps."""
        with _recording(self._stock, layers, lambda output: output.clone()) as outputs:
            self._stock_scores = self._run(self._stock, self._inputs)
        return self._stock_scores, {each: each.as_map(outputs[each])[0].float() for each in layers}

    def scores(self, batch: Tensor, *, rough: bool = False) -> Tensor:
        """Rows × classes. Rough scores may guide a search, and are never to be shown."""
        return self._run(self._rough() if rough else self._exact(), batch)

    def trace(
        self, batch: Tensor, layers: Sequence[Layer], goal: Callable[[Tensor], Tensor] | None
    ) -> Trace:
        """Rough maps, and the gradients of `goal(scores)` back as far as the first layer."""

        def tap(output: Tensor) -> Tensor:
            return output.requires_grad_() if goal else output

        module = self._rough()
        with _recording(module, layers, tap) as outputs:
            scores = self._run(module, batch, gradients=goal is not None)
        tapped = [outputs[layer] for layer in layers]
        gradients: Sequence[Tensor] = ()
        if goal:
            with torch.enable_grad(), repeatable(scores.device):
                gradients = torch.autograd.grad(goal(scores).sum(), tapped, materialize_grads=True)
        return Trace(
            scores.detach(),
            [layer.as_map(each.detach()) for layer, each in zip(layers, tapped, strict=True)],
            [layer.as_map(each) for layer, each in zip(layers, gradients, strict=False)],
        )

    @property
    def device(self) -> torch.device:
        """Where the variants run. That is where the stock model lies, if it has no copy."""
        return first_weight(self._exact()).device

    @property
    def search_precision(self) -> str:
        return str(first_weight(self._rough()).dtype).removeprefix("torch.")

    def _exact(self) -> nn.Module:
        copies = self._memory.copies
        if not self._checked and not self._frozen:
            # The user may have trained or edited the module since the copies were made.
            known = copies.get("exact")
            if known is not None and not self._agrees(known, _EXACT_TOLERANCE):
                copies.clear()
        self._checked = True
        if "exact" not in copies:
            copies["exact"] = self._copy(self._stock, None, _EXACT_TOLERANCE)
        return _or_else(copies["exact"], self._stock)

    def _rough(self) -> nn.Module:
        exact, copies = self._exact(), self._memory.copies
        if exact is self._stock or not self.may_round:
            return exact
        if "rough" not in copies:
            dtype = quick_precision(self._device)
            copies["rough"] = self._copy(exact, dtype, ROUGH_TOLERANCE) if dtype else None
        return _or_else(copies["rough"], exact)

    def _copy(
        self, module: nn.Module, dtype: torch.dtype | None, tolerance: float
    ) -> nn.Module | None:
        with suppress(Exception):  # Any module may resist copying; the stock model always works.
            private = private_copy(module, self._device, dtype)
            if module is self._stock:
                fold_batch_norm(private, lambda: self._run(private, self._inputs))
            if self._agrees(private, tolerance):
                return private
        return None

    def _agrees(self, private: nn.Module, tolerance: float) -> bool:
        own, stock = self._run(private, self._inputs), self._stock_scores
        if own.device != stock.device:
            tolerance = max(tolerance, _DEVICE_TOLERANCE)
        if own.shape != stock.shape:
            return False
        return bool((own.to(stock) - stock).abs().max() <= tolerance * stock.abs().max())

    def _run(self, module: nn.Module, batch: Tensor, *, gradients: bool = False) -> Tensor:
        is_stock = module is self._stock
        weight = first_weight(module)
        layout = torch.contiguous_format if is_stock else torch.channels_last
        batch = batch.to(weight.device, weight.dtype, copy=True, memory_format=layout)
        with (
            torch.set_grad_enabled(gradients),
            evaluating(module) if is_stock else nullcontext(),
            repeatable(weight.device),
        ):
            return find_scores(module(batch), len(batch), self._classes)


def _or_else(module: nn.Module | None, other: nn.Module) -> nn.Module:
    return other if module is None else module


@contextmanager
def _recording(
    module: nn.Module, layers: Sequence[Layer], keep: Callable[[Tensor], Tensor]
) -> Iterator[dict[Layer, Tensor]]:
    outputs: dict[Layer, Tensor] = {}
    wanted = {(layer.name, layer.call): layer for layer in layers}

    def see(name: str, call: int, output: Tensor) -> Tensor | None:
        if (name, call) not in wanted:
            return None
        kept = outputs[wanted[name, call]] = keep(output)
        return output.clone() if kept is output else None  # What follows may work in place.

    with watching({layer.name: module.get_submodule(layer.name) for layer in layers}, see):
        yield outputs
