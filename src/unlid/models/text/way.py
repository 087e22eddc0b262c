"""How a model of text is run."""

from typing import Literal, NamedTuple

Batching = Literal["padded", "equal lengths", "alone"]


class Way(NamedTuple):
    """The default is the fastest. The self-check gives up whatever changes the model's answers."""

    batching: Batching = "padded"
    on_device: bool = True  # On the device that was asked for, if the module lies on another.
    low_precision: bool = True
