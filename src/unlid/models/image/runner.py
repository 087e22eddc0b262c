"""The one interface through which explanations reach an image classifier."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from unlid.errors import InputError, blamed_on
from unlid.models.classifier import Classifier
from unlid.models.heads import find_scores
from unlid.models.image.layers import Layer, LayerIndex
from unlid.models.image.network import ImageNetwork
from unlid.models.image.preprocessing import (
    Preprocessing,
    pixel_values,
    squeezed,
    standard_transform,
)
from unlid.models.labels import Labels
from unlid.models.options import MAX_SIDE, ModelOptions
from unlid.models.source import Source

FUNCTION_SIDE = 512  # The longest side that a plain function is given, unless `size` is.

_CPU_BATCH_PIXELS = 12 * 224 * 224  # Larger batches fall out of the cache and gain nothing.
_GPU_BYTES_PER_PIXEL = 4000  # A generous allowance for a large network's activations.


class ImageClassifier:
    """A model with its preprocessing and labels settled."""

    def __init__(self, source: Source, options: ModelOptions) -> None:
        self.source = source
        self.options = options
        self.labels = source.labels if options.labels is None else Labels.given(options.labels)
        self.takes_pixels = source.takes_pixels and not (options.preprocess or options.mean_and_std)
        self.preprocessing = self._preprocessing()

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
        if own := source.preprocessing:
            return own.resized_to(size) if size and options.size is not None else own
        raise InputError(
            f"{source.name} does not say how it wants its pictures, and a guess could be wrong. "
            "Pass `size`, `mean` and `std` as it was trained (ImageNet's are 224, "
            "0.485,0.456,0.406 and 0.229,0.224,0.225; a mean of 0 and a std of 1 leave pixels "
            "from 0 to 1), or in Python its transform as `preprocess`."
        )


class ImageRunner(Classifier):
    """A classifier at work on one photo and its variants."""

    def __init__(
        self,
        classifier: ImageClassifier,
        photo: Image.Image,
        choose_layers: Callable[[LayerIndex], Sequence[Layer]],
    ) -> None:
        """Run the stock model on the photo, keeping the maps of the chosen layers."""
        self.classifier = classifier
        self.frame = classifier.preprocessing.frame(photo)
        source, options, inputs = classifier.source, classifier.options, self.frame.inputs
        if max(inputs.shape) > MAX_SIDE:
            raise InputError(f"Preprocessing must resize the photo to {MAX_SIDE} pixels or fewer.")
        self._classes = len(classifier.labels) if classifier.labels else None
        self.network: ImageNetwork | None = None
        self.layer_index: LayerIndex | None = None
        self.maps: dict[Layer, Tensor] = {}
        self.passes = 1  # Those run here; the variants' passes are the engine's to count.
        if isinstance(source.model, nn.Module):
            self.network = ImageNetwork(
                source.model, inputs, options.torch_device, self._classes, frozen=source.frozen
            )
            with self._blame(inputs[None]):
                self.layer_index = self.network.layer_index()
                scores, self.maps = self.network.look(choose_layers(self.layer_index))
        else:
            scores = self._scores(inputs[None], rough=False)
        super().__init__(source, options, classifier.labels, scores, self._probe)
        if self.network and self.head.outputs == "probabilities":
            self.network.may_round = False  # In 16 bits, every sure probability is just 1.

    @property
    def device(self) -> torch.device:
        return self.network.device if self.network else torch.device(self.classifier.source.device)

    @property
    def search_precision(self) -> str:
        return self.network.search_precision if self.network else "the model's own precision"

    @property
    def batch_size(self) -> int:
        pixels = _CPU_BATCH_PIXELS
        if self.network and self.device.type == "cuda":
            pixels = torch.cuda.mem_get_info(self.device)[0] // _GPU_BYTES_PER_PIXEL
        return int(np.clip(pixels // self.frame.inputs[0].numel(), 1, 64))

    def log_probabilities(self, batch: Tensor, *, rough: bool = False) -> NDArray[np.float64]:
        """Rows × classes. Rough ones may guide a search, and are never to be shown."""
        return self.head.log_probabilities(self._scores(batch, rough=rough)).numpy()

    def _scores(self, batch: Tensor, *, rough: bool) -> Tensor:
        with self._blame(batch):
            if self.network:
                return self.network.scores(batch, rough=rough)
            given: Any = batch.clone(memory_format=torch.contiguous_format)
            if self.classifier.takes_pixels:
                given = batch.permute(0, 2, 3, 1).round().byte().contiguous().numpy()
            with torch.no_grad():
                return find_scores(self.classifier.source.model(given), len(batch), self._classes)

    def _probe(self) -> Tensor:
        """Scores for two unlike pictures: logits will hardly stay within 0 to 1 on both."""
        self.passes += 2
        plain = [Image.new("RGB", self.frame.picture.size, each) for each in ("black", "white")]
        batch = torch.stack([self.classifier.preprocessing.normalise(each) for each in plain])
        return self._scores(batch * (30 if self.network else 1), rough=False)

    def _blame(self, batch: Tensor) -> Any:
        rows, channels, height, width = batch.shape
        given = f"a float tensor of shape {(rows, channels, height, width)}"
        fix = "Check its preprocessing and `size`, and that it takes batches."
        if self.classifier.takes_pixels:
            given = f"a uint8 array of shape {(rows, height, width, channels)}"
            fix = "If it needs one size, pass `size`; if it needs tensors, `mean` and `std` too."
        return blamed_on(f"The model failed on {given}", fix)


def _pixels(photo: Image.Image, size: tuple[int, int] | None) -> Tensor:
    scale = min(1.0, FUNCTION_SIDE / max(photo.size))
    height, width = size or (max(1, round(side * scale)) for side in photo.size[::-1])
    return pixel_values(squeezed(photo, (height, width)))
