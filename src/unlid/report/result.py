"""What every result can do: be saved, and be shown in a terminal or a notebook."""

import os
from functools import cached_property, singledispatch
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from unlid.errors import InputError
from unlid.files.atomic import write_atomically
from unlid.files.destinations import check_destination
from unlid.files.naming import mark_for
from unlid.files.saved import to_builtins, to_json
from unlid.files.texts import printable
from unlid.report.blocks import Report
from unlid.version import __version__

if TYPE_CHECKING:
    from rich.console import RenderableType

# The writers are imported when used: matplotlib alone takes longer than a quick explanation.


def check_report_path(path: Path, inputs: tuple[Path, ...], slide: bool) -> None:
    check_destination(path, inputs)
    if path.suffix.lower() not in (".html", ".htm", ".json", *[".png"] * slide):
        endings = ".html, .json or .png" if slide else ".html or .json"
        raise InputError(f"Cannot tell what to write to {path}. End it in {endings}.")


@singledispatch
def view(result: object) -> Report:
    """A result as blocks. Each kind's view registers itself, and its package imports the view."""
    raise NotImplementedError(f"No view is registered for {type(result).__name__}.")


class Result:
    """The base of every result.

    Attributes:
        finding: The headline of its report.
        kind: The name of its type in saved JSON.
        format: The version of that JSON's layout.
        has_slide: Whether it can be saved as .png.
    """

    kind: ClassVar[str]
    format: ClassVar[int]
    has_slide: ClassVar[bool] = False
    _inputs: tuple[Path, ...] = ()

    def report(self) -> Report:
        """The result as blocks."""
        return view(self)

    @cached_property
    def finding(self) -> str:
        """The headline of the report."""
        return self.report().finding

    def protect(self, *inputs: Path) -> None:
        """Make `save` refuse these files. Their paths are no part of the result."""
        object.__setattr__(self, "_inputs", tuple(path.resolve() for path in inputs))

    def to_dict(self) -> dict[str, Any]:
        """The content of the JSON that `save` writes."""
        return {"kind": self.kind, "format": self.format, "unlid": __version__, **to_builtins(self)}

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the report (.html), a slide (.png), or the whole result (.json)."""
        path = Path(path).expanduser()
        check_report_path(path, self._inputs, self.has_slide)
        if path.suffix.lower() == ".json":
            content = to_json(self.to_dict())
        elif path.suffix.lower() == ".png":
            from unlid.report.slide import to_png

            content = to_png(self.report())
        else:
            from unlid.report.html import to_html

            content = to_html(self.report()).encode()
            if mark := mark_for(path):
                content += f"\n<!-- {mark} -->\n".encode()
        write_atomically(path, content)
        return path

    def __repr__(self) -> str:
        return printable(f"<{type(self).__name__}: {self.finding}>")

    def _repr_html_(self) -> str:
        from unlid.report.html import to_html

        return to_html(self.report(), embedded=True)

    def __rich__(self) -> "RenderableType":
        from unlid.report.terminal import to_terminal

        return to_terminal(self.report())
