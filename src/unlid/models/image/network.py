"""A torch module of pictures: the original once a photo, and fast copies for its variants."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from unlid.estimates import Floats
from unlid.models.image.layers import Layer, LayerIndex, Sketches, sketching, watching
from unlid.models.image.probes import reference
from unlid.models.pytorch import copies
from unlid.models.pytorch.network import Network, first_weight, gradient_seed, is_16_bit
from unlid.models.pytorch.running import best_device, repeatable
from unlid.models.pytorch.watching import Watched, watch
from unlid.models.score_finder import ScoreFinder
from unlid.models.selfcheck import agree_roughly, fastest, first_agreeing, in_parts
from unlid.models.tensors import to_array


class _Way(NamedTuple):
    """Which module is run, and how. A cache that held the user's module would keep it alive."""

    module: Literal["original", "exact", "low precision"]
    batched: bool


@dataclass
class _Shape:
    """One input shape: some probes, their scores alone, and the ways that repeat those."""

    layer_index: LayerIndex
    probes: Tensor
    scores: Floats
    exact_way: _Way | None = None
    low_precision_way: _Way | None = None


class ImageNetwork(Network):
    """Every method takes a batch. All shapes of batch share the same two copies."""

    def __init__(
        self,
        module: nn.Module,
        device: torch.device | None = None,
        finder: ScoreFinder | None = None,
        *,
        frozen: bool = False,
    ) -> None:
        super().__init__(module, device or best_device(first_weight(module).device), frozen=frozen)
        self._find_scores = finder or ScoreFinder()

    def layer_index(self, batch: Tensor) -> LayerIndex:
        return self._shape(batch).layer_index

    def predict(self, batch: Tensor, layers: Sequence[Layer]) -> tuple[Tensor, dict[Layer, Tensor]]:
        """The original's scores, and those layers' feature maps for the first picture."""
        with self._recording(self.original, layers, Tensor.clone) as outputs:
            scores = self._run(self.original, batch)
        return scores, {layer: layer.as_map(outputs[layer])[0].float() for layer in layers}

    def watch(self, batch: Tensor) -> Watched:
        with self.lock:
            return watch(self.original, lambda: self._run(self.original, batch))

    def scores(self, batch: Tensor, *, low_precision: bool) -> Floats:
        return self._scores(batch, self._way(batch, low_precision))

    def trace(
        self,
        batch: Tensor,
        layers: Sequence[Layer],
        backward: Callable[[Floats, range], Floats] | None,
        *,
        low_precision: bool,
    ) -> tuple[Floats, list[Tensor]]:
        """The scores, and each layer's feature maps; or their gradients, given `backward`.

        That takes the scores of some rows of the batch, and those rows' places.
        """
        way = self._way(batch, low_precision)
        module, tap = self._module(way, batch), Tensor.requires_grad_ if backward else lambda x: x

        def run(rows: range) -> tuple[Floats, list[Tensor]]:
            with self._recording(module, layers, tap) as outputs:
                scores = self._run(module, batch[rows.start : rows.stop], gradients=bool(backward))
            found: Sequence[Tensor] = [outputs[layer] for layer in layers]
            if backward:
                with repeatable(scores.device):
                    seed = gradient_seed(scores, lambda own: backward(own, rows))
                    found = torch.autograd.grad(scores, found, seed, materialize_grads=True)
            return to_array(scores), [*map(Layer.as_map, layers, found)]

        parts = in_parts(run, range(len(batch)), len(batch) if way.batched else 1)
        if len(parts) == 1:
            return parts[0]
        scores, maps = zip(*parts, strict=True)
        return np.concatenate(scores), [*map(torch.cat, zip(*maps, strict=True))]

    def module_for(self, batch: Tensor, *, low_precision: bool = False) -> nn.Module:
        """The fastest of the original and its copies that repeats the original's scores."""
        return self._module(self._way(batch, low_precision), batch)

    def _way(self, batch: Tensor, low_precision: bool) -> _Way:
        """The self-check. A batch that repeats the scores of its rows alone passes all of it."""
        with self.lock:
            shape = self._shape(batch)
            run = partial(self._scores, shape.probes)
            if not (exact := shape.exact_way):
                faster = [_Way("exact", True), _Way("original", True), _Way("exact", False)]
                faster, slowest = faster * (not is_16_bit(self.original)), _Way("original", False)
                way = fastest(faster, run, partial(run, slowest), shape.scores)
                exact = shape.exact_way = way or slowest
            if not low_precision:
                return exact
            if not shape.low_precision_way:
                can = exact.module == "exact" and copies.quick_precision(self._device)
                quick = [_Way("low precision", exact.batched)] if can else []
                way = first_agreeing(quick, run, shape.scores, agree_roughly)
                shape.low_precision_way = way or exact
            return shape.low_precision_way

    def _module(self, way: _Way, batch: Tensor) -> nn.Module:
        if way.module == "original":
            return self.original

        def fold(private: nn.Module) -> None:
            copies.fold_batch_norm(private, lambda: self._run(private, batch[:1]))

        private = self._copy(self.original, None, fold)
        if private is not None and way.module == "low precision":
            private = self._copy(private, copies.quick_precision(self._device), None)
        if private is None:
            raise RuntimeError("The module cannot be copied.")
        return private

    def _scores(self, batch: Tensor, way: _Way) -> Floats:
        run = partial(self._run, self._module(way, batch))
        return np.concatenate(
            [*map(to_array, in_parts(run, batch, len(batch) if way.batched else 1))]
        )

    def _shape(self, batch: Tensor) -> _Shape:
        def inspect() -> _Shape:
            sketches: list[Sketches] = []

            def run(inputs: Tensor) -> Floats:
                with ExitStack() as hooks:
                    if len(sketches) < 2:
                        sketches.append(hooks.enter_context(sketching(self.original)))
                    return to_array(self._run(self.original, inputs))

            probes, scores = reference(batch[:1], run)
            size = batch.shape[2], batch.shape[3]
            return _Shape(LayerIndex(self.original, size, *sketches), probes, scores)

        with self.lock:
            key = batch.shape[1:], batch.dtype, self._device, self._find_scores.classes
            return self._cache.shapes.get(key, inspect)

    def _run(self, module: nn.Module, batch: Tensor, *, gradients: bool = False) -> Tensor:
        weight = first_weight(module)
        layout = torch.contiguous_format if module is self.original else torch.channels_last
        dtype = weight.dtype if batch.is_floating_point() else batch.dtype
        batch = batch.to(weight.device, dtype, copy=True, memory_format=layout)
        with self._running(module, gradients=gradients):
            return torch.as_tensor(self._find_scores(module(batch), len(batch)))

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
