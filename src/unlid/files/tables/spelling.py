"""What one cell's text means: which name, which number, yes or no, or nothing."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

from unlid.errors import InputError

# fmt: off
MISSING = frozenset({
    "", "?", "-", "--", "–", "—", ".", "n/a", "n.a", "#n/a", "#na", "<na>", "nan", "-nan", "nat",
    "null", "\\n", "(blank)", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?",
    "#spill!", "#calc!", "#field!", "#blocked!", "#connect!", "#busy!", "#unknown!",
    "#getting data",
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


_MOST_WITH_SYNONYMS = 10
_SEXES = dict.fromkeys(["m", "male", "males", "man", "men"], "male") | dict.fromkeys(
    ["f", "female", "females", "woman", "women"], "female"
)
_ATTRIBUTE = r"(?:(?:race|ethnicity|sex|gender|age|information|info|data|value) )?"
_ANSWER = (
    r"(?:say|answer|state|disclose|respond|specify|share|provide|report|(?:self )?identify)"
    r"(?: .*)?"
)
_DECLINED = re.compile(
    rf"{_ATTRIBUTE}(?:unknown|unk|missing|blank|withheld|opt(?:ed)? out|declined?|refused"
    r"|un(?:specified|disclosed|reported|stated|available|answered|declared|recorded)"
    r"|not (?:known|given|provided|disclosed|specified|stated|reported|recorded|available"
    r"|answered|applicable|declared|collected|indicated|identified|asked)(?: by .*)?"
    r"|no (?:answer|response|reply|data|information)|(?:do not|dont) know"
    rf"|(?:i |i would |id )?(?:(?:declin|refus)(?:e|ed|es) to|(?:prefer|prefers|preferred|choose"
    r"|chose|wish) (?:not to|to not)|(?:would )?rather not|(?:do not|did not|does not|dont|didnt)"
    rf"(?: (?:wish|want) to)?) {_ANSWER}|prefer not|pnts|pnta"
    r"|keine angabe|unbekannt|non renseignée?|inconnue?|desconocido|no contesta|onbekend)"
)

_INVISIBLE = dict.fromkeys(map(ord, "\0\ufeff\u200b\u200e\u200f"))
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {ord("−"): ord("-")}
_WHOLE = re.compile(r"\+?(-?\d+)(?:\.0+|,00?)?")
_NUMBER = re.compile(
    r"(?P<sign>[-+]?)[$€£¥]? ?(?P<digits>[\d.,]*\d[\d.,' ’]*?)(?:e(?P<power>[-+]?\d{1,3}))?"
    r" ?(?:(?P<percent>%)|[$€£¥])?"
)
_WITH_POINT = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,' ’]\d{2,3})*[,' ’]\d{3})(?:\.\d*)?")
_SPACED_SIGN = re.compile(r" ?([-–+/<>]) ?")
_BETWEEN_LETTERS = re.compile(r"(?<=[^\W\d_])[-_](?=[^\W\d_])")
_SWAP_MARKS = str.maketrans(",.", ".,")


def tidy(text: str) -> str:
    """Without the spaces and invisible marks that nobody meant."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def plain(text: str) -> str:
    """Full-width letters and digits become ordinary ones."""
    return tidy(text).translate(_NARROW).casefold()


def folded(text: str) -> str:
    """The same for every spelling of one value: "Non-white " and "non white", "1" and "1.0"."""
    text = plain(text)
    whole = _WHOLE.fullmatch(text)
    if whole or len(text) < 3:
        return whole[1] if whole else text.removesuffix(".") or text
    text = _SPACED_SIGN.sub(lambda sign: sign[1].replace("–", "-"), text.removesuffix("."))
    return _BETWEEN_LETTERS.sub(" ", text)


def truth(key: str) -> bool | None:
    return True if key in YES else False if key in NO else None


def labelled(column: str, value: str) -> str:
    """A value that says nothing by itself, such as 1 or "under 25", comes with its column."""
    is_bare = len(value) < 3 or truth(folded(value)) is not None or any(map(str.isdigit, value))
    return f"{column} {value}" if is_bare else value


def synonyms(keys: Iterable[str]) -> dict[str, str]:
    """One key for each meaning, in a column of yes and no, or one that has male and female."""
    keys = set(keys) - {"", "na"}
    answers = {key: "yes" if key in YES else "no" for key in keys & (YES | NO)}
    is_yes_or_no = answers.keys() == keys and not {"0", "-1"} <= keys
    if is_yes_or_no and len({*answers.values()}) == 2:
        return answers
    sexes = {key: _SEXES[key] for key in keys & _SEXES.keys()}
    return sexes if len({*sexes.values()}) == 2 else {}


def places_of(values: Iterable[str], known: Sequence[str]) -> list[int]:
    """Of each value among the `known` ones, however it is spelt; −1 where it is none of them."""
    places = {folded(value): at for at, value in enumerate(known)}

    def place(key: str) -> int:
        if key in places or len(places) > _MOST_WITH_SYNONYMS:
            return places.get(key, -1)
        same = synonyms([*places, key])
        return next(
            (at for other, at in places.items() if same.get(other) == same.get(key, "")), -1
        )

    return [place(folded(value)) for value in values]


def declines(key: str) -> bool:
    """Whether this is one of the usual ways not to give one's race, sex or the like."""

    def fits(text: str) -> bool:
        return bool(_DECLINED.fullmatch(" ".join(re.findall(r"[^\W_]+", re.sub("['’]", "", text)))))

    return fits(key) or all(map(fits, re.split("/| or ", key)))


def _readings(text: str) -> dict[str, float]:
    """The number that the text is with a decimal point, and with a decimal comma."""
    parts = _NUMBER.fullmatch(plain(text))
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
