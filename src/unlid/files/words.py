"""What counts as a word, in any script."""

from collections.abc import Iterable

import regex

SPACELESS = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
LETTER = rf"[[\p{{L}}\p{{N}}_]--{SPACELESS}]"
_STEM = rf"(?:(?={LETTER})\X)+"
WORD = regex.compile(
    rf"""(?<!\S)['’](?i:s|re|ve|ll|d|m|em)\b     # A clitic that was split off.
    | {_STEM} (?: (?:['’-] | (?<=\d)[.,:](?=\d)) {_STEM} )*
    | (\p{{P}})\1+                               # Such as "..." or "--".
    | (?!\s)\X                                   # A mark, an emoji, or a spaceless character.
    """,
    regex.VERSION1 | regex.VERBOSE,
)


def other_word(word: str, candidates: Iterable[str]) -> str:
    """The first candidate that is a different whole word, in `word`'s capitalisation, or "".

    For a punctuation mark it is another mark.
    """
    is_word = any(character.isalnum() for character in word)
    for candidate in candidates:
        is_piece = candidate.startswith("##") or not candidate
        if (
            not is_piece
            and candidate[0].isalnum() == is_word
            and candidate.casefold() != word.casefold()
        ):
            return candidate.capitalize() if word.istitle() else candidate
    return ""
