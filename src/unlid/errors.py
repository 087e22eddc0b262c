"""The one error that a user's mistake raises, and the checks that many arguments share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Integral


class InputError(ValueError):
    """A mistake in what was passed in. The message names the cause and the fix."""


@contextmanager
def wrap_errors(problem: str, fix: str = "") -> Iterator[None]:
    """Wrap a failure in the user's own code or files in an `InputError` that keeps its cause."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if is_interrupt(error):
            raise KeyboardInterrupt from error
        if is_out_of_memory(error):
            raise MemoryError(str(error)) from error
        reason = next(iter(str(error).strip().splitlines()), "").rstrip(".")
        raise InputError(f"{problem} ({type(error).__name__}: {reason}). {fix}".strip()) from error


def is_interrupt(error: BaseException | None) -> bool:
    """Whether it is Ctrl-C, which DuckDB and Numba report as errors of their own."""
    return error is not None and (
        isinstance(error, KeyboardInterrupt)
        or type(error).__name__ == "InterruptException"
        or (isinstance(error, RuntimeError) and str(error) == "Query interrupted")
        or is_interrupt(error.__cause__)
    )


def is_out_of_memory(error: BaseException) -> bool:
    """torch and ONNX Runtime report that as errors of their own."""
    signs = ("out of memory", "allocate memory", "bad_alloc")
    is_named = isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"
    return is_named or any(sign in str(error).lower() for sign in signs)


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    """Raise an `InputError` that lists the choices, unless `value` is one."""
    if value not in choices:
        allowed = ", ".join(str(choice) for choice in choices if choice is not None)
        raise InputError(f"`{name}` cannot be {value!r}. Choose one of: {allowed}.")


def checked_int(name: str, value: object, low: int, high: int) -> int:
    """Validate an integer argument from `low` to `high`, inclusive."""
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"`{name}` must be a whole number from {low} to {high}, not {value!r}.")
    return int(value)


def checked_seed(seed: object) -> int:
    return checked_int("seed", seed, 0, 2**53)


def suggest_names(name: str, known: Iterable[str]) -> list[str]:
    """Spelling suggestions: the known names closest to `name`, best first."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    typed = name.casefold()
    whole_word = [candidate for candidate in by_folded if typed in candidate.split()]
    spelt_alike = get_close_matches(typed, by_folded, n=5, cutoff=0.7)
    containing = [candidate for candidate in by_folded if typed in candidate]
    return [
        by_folded[candidate] for candidate in dict.fromkeys(whole_word + spelt_alike + containing)
    ][:8]
