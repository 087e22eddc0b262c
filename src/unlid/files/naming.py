"""Default names for outputs, which never replace what came from another input.

A file with a default name carries a mark: a digest of where its inputs lie as seen from its own
folder. So the mark names no folder, and still holds when the whole project is moved.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import count
from pathlib import Path

from unlid.files.atomic import together
from unlid.files.destinations import LONGEST_NAME

Origin = Iterable[Path | str]  # Files, folders and patterns; and texts, such as a sheet's name.

_ENDING = re.compile(r"(?i)(?<=.)(\.[a-z][a-z\d]{0,7})??(\.(gz|bz2|xz|zst|zip))?$")
_MARK_WINDOW = 2**12  # Bytes at each end of a file that are searched for its mark.

_marks: ContextVar[dict[Path, str] | None] = ContextVar("marks", default=None)


def stem_of(path: Path) -> str:
    """Such as loans.2025 for loans.2025.csv.gz. A folder keeps its name, a pattern its start."""
    name = os.path.basename(place := os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111, PTH119
    if os.path.isfile(place):  # noqa: PTH113 (a name may be too long for pathlib)
        return _ENDING.sub("", name, count=1)
    return name if os.path.isdir(place) else re.split(r"[*?[]", name)[0].rstrip(".")  # noqa: PTH112


def fitted(stem: str, ending: str) -> str:
    """A file name, with the stem truncated to the length that file systems allow."""
    while len(os.fsencode(stem + ending)) > LONGEST_NAME:
        stem = stem[:-1]
    return stem + ending


def numbered(stem: str, ending: str) -> Iterator[Path]:
    """NAME, NAME-2, NAME-3, … in the working folder."""
    return (Path(fitted(stem, f"-{number}" * (number > 1) + ending)) for number in count(1))


def in_use(stem: str, ending: str) -> Iterator[Path]:
    """Those of the `numbered` names that exist, though some between them may have been deleted."""
    if os.path.lexists(first := fitted(stem, ending)):
        yield Path(first)
    with suppress(OSError):
        for name in sorted(name for name in os.listdir() if name.endswith(ending)):  # noqa: PTH208
            number = re.search(r"-\d+$", name.removesuffix(ending))
            if number and name == fitted(stem, number[0] + ending):
                yield Path(name)


def mark_of(origin: Origin, folder: Path = Path()) -> str:
    """The mark of an output in `folder`."""
    parts = [_relative_path(folder, part) if isinstance(part, Path) else [part] for part in origin]
    return f"unlid-origin:{hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]}"


def mark_for(path: Path) -> str:
    """The origin mark that a writer must embed in this file. Most files have none."""
    return (_marks.get() or {}).get(path, "")


def has_mark(path: Path, mark: str) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(_MARK_WINDOW)
                file.seek(max(0, file.seek(0, os.SEEK_END) - _MARK_WINDOW))
                return mark.encode() in head + file.read()
    return False


class Outputs:
    """The files that a command writes: those `given`, or else one with a default name.

    Attributes:
        paths: Where they go. A default name is final once `saving` has ended.
        passed_over: The usual default name, if another input's file has it.
    """

    def __init__(
        self, given: Sequence[Path], stem: str = "", ending: str = "", origin: Origin = ()
    ) -> None:
        self._stem, self._ending, self._mark = stem, ending, mark_of(origin)
        self._usual = Path(fitted(stem, ending))
        self._is_default = bool(stem) and not given
        self.paths = [self._choose()] if self._is_default else [p.expanduser() for p in given]

    @property
    def passed_over(self) -> Path | None:
        is_renamed = self._is_default and self.paths != [self._usual]
        return self._usual if is_renamed and self._usual.exists() else None

    @contextmanager
    def saving(self) -> Iterator[None]:
        """A transaction for the outputs, in which a default name gets its origin mark."""
        token = _marks.set({self.paths[0] if self._is_default else self._usual: self._mark})
        try:
            with together(self._claim):
                yield
        finally:
            _marks.reset(token)

    def _choose(self) -> Path:
        own = (path for path in in_use(self._stem, self._ending) if has_mark(path, self._mark))
        free = (path for path in numbered(self._stem, self._ending) if not os.path.lexists(path))
        return next(own, None) or next(free)

    def _claim(self, planned: Path) -> Path:
        """Reserve the default name at commit time, since another process may have taken it."""
        if not self._is_default or planned != self.paths[0]:
            return planned
        while not has_mark(path := self._choose(), self._mark):
            with suppress(FileExistsError), path.open("xb") as file:
                file.write(self._mark.encode())
                break
        self.paths = [path]
        return path


def _relative_path(folder: Path, path: Path) -> str:
    place = os.path.realpath(os.path.expanduser(path))  # noqa: PTH111
    with suppress(ValueError):  # Another drive.
        place = os.path.relpath(place, os.path.realpath(folder))
    return place.replace(os.sep, "/")
