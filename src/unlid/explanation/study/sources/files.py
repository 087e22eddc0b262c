"""Reading each file of a study once, for its digest and its range of values."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from unlid import progress
from unlid.errors import InputError
from unlid.explanation.study.items import Item, Medium, check_count, text_item, worded
from unlid.explanation.study.scaling import Depth, Listed, scaled
from unlid.explanation.study.sources.request import Request
from unlid.files.dicom import HEAD_BYTES
from unlid.files.images import decode_image, may_be_deep
from unlid.files.texts import is_text_file, read_text


def medium_of(files: Sequence[Path]) -> Medium:
    return "texts" if 2 * sum(map(is_text_file, files)) > len(files) else "photos"


def file_items(
    names: Sequence[str], files: Sequence[Path], medium: Medium, request: Request
) -> tuple[list[Item], list[str]]:
    """With what the first screen must say of how they were read."""
    check_count(len(files))

    def read(at: int) -> Listed:
        return file_item(names[at], files[at], medium, request.reading.get("encoding"))

    listed: list[Listed] = []
    with ThreadPoolExecutor(8) as pool:
        for start in range(0, len(files), 1024):
            progress.step(f"Reading the files: {start:,} of {len(files):,}")
            listed += pool.map(read, range(len(files))[start : start + 1024])
    return scaled(listed, request.intensity_range)


def file_item(name: str, file: Path, medium: Medium, encoding: str | None = None) -> Listed:
    try:
        if not file.is_file():
            return Item(name, "", "", "There is no such file."), None
        if medium == "texts":
            return text_item(name, read_text(file, encoding)), None
        with file.open("rb") as stream:
            is_decoded = may_be_deep(stream.read(HEAD_BYTES))
            stream.seek(0)
            item = Item(name, hashlib.file_digest(stream, "sha256").hexdigest()[:32], str(file))
        return item, Depth.of(decode_image(file)) if is_decoded else None
    except (InputError, OSError) as error:
        return Item(name, "", "", worded(error, str(file))), None
