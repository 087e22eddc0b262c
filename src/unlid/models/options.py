"""What a user may say about a model, checked once."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, get_args

import numpy as np
from PIL import Image

from unlid.errors import InputError, check_choice, wrap_errors
from unlid.models.heads import HeadKind, OutputKind
from unlid.models.labels import LabelSource

if TYPE_CHECKING:
    import torch

Device: TypeAlias = "str | torch.device | None"
Transform = Callable[[Image.Image], Any]
Size = int | Sequence[int] | str
Numbers = float | Sequence[float] | str

MAX_SIDE = 2048


@dataclass(frozen=True)
class ModelOptions:
    """Each is None unless the user gave it. What is given wins over what the model says."""

    labels: LabelSource | None = None
    preprocess: Transform | None = None
    size: Size | None = None
    mean: Numbers | None = None
    std: Numbers | None = None
    head: HeadKind | None = None
    outputs: OutputKind | None = None
    device: Device = None
    tokenizer: Any = None
    checkpoint: str | os.PathLike[str] | None = None
    trust_pickle: bool | None = None

    def __post_init__(self) -> None:
        check_choice("head", self.head, (None, *get_args(HeadKind)))
        check_choice("outputs", self.outputs, (None, *get_args(OutputKind)))
        if (self.mean is None) != (self.std is None):
            raise InputError("Give `mean` and `std` together.")
        if self.preprocess is not None and (self.size is not None or self.mean is not None):
            raise InputError("Give either `preprocess` or `size`, `mean` and `std`, not both.")

    @property
    def height_and_width(self) -> tuple[int, int] | None:
        if self.size is None:
            return None
        sides = _numbers("size", self.size, (1, 2, 3))
        if len(sides) == 3 and sides.pop(0) not in (1, 3):
            raise InputError(
                "Three numbers for `size` are 1 or 3 channels, the height and the width."
            )
        if not all(1 <= side <= MAX_SIDE and side.is_integer() for side in sides):
            raise InputError(f"`size` must be whole numbers of pixels from 1 to {MAX_SIDE}.")
        return int(sides[0]), int(sides[-1])

    @property
    def grey(self) -> bool:
        return self.size is not None and _numbers("size", self.size, (1, 2, 3))[-3:-2] == [1]

    @property
    def mean_and_std(self) -> tuple[list[float], list[float]] | None:
        if self.mean is None or self.std is None:
            return None
        mean, std = _numbers("mean", self.mean, (1, 3)), _numbers("std", self.std, (1, 3))
        if min(std) <= 0 or max(mean) > 1:
            raise InputError(
                "`mean` and `std` apply to pixels from 0 to 1, and `std` must be above 0. "
                "Divide values that are meant for 0 to 255 by 255."
            )
        return mean, std

    @property
    def torch_device(self) -> "torch.device | None":
        import torch

        if self.device in (None, "auto"):
            return None
        with wrap_errors(f"Cannot use the device {self.device}", "Try cpu, cuda, cuda:1 or mps."):
            return torch.zeros(1, device=self.device).device


def _numbers(name: str, value: Numbers, counts: tuple[int, ...]) -> list[float]:
    rule = f"`{name}` must be {' or '.join(map(str, counts))} numbers"
    typed = re.split(r"[\s,x×]+", value.lower().strip("[]() ")) if isinstance(value, str) else value
    with wrap_errors(rule):
        numbers = [float(number) for number in np.ravel(typed)]
    if len(numbers) not in counts:
        raise InputError(f"{rule}, not {len(numbers)}.")
    return numbers
