"""Atomic writes, which leave either the old files or the complete new ones."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from unlid.files.destinations import ELSEWHERE, check_replaceable, write_errors


@dataclass
class _Transaction:
    """The temporary files that wait to be renamed, and the callbacks that roll back."""

    undo: ExitStack
    drafts: list[tuple[Path, Path]] = field(default_factory=list)  # Each with its destination.


_transaction: ContextVar[_Transaction | None] = ContextVar("transaction", default=None)


def write_atomically(path: Path, content: bytes, fix: str = ELSEWHERE) -> None:
    with replacing(path, fix) as draft:
        draft.write_bytes(content)


@contextmanager
def replacing(path: Path, fix: str = ELSEWHERE) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it on success. Missing folders are made."""
    with together(), write_errors(path, fix):
        transaction, draft = _transaction.get(), _temporary(path)
        assert transaction
        for folder in reversed(path.parents):
            if not folder.is_dir():
                folder.mkdir(exist_ok=True)
                transaction.undo.callback(_ignoring_os_errors, folder.rmdir)
        transaction.undo.callback(_ignoring_os_errors, draft.unlink)
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        transaction.drafts.append((draft, path))


@contextmanager
def together(claim: Callable[[Path], Path] = lambda path: path) -> Iterator[None]:
    """A transaction: all the files written inside move into place at the end, or none does.

    A nested block joins the outer one. `claim` may change a destination at commit time.
    """
    if _transaction.get():
        yield
        return
    with ExitStack() as backups, ExitStack() as undo:
        token = _transaction.set(transaction := _Transaction(undo))
        try:
            yield
        finally:
            _transaction.reset(token)
        for draft, planned in transaction.drafts:
            with write_errors(planned):
                path = claim(planned)
                if os.path.lexists(path):
                    check_replaceable(path)
                    with suppress(OSError):  # Not every file system has modes and links.
                        shutil.copymode(path, draft)  # A private file stays private.
                        os.link(path, backup := _temporary(path), follow_symlinks=False)
                        backups.callback(_ignoring_os_errors, backup.unlink)
                        undo.callback(_ignoring_os_errors, backup.replace, path)
                else:
                    undo.callback(_ignoring_os_errors, path.unlink)
                draft.replace(path)
        undo.pop_all()


def _temporary(path: Path) -> Path:
    return path.with_name(f".unlid-{secrets.token_hex(6)}.tmp")


def _ignoring_os_errors(action: Callable[..., object], *arguments: object) -> None:
    with suppress(OSError):
        action(*arguments)
