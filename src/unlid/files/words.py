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
    """The first that is another whole word, or for a mark another mark; or else nothing."""
    is_word = any(each.isalnum() for each in word)
    for each in candidates:
        is_piece = each.startswith("##") or not each
        if not is_piece and each[0].isalnum() == is_word and each.casefold() != word.casefold():
            return each.capitalize() if word.istitle() else each
    return ""
