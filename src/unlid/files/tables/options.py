"""How to read a table that does not say so itself. Every command that reads one takes these."""

import codecs
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from unlid.errors import InputError

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class TableOptions:
    columns: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    encoding: str = "utf-8"
    delimiter: str | None = None
    decimal: str | None = None
    sheet: str | None = None

    @classmethod
    def checked(
        cls,
        columns: str | Iterable[str] | None = None,
        missing: object = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        sheet: str | None = None,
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
        return cls(
            tuple(each.strip() for each in names),
            several(missing),
            codecs.lookup(encoding or "utf-8").name,
            delimiter,
            decimal,
            sheet,
        )


def several(given: Any) -> tuple[str, ...]:
    """An argument that may be nothing, one value or a list of them, as text."""
    if given is None:
        return ()
    if isinstance(given, str) or not isinstance(given, Iterable):
        return (str(given),)
    return tuple(map(str, given))
