"""The reports' colours. Blue against orange holds for every common kind of colour blindness."""

from typing import Literal

Tone = Literal["for", "against", "neutral"]

FOR = "#1766d6"
AGAINST = "#e8710a"
NEUTRAL = "#98a1b0"
INK = "#14181f"
MUTED = "#596273"
RULE = "#dfe3ea"

TONES: dict[Tone, str] = {"for": FOR, "against": AGAINST, "neutral": NEUTRAL}

SERIES_COLOURS = (FOR, AGAINST, "#009e73", "#cc79a7", "#56b4e9", "#b8a000")

# A page defines each of these as a CSS variable, with another value in the dark.
VARIABLES = {
    "for": FOR,
    "against": AGAINST,
    "neutral": NEUTRAL,
    "ink": INK,
    "muted": MUTED,
    "rule": RULE,
    **{f"series-{index}": colour for index, colour in enumerate(SERIES_COLOURS)},
}


def rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour.removeprefix("#")))
