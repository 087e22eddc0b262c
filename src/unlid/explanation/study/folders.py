"""Which folder keeps a study, where the user names none."""

import os
from dataclasses import dataclass
from pathlib import Path

from unlid.explanation.study.items import Collection
from unlid.explanation.study.shards import Shards
from unlid.files.atomic import write_atomically
from unlid.files.naming import has_mark, in_use, mark_of, numbered

_ENDING = ".study"
_MARK_FILE = "origin.txt"


@dataclass(frozen=True)
class StudyFolder:
    """It holds a folder for each model, which is marked with the input that it was made of."""

    path: Path
    collection: Collection
    is_default: bool

    @classmethod
    def find(cls, given: Path | None, collection: Collection) -> "StudyFolder":
        """The default is this input's own folder, or else the first that holds no other's study."""
        if given:
            return cls(given, collection, is_default=False)
        stem = collection.stem or "data"
        short = collection.name.partition(".")[0] or "data"  # As 0.1.0 named it.
        for path in dict.fromkeys([*in_use(stem, _ENDING), *in_use(short, _ENDING)]):
            folder = cls(path, collection, is_default=True)
            if any(map(folder._is_own, _model_folders(path))):
                return folder
        free = (
            path
            for path in numbered(stem, _ENDING)
            if not os.path.lexists(path) or (path.is_dir() and not _model_folders(path))
        )
        return cls(next(free), collection, is_default=True)

    def may_use(self, place: Path) -> bool:
        """Whether a model's folder may be added to. The user's choice of `folder` always holds."""
        return not self.is_default or place not in _model_folders(self.path) or self._is_own(place)

    def claim(self, place: Path) -> None:
        if self.collection.origin and not has_mark(place / _MARK_FILE, self._mark):
            write_atomically(place / _MARK_FILE, f"{self._mark}\n".encode())

    @property
    def _mark(self) -> str:
        return mark_of(self.collection.origin, self.path.parent)

    def _is_own(self, place: Path) -> bool:
        """Without a mark, as of a data frame or of 0.1.0, it must hold mostly these items."""
        if (place / _MARK_FILE).exists():
            return has_mark(place / _MARK_FILE, self._mark)
        stored = Shards(place, self.collection.medium).paths.keys()
        return 2 * len(stored & {item.key for item in self.collection.items}) > len(stored)


def _model_folders(path: Path) -> list[Path]:
    """Those that are in use."""
    files = [*path.glob(f"*/{_MARK_FILE}"), *path.glob("*/shards")]
    return sorted({file.parent for file in files})
