"""What the commands that run a classifier share."""

import glob
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Group, Parameter

Effort = Annotated[
    Literal["quick", "normal", "thorough"] | None,
    Parameter(
        help="At most 24, 64 or 500 model passes an item. The default is normal, or quick for a "
        "study of photos."
    ),
]
Seed = Annotated[int, Parameter(help="The same seed gives the same result.")]
Device = Annotated[
    str | None, Parameter(help="Such as cpu, cuda or mps. The default is a GPU where there is one.")
]
IntensityRange = Annotated[
    str | None,
    Parameter(
        allow_leading_hyphen=True,
        help="The values that become black and white in a DICOM or a picture of more than 8 bits, "
        "such as 0,4095 or -160,240. The default is the file's window, or else the least usual "
        "depth that holds the values.",
    ),
]
Swap = Annotated[
    list[str] | None,
    Parameter(
        consume_multiple=True,
        help="Exchange identity terms, and report how far the prediction moves. Alone, it uses all "
        "the built-in lists. Or give gender, names, groups, terms such as he,she, or a file of "
        "them.",
    ),
]

Inputs = Annotated[
    list[str] | None,
    Parameter(help="The model's columns in its order, as age,income, where it has kept no names."),
]
Drop = Annotated[
    list[str] | None, Parameter(help="A column that such a model is not given. May be repeated.")
]


@Parameter(name="*", group=Group("For a model that does not describe itself", sort_key=5))
@dataclass(frozen=True)
class Described:
    checkpoint: str | None = None
    """Weights for the architecture that --model names: .safetensors, .pt, .pth or .ckpt."""
    trust_pickle: Annotated[bool, Parameter(negative="")] = False
    """Open a model file that can run code, such as a whole .pt or a .joblib."""
    labels: str | None = None
    """Class names in the model's order: cat,dog or a text or JSON file."""
    tokenizer: str | None = None
    """A name or folder, for a text model that was saved without its own."""
    size: str | None = None
    """The input's size: 224, height and width as 240x320, or for a grey model 1x28x28."""
    mean: str | None = None
    """What is subtracted from pixels between 0 and 1, such as 0.485,0.456,0.406."""
    std: str | None = None
    """What they are then divided by, such as 0.229,0.224,0.225."""
    head: Literal["softmax", "multi-label", "value"] | None = None
    """Whether classes exclude each other (the default); or value, for a table's regression."""
    outputs: Literal["logits", "probabilities"] | None = None
    """What the model returns. The default is to tell from the values."""


def inputs(names: Sequence[str | None], described: Described, swap: Swap) -> list[str | None]:
    """What these options may name that is read, such as the files in a model's folder."""
    inside = (
        file
        for name in filter(None, names)
        for file in glob.glob(f"{glob.escape(name)}/*.json")  # noqa: PTH207
    )
    return [*names, *inside, described.labels, described.checkpoint, *(swap or ())]


def swap_lists(swap: Swap) -> list[str] | bool | None:
    """--swap alone means all the built-in lists."""
    return True if swap == [] else swap


def quiet_downloads() -> None:
    if not sys.stderr.isatty():
        from huggingface_hub.utils.tqdm import disable_progress_bars

        disable_progress_bars()
