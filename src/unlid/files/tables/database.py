"""DuckDB, kept off the network and the disk."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import duckdb

from unlid.errors import wrap_errors

Connection = duckdb.DuckDBPyConnection


def connect() -> Connection:
    """A connection with temporary tables of its own."""
    return _database(os.getpid()).cursor()


@cache
def _database(process: int) -> Connection:
    """Starting one takes as long as counting a million rows. A forked process needs its own."""
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "enable_external_file_cache": False,
            "python_enable_replacements": False,
            "temp_directory": "",
        }
    )


@contextmanager
def system_errors() -> Iterator[None]:
    """Raise Ctrl-C and a lack of memory as Python does, so that no file is blamed for them."""
    try:
        yield
    except duckdb.OutOfMemoryException as error:
        raise MemoryError(str(error).partition("\n")[0]) from None
    except (duckdb.Error, RuntimeError) as error:
        if isinstance(error, duckdb.InterruptException) or str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


@contextmanager
def reading(problem: str, fix: str = "") -> Iterator[None]:
    """Any other failure is the file's."""
    with wrap_errors(problem, fix), system_errors():
        yield


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def file_list(paths: list[Path]) -> str:
    """Exactly these files: DuckDB takes every name for a pattern, and some for addresses."""
    names = (re.sub(r"[\[*?]", r"[\g<0>]", str(path.absolute())) for path in paths)
    return f"[{', '.join(map(literal, names))}]"
