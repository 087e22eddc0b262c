"""`unlid completion`."""

import sys
from typing import Annotated, Literal

from cyclopts import App, Parameter


def add_completion(app: App) -> None:
    @app.command
    def completion(
        shell: Annotated[Literal["bash", "zsh", "fish"], Parameter(help="Your shell.")], /
    ) -> None:
        """Print a script that completes unlid's commands and options in your shell.

        Example: unlid completion bash > ~/.local/share/bash-completion/completions/unlid
        """
        sys.stdout.buffer.write(f"{app.generate_completion(shell=shell)}\n".encode())
