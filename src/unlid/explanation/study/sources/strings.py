"""Whether the strings of a list are paths or texts. A mistyped path must never pass for a text."""

import glob
import os
import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import PurePath
from typing import Any, Literal

from unlid.errors import InputError
from unlid.files.images import is_image_file
from unlid.files.inputs import is_url
from unlid.files.texts import is_text_file

_Kind = Literal["path", "perhaps", "word", "text"]

_AS_TEXTS = 'If they are all texts, give them as {"text": texts}.'
_LONGEST_PATH = 12  # In words.
_FEW = 20  # In a longer list of texts, a word that is also a file's name is chance.
_TABLE = re.compile(r"(?i)\.(csv|tsv|xlsx?|ods|parquet|jsonl?|ndjson|gz|bz2|xz|zst|zip)$")
_ENDING = re.compile(r"[^\s.]\.[A-Za-z][A-Za-z\d]{1,6}$")
_ROOT = re.compile(r"(~|\.\.?|[A-Za-z]:)[/\\]|/[^\s/]+/|\\\\")
_SEPARATOR = re.compile(r"\S[/\\](\S|$)")


def are_paths(cells: Sequence[Any]) -> bool:
    """Raises an `InputError` unless they are plainly all the one or all the other."""
    if any(isinstance(cell, os.PathLike) for cell in cells):
        return True
    cells = [cell for cell in cells if cell.strip()]
    if all(os.path.lexists(os.path.expanduser(cell)) for cell in cells):  # noqa: PTH111
        return bool(cells)
    here = os.listdir() if len(cells) <= _FEW else []  # noqa: PTH208
    kinds = [_kind(cell, here, len(cells) <= _FEW) for cell in cells]
    texts, paths = kinds.count("text"), kinds.count("path")
    if paths and not texts:
        return True
    if paths:
        path, text = (cells[kinds.index(kind)][:60] for kind in ("path", "text"))
        raise InputError(
            f"“{path}” looks like a path, but “{text}” is no file and looks like a text. "
            f"If they are all paths, check that one. {_AS_TEXTS}"
        )
    if texts <= kinds.count("perhaps"):
        doubtful = cells[kinds.index("perhaps") if "perhaps" in kinds else 0][:60]
        raise InputError(f"“{doubtful}” does not exist. If it is a path, check it. {_AS_TEXTS}")
    return False


def _kind(cell: str, here: Sequence[str], is_among_few: bool) -> _Kind:
    words = cell.split()
    if "\n" in cell.strip() or len(words) > _LONGEST_PATH:
        return "text"
    if is_url(cell) and len(words) == 1:
        return "path" if is_among_few else "perhaps"
    if "://" in cell:
        return "text"
    name: Any = PurePath(cell.strip())
    has_ending, has_separator = _ENDING.search(cell), _SEPARATOR.search(cell)
    if is_image_file(name) or is_text_file(name) or _TABLE.search(cell) or _ROOT.match(cell):
        return "path"
    first = re.split(r"[/\\]", cell)[0]
    if has_separator and ((has_ending and len(words) == 1) or os.path.isdir(first)):  # noqa: PTH112
        return "path" if is_among_few or has_ending else "perhaps"
    if is_among_few and (os.path.lexists(cell) or ("*" in cell and glob.glob(cell))):  # noqa: PTH207
        return "path"
    if cell.rstrip().endswith((".", "!", "?", "。", "\uff01", "\uff1f")):
        return "text"
    if has_ending or has_separator or get_close_matches(cell, here, 1, 0.8):
        return "perhaps"
    is_unspaced_script = len(cell) > 3 and len(cell.encode(errors="replace")) > 2 * len(cell)
    return "text" if len(words) > 1 or is_unspaced_script else "word"
