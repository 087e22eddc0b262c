"""Models that the user's own Python file defines, named as file.py:function."""

import inspect
import runpy
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from unlid.errors import InputError, wrap_errors
from unlid.models.tensors import is_torch

_lock = threading.RLock()  # runpy changes sys.argv and sys.modules while a script runs.


def from_script(path: Path, name: str) -> Any:
    """What the file defines under that name, called first if it can be called with no arguments."""
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give the model as file.py:function.")
    with importing_from(path.parent), _lock, wrap_errors(f"Running {path} failed"):
        defined = runpy.run_path(str(path), run_name=f"unlid_model_{path.stem}")
        found: Any = defined.get(name)
        if not callable(found) and not is_torch(found, "ExportedProgram"):
            own = [
                key
                for key, value in defined.items()
                if is_torch(value, "Module")
                or getattr(value, "__module__", None) == defined["__name__"]
            ]
            raise InputError(
                f"{path} defines no function or module {name!r}. It has: {', '.join(own)}."
            )
        return found() if _is_a_factory(found) else found


@contextmanager
def importing_from(*folders: Path) -> Iterator[None]:
    """As Python does for a script, so that the user's code finds its neighbours."""
    added = [str(folder.resolve()) for folder in folders]
    sys.path[:0] = added
    try:
        yield
    finally:
        for folder in added:
            sys.path.remove(folder)


def _is_a_factory(found: Any) -> bool:
    if not (inspect.isfunction(found) or inspect.isclass(found)):
        return False
    try:
        inspect.signature(found).bind()
    except TypeError:
        return False
    return True
