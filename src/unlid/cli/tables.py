"""What the commands that read a table share: their options, and how they are run."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from cyclopts import Group, Parameter

from unlid.cli.output import destinations, show, working

T = TypeVar("T", bound=Any)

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
    """Another value that marks a missing one, such as 999."""
    encoding: str | None = None
    """The file's, such as cp1252. The default is UTF-8."""
    delimiter: str | None = None
    """What parts the cells. The default is to tell from the file."""
    decimal: str | None = None
    """The decimal mark, where a number such as 1,234 could be read both ways."""
    sheet: str | None = None
    """The sheet of a workbook. The default is the one that has the columns."""


def run(twin: Callable[..., T], arguments: dict[str, Any], name: str = "") -> T:
    """Calls the Python twin with a command's own `arguments`, and shows and saves the result."""
    arguments = dict(arguments)
    files, out, json, reading = map(arguments.pop, ("files", "out", "json", "reading"))
    command = twin.__name__
    if not name:
        name = files[0].name.partition(".")[0] if len(files) == 1 and files[0].is_file() else ""
        name = name if name and command == "audit" else "-".join(filter(None, [name, command]))
    paths = destinations(out, json, name, files, slide=False)
    with working("Working"):
        result = twin(list(files) or None, **arguments, **asdict(reading or Reading()))
    show(result, paths, json)
    return result
