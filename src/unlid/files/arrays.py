"""Named arrays with JSON metadata, as a safetensors file that is memory-mapped on opening."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from unlid.errors import InputError, wrap_errors
from unlid.files.atomic import replacing
from unlid.files.naming import mark_for
from unlid.version import __version__

Arrays = Mapping[str, NDArray[Any]]

_DTYPES = {"F32": "<f4", "F64": "<f8", "I32": "<i4", "I64": "<i8", "U8": "u1"}


def is_safetensors(head: bytes) -> bool:
    """Whether a file's first bytes are those of safetensors."""
    return head[4:9] == b"\0\0\0\0{"


def write_arrays(path: Path, kind: str, version: int, metadata: object, arrays: Arrays) -> None:
    header = {"kind": kind, "format": version, "unlid": __version__, "about": metadata}
    if mark := mark_for(path):
        header = {"origin": mark, **header}
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with replacing(path) as draft:
        draft.touch()
        mode = draft.stat().st_mode  # safetensors would make the file private.
        try:
            save_file(contiguous, draft, {"unlid": msgspec.json.encode(header).decode()})
        except SafetensorError as error:
            raise OSError(0, str(error)) from error
        draft.chmod(mode)


def kind_of(path: Path) -> str | None:
    """The kind that unlid saved the file as, or None for other safetensors."""
    with wrap_errors(f"{path} is cut off or damaged", "Save or copy it again."):
        return _read_envelope(path).get("kind")


def _read_envelope(path: Path) -> dict[str, Any]:
    with safe_open(path, "numpy") as file:  # This validates every offset.
        return dict(json.loads((file.metadata() or {}).get("unlid", "{}")))


def open_arrays(path: Path, kind: str, version: int) -> tuple[Any, Arrays]:
    """The metadata and the memory-mapped arrays. Refuses another kind, or a newer format."""
    with wrap_errors(f"{path} is cut off or damaged", "Save or copy it again."):
        envelope = _read_envelope(path)
        if (found := envelope.get("kind")) != kind:
            holds = f"holds the kind {found}, and" if found else "was not saved by unlid, so it is"
            raise InputError(f"{path} {holds} not {kind.replace('-', ' ')}.")
        if envelope["format"] > version:
            raise InputError(f"{path} was saved by the newer unlid {envelope['unlid']}. Upgrade.")
        content = np.asarray(np.memmap(path, mode="c"))
        start = 8 + int(content[:8].view("<u8")[0])
        header = json.loads(content[8:start].tobytes())
        del header["__metadata__"]
        return envelope["about"], {
            name: np.frombuffer(
                content,
                _DTYPES[entry["dtype"]],
                math.prod(entry["shape"]),
                start + entry["data_offsets"][0],
            ).reshape(entry["shape"])
            for name, entry in header.items()
        }


def encode_words(words: list[str]) -> NDArray[np.uint8]:
    return np.frombuffer(msgspec.json.encode(words), np.uint8)


def decode_words(array: NDArray[np.uint8]) -> list[str]:
    return msgspec.json.decode(array.data, type=list[str])
