"""Finding the layers whose outputs are maps over the picture, in any architecture."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

from torch import Tensor, jit, nn

from unlid.errors import InputError, suggest_names
from unlid.models.image.probes import lines_up

Grid = tuple[int, int]
Layout = Literal["channels first", "channels last", "tokens", "tokens first"]

_MOST_PREFIX_TOKENS = 9  # ViT has 1, DeiT 2, DINOv2 with registers 5.
_SKETCH_SIZE = 16_000  # Values. Fewer may all be dead units; more cost time and memory.
_PATCH_SIZES = (4, 7, 8, 14, 16, 32)
_POINTWISE = ("norm", "relu", "gelu", "silu", "swish", "elu", "mish", "sigmoid", "tanh")


@dataclass(frozen=True)
class Layer:
    """One call of one module, and how to read its output as a map."""

    name: str
    call: int  # A module that is reused runs several times in a pass.
    kind: str
    grid: Grid
    layout: Layout

    def as_map(self, output: Tensor) -> Tensor:
        """Batch × channels × height × width."""
        if self.layout == "channels first":
            return output
        if self.layout == "tokens first":
            output = output.transpose(0, 1)
        if output.ndim == 3:
            output = output[:, -self.grid[0] * self.grid[1] :].unflatten(1, self.grid)
        return output.permute(0, 3, 1, 2)


@contextmanager
def watching(
    modules: Mapping[str, nn.Module], see: Callable[[str, int, Tensor], Tensor | None]
) -> Iterator[None]:
    """Call `see(name, call, output)` for the modules' outputs, and leave no hook behind.

    Where `see` returns a tensor, it takes the place of a module's plain tensor output.
    """
    calls, thread = dict.fromkeys(modules, 0), threading.get_ident()

    def hook(name: str, _module: nn.Module, _inputs: Any, output: Any) -> Tensor | None:
        if threading.get_ident() != thread:  # The user is running the module too.
            return None
        calls[name] += 1
        tensor = _first_tensor(output)
        replacement = None if tensor is None else see(name, calls[name] - 1, tensor)
        return replacement if tensor is output else None

    with ExitStack() as hooks:
        for name, module in modules.items():
            hooks.enter_context(module.register_forward_hook(partial(hook, name)))
        yield


def _first_tensor(output: Any) -> Tensor | None:
    if isinstance(output, Mapping):
        output = tuple(output.values())
    if isinstance(output, tuple | list) and output:
        output = output[0]
    return output if isinstance(output, Tensor) and output.is_floating_point() else None


class _Sketch(NamedTuple):
    """An output's shape, and a few of its channels whichever axis holds them."""

    shape: tuple[int, ...]
    channels_first: Tensor | None
    channels_last: Tensor

    def as_map(self, layer: Layer) -> Tensor:
        first = self.channels_first if layer.layout == "channels first" else None
        return layer.as_map(self.channels_last if first is None else first)[0]


Sketches = dict[tuple[str, int], _Sketch]  # By each module's name and call, as they finish.


