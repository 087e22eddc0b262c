"""Exit codes and error messages. The exit code 1 means a failed gate, and nothing else."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cyclopts import CycloptsError

from unlid.cli.output import interrupts, print_error
from unlid.cli.streams import guarded_stderr, guarded_stdout
from unlid.errors import InputError, is_interrupt, is_out_of_memory

INPUT_ERROR, FAILURE, INTERRUPTED = 2, 3, 130

_DEBOUNCE_SECONDS = 0.5  # Tools such as `timeout` send one interrupt twice.
_NO_ROOM = ("start new thread", "map segment")  # How threads and imports fail without memory.


@contextmanager
def exit_codes() -> Iterator[None]:
    """Turns whatever goes wrong inside into a message and an exit code."""
    with guarded_stderr(), _recording_interrupts():
        try:
            with guarded_stdout():
                yield
        except SystemExit:
            raise
        except BaseException as error:  # A panic in a Rust library is no `Exception`.
            try:
                code = _report(error)
            except (MemoryError, ImportError, OSError, SystemError):  # No room even for that.
                print(f"Error: {error!r}", file=sys.stderr)
                code = FAILURE
            sys.exit(code)


@contextmanager
def native_exits_abort() -> Iterator[None]:
    """OpenBLAS and OpenMP call C's exit(1) when memory runs out. This makes that a fatal signal.

    A handler of C's exit cannot be removed, so its signal is ignored from the end of the block. It
    is a real-time signal, since libraries reset the usual ones as they shut down.
    """
    if sys.platform != "linux" or threading.current_thread() is not threading.main_thread():
        yield
        return
    import ctypes

    libc, number = ctypes.CDLL(None), signal.SIGRTMAX - 2
    # glibc does not export `atexit`, only this ABI function. tests/cli/test_exits.py pins this.
    libc["__cxa_atexit"](libc["raise"], ctypes.c_void_p(number), None)
    try:
        yield
    finally:
        signal.signal(number, signal.SIG_IGN)


def _report(error: BaseException) -> int:
    if interrupts or is_interrupt(error):
        return INTERRUPTED
    if isinstance(error, InputError | CycloptsError):
        print_error(str(error))
        return INPUT_ERROR
    reason = next(iter(str(error).splitlines()), "").rstrip(".")
    if is_out_of_memory(error) or any(sign in reason.lower() for sign in _NO_ROOM):
        detail = f" ({reason})" * bool(reason)
        print_error(f"There is not enough memory{detail}. Give a smaller input, model or setting.")
    elif isinstance(error, OSError) and error.strerror:
        print_error(f"{error.filename}: " * bool(error.filename) + f"{error.strerror}.")
        return INPUT_ERROR if error.filename else FAILURE
    else:
        sys.excepthook(type(error), error, error.__traceback__)
        print_error("unlid failed unexpectedly. Please report it, with the lines above.")
    return FAILURE


@contextmanager
def _recording_interrupts() -> Iterator[None]:
    """Compiled libraries turn Ctrl-C into errors of their own, or swallow it in a callback."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def interrupt(*_: object) -> None:
        if not interrupts or time.monotonic() - interrupts[-1] > _DEBOUNCE_SECONDS:
            interrupts.append(time.monotonic())
            raise KeyboardInterrupt

    def unraisable(event: Any) -> None:
        if not interrupts:
            usual_hook(event)

    usual_hook, sys.unraisablehook = sys.unraisablehook, unraisable
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.unraisablehook = usual_hook
        interrupts.clear()
