"""Opening the text that a model is scored or validated on."""

import glob
import os
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from unlid.errors import InputError
from unlid.files.texts import checked_text, printable
from unlid.language.corpus.sources import Source, open_source
from unlid.language.corpus.splitting import Ids
from unlid.language.corpus.tokens import detect_tokens


def check_not_text(source: Any) -> None:
    """A string that names no file may be the text itself."""
    for given in source if isinstance(source, list | tuple) else [source]:
        if not isinstance(given, str | os.PathLike):
            continue
        name = os.path.expanduser(given)  # noqa: PTH111 (pathlib fails on some texts)
        if not (os.path.exists(name) or any(glob.iglob(name, recursive=True))):  # noqa: PTH110, PTH207
            shown = printable(name[:200]) + "…" * (len(name) > 200)
            raise InputError(
                f"No file matches “{shown}”. Give a file, a folder or a pattern; or to score that "
                'text itself, give it as --text (in Python, text="…").'
            )


def open_text(source: Any, text: str | None, encoding: str | None) -> tuple[Source, bool]:
    """The text as it was written, with at least one block, and whether it is pre-tokenized."""
    if (source is None) == (text is None):
        raise InputError("Give either a file or `text`.")
    if source is None:
        return Source("a text", [], iter([checked_text(text, "The text")]), []), False
    opened = open_source(source, encoding, verbatim=True)
    first = next(opened.blocks, "")
    is_pretokenized = not opened.files or detect_tokens(first) == "spaces"
    return replace(opened, blocks=chain([first], opened.blocks)), is_pretokenized


def encode_held_out(
    source: Any, encode: Callable[..., Ids], encoding: str | None = None
) -> tuple[Ids, list[Path]]:
    """The token ids of a validation corpus's first block, and the corpus's files."""
    corpus, strict = open_text(source, None, encoding)
    ids = encode(next(corpus.blocks).removesuffix("\n") + "\n", strict=strict)
    if len(ids) < 2:
        raise InputError(f"{corpus.name} holds no words.")
    return ids, corpus.files
