"""The words for what photos have. A pair is for those with less of it, and those with more."""

from typing import NamedTuple

import numpy as np

from unlid.estimates import Floats

_ANGLES = np.radians([0, 28, 60, 120, 180, 235, 300])
_HUES = ("a red", "an orange", "a yellow", "a green", "a cyan", "a blue", "a magenta")
_TINGES = ("redder", "more orange", "yellower", "greener", "more cyan", "bluer", "more magenta")


class Wording(NamedTuple):
    """What photos have, and the edits that take it away and give it."""

    quality: str
    removing: str
    adding: str


def opposites(low: str, high: str, lowering: str, raising: str) -> tuple[Wording, Wording]:
    return Wording(low, raising, lowering), Wording(high, lowering, raising)


def levels(name: str) -> tuple[Wording, Wording]:
    return opposites(f"low {name}", f"high {name}", f"lowering the {name}", f"raising the {name}")


def presence(thing: str, pronoun: str = "it") -> tuple[Wording, Wording]:
    return opposites(f"the lack of {thing}", thing, f"removing {pronoun}", f"adding {pronoun}")


def cast(colour: Floats) -> tuple[Wording, Wording]:
    return presence(f"{_HUES[_nearest(colour)]} cast")


def tinge(gap: Floats) -> Wording:
    """For photos that differ from the others by a colour which they cannot be said to have."""
    word = _TINGES[_nearest(gap)]
    return Wording(f"a {word} tone than the others'", "evening it out", f"a {word} tone")


def _nearest(colour: Floats) -> int:
    return int(np.cos(_ANGLES - np.arctan2(colour[1], colour[0])).argmax())
