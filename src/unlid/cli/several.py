"""`unlid explain` for several inputs: one model load, and a report each."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from unlid.cli import models
from unlid.cli.output import destinations, display, print_error, save_reports, say, working
from unlid.errors import InputError

if TYPE_CHECKING:
    from unlid.explaining import Explainer, Prepared
    from unlid.report.result import Result

_SHOWN_CHARACTERS = 60  # Of a typed text, where it stands for a file's name.


@dataclass(frozen=True)
class Request:
    """A `file` or a typed `text` to explain, with the `pair` that follows it."""

    file: Path | None = None
    text: str | None = None
    pair: str | None = None

    @property
    def stem(self) -> str:
        return self.file.stem if self.file else "text"

    @property
    def origin(self) -> list[Path | str]:
        file = self.file and Path(os.path.expanduser(self.file)).absolute()  # noqa: PTH111
        return [part for part in (file, self.text, self.pair) if part]

    @property
    def title(self) -> str:
        words = " ".join((self.text or "").split())
        cut = words[:_SHOWN_CHARACTERS] + "…" * (len(words) > _SHOWN_CHARACTERS)
        return str(self.file) if self.file else f"“{cut}”"

    def read(self, explainer: "Explainer") -> "Prepared":
        if self.text and os.path.isfile(self.text) and Path(self.text).suffix:  # noqa: PTH113
            raise InputError(f"{self.text} is a file. To explain what it holds, leave out `text`.")
        return explainer.read(self.file, self.text)


def explain_each(
    explainer: "Explainer", requests: Sequence[Request], out: list[Path] | None, json: bool
) -> None:
    """Each report is saved as soon as it is made. A bad input is named and passed over."""
    folder = _folder(out) or (None if json else Path())
    if folder:
        _check_destinations(folder, requests)
    problems, is_picture = _check_inputs(explainer, requests)
    if len(problems) < len(requests):
        models.quiet_downloads()
        with working("Loading the model"):
            explainer.load(is_picture)
    with _json_array(json) as entries:
        for at, request in enumerate(requests):
            try:
                if at not in problems:
                    with working(f"Explaining {at + 1} of {len(requests)}: {request.title}"):
                        result = explainer.explain(request.read(explainer))
                    _show(result, request, folder, json)
                    entries.add(result.to_dict() if json else None)
            except InputError as error:
                problems[at] = _report(error, request, at)
            if at in problems:
                entries.add(_failure(request, problems[at]))
    if problems:
        raise InputError(f"{len(problems)} of the {len(requests)} inputs could not be explained.")


def _folder(out: list[Path] | None) -> Path | None:
    if not out:
        return None
    folder = out[0].expanduser()
    is_file = folder.suffix.lower() in (".html", ".htm", ".json", ".png") or os.path.exists(folder)  # noqa: PTH110
    if len(out) > 1 or (is_file and not os.path.isdir(folder)):  # noqa: PTH112
        raise InputError("Each input gets a report of its own. Give one folder as `out`.")
    return folder


def _check_destinations(folder: Path, requests: Sequence[Request]) -> None:
    from unlid.files.destinations import check_destination

    if not os.path.isdir(folder):  # noqa: PTH112 (a name may be too long for pathlib)
        return check_destination(folder / "report.html")
    origins = [request.origin for request in requests]
    with chdir(folder):
        for request, origin in zip(requests, origins, strict=True):
            destinations(None, False, request.stem, origin)
    return None


def _check_inputs(
    explainer: "Explainer", requests: Sequence[Request]
) -> tuple[dict[int, str], bool]:
    """The bad inputs' problems by their places, and whether the others are pictures."""
    problems: dict[int, str] = {}
    kinds: dict[bool, Request] = {}
    for at, request in enumerate(requests):
        try:
            with working(f"Reading {at + 1} of {len(requests)}"):
                kinds.setdefault(request.read(explainer).is_picture, request)
        except InputError as error:
            problems[at] = _report(error, request, at)
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[True].title} is a picture and {kinds[False].title} a text, which need "
            "different models. Give each kind a command of its own."
        )
    return problems, True in kinds


def _report(error: InputError, request: Request, at: int) -> str:
    from unlid.files.inputs import is_url

    title = f"Input {at + 1}" if is_url(request.file) else request.title
    print_error(str(error) if title in str(error) else f"{title}: {error}")
    return str(error)


def _failure(request: Request, problem: str) -> dict[str, str]:
    from unlid.files.inputs import is_url
    from unlid.files.texts import printable

    file = None if is_url(request.file) else request.file
    name = file.name if file else "A URL" if request.file else "A text"
    return {"source": printable(name), "error": printable(problem.replace(str(file or name), name))}


def _show(result: "Result", request: Request, folder: Path | None, json: bool) -> None:
    """Default names are chosen in the working folder, so that is `folder` for the while."""
    from unlid.files.destinations import write_errors

    if not folder:
        return
    origin = request.origin
    with write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with chdir(folder):
        outputs = destinations(None, False, request.stem, origin)
        with outputs.saving():
            save_reports(result, outputs)
        if not json:
            say(request.title)
            display(result, outputs, json)
            say("")


class _Entries:
    """Prints a JSON array an entry at a time, so that memory does not grow with their number."""

    def __init__(self, is_printed: bool) -> None:
        self._is_printed, self._separator = is_printed, b"\n"

    def add(self, entry: object) -> None:
        from unlid.files.saved import to_json

        self.write(self._separator + to_json(entry).rstrip())
        self._separator = b",\n"

    def write(self, content: bytes) -> None:
        if self._is_printed:
            sys.stdout.buffer.write(content)


@contextmanager
def _json_array(is_printed: bool) -> Iterator[_Entries]:
    entries = _Entries(is_printed)
    entries.write(b"[")
    try:
        yield entries
    finally:
        entries.write(b"\n]\n")
