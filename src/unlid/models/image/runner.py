"""The one interface through which explanations reach an image classifier."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from unlid.errors import InputError, wrap_errors
from unlid.estimates import Floats
from unlid.models.classifier import Classifier, Probes
from unlid.models.image.layers import Layer, LayerIndex
from unlid.models.image.network import ImageNetwork
from unlid.models.image.preprocessing import (
    Frame,
    Preprocessing,
    pixel_values,
    squeezed,
    standard_transform,
)
from unlid.models.image.probes import reference, unlike_pictures
from unlid.models.options import MAX_SIDE, ModelOptions
from unlid.models.pytorch.network import first_weight, precision_of
from unlid.models.selfcheck import fastest, in_parts
from unlid.models.source import Source
from unlid.models.tensors import to_array

Gradient = Callable[[Floats], Floats]  # Of a target, for one row of log-probabilities.

FUNCTION_SIDE = 512  # The longest side that a plain function is given, unless `size` is.

_CPU_BATCH_PIXELS = 12 * 224 * 224  # Larger batches fall out of the cache and gain nothing.
_GPU_BYTES_PER_PIXEL = 4000  # A generous allowance for a large network's activations.


@dataclass(frozen=True)
class ImagePrediction:
    """A photo's log-probabilities and feature maps, with the passes that they took."""

    outputs: Floats
    passes: int
    layer_index: LayerIndex | None
    maps: dict[Layer, Tensor]


