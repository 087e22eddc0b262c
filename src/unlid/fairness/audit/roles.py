"""Which column plays which part in an audit, as the user named them."""

from dataclasses import dataclass, replace
from typing import Any

from unlid.errors import InputError
from unlid.files.tables.arguments import check_distinct
from unlid.files.tables.direction import Direction
from unlid.files.tables.table import Table

MAX_ATTRIBUTES = 8


@dataclass(frozen=True)
class Roles:
    groups: tuple[str, ...]
    decision: str | None
    score: str | None
    threshold: float | None
    outcome: str | None
    weight: str | None
    direction: Direction | None = None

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
        if self.direction is not None and self.score is None:
            raise InputError("`direction` says which end of a `score` is positive. Name one.")
        check_distinct(self.names)

    @property
    def deciding(self) -> str:
        return str(self.decision or self.score)

    @property
    def blankable(self) -> list[str]:
        """The columns in which a blank may mean no."""
        return [name for name in (self.deciding, self.outcome) if name]

    @property
    def labelled(self) -> list[str]:
        return [name for name in (self.decision, self.outcome) if name]

    @property
    def names(self) -> list[str]:
        others = (self.decision, self.score, self.outcome, self.weight)
        return [*self.groups, *(name for name in others if name is not None)]

    def found_in(self, table: Table) -> "Roles":
        """With the names as the table spells them."""
        parts = ("decision", "score", "outcome", "weight")
        found: dict[str, Any] = {
            part: table.find(name) for part in parts if (name := getattr(self, part)) is not None
        }
        return replace(self, groups=tuple(map(table.find, self.groups)), **found)
