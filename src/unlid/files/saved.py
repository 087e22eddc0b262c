"""Results as strict JSON, with their pictures and arrays inside."""

import base64
import io
import json
import math
import zlib
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from unlid.errors import InputError, wrap_errors
from unlid.files.texts import printable

T = TypeVar("T")

MAX_BYTES = 256 * 2**20
_ARRAY_TYPES = ("|b1", "<f4")


def to_builtins(value: object) -> Any:
    """Dataclasses as the lists, dictionaries, strings and numbers that JSON holds."""
    try:
        encoded = msgspec.json.encode(value, enc_hook=_encode)
    except UnicodeEncodeError:  # A file's name or an argument holds bytes that are not text.
        encoded = msgspec.json.encode(_printable(msgspec.to_builtins(value, enc_hook=_encode)))
    return msgspec.json.decode(encoded)


def to_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


def from_builtins(plain: object, kind: type[T]) -> T:
    """The inverse of `to_builtins`. Every field is checked against its annotation."""
    return msgspec.convert(plain, kind, dec_hook=_decode)


def read_json(path: Path) -> dict[str, Any]:
    fix = "Give a file that unlid saved with --out FILE.json."
    with wrap_errors(f"Cannot read {path} as a saved result", fix):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES // 2**20} MB. {fix}")
        # This reads UTF-16 and byte order marks too, which is what PowerShell's `>` writes.
        return dict(json.loads(path.read_bytes(), parse_constant=_refuse))


def _printable(plain: object) -> object:
    if isinstance(plain, dict):
        return {_printable(key): _printable(value) for key, value in plain.items()}
    if isinstance(plain, list | tuple):
        return [*map(_printable, plain)]
    return printable(plain) if isinstance(plain, str) else plain


def _refuse(constant: str) -> None:
    raise ValueError(f"it holds {constant}")


def _encode(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        packed = zlib.compress(value.tobytes())
        return {"shape": value.shape, "dtype": value.dtype.str, "zlib": packed}
    from PIL import Image  # Only now, so that results on tables do not wait for it.

    from unlid.files.images import encode_image

    if isinstance(value, Image.Image):
        return {"png": encode_image(value, compress_level=3)}
    raise NotImplementedError(type(value))


def _decode(kind: type, plain: Any) -> object:
    from PIL import Image

    if kind is Image.Image:
        return Image.open(io.BytesIO(base64.b64decode(plain["png"])), formats=["PNG"]).copy()
    size = math.prod(plain["shape"]) * np.dtype(plain["dtype"]).itemsize
    if plain["dtype"] not in _ARRAY_TYPES or not 0 < size <= MAX_BYTES:
        raise ValueError("an array has a type or size that unlid does not write")
    content = zlib.decompressobj().decompress(base64.b64decode(plain["zlib"]), size)
    return np.frombuffer(content, plain["dtype"]).reshape(plain["shape"]).copy()