class ImageRunner(Classifier):
    """Runs a module or a function on batches of preprocessed pictures."""

    def __init__(self, source: Source, options: ModelOptions) -> None:
        super().__init__(source, options)
        self.takes_pixels = source.takes_pixels and not (options.preprocess or options.mean_and_std)
        self.preprocessing = self._preprocessing()
        self._dtype = self.preprocessing.dtype
        self._batched = False  # For a function, until the self-check has passed.
        self.network: ImageNetwork | None = None
        if isinstance(source.model, nn.Module):
            self.network = ImageNetwork(
                source.model, options.torch_device, self._reader.finder, frozen=source.frozen
            )

    def _preprocessing(self) -> Preprocessing:
        source, options = self.source, self.options
        size, statistics = options.height_and_width or source.size, options.mean_and_std
        grey = source.grey or options.grey
        if options.preprocess:
            return Preprocessing(options.preprocess, grey=grey)
        if statistics and size:
            return Preprocessing(standard_transform(size, *statistics), grey=grey)
        if statistics:
            raise InputError("Give `size` along with `mean` and `std`.")
        if self.takes_pixels:
            return Preprocessing(partial(_pixels, size=size), grey=grey)
        own: Preprocessing | None = source.preprocessing
        if own:
            return own.resized_to(size) if size and options.size is not None else own
        raise InputError(
            f"{source.name} does not say how it wants its pictures, and a guess could be wrong. "
            "Pass `size`, `mean` and `std` as it was trained (ImageNet's are 224, "
            "0.485,0.456,0.406 and 0.229,0.224,0.225; a mean of 0 and a std of 1 leave pixels "
            "from 0 to 1), or in Python its transform as `preprocess`."
        )

    def predict(
        self, frame: Frame, choose_layers: Callable[[LayerIndex], Sequence[Layer]] = lambda _: ()
    ) -> ImagePrediction:
        """Run the original model on a photo, keeping the maps of the chosen layers."""
        batch, passes = frame.inputs[None], 1
        if max(batch.shape) > MAX_SIDE:
            raise InputError(f"Preprocessing must resize the photo to {MAX_SIDE} pixels or fewer.")

        def probe(gain: int = 1) -> Floats:
            """Two unlike pictures. Like the self-check's, they are not counted as passes."""
            plain = [Image.new("RGB", frame.picture.size, name) for name in ("black", "white")]
            return self._scores(torch.stack([*map(self.preprocessing.normalise, plain)]) * gain)

        try:
            scores, index, maps = self._first_pass(batch, choose_layers)
        except InputError:
            if self._dtype.is_floating_point or self.takes_pixels or hasattr(self, "head"):
                raise
            self._dtype = torch.float32  # Its user converts the transform's whole numbers.
            scores, index, maps = self._first_pass(batch, choose_layers)
        can_amplify = self.network and self._dtype.is_floating_point
        unlike = map(self._scores, unlike_pictures(batch))
        extreme = partial(probe, 30) if can_amplify else None
        watched = partial(self.network.watch, self._given(batch)) if self.network else None
        outputs = self._read(scores, Probes(probe, unlike, extreme, watched))
        return ImagePrediction(outputs, passes, index, maps)

    def _first_pass(
        self, batch: Tensor, choose_layers: Callable[[LayerIndex], Sequence[Layer]]
    ) -> tuple[Floats, LayerIndex | None, dict[Layer, Tensor]]:
        if self.network:
            with self._blame(batch):
                index = self.network.layer_index(self._given(batch))
                scores, maps = self.network.predict(self._given(batch), choose_layers(index))
            return to_array(scores), index, maps
        own, checked = self._call(batch, 1), self.source.checked
        if self._dtype not in checked:  # The self-check.
            probes, expected = reference(batch, partial(self._call, size=1))
            run = partial(self._call, probes)
            checked[self._dtype] = bool(fastest([len(probes)], run, partial(run, 1), expected))
        self._batched = checked[self._dtype]
        return own, None, {}

    def outputs(self, batch: Tensor, *, low_precision: bool = False) -> Floats:
        """Log-probabilities. Those in low precision may guide a search, and are never shown."""
        return self.head.log_probabilities(self._scores(batch, low_precision and self._may_round))

    def trace(
        self, batch: Tensor, layers: Sequence[Layer], targets: Sequence[Gradient] = ()
    ) -> tuple[Floats, list[Tensor]]:
        """Low-precision outputs and feature maps; or the maps' gradients, for each row's target."""
        assert self.network

        def backward(scores: Floats, rows: range) -> Floats:
            return self.head.backward(
                scores,
                lambda logs: np.array(
                    [targets[row](own) for row, own in zip(rows, logs, strict=True)]
                ),
            )

        with nullcontext() if targets else self._blame(batch):  # Having no gradient is no fault.
            scores, maps = self.network.trace(
                self._given(batch),
                layers,
                backward if targets else None,
                low_precision=self._may_round,
            )
        return self.head.log_probabilities(scores), maps

    def device(self, frame: Frame) -> torch.device:
        """Where the variants run. That is where the original lies, if it has no copy."""
        if not self.network:
            return torch.device(self.source.device)
        with self._blame(frame.inputs[None]):
            return first_weight(self.network.module_for(self._given(frame.inputs[None]))).device

    def search_precision(self, frame: Frame) -> str:
        if not self.network:
            return "the model's own precision"
        batch = self._given(frame.inputs[None])
        return precision_of(self.network.module_for(batch, low_precision=self._may_round))

    def batch_size(self, frame: Frame) -> int:
        pixels = _CPU_BATCH_PIXELS
        if self.network and (device := self.device(frame)).type == "cuda":
            pixels = torch.cuda.mem_get_info(device)[0] // _GPU_BYTES_PER_PIXEL
        return int(np.clip(pixels // frame.inputs[0].numel(), 1, 64))

    @property
    def _may_round(self) -> bool:
        return self.head.outputs == "logits"  # In 16 bits, every sure probability is just 1.

    def _scores(self, batch: Tensor, low_precision: bool = False) -> Floats:
        if not self.network:
            return self._call(batch, len(batch) if self._batched else 1)
        with self._blame(batch):
            return self.network.scores(self._given(batch), low_precision=low_precision)

    def _call(self, batch: Tensor, size: int) -> Floats:
        def call(part: Tensor) -> Floats:
            if self.takes_pixels:
                given: Any = part.permute(0, 2, 3, 1).round().byte().contiguous().numpy()
            else:
                given = self._given(part).to(
                    self._dtype, copy=True, memory_format=torch.contiguous_format
                )
            return self._reader.read(self.source.model(given), len(part))

        with self._blame(batch), torch.no_grad():
            return np.concatenate(in_parts(call, batch, size))

    def _given(self, batch: Tensor) -> Tensor:
        """A transform's whole numbers stay so: models scale uint8, and take floats as they are."""
        return batch if self._dtype.is_floating_point else batch.round().to(self._dtype)

    def _blame(self, batch: Tensor) -> Any:
        rows, channels, height, width = batch.shape
        given = f"a {self._dtype} tensor of shape {(rows, channels, height, width)}"
        fix = "Check its preprocessing and `size`, and that it takes batches."
        if self.takes_pixels:
            given = f"a uint8 array of shape {(rows, height, width, channels)}"
            fix = "If it needs one size, pass `size`; if it needs tensors, `mean` and `std` too."
        return wrap_errors(f"The model failed on {given}", fix)


def _pixels(photo: Image.Image, size: tuple[int, int] | None) -> Tensor:
    scale = min(1.0, FUNCTION_SIDE / max(photo.size))
    height, width = size or (max(1, round(side * scale)) for side in photo.size[::-1])
    return pixel_values(squeezed(photo, (height, width)))
