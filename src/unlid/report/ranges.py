"""Estimates as cells of a table, and in a sentence."""

from collections.abc import Callable, Iterable, Sequence

from unlid.estimates import Estimate
from unlid.report.blocks import Cell, Range, Span
from unlid.report.colours import Tone


def ranged(
    estimate: Estimate,
    show: Callable[[float | None], str],
    tone: Tone = "neutral",
    scale: tuple[float, float] | None = None,
    mark: float | None = None,
) -> Cell:
    """An estimate in words, and on a line if it has a `scale`. `mark` is a tick on that line."""
    value, low, high = estimate.figures
    if value is None:
        return "–"
    if low is None or high is None:
        return Range(show(value), "", tone)
    interval = f"{show(low).removesuffix('%')} to {show(high).removesuffix('%')}"
    interval *= low < high
    if scale is None:
        return Range(show(value), interval, tone)
    first, last = scale
    places = [
        min(1, max(0, (point - first) / (last - first))) for point in (low, value, high, mark or 0)
    ]
    return Range(
        show(value),
        interval,
        tone,
        (places[0], places[1], places[2]),
        None if mark is None else places[3],
    )


def spans(ends: Sequence[tuple[float, float]]) -> list[Span]:
    """Bars from each start to its end, on one line."""
    low, high = min(map(min, ends)), max(map(max, ends))
    return [Span(*((end - low) / (high - low or 1) for end in own)) for own in ends]


def worded(estimate: Estimate, show: Callable[[float | None], str], unit: str = "") -> str:
    """Such as "12.0 points (9.5 to 14.4)"."""
    value, low, high = map(show, estimate.figures)
    if estimate.low is None:
        return f"{value}{unit}"
    return f"{value}{unit} ({low.removesuffix('%')} to {high.removesuffix('%')})"


def scale_of(shares: Iterable[float | None]) -> tuple[float, float]:
    """From 0 to 1; or for rare events, to twice the highest share."""
    return 0, min(1, 2 * max(share or 0 for share in shares)) or 1
