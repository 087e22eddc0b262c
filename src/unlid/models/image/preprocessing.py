"""A model's preprocessing, learned by watching it, so that none of its settings is copied.

Image transforms move pixels (resize, crop, pad) and then change every colour by one affine map
(scale, normalise, swap channels). Flat colours reveal the map, whose inverse gives the picture that
the model sees. Ramps of grey reveal where in the photo that picture lies.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.overrides import TorchFunctionMode

from unlid.errors import InputError, wrap_errors
from unlid.models.options import Transform

Box = tuple[float, float, float, float]

_PROBE_SIZE = (256, 256)
_AUGMENTED = "Preprocessing has a flip or a random step. Give the transform used for validation."


@dataclass(frozen=True)
class Frame:
    """A photo as one model sees it."""

    picture: Image.Image  # After resizing and cropping, before normalisation.
    inputs: Tensor  # channels × height × width: what the model is given.
    box: Box  # The picture's left, top, right and bottom, as shares of the photo's sides.


class Preprocessing:
    """Wraps a transform from a PIL image to a tensor, or a transformers image processor.

    Its tensors are float32. `dtype` is the type that the transform gives, and the model expects.
    """

    dtype: torch.dtype

    def __init__(self, transform: Transform, *, grey: bool = False) -> None:
        self._transform = transform
        self._takes_grey = grey
        self._offset = self._flat((0, 0, 0))
        primaries = [(255, 0, 0), (0, 255, 0), (0, 0, 255)]
        matrix = torch.stack([self._flat(colour) - self._offset for colour in primaries], 1) / 255
        self._grey = bool(torch.linalg.matrix_rank(matrix.nan_to_num(0, 0, 0), rtol=0.02) < 3)
        self._matrix = (
            (self._flat((255,) * 3) - self._offset)[:, None] / 255 if self._grey else matrix
        )
        self._check()
        self._inverse = torch.linalg.pinv(self._matrix)

    def frame(self, photo: Image.Image) -> Frame:
        inputs = self._apply(photo)
        picture = self._levels(inputs).round().clamp(0, 255).byte().expand(-1, -1, 3)
        left, right = self._extent(photo.size, across=True)
        top, bottom = self._extent(photo.size, across=False)
        return Frame(Image.fromarray(picture.numpy()), inputs, (left, top, right, bottom))

    def normalise(self, picture: Image.Image) -> Tensor:
        """The model's input for a picture that is already framed."""
        levels = torch.from_numpy(np.array(picture.convert("L" if self._grey else "RGB")))
        levels = levels.reshape(picture.height, picture.width, -1).float()
        return (levels @ self._matrix.T + self._offset).permute(2, 0, 1)

    def resized_to(self, size: tuple[int, int]) -> "Preprocessing":
        """The same colours, with the whole photo squeezed to height × width."""
        return Preprocessing(lambda photo: self.normalise(squeezed(photo, size)))

    @property
    def mean_colour(self) -> tuple[int, int, int]:
        """The colour that normalisation takes away, or mid-grey where it takes none."""
        levels = (self._inverse @ -self._offset).expand(3)
        is_centred = bool(((levels > 16) & (levels < 240)).all())
        red, green, blue = (levels + 0.01).round().int().tolist() if is_centred else (128,) * 3
        return red, green, blue

    def _apply(self, photo: Image.Image) -> Tensor:
        with wrap_errors("Preprocessing failed", "It must turn a PIL image into a tensor."):
            output = self._transform(photo.convert("L") if self._takes_grey else photo)
            if isinstance(output, Mapping):
                output = output["pixel_values"][0]
            self.dtype = (inputs := torch.as_tensor(output)).dtype
            inputs = inputs.detach().cpu().float()
        inputs = inputs[0] if inputs.ndim == 4 and len(inputs) == 1 else inputs
        if inputs.ndim != 3 or len(inputs) not in (1, 3):
            raise InputError(
                f"Preprocessing gave the shape {tuple(inputs.shape)}. "
                "It must give 1 or 3 channels × height × width."
            )
        return inputs

    def _flat(self, colour: tuple[int, int, int]) -> Tensor:
        inputs = self._apply(Image.new("RGB", _PROBE_SIZE, colour))
        return inputs[:, inputs.shape[1] // 2, inputs.shape[2] // 2]

    def _check(self) -> None:
        ramp = Image.radial_gradient("L").crop((0, 0, 200, 160)).convert("RGB")
        with _RefusingRandomness():
            first, second = (self._apply(ramp).nan_to_num() for _ in range(2))
        if not torch.equal(first, second):
            raise InputError(_AUGMENTED)
        colour = (90, 90, 90) if self._grey else (60, 120, 200)
        expected = self.normalise(Image.new("RGB", (1, 1), colour)).flatten()
        if not (self._flat(colour) - expected).abs().max() < 2 * self._matrix.abs().max():
            raise InputError(
                "Preprocessing must scale colours the same way in every picture. "
                "Move any other colour step into the model."
            )

    def _levels(self, inputs: Tensor) -> Tensor:
        """Height × width × channels, from 0 to 255."""
        return torch.matmul(inputs.permute(1, 2, 0) - self._offset, self._inverse.T)

    def _extent(self, size: tuple[int, int], *, across: bool) -> tuple[float, float]:
        """Where the picture starts and ends along one side of a photo of that size."""
        length = size[0] if across else size[1]
        ramp = np.rint((np.arange(length) + 0.5) / length * 255).astype(np.uint8)
        strip = Image.fromarray(ramp[None, :] if across else ramp[:, None]).convert("RGB")
        seen = self._levels(self._apply(strip.resize(size, Image.Resampling.NEAREST))).mean(2)
        line = (seen[len(seen) // 2] if across else seen[:, seen.shape[1] // 2]).numpy() / 255
        places = (np.arange(len(line)) + 0.5) / len(line)
        middle = np.abs(places - 0.5) < 0.15  # Any padding lies towards the ends.
        if length < 16 or middle.sum() < 2:
            return 0.0, 1.0
        slope, start = np.polyfit(places[middle], line[middle], 1)
        if slope < -0.01:
            raise InputError(_AUGMENTED)
        return _snapped(start), _snapped(start + slope)


class _RefusingRandomness(TorchFunctionMode):
    """Catches a rare random step too. Watching the global generator would see other threads."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.__name__.startswith(("rand", "uniform", "normal_", "bernoulli", "multinomial")):
            raise InputError(_AUGMENTED)
        return func(*args, **(kwargs or {}))


def _snapped(share: float) -> float:
    """Ramps place an edge to about half a percent; one that near the border is the border."""
    return float(round(share) if abs(share - round(share)) < 0.006 else round(share, 4))


def squeezed(photo: Image.Image, size: tuple[int, int]) -> Image.Image:
    return photo.resize(size[::-1], Image.Resampling.BILINEAR)


def pixel_values(photo: Image.Image) -> Tensor:
    """Channels × height × width, from 0 to 255."""
    return torch.from_numpy(np.atleast_3d(np.array(photo))).permute(2, 0, 1).float()


def standard_transform(
    size: tuple[int, int], mean: Sequence[float], std: Sequence[float]
) -> Transform:
    """Squeeze the whole photo to height × width, scale it to 0..1, and standardise it."""
    shift, scale = (torch.tensor(values).float()[:, None, None] for values in (mean, std))
    return lambda photo: (pixel_values(squeezed(photo, size)) / 255 - shift) / scale
