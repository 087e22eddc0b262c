"""The `unlid` command. Each sub-command parses, calls its Python twin, and shows the result."""

import atexit
import gc
from collections.abc import Sequence
from contextlib import nullcontext

from cyclopts import App, Parameter

from unlid.cli.audit import audit
from unlid.cli.completion import add_completion
from unlid.cli.exits import exit_codes, native_exits_abort
from unlid.cli.explain import explain
from unlid.cli.fairness import apply, mitigate, proxies, triage
from unlid.cli.lm import lm
from unlid.cli.render import render
from unlid.cli.study import study
from unlid.cli.validity import baselines, confounders, drift
from unlid.cli.words import words
from unlid.version import __version__

app = App(
    name="unlid",
    help="Take the lid off a trained model. Start with: unlid explain photo.jpg",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
)
for command in (
    explain,
    study,
    audit,
    mitigate,
    apply,
    proxies,
    triage,
    confounders,
    baselines,
    drift,
    render,
):
    app.command(command)
app.command(words)
app.command(lm)
add_completion(app)


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        # The process is ours. Importing torch creates many long-lived objects, which the garbage
        # collector would otherwise scan over and over, and once more at exit.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    with native_exits_abort() if arguments is None else nullcontext(), exit_codes():
        app(arguments, exit_on_error=False, print_error=False, result_action="return_value")
