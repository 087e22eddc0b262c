"""Numbers and lists as reports print them."""

from collections.abc import Sequence


def percent(share: float) -> str:
    """Four significant digits, so that what is printed is within 0.1 % of the value."""
    value = share * 100
    if value < 0.001:
        return "<0.001%"
    if value > 99.99:
        return ">99.99%"
    return f"{number(value)}%"


def rounded_percent(share: float, places: int = 2) -> str:
    """A probability as readers say it: "96%", "7.5%" or "99.8%", and never "0%" or "100%".

    Within `places` decimals of either end, it gives the bound, such as ">99.99%".
    """
    value, step = share * 100, 10.0**-places
    if value < step:
        return f"<{step:.{places}f}%"
    if value > 100 - step:
        return f">{100 - step:.{places}f}%"
    if value > 99:
        return f"{100 - float(f'{100 - value:.1g}'):g}%"
    return f"{value:.2g}%"


def points(share: float | None, *, signed: bool = False) -> str:
    """A proportion in percentage points, to one decimal, or below 1 to two significant digits."""
    if share is None:
        return "–"
    value = share * 100
    text = f"{value:.1f}" if abs(value) >= 1 or signed else f"{round(value, 4):.2g}"
    text = "0" if not float(text) else "+" * (signed and value > 0) + text
    return text.replace("-", "−")


def signed_points(share: float | None) -> str:
    return points(share, signed=True)


def decimals(value: float | None) -> str:
    """A number to three decimals, as for an AUC."""
    return "–" if value is None else f"{round(value, 3) + 0:.3f}".replace("-", "−")


def amount(value: float | None) -> str:
    """Three significant digits, in a unit of the user's."""
    if value is None:
        return "–"
    return (f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}").replace("-", "−")


def tenths(share: float | None) -> str:
    """A proportion as a percentage, with the precision of `points`."""
    return "–" if share is None else f"{points(share)}%"


def whole_percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else f"{share:.0%}"


def number(value: float) -> str:
    """Four significant digits."""
    if 1000 <= abs(value) < 1e6:
        return f"{value:,.0f}"
    return f"{value:#.4g}".removesuffix(".").replace("e-0", "e-").replace("e+0", "e+")


def signed(value: float) -> str:
    return f"{value:+.2f}".replace("-", "−") if round(value, 2) else "0.00"


def listing(items: Sequence[object]) -> str:
    """Such as "1, 2 and 3"."""
    words = [str(item) for item in items]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
