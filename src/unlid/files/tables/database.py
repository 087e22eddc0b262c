"""DuckDB, kept off the network and the disk."""

import os
import re
from functools import cache
from pathlib import Path

import duckdb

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


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def file_list(paths: list[Path]) -> str:
    """Exactly these files: DuckDB takes every name for a pattern, and some for addresses."""
    names = (re.sub(r"[\[*?]", r"[\g<0>]", str(path.absolute())) for path in paths)
    return f"[{', '.join(map(literal, names))}]"
