"""How a command on tables is run: call its Python twin, then save and show the result."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypeVar

from unlid.cli.output import destinations, show, working
from unlid.cli.tables import Reading

T = TypeVar("T", bound=Any)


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
