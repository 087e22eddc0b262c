"""What a study calls its files. A report may be passed on, so it shows no folder above the data."""

import os
from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import Path, PureWindowsPath

from unlid.files.texts import printable


def names_of_files(files: Sequence[Path], root: Path, given: Sequence[Path]) -> list[str]:
    """Paths from the `root` that the files share.

    Sources that were `given` apart may share no more than the disk. Their files' names start at a
    given folder or at the file's own, and higher up only where two would be the same.
    """
    parts = [file.relative_to(root).parts for file in files]
    depths = [*map(len, parts)]
    if len(given) > 1:
        folders = {Path(os.path.abspath(path)) for path in given if path.is_dir()}  # noqa: PTH100
        depths = [
            next((depth for depth, above in enumerate(file.parents, 2) if above in folders), 2)
            for file in files
        ]
    attempts = (
        ["/".join(own[-depth - extra :]) for own, depth in zip(parts, depths, strict=True)]
        for extra in count()
    )
    return [*map(printable, next(names for names in attempts if len({*names}) == len(names)))]


def names_of_cells(cells: Sequence[str], rows: Sequence[int]) -> list[str]:
    """A table's paths as they are written; of one that leads elsewhere, the file's name alone."""
    short = {cell: _without_outer_folders(cell) for cell in cells}
    uses = Counter(short.values())
    return [
        f"{name} (row {row})" if name and uses[name] > 1 else name or f"row {row}"
        for name, row in zip(map(short.__getitem__, cells), rows, strict=True)
    ]


def _without_outer_folders(cell: str) -> str:
    if not (cell.startswith(("/", "\\", "~")) or ":" in cell or ".." in cell):
        return cell
    path = PureWindowsPath(cell)  # Which reads both kinds of separator.
    is_outside = path.anchor or cell.startswith("~") or ".." in path.parts or "://" in cell
    return path.name if is_outside else cell
