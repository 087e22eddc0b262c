"""How a command on tables is run: call its Python function, then save and show the result."""

import os
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypeVar

from unlid.cli.output import destinations, display, save_reports, working
from unlid.cli.tables import Reading

T = TypeVar("T", bound=Any)


def run(function: Callable[..., T], arguments: dict[str, Any], name: str = "") -> T:
    """Call `function` with a command's own `arguments`, and show and save the result."""
    from unlid.files.naming import stem_of

    arguments = dict(arguments)
    files, out, json, reading = map(arguments.pop, ("files", "out", "json", "reading"))
    command, reading = function.__name__, reading or Reading()
    if not name:
        name = stem_of(files[0]) if len(files) == 1 and os.path.isfile(files[0]) else ""  # noqa: PTH113
        name = name if name and command == "audit" else "-".join(filter(None, [name, command]))
    origin = [*files, *filter(None, [arguments.get("new")]), *(reading.sheet or ())]
    outputs = destinations(
        out, json, name, origin, [*map(arguments.get, ("verdicts", "model", "labels"))]
    )
    with outputs.saving():  # What the function writes, such as a queue, waits for the reports.
        with working("Working"):
            result = function(list(files) or None, **arguments, **asdict(reading))
        save_reports(result, outputs)
    display(result, outputs, json)
    return result
