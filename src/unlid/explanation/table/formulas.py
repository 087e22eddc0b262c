"""Columns that are worked out from others: a total, a ratio, an instalment, or a flag."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from unlid.estimates import Floats
from unlid.files.tables.dataset import Dataset

_FEW = 30  # Distinct values. A column with more may be a sum or a ratio.
_MOST_COLUMNS = 60  # Every triple of them is tried.
_TRIED_ROWS = 24
_CLOSE = 0.03  # The relative error that rounding may leave in the rows that are tried.
_HOLDING = 0.98  # Of all rows.
_EXPLAINED = 0.995  # Of a logarithm's variance, by the logarithms of other columns.
_LEAST_IN_STEP = 5  # Rows.


@dataclass(frozen=True)
class Formula:
    """The column at `place` is a `function` of the `operands`, rounded to `digits`.

    One that `is_rough` gives only the factor by which the column changes.
    """

    place: int
    operands: list[int]
    function: Callable[..., Floats]
    digits: int
    is_rough: bool = False

    def __call__(self, row: Floats, rows: Floats) -> Floats:
        """The column in changed copies of `row`. It is infinite where it cannot be worked out."""
        with np.errstate(all="ignore"):
            found = self.function(*rows[:, self.operands].T)
            if self.is_rough:
                found = found * row[self.place] / self.function(*row[self.operands, None])
        return np.where(np.isfinite(found), found.round(self.digits), np.inf)


def find_formulas(table: Dataset, numbers: list[int]) -> list[Formula]:
    """`numbers` are the places of quantities. No formula's result is an earlier one's operand."""
    matrix, numbers = table.matrix, numbers[:_MOST_COLUMNS]
    sizes = np.array([len(np.unique(own[np.isfinite(own)])) for own in matrix.T])
    many = [at for at in numbers if sizes[at] > _FEW]
    found, taken = list[Formula](), set[int]()

    def add(formulas: Iterator[Formula]) -> None:
        for formula in formulas:
            is_circular = any({*own.operands} & {formula.place} for own in found)
            if formula.place not in taken and not is_circular:
                found.append(formula)
                taken.add(formula.place)

    add(own for own in _sums_and_ratios(matrix, many) if _holds(own, matrix))
    add(_products(matrix, [at for at in numbers if at not in taken and sizes[at] > 1], sizes))
    add(_steps(matrix, numbers, sizes))
    return found


def _sums_and_ratios(matrix: Floats, numbers: list[int]) -> Iterator[Formula]:
    """Of a, b and a / b, the smallest is taken for the ratio."""
    if len(numbers) < 3:
        return
    cells = matrix[:, numbers]
    tried = cells[np.argsort(-(cells > 0).sum(1), kind="stable")[:_TRIED_ROWS]].T
    with np.errstate(all="ignore"):
        logs = np.log(tried)
        left = logs[:, None, None] - logs[:, None] + logs
        is_ratio = np.abs(left - np.median(left, 3, keepdims=True)).max(3) < 3 * _CLOSE
        is_sum = np.abs((tried[:, None] + tried) / tried[:, None, None] - 1).max(3) < _CLOSE
    sizes = np.abs(tried).mean(1)
    ratios = sorted(np.argwhere(is_ratio).tolist(), key=lambda triple: sizes[triple[0]])
    for is_added, triples in ((True, np.argwhere(is_sum).tolist()), (False, ratios)):
        for c, a, b in (triple for triple in triples if len({*triple}) == 3):
            factor = float(f"{np.exp(np.median(left[c, a, b])):.2g}")
            function = np.add if is_added else partial(_ratio, factor)
            yield Formula(numbers[c], [numbers[a], numbers[b]], function, _digits(cells[:, c]))


def _ratio(factor: float, top: Floats, bottom: Floats) -> Floats:
    return factor * top / bottom


def _holds(formula: Formula, matrix: Floats) -> bool:
    own = matrix[:, formula.place]
    errors = np.abs(formula(own, matrix) - own)
    bound = 1.01 * 10.0**-formula.digits + 1e-3 * np.abs(own)
    return bool((errors <= bound)[np.isfinite(errors)].mean() >= _HOLDING)


def _products(matrix: Floats, numbers: list[int], sizes: Floats) -> Iterator[Formula]:
    """Nearly a product of powers. Of its columns, the one with most distinct values follows."""
    numbers = [at for at in numbers if np.nanmin(matrix[:, at]) > 0]
    logs = np.log(matrix[np.isfinite(matrix[:, numbers]).all(1)][:, numbers])
    if len(numbers) < 3 or len(logs) < 10 * len(numbers) or not np.ptp(logs, axis=0).all():
        return
    precision = np.linalg.inv(np.corrcoef(logs.T) + 1e-9 * np.eye(len(numbers)))
    for at in np.argsort(-sizes[numbers], kind="stable"):
        weights = -precision[at] / precision[at, at]
        used = [own for own in np.flatnonzero(np.abs(weights) > 0.03) if own != at]
        if 1 - 1 / precision[at, at] > _EXPLAINED and len(used) > 1:
            powers = weights[used] * logs[:, at].std() / logs[:, used].std(0)
            operands, digits = [numbers[own] for own in used], _digits(matrix[:, numbers[at]])
            yield Formula(numbers[at], operands, partial(_product, powers), digits, is_rough=True)


def _product(powers: Floats, *columns: Floats) -> Floats:
    return np.asarray(np.exp(powers @ np.log(columns)))


def _steps(matrix: Floats, numbers: list[int], sizes: Floats) -> Iterator[Formula]:
    """A column of few values, each of which stands for one range of a number."""
    few = np.flatnonzero((sizes > 1) & (sizes <= _FEW))
    for source in numbers:
        rows = matrix[np.isfinite(matrix[:, source])]
        rows = rows[rows[:, source].argsort()][:, [source, *few]]
        is_new = np.diff(rows, axis=0) != 0
        for at in np.flatnonzero(is_new[:, 1:].sum(0) == sizes[few] - 1) + 1:
            starts = np.r_[0, np.flatnonzero(is_new[:, at]) + 1]
            is_clean = is_new[starts[1:] - 1, 0].all() and sizes[few[at - 1]] < sizes[source]
            if is_clean and np.diff([*starts, len(rows)]).min() >= _LEAST_IN_STEP:
                edges = (rows[starts[1:], 0] + rows[starts[1:] - 1, 0]) / 2
                yield Formula(
                    int(few[at - 1]), [source], partial(_step, edges, rows[starts, at]), 15
                )


def _step(edges: Floats, values: Floats, numbers: Floats) -> Floats:
    return values[np.searchsorted(edges, numbers)]


def _digits(values: Floats) -> int:
    """The decimals that the column has, up to five significant digits."""
    known = values[np.isfinite(values)]
    most = max(0, 4 - int(np.floor(np.log10(np.abs(known).mean()))))
    return next((at for at in range(most) if np.allclose(known.round(at), known, 1e-9, 0)), most)
