"""A report as one HTML file that needs no network and no JavaScript."""

import base64
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from unlid.files.texts import printable
from unlid.report.blocks import Drawing, Report
from unlid.report.colours import VARIABLES


def to_html(report: Report, *, embedded: bool = False) -> str:
    """A whole page, or an element for a notebook, whose styles reach nothing outside it."""
    template = _environment().get_template("report.html" if embedded else "page.html")
    return printable(template.render(report=report, colours=VARIABLES))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("unlid.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "kind": lambda block: type(block).__name__.lower(),
        "data_url": _data_url,
    }
    return environment


def _data_url(draw: Drawing) -> str:
    from unlid.files.images import encode_image

    content = encode_image(draw(), "JPEG", quality=88, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(content).decode()}"
