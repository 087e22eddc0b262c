"""Cells that hold a range of numbers, such as <20%, 30%-<36%, 65 and over, or (17, 30]."""

import math
import re
from dataclasses import dataclass

from unlid.files.tables.spelling import is_number, plain, to_number

# Patterns, which are compiled on first use: most tables need none.
_NUMBER = r"(-?[$€£¥]? ?\d(?:[\d.,]*\d)?) ?(k\b|%|[$€£¥])?"
_BELOW = "<=?|≤|under|below|less than|fewer than|younger than|up to"
_ABOVE = ">=?|≥|over|above|more than|greater than|older than|at least"
_UNIT = r"(?: ?(?P<unit>(?!(?:and|or|plus)\b)[a-z]{2,12}?)s?(?: old)?)?"
_BETWEEN = rf"{_NUMBER} ?(?:[-–—]|to) ?(?P<open><|under |less than )? ?{_NUMBER}{_UNIT}"
_INTERVAL = r"[(\[] ?(-?(?:inf|[\d.]+)), ?(-?(?:inf|[\d.]+)) ?([)\]])"
_LESS = rf"(?P<sign>{_BELOW}) ?{_NUMBER}{_UNIT}"
_MORE = rf"(?:{_ABOVE}) ?{_NUMBER}{_UNIT}"
_OR_LESS = rf"{_NUMBER}{_UNIT} (?:and|or) (?:under|below|less|fewer|younger)"
_OR_MORE = (
    rf"{_NUMBER}(?: ?\+{_UNIT}|(?: [a-z]+)? (?:plus|(?:and|or) (?:over|above|more|older|up)))"
)
_WITH_UNIT = rf"{_NUMBER} (?P<unit>[a-z]{{2,12}}?)s?"
_BEYOND = 0.1  # An open range counts as its one bound, moved outwards by this share of itself.


@dataclass(frozen=True)
class Range:
    """The bounds are as written: those of 20%-30% are 20 and 30."""

    low: float
    high: float
    includes_high: bool = True
    is_percent: bool = False
    unit: str | None = None

    @property
    def middle(self) -> float:
        """The number that stands for it, which keeps ranges in their order."""
        if math.isinf(self.low):
            return self.high - (_BEYOND * abs(self.high) or _BEYOND)
        if math.isinf(self.high):
            return self.low + (_BEYOND * abs(self.low) or _BEYOND)
        return (self.low + self.high) / 2


def to_range(text: str, mark: str | None) -> Range | None:
    """`mark` is the column's decimal mark, where that is known."""
    text = plain(text)
    if len(text) > 40 or not any(map(str.isdigit, text)) or is_number(text):
        return None

    def bound(digits: str, suffix: str | None) -> float:
        number = to_number(digits, mark or ".")
        return math.nan if number is None else number * (1000 if suffix == "k" else 1)

    includes_high = True
    if found := re.fullmatch(_INTERVAL, text):
        low, high = (float(end) if "inf" in end else bound(end, None) for end in found.group(1, 2))
        includes_high = found[3] == "]"
    elif found := re.fullmatch(_BETWEEN, text):
        low, high = bound(found[1], found[2]), bound(found[4], found[5])
        low *= 1000 if found[5] == "k" and not found[2] and 1000 * low < high else 1
        includes_high = not found["open"]
    elif found := re.fullmatch(_LESS, text):
        low, high = -math.inf, bound(found[2], found[3])
        includes_high = found["sign"] in ("<=", "≤", "up to")
    elif found := re.fullmatch(_OR_LESS, text):
        low, high = -math.inf, bound(found[1], found[2])
    elif found := re.fullmatch(_MORE, text) or re.fullmatch(_OR_MORE, text):
        low, high = bound(found[1], found[2]), math.inf
    elif found := re.fullmatch(_WITH_UNIT, text):
        low = high = bound(found[1], found[2])
    else:
        return None
    if not low <= high or (math.isinf(low) and math.isinf(high)):
        return None
    return Range(low, high, includes_high, "%" in text, found.groupdict().get("unit"))
