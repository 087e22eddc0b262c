"""A digest of all that a model is made of: weights, settings, code, and what the code refers to.

Pickles would not do: they name functions in place of holding them, and differ between processes.
"""

import copyreg
import hashlib
import sys
import sysconfig
import zlib
from collections import OrderedDict
from collections.abc import Iterator
from logging import Logger
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from unlid.models.tensors import is_torch, tensor_bytes

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
# These say where or how a model last ran, not what it computes. The last is an address in memory
# that scikit-learn's vectorisers keep.
_IGNORED = {"__file__": str, "training": bool, "_stop_words_id": int}


class Fingerprint(NamedTuple):
    """Equal digests mean equal content, as far as it shows."""

    digest: str
    is_complete: bool  # False if some part, such as a connection, does not show its content.


def fingerprint(model: object) -> Fingerprint:
    digest, is_complete, pending = hashlib.sha256(), True, [model]
    seen: dict[int, tuple[int, object]] = {}  # It keeps each object, so that no id is used again.
    while pending:
        value = pending.pop()
        if isinstance(value, str | int | float | complex | None):
            digest.update(f"{value!a};".encode())
        elif isinstance(value, bytes):
            digest.update(b"%d:%b" % (len(value), value))
        elif id(value) in seen:
            digest.update(b"@%d" % seen[id(value)][0])
        else:
            if not isinstance(value, tuple | frozenset):  # Whether equal ones are shared varies.
                seen[id(value)] = len(seen), value
            try:
                parts = [*_parts(value)]
            except Exception:  # Pickling may fail in any way.
                parts, is_complete = [getattr(value, "__dict__", None)], False
            pending += [*parts, len(parts), type(value).__qualname__]
    return Fingerprint(digest.hexdigest(), is_complete)


def _parts(value: Any) -> Iterator[object]:
    # Arrays go through CRC-32, which takes less time than one pass of the model does.
    if is_torch(value, "Tensor"):
        yield from (str(value.dtype), str(value.shape), zlib.crc32(tensor_bytes(value)))
    elif is_torch(value, "Module"):  # Scripted and parametrised ones refuse to be pickled.
        yield from (type(value), vars(value))
        yield value.state_dict() if is_torch(value, "ScriptModule") else None
    elif isinstance(value, np.ndarray) and value.dtype.names:  # Padding holds anything.
        yield from (value[name] for name in value.dtype.names)
    elif isinstance(value, np.ndarray):
        content = value.tolist() if value.dtype.hasobject else zlib.crc32(value.tobytes())
        yield from (value.dtype.str, value.shape, content)
    elif type(value) in (dict, OrderedDict):
        yield from (
            x for item in value.items() if type(item[1]) is not _IGNORED.get(item[0]) for x in item
        )
    elif type(value) in (list, tuple):
        yield from value
    elif isinstance(value, set | frozenset):
        yield from sorted(value, key=repr)
    elif isinstance(value, FunctionType | CodeType | type | ModuleType | Logger):
        yield from _code_parts(value)
    else:  # As pickle would rebuild it: a callable, its arguments, a state, and two iterators.
        reduce = copyreg.dispatch_table.get(type(value), lambda value: value.__reduce_ex__(4))
        reduced = (found,) if isinstance(found := reduce(value), str) else found
        yield from (*reduced[:3], *(list(items or ()) for items in reduced[3:5]))
        yield getattr(value, "__func__", getattr(value, "__wrapped__", None))


def _code_parts(value: Any) -> Iterator[object]:
    """An installed library's code is known by its name, and the user's by what it holds."""
    if isinstance(value, CodeType):
        yield from (value.co_code, value.co_names, value.co_consts)
        return
    yield getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    if isinstance(value, FunctionType):
        yield [cell.cell_contents for cell in value.__closure__ or ()]
    if isinstance(value, FunctionType) and _is_users(value.__module__):
        names, scopes = sorted(_names(value.__code__)), [value.__globals__]
        modules = [own for own in map(scopes[0].get, names) if isinstance(own, ModuleType)]
        scopes += [vars(module) for module in modules if _is_users(module.__name__)]
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
        yield from ({name: scope[name] for name in names if name in scope} for scope in scopes)
    elif isinstance(value, type) and _is_users(value.__module__):
        yield value.__bases__
        for name, member in vars(value).items():
            if callable(member) or not name.startswith("_"):
                yield getattr(member, "fget", getattr(member, "__func__", member))


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def _is_users(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    package = module.partition(".")[0]
    return package not in (*sys.stdlib_module_names, "unlid") and not file.startswith(_LIBRARIES)
