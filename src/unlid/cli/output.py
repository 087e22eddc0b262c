"""What commands print, and where."""

import glob
import os
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from unlid.errors import InputError

if TYPE_CHECKING:
    from unlid.files.naming import Outputs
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


interrupts: list[float] = []  # When Ctrl-C was pressed during this command.


def destinations(
    out: list[Path] | None,
    json: bool,
    name: str,
    origin: Sequence[Path | str],
    others: Sequence[object] = (),
    slide: bool = False,
) -> "Outputs":
    """The reports to write, refused now rather than after the work if one cannot be.

    `origin` is what they are about, and `others` are further arguments that may name inputs.
    """
    from unlid.files.naming import Outputs
    from unlid.report.result import check_report_path

    stem = "" if json else name.removesuffix(".unlid")
    outputs = Outputs(out or [], stem, ".unlid.html", origin)
    inputs = _named_files([*origin, *others]) if out else ()
    for path in outputs.paths:
        check_report_path(path, inputs, slide)
    return outputs


def optional_reports(out: list[Path] | None, source: str) -> "Outputs":
    """The `destinations` of a command that writes a report only if asked to."""
    return destinations(out, True, "", [Path(source)])


def _named_files(arguments: Sequence[object]) -> tuple[Path, ...]:
    names = [os.path.expanduser(name) for name in arguments if isinstance(name, str | Path)]  # noqa: PTH111
    patterns = [name for name in arguments if isinstance(name, Path) and glob.has_magic(str(name))]
    matches = (match for name in patterns for match in glob.glob(str(name), recursive=True))  # noqa: PTH207
    return tuple(map(Path, [*names, *matches]))


@contextmanager
def working(message: str) -> Iterator[None]:
    """Show progress on a terminal only, and keep whatever a model prints off stdout."""
    from rich.console import Console

    from unlid import progress
    from unlid.report.terminal import plain

    def show_step(step: str) -> None:
        _stop_if_interrupted()
        status.update(plain(step))

    with redirect_stdout(sys.stderr), Console(stderr=True).status(message) as status:
        token = progress.listener.set(show_step)
        try:
            yield
        except SystemExit as error:
            if error.code == signal.SIGTERM:  # Ray's handler of that signal.
                sys.exit(128 + signal.SIGTERM)
            raise InputError(f"The model's code called sys.exit({error.code!r}).") from error
        finally:
            progress.listener.reset(token)
    _stop_if_interrupted()


def _stop_if_interrupted() -> None:
    """A library may have swallowed the `KeyboardInterrupt`."""
    if interrupts:
        raise KeyboardInterrupt


def show(result: "Result", outputs: "Outputs", json: bool) -> None:
    """Save the reports, all or none, and print the result."""
    with outputs.saving():
        save_reports(result, outputs)
    display(result, outputs, json)


def save_reports(result: "Result", outputs: "Outputs") -> None:
    with working("Writing the report"):
        for path in outputs.paths:
            result.save(path)


def display(result: "Result", outputs: "Outputs", json: bool, others: Sequence[Path] = ()) -> None:
    """Print a result, and where its `outputs` and the `others` were saved."""
    from rich.console import Console

    from unlid.files.saved import to_json

    if json:
        sys.stdout.buffer.write(to_json(result.to_dict()))
    else:
        Console().print(result, "")
    note_name(outputs)
    for path in [] if json else [*outputs.paths, *others]:
        say(f"Saved {path.resolve()}")


def note_name(outputs: "Outputs") -> None:
    if usual := outputs.passed_over:
        print_error(f"{usual} may be of another input, so this is {outputs.paths[0]}.", "Note")


def written(path: Path, json: bool, **counts: int) -> None:
    """Print where a command's one file was saved, with its `counts`."""
    from unlid.files.saved import to_json

    if json:
        sys.stdout.buffer.write(to_json(counts))
    else:
        say(f"Saved {path.resolve()}: {', '.join(f'{n:,} {name}' for name, n in counts.items())}")


def say(line: str) -> None:
    """Print a line to stdout, as plain text."""
    from rich.console import Console

    from unlid.report.terminal import plain

    Console().print(plain(line), soft_wrap=True)


def print_error(message: str, title: str = "Error") -> None:
    """Print a message to stderr, with arguments spelt as command-line options."""
    from rich.console import Console

    from unlid.report.terminal import plain

    message = _ARGUMENT.sub(
        lambda name: f"--{name[1].replace('_', '-')}", " ".join(message.splitlines())
    )
    Console(stderr=True).print(plain(f"{title}: ", "bold red") + plain(message), soft_wrap=True)
