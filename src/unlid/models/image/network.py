"""A torch module of pictures: the original once a photo, and fast copies for its variants."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from unlid.models.heads import find_scores, in_unit_range
from unlid.models.image.layers import Layer, LayerIndex, watching
from unlid.models.pytorch import copies
from unlid.models.pytorch.network import Backward, Network, first_weight, gradient_seed
from unlid.models.pytorch.running import best_device, repeatable
from unlid.models.tensors import to_array

# How far a copy's scores may stray from the original's, as a share of the largest score.
_EXACT_TOLERANCE = 2e-5
_DEVICE_TOLERANCE = 1e-4
_LOG_TOLERANCE = 1e-3  # For the logarithms of probabilities, where a sure class hides the rest.


@dataclass(frozen=True)
class _Shape:
    """What is known of one input shape: a sample, and which copies repeat its scores."""

    layer_index: LayerIndex
    sample: Tensor
    scores: Tensor
    agrees: dict[torch.dtype | None, bool] = field(default_factory=dict)


class ImageNetwork(Network):
    """Every method takes a batch. All shapes of batch share the same two copies."""

    def __init__(
        self,
        module: nn.Module,
        device: torch.device | None = None,
        classes: int | None = None,
        *,
        frozen: bool = False,
    ) -> None:
        super().__init__(module, device or best_device(first_weight(module).device), frozen=frozen)
        self._classes = classes

    def layer_index(self, batch: Tensor) -> LayerIndex:
        return self._shape(batch).layer_index

    def predict(self, batch: Tensor, layers: Sequence[Layer]) -> tuple[Tensor, dict[Layer, Tensor]]:
        """The original's scores, and those layers' feature maps for the first picture."""
        with self._recording(self.original, layers, Tensor.clone) as outputs:
            scores = self._run(self.original, batch)
        return scores, {layer: layer.as_map(outputs[layer])[0].float() for layer in layers}

    def scores(self, batch: Tensor, *, low_precision: bool) -> Tensor:
        return self._run(self.module_for(batch, low_precision=low_precision), batch)

    def trace(
        self,
        batch: Tensor,
        layers: Sequence[Layer],
        backward: Backward | None,
        *,
        low_precision: bool,
    ) -> tuple[Tensor, list[Tensor]]:
        """The scores, and each layer's feature maps; or with `backward`, their gradients."""
        module = self.module_for(batch, low_precision=low_precision)
        tap = Tensor.requires_grad_ if backward else lambda output: output
        with self._recording(module, layers, tap) as outputs:
            scores = self._run(module, batch, gradients=backward is not None)
        found: Sequence[Tensor] = [outputs[layer] for layer in layers]
        if backward:
            with repeatable(scores.device):
                seed = gradient_seed(scores, backward)
                found = torch.autograd.grad(scores, found, seed, materialize_grads=True)
        return scores.detach(), [*map(Layer.as_map, layers, found)]

    def module_for(self, batch: Tensor, *, low_precision: bool = False) -> nn.Module:
        """The fastest of the original and its copies that repeats the original's scores."""
        shape = self._shape(batch)

        def fold(private: nn.Module) -> None:
            copies.fold_batch_norm(private, lambda: self._run(private, shape.sample))

        exact = self._checked(self._copy(self.original, None, fold), None, shape)
        if exact is None:
            return self.original
        dtype = copies.quick_precision(self._device) if low_precision else None
        quick = self._checked(self._copy(exact, dtype, None), dtype, shape) if dtype else None
        return exact if quick is None else quick

    def _shape(self, batch: Tensor) -> _Shape:
        def inspect() -> _Shape:
            sample, scores = batch[:1].clone(), list[Tensor]()
            index = LayerIndex(
                self.original,
                lambda: scores.append(self._run(self.original, sample)),
                (batch.shape[2], batch.shape[3]),
            )
            return _Shape(index, sample, scores[0])

        with self.lock:
            return self._cache.shapes.get((batch.shape[1:], self._device, self._classes), inspect)

    def _checked(
        self, private: nn.Module | None, dtype: torch.dtype | None, shape: _Shape
    ) -> nn.Module | None:
        with self.lock:
            if private is not None and dtype not in shape.agrees:
                agrees = False
                with suppress(Exception):  # A copy may fail in any way.
                    agrees = _agree(self._run(private, shape.sample), shape.scores, dtype)
                shape.agrees[dtype] = agrees
            return private if shape.agrees.get(dtype) else None

    def _run(self, module: nn.Module, batch: Tensor, *, gradients: bool = False) -> Tensor:
        weight = first_weight(module)
        layout = torch.contiguous_format if module is self.original else torch.channels_last
        batch = batch.to(weight.device, weight.dtype, copy=True, memory_format=layout)
        with self._running(module, gradients=gradients):
            return torch.as_tensor(find_scores(module(batch), len(batch), self._classes))

    @contextmanager
    def _recording(
        self, module: nn.Module, layers: Sequence[Layer], keep: Callable[[Tensor], Tensor]
    ) -> Iterator[dict[Layer, Tensor]]:
        outputs: dict[Layer, Tensor] = {}
        wanted = {(layer.name, layer.call): layer for layer in layers}

        def see(name: str, call: int, output: Tensor) -> Tensor | None:
            if (name, call) not in wanted:
                return None
            kept = outputs[wanted[name, call]] = keep(output)
            return output.clone() if kept is output else None  # What follows may work in place.

        modules = {layer.name: module.get_submodule(layer.name) for layer in layers}
        with self.lock, watching(modules, see):
            yield outputs


def _agree(own: Tensor, original: Tensor, dtype: torch.dtype | None) -> bool:
    tolerance = _EXACT_TOLERANCE if own.device == original.device else _DEVICE_TOLERANCE
    if dtype:
        tolerance = copies.LOW_PRECISION_TOLERANCE
    elif in_unit_range(to_array(original)) and not torch.allclose(
        own.to(original), original, rtol=_LOG_TOLERANCE, atol=1e-30
    ):
        return False
    error = (own.to(original) - original).abs().max()
    return own.shape == original.shape and bool(error <= tolerance * original.abs().max())
