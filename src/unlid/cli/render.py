"""`unlid render`."""

from pathlib import Path

import unlid
from unlid.cli.output import Json, Out, destinations, show
from unlid.errors import wrap_errors


def render(result: Path, /, *, out: Out = None, json: Json = False) -> None:
    """Rebuild a report from a saved result, without the model.

    Example: unlid render result.json --out report.html

    Parameters
    ----------
    result
        A JSON file that unlid saved.
    """
    outputs = destinations(out, json, result.stem, [result], slide=True)
    loaded = unlid.load(result)
    with wrap_errors(f"{result} is damaged", "Save the result again."):
        show(loaded, outputs, json)
