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
from unlid.models.classifier import Classifier
from unlid.models.heads import find_scores
from unlid.models.image.layers import Layer, LayerIndex
from unlid.models.image.network import ImageNetwork
from unlid.models.image.preprocessing import (
    Frame,
    Preprocessing,
    pixel_values,
    squeezed,
    standard_transform,
)
from unlid.models.options import MAX_SIDE, ModelOptions
from unlid.models.pytorch.network import first_weight, precision_of
from unlid.models.source import Source
from unlid.models.tensors import to_array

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
        self._classes = len(self._names) if self._names else None
        self.network: ImageNetwork | None = None
        if isinstance(source.model, nn.Module):
            self.network = ImageNetwork(
                source.model, options.torch_device, self._classes, frozen=source.frozen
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
        batch, passes, index, maps = frame.inputs[None], 1, None, dict[Layer, Tensor]()
        if max(batch.shape) > MAX_SIDE:
            raise InputError(f"Preprocessing must resize the photo to {MAX_SIDE} pixels or fewer.")

        def probe() -> Floats:
            """Two unlike pictures: logits will hardly stay within 0 to 1 on both."""
            nonlocal passes
            passes += 2
            plain = [Image.new("RGB", frame.picture.size, name) for name in ("black", "white")]
            inputs = torch.stack([*map(self.preprocessing.normalise, plain)])
            return self._scores(inputs * (30 if self.network else 1))

        if self.network:
            with self._blame(batch):
                index = self.network.layer_index(batch)
                scores, maps = self.network.predict(batch, choose_layers(index))
        outputs = self._read(to_array(scores) if self.network else self._scores(batch), probe)
        return ImagePrediction(outputs, passes, index, maps)

    def outputs(self, batch: Tensor, *, low_precision: bool = False) -> Floats:
        """Log-probabilities. Those in low precision may guide a search, and are never shown."""
        return self.head.log_probabilities(self._scores(batch, low_precision and self._may_round))

    def trace(
        self,
        batch: Tensor,
        layers: Sequence[Layer],
        gradient: Callable[[Floats], Floats] | None = None,
    ) -> tuple[Floats, list[Tensor]]:
        """Low-precision outputs and feature maps; or given a target's `gradient`, the maps'."""
        assert self.network
        backward = partial(self.head.backward, gradient=gradient) if gradient else None
        with nullcontext() if gradient else self._blame(batch):  # Having no gradient is no fault.
            scores, maps = self.network.trace(
                batch, layers, backward, low_precision=self._may_round
            )
        return self.head.log_probabilities(to_array(scores)), maps

    def device(self, frame: Frame) -> torch.device:
        """Where the variants run. That is where the original lies, if it has no copy."""
        if not self.network:
            return torch.device(self.source.device)
        return first_weight(self.network.module_for(frame.inputs[None])).device

    def search_precision(self, frame: Frame) -> str:
        if not self.network:
            return "the model's own precision"
        batch = frame.inputs[None]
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
        with self._blame(batch), torch.no_grad():
            if self.network:
                return to_array(self.network.scores(batch, low_precision=low_precision))
            given: Any = batch.clone(memory_format=torch.contiguous_format)
            if self.takes_pixels:
                given = batch.permute(0, 2, 3, 1).round().byte().contiguous().numpy()
            return to_array(find_scores(self.source.model(given), len(batch), self._classes))

    def _blame(self, batch: Tensor) -> Any:
        rows, channels, height, width = batch.shape
        given = f"a float tensor of shape {(rows, channels, height, width)}"
        fix = "Check its preprocessing and `size`, and that it takes batches."
        if self.takes_pixels:
            given = f"a uint8 array of shape {(rows, height, width, channels)}"
            fix = "If it needs one size, pass `size`; if it needs tensors, `mean` and `std` too."
        return wrap_errors(f"The model failed on {given}", fix)


def _pixels(photo: Image.Image, size: tuple[int, int] | None) -> Tensor:
    scale = min(1.0, FUNCTION_SIDE / max(photo.size))
    height, width = size or (max(1, round(side * scale)) for side in photo.size[::-1])
    return pixel_values(squeezed(photo, (height, width)))