@contextmanager
def sketching(model: nn.Module) -> Iterator[Sketches]:
    """Records what a pass of one picture shows of every module that could give a map."""
    found: Sketches = {}

    def see(name: str, call: int, output: Tensor) -> None:
        def thinned(axis: int) -> Tensor:
            step = max(1, min(output.shape[axis] // 4, output.numel() // _SKETCH_SIZE))
            return output[(*[slice(None)] * axis, slice(None, None, step))].clone()

        if output.ndim in (3, 4):
            first = thinned(1) if output.ndim == 4 else None
            found[name, call] = _Sketch(tuple(output.shape), first, thinned(output.ndim - 1))

    modules = {
        name: module
        for name, module in model.named_modules()
        if name and not isinstance(module, jit.ScriptModule)  # TorchScript takes no hooks.
    }
    with watching(modules, see):
        yield found


class LayerIndex:
    """Every layer of a model that gives a map, in the order in which they finish."""

    def __init__(self, model: nn.Module, size: Grid, sample: Sketches, probe: Sketches) -> None:
        """The sketches are of the first two probes of that size."""
        modules = dict(model.named_modules())
        convolved = [
            (shape[-2], shape[-1])
            for (name, _), (shape, *_) in sample.items()
            if _resamples(modules[name], shape)
        ]
        grids = _possible_grids(convolved, size)
        self.layers: list[Layer] = []
        is_aligned = True  # A layer that cannot show it is like the last one that did.
        for (name, call), sketch in sample.items():
            if reading := _read_shape(sketch.shape, grids):
                layer = Layer(name, call, _kind(modules[name]), *reading)
                other = probe.get((name, call))
                if other and other.shape == sketch.shape:
                    shown = lines_up(sketch.as_map(layer), other.as_map(layer))
                    is_aligned = is_aligned if shown is None else shown
                self.layers += [layer] * is_aligned

    def stages(self, count: int) -> list[Layer]:
        """The outputs at the last `count` resolutions, or for a ViT evenly spaced blocks."""
        outermost: dict[Grid, Layer] = {}
        for layer in self.layers:
            rival = outermost.get(layer.grid, layer)
            if layer.name.count(".") <= rival.name.count("."):
                outermost[layer.grid] = layer
        stages = sorted(outermost.values(), key=self.layers.index)
        blocks = self._blocks()
        if len(stages) < 3 and len(blocks) > len(stages):
            # Not the last block: a head that reads the class token ignores that block's patches.
            return blocks[-2 :: -max(1, len(blocks) // 4)][:count][::-1]
        return stages[-count:]

    def convolutions(self) -> list[Layer]:
        """Each convolution after its norm and activation, which is how Keras counts a layer."""
        found: list[Layer] = []
        previous = None
        for layer in self.layers:
            follows = bool(found) and previous is found[-1]
            if layer.kind == "convolution":
                found.append(layer)
            elif layer.kind == "pointwise" and follows:
                found[-1] = layer
            previous = layer if layer.kind != "identity" else previous
        return found

    def last(self, count: int) -> list[Layer]:
        """The last convolution layers, or the last blocks of a transformer."""
        layers = self.convolutions()
        if len(layers) <= 1:  # A transformer has one, for its patches.
            layers = self._blocks() or layers
        if not 1 <= count <= len(layers):
            raise InputError(f"The model has {len(layers)} layers to take; {count} were asked for.")
        return layers[-count:]

    def named(self, names: Sequence[str]) -> list[Layer]:
        last_call = {layer.name: layer for layer in self.layers}
        for name in names:
            if name not in last_call:
                close = suggest_names(name, last_call)
                listed = sorted(last_call, key=lambda known: known.count("."))[:40]
                raise InputError(
                    f"The model has no layer {name!r} that gives a feature map. "
                    + (f"Close names: {', '.join(close)}. " if close else "")
                    + f"Valid layers include: {', '.join(listed)}."
                )
        return [last_call[name] for name in dict.fromkeys(names)]

    def _blocks(self) -> list[Layer]:
        """The longest numbered run of sibling modules, such as blocks.0 to blocks.11."""
        runs: dict[str, list[Layer]] = {}
        for layer in self.layers:
            parent, _, child = layer.name.rpartition(".")
            if child[-1].isdigit():
                runs.setdefault(parent, []).append(layer)
        outermost = min((parent.count(".") for parent in runs if len(runs[parent]) > 1), default=0)
        near = [run for parent, run in runs.items() if parent.count(".") <= outermost]
        return max(near, key=len, default=[])


def _kind(module: nn.Module) -> str:
    name = type(module).__name__.lower()
    if isinstance(module, nn.Conv2d):
        return "convolution"
    if isinstance(module, nn.Identity | nn.Dropout):
        return "identity"
    return "pointwise" if any(word in name for word in _POINTWISE) else "other"


def _resamples(module: nn.Module, shape: Sequence[int]) -> bool:
    return isinstance(module, nn.Conv2d | nn.MaxPool2d | nn.AvgPool2d) and len(shape) == 4


def _possible_grids(convolved: Sequence[Grid], size: Grid) -> list[Grid]:
    """Grids that a map can have, largest first. This tells maps from attention matrices."""
    height, width = size
    grids = set(convolved) or {(height // patch, width // patch) for patch in _PATCH_SIZES}
    for _ in range(4):  # Swin and its kin halve the grid without a convolution.
        grids |= {(-(-rows // 2), -(-columns // 2)) for rows, columns in grids}
    spatial = [(rows, columns) for rows, columns in grids if rows > 1 and columns > 1]
    return sorted(spatial, key=lambda grid: (-grid[0] * grid[1], grid))


def _read_shape(shape: Sequence[int], grids: Sequence[Grid]) -> tuple[Grid, Layout] | None:
    if len(shape) == 4 and shape[0] == 1:
        if (shape[2], shape[3]) in grids:
            return (shape[2], shape[3]), "channels first"
        if (shape[1], shape[2]) in grids:
            return (shape[1], shape[2]), "channels last"
    if len(shape) == 3 and 1 in shape[:2]:
        for rows, columns in grids:
            if 0 <= shape[0] * shape[1] - rows * columns <= _MOST_PREFIX_TOKENS:
                return (rows, columns), "tokens" if shape[0] == 1 else "tokens first"
    return None
