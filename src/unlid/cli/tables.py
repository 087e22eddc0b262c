"""The options that the commands on tables share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

Files = Annotated[
    Path,
    Parameter(
        help="CSV, TSV, Parquet, JSON Lines or Excel files, compressed or not, or a pattern."
    ),
]
Groups = Annotated[
    list[str] | None, Parameter(help="A column that sorts people into groups. May be repeated.")
]
Positive = Annotated[
    list[str] | None,
    Parameter(
        help="A value that counts as positive, or COLUMN=VALUE. Yes, true and 1 need no naming."
    ),
]
Blank = Annotated[
    list[str] | None,
    Parameter(help="What an empty decision or outcome means: no or missing, or COLUMN=no."),
]
Direction = Annotated[
    Literal["higher", "lower"] | None,
    Parameter(help="Which scores are positive. The default is higher, or what the decisions show."),
]
MinGroup = Annotated[int, Parameter(help="A group of fewer people shows its size only.")]
Weight = Annotated[
    str | None, Parameter(help="The column that says how many people each row stands for.")
]
Bands = Annotated[
    list[str] | None,
    Parameter(
        help="Where a column of numbers is cut, as age=25,45; or zip=none to leave it uncut."
    ),
]
Features = Annotated[
    list[str] | None,
    Parameter(help="A column to use. May be repeated. The default is all that have no other part."),
]
Drop = Annotated[list[str] | None, Parameter(help="A column not to use. May be repeated.")]
Seed = Annotated[int, Parameter(help="The same seed holds out the same rows.")]
DateFormat = Annotated[
    str | None, Parameter(help="Such as %d/%m/%Y, where dates could be read two ways.")
]


@Parameter(name="*", group=Group("For a table that does not describe itself", sort_key=9))
@dataclass(frozen=True)
class Reading:
    columns: str | None = None
    """The names of the columns, as age,sex,hired, for a file without a header."""
    missing: list[str] | None = None
    """Another value that marks a missing one, such as 999, or COLUMN=VALUE. May be repeated."""
    encoding: str | None = None
    """The file's, such as cp1252. The default is UTF-8."""
    delimiter: str | None = None
    """What parts the cells. The default is to tell from the file."""
    decimal: str | None = None
    """The decimal mark, where a number such as 1,234 could be read both ways."""
    sheet: list[str] | None = None
    """A sheet of a workbook. May be repeated. The default is the one that has the columns."""
