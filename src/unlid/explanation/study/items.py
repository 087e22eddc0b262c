"""The photos or texts of a study, and how each is known by its content."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from PIL import Image

from unlid.errors import InputError, wrap_errors
from unlid.files.images import decode_image, encode_image
from unlid.files.intensity import Range
from unlid.files.texts import printable
from unlid.models.options import Transform

Medium = Literal["photos", "texts"]

MAX_ITEMS = 1_000_000
UNNAMED = "It"  # What a message calls an item, whose name stands beside it.


class UnsteadyError(InputError):
    """An item has changed since it was listed. That stops the study, and skips no mere item."""


class Item(NamedTuple):
    """One photo or text of a study."""

    name: str
    key: str  # A digest of what it holds. Equal items are explained once, wherever they lie.
    content: str  # A text, or the path of a photo.
    problem: str = ""  # Why it cannot be read.
    intensity_range: Range | None = None
    picture: Callable[[], Any] | bytes | None = None  # Of a photo that has no file.
    as_stored: bool = False  # As torchvision loads the file: not turned, scaled or colour-managed.

    def photo(self) -> Image.Image:
        if self.problem:
            raise InputError(self.problem)
        if self.as_stored:
            with wrap_errors("It is cut off or damaged"), Image.open(self.content) as file:
                return decode_image(bare_pixels(file.convert("RGB")), UNNAMED).view()[0]
        source = self.picture() if callable(self.picture) else self.picture or self.content
        ends = self.intensity_range and (self.intensity_range[0], self.intensity_range[1])
        return decode_image(source, UNNAMED).view(ends)[0]

    def portable(self) -> "Item":
        """For a worker, which cannot reach this process's lists and data sets."""
        if not callable(self.picture):
            return self
        try:
            content = encode_image(self.photo(), "PPM")
        except UnsteadyError:
            raise
        except InputError as error:
            return Item(self.name, self.key, "", worded(error, ""))
        return Item(self.name, self.key, "", picture=content)


@dataclass(frozen=True)
class Collection:
    """A data set's items, with their true labels and how they were read."""

    name: str
    stem: str  # What its folder is named after.
    medium: Medium
    items: list[Item]
    labels: Sequence[str | None]
    inputs: list[Path]
    notes: list[str]
    groups: Mapping[str, Sequence[str | None]] = field(default_factory=dict)
    origin: Sequence[Path | str] = ()  # What the user named. Nothing, for data in memory.
    assumed: Sequence[str] = ()  # Notes for the first screen.
    classes: Sequence[str] = ()  # A torch data set's, in the order of a model trained on it.
    preprocess: Transform | None = None  # Its transform, where that is the model's preprocessing.


def bare_pixels(picture: Image.Image) -> Image.Image:
    """Without its EXIF data and colour profile, which a data set's transform ignores."""
    bare = picture.copy()
    bare.info = {}
    return bare


def key_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def text_item(name: str, text: str | None) -> Item:
    if not text:
        return Item(name, "", "", "The text is empty.")
    text = text.replace("\r\n", "\n").strip()
    return Item(name, key_of(text.encode(errors="surrogatepass")), text)


def worded(error: Exception, path: str) -> str:
    """Why an item was skipped, without its path: a report may be passed on."""
    message = getattr(error, "strerror", None) or str(error)
    if path:
        message = message.replace(f"read {path}", "read it").replace(path, UNNAMED)
    return printable(message.partition(". Give ")[0].rstrip(".") + ".")


def check_count(count: int) -> None:
    if count > MAX_ITEMS:
        raise too_many()


def too_many() -> InputError:
    return InputError(f"A study takes up to {MAX_ITEMS:,} items. Give a sample.")
