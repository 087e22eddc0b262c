"""Readable, distinct names for a transformers tokenizer's tokens."""

import re
from collections.abc import Sequence
from typing import Any

import regex

from unlid.files.words import SPACELESS

SPACE_MARK = "␣"

# Letters and digits of the scripts that put spaces between words.
_WORD_START = regex.compile(rf"(?!{SPACELESS})(?:(?P<letter>[\p{{L}}\p{{M}}])|(?P<digit>\d))")
_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")  # SentencePiece's byte fallback.
# Byte-level BPE writes a visible Latin-1 byte as itself, and the others as U+0100 onwards.
_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTES = {chr(byte): byte for byte in _VISIBLE} | {
    chr(256 + rank): byte for rank, byte in enumerate(sorted({*range(256)} - {*_VISIBLE}))
}


def raw_tokens(tokenizer: Any) -> list[str]:
    """The tokens by id, as the vocabulary spells them."""
    return [token or "" for token in tokenizer.convert_ids_to_tokens(range(len(tokenizer)))]


def token_texts(tokenizer: Any) -> list[str]:
    """What each token adds to a text, with its leading space. A partial character is "\\xe2"."""
    special = set(tokenizer.all_special_tokens)

    def decoded(token: str) -> str:
        if token in special:
            return f" {token}"
        if token.endswith("</w>"):  # The first GPT marks the ends of words, not their starts.
            return f" {token.removesuffix('</w>')}"
        # Decoders strip the first token's space, so another token goes before it.
        text = str(tokenizer.convert_tokens_to_string(["a", token]))[1:]
        if "\ufffd" in text and (byte := _BYTE_TOKEN.fullmatch(token)):
            return f"\\x{byte[1].lower()}"
        if "\ufffd" in text and all(character in _BYTES for character in token):
            return bytes(map(_BYTES.__getitem__, token)).decode(errors="backslashreplace")
        return text

    return [*map(decoded, raw_tokens(tokenizer))]


def token_names(tokens: Sequence[str], texts: Sequence[str], piece_mark: str) -> list[str]:
    """A distinct name for each token, from its `raw_tokens` and `token_texts` entries.

    A word is bare, and a piece that continues a word begins with `piece_mark`. Other tokens are
    their text, with escapes for what is invisible, and `SPACE_MARK` where a space sets them apart.
    """
    # WordPiece marks its own pieces, so its other tokens need no mark.
    pieces = {text for token, text in zip(tokens, texts, strict=True) if token == f"##{text}"}
    unspaced = {text for text in texts if not text.startswith(" ")} - pieces
    spaced_kinds = {_word_start(text[1:]) for text in texts if text.startswith(" ")} - {None}

    def name(token: str, text: str) -> str:
        if token == f"##{text}" or _word_start(text) in spaced_kinds:
            return piece_mark + _visible(text)
        bare = text.removeprefix(" ")
        is_clear = _word_start(bare) or (bare[:1].strip() and bare not in unspaced)
        return _visible(bare if is_clear else text)

    names, taken = [*map(name, tokens, texts)], {""}
    # A fallback byte gives way to the ordinary token of the same text.
    for index in sorted(range(len(names)), key=lambda i: bool(_BYTE_TOKEN.fullmatch(tokens[i]))):
        if names[index] in taken:
            names[index] = f"{names[index]}<{index}>"
        taken.add(names[index])
    return names


def _word_start(text: str) -> str | None:
    return match.lastgroup if (match := _WORD_START.match(text)) else None


def _visible(text: str) -> str:
    if not text.isprintable():
        text = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    return text.replace(" ", SPACE_MARK)
