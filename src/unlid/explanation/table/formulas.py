"""Columns that are worked out from two others, as a debt-to-income ratio is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from unlid.estimates import Floats

_MOST_COLUMNS = 60  # Every triple of them is tried.
_TRIED_ROWS = 24
_CLOSE = 0.03  # The relative error that rounding may leave in the rows that are tried.
_HOLDING = 0.98  # Of all rows.


@dataclass(frozen=True)
class Formula:
    """The column at `place` is the operands' sum, or `factor` times their ratio, rounded."""

    place: int
    operands: list[int]
    kind: Literal["sum", "ratio"]
    factor: float
    digits: int

    def exact(self, rows: Floats) -> Floats:
        first, second = rows[:, self.operands].T
        with np.errstate(all="ignore"):
            return np.asarray(
                first + second if self.kind == "sum" else self.factor * first / second
            )

    def __call__(self, rows: Floats) -> Floats:
        found = np.round(self.exact(rows), self.digits)
        return np.where(np.isfinite(found), found, rows[:, self.place] + 1e30)  # Out of any range.


def find_formulas(matrix: Floats, numbers: Sequence[int]) -> list[Formula]:
    """Among the columns at these places. Of a, b and a / b, the smallest is taken for the ratio."""
    numbers = [*numbers][:_MOST_COLUMNS]
    cells = matrix[:, numbers]
    tried = cells[np.argsort(-(cells > 0).sum(1), kind="stable")[:_TRIED_ROWS]].T
    if len(numbers) < 3:
        return []
    with np.errstate(all="ignore"):
        logs = np.log(tried)
        left = logs[:, None, None] - logs[:, None] + logs
        is_ratio = np.abs(left - np.median(left, 3, keepdims=True)).max(3) < 3 * _CLOSE
        is_sum = np.abs((tried[:, None] + tried) / tried[:, None, None] - 1).max(3) < _CLOSE
    sizes, found, taken = np.abs(tried).mean(1), list[Formula](), set[int]()
    candidates: list[Any] = [(c, a, b, "sum") for c, a, b in np.argwhere(is_sum).tolist()]
    ratios = sorted(np.argwhere(is_ratio).tolist(), key=lambda triple: sizes[triple[0]])
    candidates += [(*triple, "ratio") for triple in ratios]
    for c, a, b, kind in candidates:
        place, operands = numbers[c], [numbers[a], numbers[b]]
        if len({a, b, c}) < 3 or place in taken or any(own.place in operands for own in found):
            continue
        factor = float(f"{np.exp(np.median(left[c, a, b])):.2g}")
        formula = Formula(place, operands, kind, factor, _digits(matrix[:, place]))
        errors = np.abs(formula.exact(matrix) - matrix[:, place])
        bound = 1.01 * 10.0**-formula.digits + 1e-3 * np.abs(matrix[:, place])
        if (errors <= bound)[np.isfinite(errors)].mean() >= _HOLDING:
            found.append(formula)
            taken |= {place, *operands}
    return found


def _digits(values: Floats) -> int:
    """The decimals that the column has, up to five significant digits."""
    known = values[np.isfinite(values)]
    most = max(0, 4 - int(np.floor(np.log10(np.abs(known).mean()))))
    return next((at for at in range(most) if np.allclose(known.round(at), known, 1e-9, 0)), most)
