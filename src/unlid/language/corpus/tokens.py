"""Word tokenization and case folding."""

import unicodedata

import regex

from unlid.files.words import SPACELESS, WORD
from unlid.language.choices import Tokens

# Characters searched for signs of raw text. More are slower and seldom change the answer.
_SAMPLE_LENGTH = 30_000
TOKENIZATION_NOTES = {
    "spaces": "The text was cut at its spaces, and otherwise taken as it stands.",
    "words": "The text was put in lower case, and cut into words at spaces and punctuation.",
}

_RAW_TEXT_SIGNS = regex.compile(
    rf"""(?<=[\p{{L}}\p{{M}}]) [[\p{{Terminal_Punctuation}})”"]--[.]] (?!\S)
    | (?<=[\p{{L}}\p{{M}}]{{3}}) \. $
    | {SPACELESS}{{8}}""",
    regex.VERSION1 | regex.VERBOSE | regex.MULTILINE,
)
# Attached punctuation, per word, above which text counts as raw. A lower rate would also take
# pre-tokenized text with a few stray marks for raw.
_RAW_TEXT_RATE = 0.005
_PUNCTUATION = regex.compile(r"[\p{P}\p{C}]+")
_PLAIN_APOSTROPHE = str.maketrans("’", "'")


def detect_tokens(sample: str) -> Tokens:
    """Choose the tokenization. Text with hardly any attached punctuation is pre-tokenized."""
    if len(sample) > _SAMPLE_LENGTH:  # The start may be a licence or a table of contents.
        starts = range(0, len(sample), len(sample) // 10 + 1)
        sample = " ".join(sample[start : start + _SAMPLE_LENGTH // 10] for start in starts)
    is_raw = len(_RAW_TEXT_SIGNS.findall(sample)) > _RAW_TEXT_RATE * len(sample.split())
    return "words" if is_raw else "spaces"


def fold_case(text: str) -> str:
    """Lower case in NFC, with ASCII apostrophes."""
    return unicodedata.normalize("NFC", text.lower().translate(_PLAIN_APOSTROPHE))


def split_words(piece: str, *, keep_punctuation: bool) -> list[str]:
    """The word tokens of a case-folded piece of text."""
    if piece.isascii() and piece.isalnum():
        return [piece]
    words = [match[0] for match in WORD.finditer(piece)]
    return words if keep_punctuation else [word for word in words if not is_punctuation(word)]


def is_punctuation(word: str) -> bool:
    return bool(_PUNCTUATION.fullmatch(word))
