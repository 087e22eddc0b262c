"""How text is cut into words."""

import unicodedata

import regex

from unlid.files.words import SPACELESS, WORD
from unlid.language.choices import Tokens

SAMPLE = 30_000  # Characters.
CUTS = {
    "spaces": "The text was cut at its spaces, and otherwise taken as it stands.",
    "words": "The text was put in lower case, and cut into words at spaces and punctuation.",
}

_UNPREPARED = regex.compile(
    rf"""(?<=[\p{{L}}\p{{M}}]) [[\p{{Terminal_Punctuation}})”"]--[.]] (?!\S)
    | (?<=[\p{{L}}\p{{M}}]{{3}}) \. $
    | {SPACELESS}{{8}}""",
    regex.VERSION1 | regex.VERBOSE | regex.MULTILINE,
)
_PUNCTUATION = regex.compile(r"[\p{P}\p{C}]+")
_PLAIN_APOSTROPHE = str.maketrans("’", "'")


def fitting_tokens(sample: str) -> Tokens:
    """Text in which punctuation hardly ever sticks to a word has been prepared already."""
    if len(sample) > SAMPLE:  # The start may be a licence or a table of contents.
        starts = range(0, len(sample), len(sample) // 10 + 1)
        sample = " ".join(sample[at : at + SAMPLE // 10] for at in starts)
    return "words" if len(_UNPREPARED.findall(sample)) > 0.005 * len(sample.split()) else "spaces"


def folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.lower().translate(_PLAIN_APOSTROPHE))


def words_of(piece: str, *, marks: bool) -> list[str]:
    """The words in a stretch of folded text."""
    if piece.isascii() and piece.isalnum():
        return [piece]
    found = [each[0] for each in WORD.finditer(piece)]
    return found if marks else [each for each in found if not is_mark(each)]


def is_mark(word: str) -> bool:
    return bool(_PUNCTUATION.fullmatch(word))
