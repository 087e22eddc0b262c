"""What a command has to ask before it can answer, gathered into one message."""

from collections.abc import Iterator
from contextlib import contextmanager

from unlid.errors import InputError


class Questions:
    def __init__(self) -> None:
        self._pending: list[str] = []

    def add(self, question: str) -> None:
        if question not in self._pending:
            self._pending.append(question)

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """A step that raises `InputError` here lets the next steps find their questions too."""
        try:
            yield
        except InputError as error:
            self.add(str(error))

    def error(self) -> InputError:
        return InputError(" ".join(self._pending))

    def ask(self) -> None:
        if self._pending:
            raise self.error()
