"""What one cell's text means: which name, which number, yes or no, or nothing."""

import math
import re
import unicodedata
from collections.abc import Iterable

from unlid.errors import InputError

# fmt: off
MISSING = frozenset({
    "", "?", "-", "--", "–", "—", ".", "n/a", "n.a", "#n/a", "#na", "<na>", "nan", "-nan", "nat",
    "null", "\\n", "(blank)", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?",
})
YES = frozenset({
    "1", "yes", "y", "true", "t", "positive", "ja", "oui", "si", "sí", "sì", "sim", "wahr", "vrai",
    "verdadero",
})
NO = frozenset({
    "0", "-1", "no", "n", "false", "f", "negative", "nein", "nee", "non", "não", "falsch", "faux",
    "falso",
})
# fmt: on
PERHAPS_MISSING = frozenset({"na", "none"})  # Or Namibia, or no religion.

_INVISIBLE = dict.fromkeys(map(ord, "\0\ufeff\u200b\u200e\u200f"))
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {ord("−"): ord("-")}
_WHOLE = re.compile(r"\+?(-?\d+)(?:\.0+|,00?)?")
_NUMBER = re.compile(
    r"(?P<sign>[-+]?)[$€£¥]? ?(?P<digits>[\d.,]*\d[\d.,' ’]*?)(?:e(?P<power>[-+]?\d{1,3}))?"
    r" ?(?:(?P<percent>%)|[$€£¥])?"
)
_WITH_POINT = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,' ’]\d{2,3})*[,' ’]\d{3})(?:\.\d*)?")
_SWAP_MARKS = str.maketrans(",.", ".,")


def tidy(text: str) -> str:
    """Without the spaces and invisible marks that nobody meant."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def _plain(text: str) -> str:
    """Full-width letters and digits become ordinary ones."""
    return tidy(text).translate(_NARROW).casefold()


def folded(text: str) -> str:
    """The same for every spelling of one value: "Male " and "male", or "1" and "1.0"."""
    text = _plain(text)
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text.removesuffix(".") or text


def truth(key: str) -> bool | None:
    return True if key in YES else False if key in NO else None


def _readings(text: str) -> dict[str, float]:
    """The number that the text is with a decimal point, and with a decimal comma."""
    parts = _NUMBER.fullmatch(_plain(text))
    readings = {}
    if parts:
        power = int(parts["power"] or 0) - 2 * bool(parts["percent"])  # So 7% is exactly 0.07.
        for mark, digits in ((".", parts["digits"]), (",", parts["digits"].translate(_SWAP_MARKS))):
            if _WITH_POINT.fullmatch(digits):
                readings[mark] = float(f"{parts['sign']}{re.sub(r'[^0-9.]', '', digits)}e{power}")
    return {mark: value for mark, value in readings.items() if math.isfinite(value)}


def is_number(text: str) -> bool:
    return text.isdecimal() or bool(_readings(text))


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark of the first text that can be read in one way only."""
    for text in texts:
        if ("," in text or "." in text) and len(readings := _readings(text)) == 1:
            return next(iter(readings))
    return None


def to_number(text: str, mark: str | None = ".", column: str = "") -> float | None:
    """`mark` settles what can be read both ways, such as 1,234. None means it is not known."""
    readings = _readings(text)
    if len(set(readings.values())) < 2:
        return next(iter(readings.values()), None)
    if mark is None:
        raise InputError(
            f"“{tidy(text)}” in the column “{column}” may mean {readings['.']:g} or "
            f"{readings[',']:g}. Say which mark is the decimal one with `decimal`: . or ,"
        )
    return readings[mark]
