"""What commands print, and where."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

if TYPE_CHECKING:
    from unlid.report.result import Result

Out = Annotated[
    list[Path] | None,
    Parameter(
        alias="-o",
        help="Where to save: a report (.html), the result (.json) or an explanation's slide "
        "(.png). May be repeated. Without --json, the default is NAME.unlid.html in this folder.",
    ),
]
Report = Annotated[
    list[Path] | None, Parameter(alias="-o", help="Also save it, as .html or .json.")
]
Json = Annotated[bool, Parameter(help="Print the result alone, as JSON.", show_default=False)]

# Messages name arguments as Python does, `like_this`.
_ARGUMENT = re.compile(r"`(?!preprocess)([a-z_]+)`")


def destinations(
    out: list[Path] | None, json: bool, name: str, inputs: Sequence[Path], slide: bool = True
) -> list[Path]:
    """The files to write, refused now rather than after the work if one cannot be."""
    from unlid.report.result import check_report_path

    default = [] if json else [Path(f"{name.removesuffix('.unlid')}.unlid.html")]
    paths = [each.expanduser() for each in out or default]
    for path in paths:
        check_report_path(path, tuple(inputs), slide)
    return paths


@contextmanager
def working(message: str) -> Iterator[None]:
    """Show progress on a terminal only, and keep whatever a model prints off stdout."""
    from rich.console import Console

    from unlid import progress
    from unlid.report.terminal import plain

    with redirect_stdout(sys.stderr), Console(stderr=True).status(message) as status:
        token = progress.listener.set(lambda step: status.update(plain(step)))
        try:
            yield
        finally:
            progress.listener.reset(token)


def show(result: "Result", paths: Sequence[Path], json: bool, others: Sequence[Path] = ()) -> None:
    """`others` are files that the command has saved already."""
    from rich.console import Console

    from unlid.files.saved import to_json

    with working("Writing the report"):
        for path in paths:
            result.save(path)
    if json:
        sys.stdout.buffer.write(to_json(result.to_dict()))
        return
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    Console().print(result, "")
    for path in [*paths, *others]:
        say(f"Saved {path.resolve()}")


def written(path: Path, json: bool, **counts: int) -> None:
    """For a command whose result is a file."""
    from unlid.files.saved import to_json

    if json:
        sys.stdout.buffer.write(to_json(counts))
    else:
        say(f"Saved {path.resolve()}: {', '.join(f'{n:,} {name}' for name, n in counts.items())}")


def say(line: str) -> None:
    from rich.console import Console

    from unlid.report.terminal import plain

    Console().print(plain(line), soft_wrap=True)


def complain(message: str, title: str = "Error") -> None:
    from rich.console import Console

    from unlid.report.terminal import plain

    message = _ARGUMENT.sub(
        lambda name: f"--{name[1].replace('_', '-')}", " ".join(message.splitlines())
    )
    Console(stderr=True).print(plain(f"{title}: ", "bold red") + plain(message), soft_wrap=True)
