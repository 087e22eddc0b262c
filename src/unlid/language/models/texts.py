"""The text that a model is tried on."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from unlid.errors import InputError
from unlid.files.texts import checked_text
from unlid.language.corpus.sources import Source, open_source
from unlid.language.corpus.splitting import Ids
from unlid.language.corpus.tokens import fitting_tokens


def open_text(source: Any, text: str | None, encoding: str | None) -> tuple[Source, bool]:
    """Its blocks, of which there is at least one; and whether to take it strictly as it stands."""
    if (source is None) == (text is None):
        raise InputError("Give either a file or `text`.")
    if source is None:
        return Source(
            "a text", [], iter([checked_text(text, "The text").rstrip() + "\n"]), []
        ), False
    opened = open_source(source, encoding)
    first = next(opened.blocks, "")
    is_prepared = not opened.files or fitting_tokens(first) == "spaces"
    return replace(opened, blocks=chain([first], opened.blocks)), is_prepared


def encode_held_out(
    source: Any, encode: Callable[..., Ids], encoding: str | None = None
) -> tuple[Ids, list[Path]]:
    """The token ids of a validation corpus's first block, and the corpus's files."""
    corpus, strict = open_text(source, None, encoding)
    ids = encode(next(corpus.blocks), strict=strict)
    if not len(ids):
        raise InputError(f"{corpus.name} holds no words.")
    return ids, corpus.files
