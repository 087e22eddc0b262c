"""How to read a table that does not say so itself. Every command that reads one takes these."""

import codecs
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypedDict

from unlid.errors import InputError
from unlid.files.tables.arguments import several
from unlid.files.tables.part import name_key

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


class Reading(TypedDict, total=False):
    """The keyword arguments for a table that does not describe itself."""

    columns: str | Iterable[str] | None  # The names, for a file without a header.
    missing: object  # More values that mark a missing one, such as 999 or race=6.
    encoding: str | None
    delimiter: str | None
    decimal: str | None  # Where a number such as 1,234 could be read both ways.
    sheet: str | Iterable[str] | None


@dataclass(frozen=True)
class TableOptions:
    columns: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    encoding: str = "utf-8"
    delimiter: str | None = None
    decimal: str | None = None
    sheets: tuple[str, ...] = ()

    def missing_marks(self, column: str) -> list[str]:
        """Those given for every column, and those given as COLUMN=VALUE for this one."""
        parts = [mark.partition("=") for mark in self.missing]
        own = [
            value for name, equals, value in parts if equals and name_key(name) == name_key(column)
        ]
        return [*self.missing, *own]

    @classmethod
    def checked(
        cls,
        columns: str | Iterable[str] | None = None,
        missing: object = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        sheet: str | Iterable[str] | None = None,
    ) -> "TableOptions":
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"`encoding` “{encoding}” is unknown. Usual ones are cp1252, utf-16 and shift-jis."
            ) from None
        delimiter = _DELIMITER_NAMES.get(delimiter or "", delimiter)
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise InputError("`delimiter` must be one character, or tab or space.")
        if decimal not in (None, ".", ","):
            raise InputError("`decimal` must be a point or a comma.")
        names = columns.split(",") if isinstance(columns, str) else several(columns)
        if isinstance(missing, Mapping):
            missing = [f"{name}={mark}" for name in missing for mark in several(missing[name])]
        return cls(
            tuple(name.strip() for name in names),
            several(missing),
            codecs.lookup(encoding or "utf-8").name,
            delimiter,
            decimal,
            several(sheet),
        )
