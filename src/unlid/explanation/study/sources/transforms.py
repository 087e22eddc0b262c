"""Getting pictures out of a data set that was made for training: normalised, or augmented."""

import copy
import hashlib
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from unlid.errors import InputError
from unlid.explanation.study.items import bare_pixels
from unlid.explanation.study.scaling import joint_extent
from unlid.explanation.study.sources.request import Request
from unlid.explanation.study.sources.rows import Rows, inner
from unlid.files.images import as_array
from unlid.files.inputs import is_bytes, is_file_object, read_whole
from unlid.files.intensity import Extent, looks_normalised
from unlid.models.options import Transform
from unlid.models.tensors import is_torch

AUGMENTED = (
    "The data set augments at random, so its items are not the same twice. "
    "Give it with the transform used for validation, or with none."
)
NORMALISED = (
    "The data set's values run from {low:.3g} to {high:.3g}, so they seem to be normalised. Give "
    "the pictures before normalisation, or the `size`, `mean` and `std` that made these. "
    "If they are pictures as they stand, give `intensity_range`."
)

_UNDONE = "The data set's normalisation was undone with the mean and std given."
_LEFT_OUT = "The data set's transform was left out, in favour of the preprocessing given."
_ADOPTED = "The data set's transform is used as the model's preprocessing."
_BOTH = "The pictures pass the data set's transform, and then the model's own preprocessing."

_REREADS = 3  # Of each sampled item. More would find a rarer random step sooner.
_ROUNDING = 0.004  # Of half-precision floats, in shares of the range from black to white.


@dataclass(frozen=True)
class Pictures:
    """`rows` of pictures, after any `undo`; and the `preprocess` that was taken out of them."""

    rows: Rows
    note: str = ""
    preprocess: Transform | None = None
    undo: Callable[[Any], Any] | None = None

    def __getitem__(self, at: int) -> tuple[Any, Any]:
        picture, label = self.rows[at]
        if isinstance(picture, Image.Image) and is_torch(self.rows.source, "Dataset"):
            picture = bare_pixels(picture)
        return self.undo(picture) if self.undo else picture, label


def pictures_of(rows: Rows, sample: Mapping[int, Any], request: Request) -> Pictures:
    """Where the data set gives a model's inputs, the model is to get those very tensors."""
    transforms = [getattr(part, "transform", None) for part in inner(rows.source)]
    transform = transforms[0] if all(own is transforms[0] for own in transforms) else None
    options, steps = request.options, _steps(transform)
    _refuse_randomness(rows, sample, transforms)
    is_normalised = "Normalize" in steps or (
        not request.intensity_range and _are_normalised(sample)
    )
    if is_normalised and options.mean_and_std:
        with suppress(InputError):
            undo = _Denormalise(*options.mean_and_std)
            for picture in sample.values():
                undo(picture)
            return Pictures(rows, _UNDONE, undo=undo)
    is_given_twice = bool(steps) and repr(transform) == repr(options.preprocess)
    if (is_normalised or is_given_twice) and (bare := _without(transform, rows, sample)):
        if any(given is not None for given in (options.preprocess, options.size, options.mean)):
            return Pictures(bare, _LEFT_OUT * (transform is not options.preprocess))
        assert transform
        is_grey = all(bare[at][0].mode == "L" for at in sample)
        return Pictures(bare, _ADOPTED, _OfGrey(transform) if is_grey else transform)
    return Pictures(rows, _BOTH * any(step != "ToTensor" for step in steps))


def digest(picture: Any) -> str:
    """Of an item's content. A file's bytes give what the file would."""
    content = read_whole(picture) if is_file_object(picture) else picture
    if isinstance(content, str | os.PathLike):
        content = os.fsencode(content)
    if is_bytes(content):
        return hashlib.sha256(content).hexdigest()[:32]
    if isinstance(content, Image.Image):
        shown = [content.info.get(key) for key in ("icc_profile", "transparency", "exif")]
        pixels, form = content.tobytes(), [content.size, content.mode, content.getpalette(), shown]
    else:
        array = as_array(content)
        pixels, form = array.tobytes(), [array.shape, str(array.dtype)]
    return hashlib.sha256(repr(form).encode() + pixels).hexdigest()[:32]


def _steps(transform: Any) -> list[str]:
    """The class names in a transform, down through any `Compose`."""
    if isinstance(parts := getattr(transform, "transforms", None), list | tuple):
        name = type(transform).__name__
        return [*[name] * (name != "Compose"), *(step for part in parts for step in _steps(part))]
    return [] if transform is None else [type(transform).__name__]


def _refuse_randomness(rows: Rows, sample: Mapping[int, Any], transforms: list[Any]) -> None:
    """Names tell of a rare step, and rereading tells of one in the user's own code."""
    if any(step.startswith("Rand") for transform in transforms for step in _steps(transform)):
        raise InputError(AUGMENTED)
    if isinstance(rows.source, list | tuple | np.ndarray):
        return
    for at, first in sample.items():
        digests = set()
        with suppress(InputError, OSError):  # Listing the items will say what is wrong.
            digests.add(digest(first))
            digests |= {digest(rows[at][0]) for _ in range(_REREADS)}
        if len(digests) > 1:
            raise InputError(AUGMENTED)


def _are_normalised(sample: Mapping[int, Any]) -> bool:
    extents = []
    for picture in sample.values():
        with suppress(InputError):
            extents += [Extent.of(as_array(picture))] if hasattr(picture, "dtype") else []
    return bool(extents) and looks_normalised(joint_extent(extents))


def _without(transform: Any, rows: Rows, sample: Mapping[int, Any]) -> Rows | None:
    """The data set without its transform, if that alone turns its PIL pictures into its items."""
    with suppress(Exception):  # It is the user's own code, which may need its transform.
        bare = Rows(_bare(rows.source))
        before = {at: bare[at][0] for at in sample}
        if all(
            isinstance(picture, Image.Image) and digest(transform(picture)) == digest(sample[at])
            for at, picture in before.items()
        ):
            return bare
    return None


def _bare(dataset: Any) -> Any:
    """A shallow copy, since the user's own stays as it is."""
    twin = copy.copy(dataset)
    if inner(dataset)[0] is dataset:
        twin.transform = unchanged
    elif hasattr(dataset, "indices"):
        twin.dataset = _bare(dataset.dataset)
    else:
        twin.datasets = [*map(_bare, dataset.datasets)]
    return twin


def unchanged(picture: Any) -> Any:
    return picture


@dataclass(frozen=True)
class _OfGrey:
    """A transform of grey pictures. unlid hands every picture over in RGB."""

    transform: Transform

    def __call__(self, picture: Image.Image) -> Any:
        return self.transform(picture.convert("L"))


@dataclass(frozen=True)
class _Denormalise:
    mean: list[float]
    std: list[float]

    def __call__(self, picture: Any) -> Any:
        array = np.atleast_3d(as_array(picture))
        if array.shape[2] == 4:
            raise InputError("It has four channels, so `mean` and `std` do not fit it.")
        pixels = array * np.array(self.std) + np.array(self.mean)
        if not -_ROUNDING <= pixels.min() <= pixels.max() <= 1 + _ROUNDING:
            raise InputError("It was not normalised with the `mean` and `std` that were given.")
        return np.rint(pixels.clip(0, 1) * 255).astype(np.uint8)
