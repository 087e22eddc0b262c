"""Standard output and error that survive a closed pipe, a full disk and any encoding."""

import codecs
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import IO, Any, cast

from unlid.errors import InputError

_ASCII = dict(zip("“”\u2018’−–—×█·", "\"\"''---x#.", strict=True))
_ASCII |= {"…": "...", "→": "->", "≥": ">=", "≤": "<=", "±": "+/-"}


def _look_alike(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return _ASCII.get(error.object[error.start], "?"), error.start + 1


codecs.register_error("unlid-look-alike", _look_alike)


class _Guarded:
    """A stream that records write errors and discards later output, so the command can finish."""

    def __init__(self, stream: IO[Any], failures: list[OSError]) -> None:
        self._stream, self._failures = stream, failures

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @property
    def buffer(self) -> "_Guarded":
        return _Guarded(cast(Any, self._stream).buffer, self._failures)

    def write(self, content: str | bytes) -> int:
        shown = content
        if isinstance(content, str) and (encoding := getattr(self._stream, "encoding", None)):
            shown = content.encode(encoding, "unlid-look-alike").decode(encoding)
        with self._guard():
            self._stream.write(shown)
        return len(content)

    def flush(self) -> None:
        with self._guard():
            self._stream.flush()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._failures.append(error)
            # Python flushes once more as it exits, and would change the exit code.
            with suppress(OSError), open(os.devnull, "wb") as null:  # noqa: PTH123
                os.dup2(null.fileno(), self._stream.fileno())


@contextmanager
def guarded_stderr() -> Iterator[None]:
    """Ignore write errors on stderr, since there is nowhere to report them."""
    with redirect_stderr(cast(Any, _Guarded(sys.stderr or _null_stream(), []))):
        yield


@contextmanager
def guarded_stdout() -> Iterator[None]:
    """Ignore a broken pipe, as from `head`. Other write errors are raised at the end."""
    failures: list[OSError] = []
    with redirect_stdout(cast(Any, _Guarded(sys.stdout or _null_stream(), failures))) as stream:
        try:
            yield
        finally:
            stream.flush()
    if failures and not isinstance(failures[0], ConnectionError):
        raise InputError(
            f"Cannot write to standard output: {failures[0].strerror}. Any files were saved."
        )


def _null_stream() -> IO[str]:
    return open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123
