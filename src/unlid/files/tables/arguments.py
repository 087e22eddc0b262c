"""Arguments about a table's columns and values, as users type them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from unlid.errors import InputError
from unlid.files.tables.part import name_key, quoted
from unlid.files.tables.spelling import to_number

Names = str | Iterable[str]
PerColumn = (
    str | float | Iterable[Any] | Mapping[str, Any]
)  # "value", "column=value", or a mapping.
Edges = Mapping[str, tuple[float, ...]]


def several(given: Any) -> tuple[str, ...]:
    """An argument that may be nothing, one value or a list of them, as text."""
    if given is None:
        return ()
    if isinstance(given, str) or not isinstance(given, Iterable):
        return (str(given),)
    return tuple(map(str, given))


def check_distinct(names: Sequence[str]) -> None:
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The column “{twice[0]}” is named twice. Give each column one part.")


def per_column(
    option: str, given: PerColumn | None, columns: Sequence[str]
) -> dict[str | None, list[str]]:
    """The values given for each column, and under None those that name no column."""
    known = {name_key(column): column for column in columns}
    found: dict[str | None, list[str]] = {}
    if isinstance(given, Mapping):
        for name, values in given.items():
            if name_key(str(name)) not in known:
                raise InputError(
                    f"`{option}` names “{name}”, which is not one of {quoted(columns)}."
                )
            found[known[name_key(str(name))]] = [*several(values)]
        return found
    for argument in several(given):
        name, equals, value = argument.partition("=")
        column = known.get(name_key(name)) if equals else None
        found.setdefault(column, []).append(value if column else argument)
    return found


def blank_meanings(given: PerColumn | None, columns: Sequence[str]) -> dict[Any, str]:
    """What a blank means in each column of yes and no: "no", or "missing". See `per_column`."""
    meanings = {}
    for column, values in per_column("blank", given, columns).items():
        meanings[column] = {"false": "no", "0": "no"}.get(key := name_key(values[-1]), key)
        if meanings[column] not in ("no", "missing"):
            raise InputError(
                f"`blank` cannot be “{values[-1]}”. Give no or missing, alone or as COLUMN=no, "
                f"for one of {quoted(columns)}."
            )
    return meanings


def number(option: str, given: object) -> float:
    """As a user may type it: 0.5, 0,5 or 50%."""
    if (found := to_number(str(given))) is None:
        raise InputError(f"`{option}` must be a number, not “{given}”.")
    return found


def share(option: str, given: object) -> float:
    if not 0 <= (found := number(option, given)) <= 1:
        raise InputError(f"`{option}` takes a share from 0 to 1, such as 0.05 or 5%, not {given}.")
    return found


def band_edges(given: PerColumn | None, groups: Sequence[str]) -> dict[str, tuple[float, ...]]:
    """No edges, for a column whose numbers are names."""
    edges = {}
    for column, values in per_column("bands", given, groups).items():
        if column is None:
            raise InputError(f"Give `bands` as age=25,45 or zip=none, for one of {quoted(groups)}.")
        typed = [edge for value in values for edge in value.split(",") if edge.lower() != "none"]
        edges[column] = tuple(sorted({number("bands", edge) for edge in typed}))
    return edges
