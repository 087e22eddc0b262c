"""What the results of commands that fit a model to a table share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, TypedDict

from unlid.files.tables.log import ColumnReading, ReadingLog
from unlid.report.blocks import Column, Paragraph, Report, Section, Table
from unlid.report.result import Result

_IN_TERMINAL = 12  # Columns, past which only the page lists how each was read.


class Logged(TypedDict):
    reading: tuple[str, ...]
    assumed: tuple[str, ...]
    read_as: tuple[ColumnReading, ...]


def logged(log: ReadingLog) -> Logged:
    """The fields of a result that say how its table was read."""
    return Logged(
        reading=tuple(log.notes), assumed=tuple(log.assumed), read_as=tuple(log.columns.values())
    )


@dataclass(frozen=True, eq=False, repr=False)
class TableResult(Result):
    """What every result of a command that fits a model to a table has.

    Attributes:
        source: The table's name.
        count: Rows used.
        seed: That which held rows out.
        reading: What was skipped or merged.
        assumed: What another reading might change the finding by.
        read_as: How each column was read.
    """

    format: ClassVar[int] = 2

    source: str
    count: int
    seed: int
    reading: tuple[str, ...]
    assumed: tuple[str, ...] = field(default=(), kw_only=True)
    read_as: tuple[ColumnReading, ...] = field(default=(), kw_only=True)

    @property
    def unused(self) -> list[str]:
        """The columns that might have said something, and could not be used."""
        return [column.name for column in self.read_as if column.is_lost]

    def assembled(
        self,
        finding: str,
        summary: Iterable[str],
        sections: Iterable[Section | None],
        method: str,
        notes: Sequence[str] = (),
    ) -> Report:
        """Empty sentences and sections are left out."""
        closing = [
            reading_section(" ".join([f"Used {self.count:,} rows.", *self.reading]), self.read_as),
            Section(
                "Method",
                [Paragraph(f"{method} Intervals are at 95%. The seed was {self.seed}.")],
                detail=True,
            ),
        ]
        return Report(
            f"{self.kind} of {self.source}",
            finding,
            [*filter(None, summary)],
            [*filter(None, [*notes, " ".join(self.assumed)])],
            [*filter(None, sections), *closing],
        )


def reading_section(text: str, columns: Sequence[ColumnReading]) -> Section:
    def counts(title: str, numbers: Iterable[int]) -> Column:
        return Column(title, [f"{number:,}" if number else "" for number in numbers], numeric=True)

    table = Table(
        [
            Column("Column", [column.name for column in columns]),
            Column("Read as", [column.kind for column in columns]),
            counts("Changed", (column.changed for column in columns)),
            counts("Missing", (column.missing for column in columns)),
        ],
        detail=len(columns) > _IN_TERMINAL,
    )
    return Section("How the table was read", [Paragraph(text), *[table] * bool(columns)])
