"""Which column plays which part in an audit, as the user named them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from unlid.errors import InputError
from unlid.files.tables.options import several
from unlid.files.tables.part import name_key, quoted
from unlid.files.tables.spelling import to_number
from unlid.files.tables.table import Table

MAX_ATTRIBUTES = 8

PerColumn = (
    str | float | Iterable[Any] | Mapping[str, Any]
)  # "value", "column=value", or a mapping.


@dataclass(frozen=True)
class Roles:
    groups: tuple[str, ...]
    decision: str | None
    score: str | None
    threshold: float | None
    outcome: str | None
    weight: str | None

    def __post_init__(self) -> None:
        if not 1 <= len(self.groups) <= MAX_ATTRIBUTES:
            raise InputError(f"Name from 1 to {MAX_ATTRIBUTES} columns of groups, with `group`.")
        if self.decision is None and self.score is None:
            raise InputError(
                "Name the column of decisions with `decision`, or of scores with `score`."
            )
        if self.threshold is not None and (self.score is None or self.decision is not None):
            raise InputError(
                "`threshold` turns a `score` into decisions. Give it without `decision`."
            )
        if twice := [each for each in self.names if self.names.count(each) > 1]:
            raise InputError(f"The column “{twice[0]}” is named twice. Give each column one part.")

    @property
    def names(self) -> list[str]:
        others = (self.decision, self.score, self.outcome, self.weight)
        return [*self.groups, *(each for each in others if each is not None)]

    def found_in(self, table: Table) -> "Roles":
        """With the names as the table spells them."""
        parts = ("decision", "score", "outcome", "weight")
        found: dict[str, Any] = {
            part: table.find(name) for part in parts if (name := getattr(self, part)) is not None
        }
        return replace(self, groups=tuple(map(table.find, self.groups)), **found)


def per_column(
    option: str, given: PerColumn | None, columns: Sequence[str]
) -> dict[str | None, list[str]]:
    """The values given for each column, and under None those that name no column."""
    known = {name_key(each): each for each in columns}
    found: dict[str | None, list[str]] = {}
    if isinstance(given, Mapping):
        for name, values in given.items():
            if name_key(str(name)) not in known:
                raise InputError(
                    f"`{option}` names “{name}”, which is not one of {quoted(columns)}."
                )
            found[known[name_key(str(name))]] = [*several(values)]
        return found
    for each in several(given):
        name, equals, value = each.partition("=")
        column = known.get(name_key(name)) if equals else None
        found.setdefault(column, []).append(value if column else each)
    return found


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
        typed = [each for value in values for each in value.split(",") if each.lower() != "none"]
        edges[column] = tuple(sorted({number("bands", each) for each in typed}))
    return edges
