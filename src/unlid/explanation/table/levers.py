"""The changes that a way out may make: values that the table has, in combinations that it has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.table.formulas import find_formulas
from unlid.explanation.table.grouping import one_hot_sets
from unlid.files.tables.dataset import Dataset, changed, sample_of
from unlid.files.tables.names import names_codes, names_protected
from unlid.files.tables.spelling import MISSING, declines, folded

_ROWS = 5000
_CELLS = 500_000
_FEW = 30  # Distinct values, each of which is then tried.
_SHARES = np.linspace(0.01, 0.99, 40)  # The quantiles that are tried of any other column.
_BANDS = 8
_ALL_BANDS = 2400  # Every pair of them is counted, so a wide table gets fewer for each column.
_MOST_LEVERS = 100
_MOST_COMPARED = 60
_COMMON = 0.005  # Of the rows. What a model makes of a rarer value is often an accident.
_EXPECTED = 8  # A pair of values that never meets is ruled out, if chance would give so many.
_ENOUGH_ROWS = 30  # To tell that two columns say the same.


@dataclass(frozen=True, eq=False)
class Lever:
    """Columns that change as one, such as a one-hot set.

    Attributes:
        places, options: The columns, and options × columns. Ordered options rise.
        values: The first column's sorted values, if it has an order.
        shares: Otherwise, how common each option is.
    """

    places: list[int]
    options: Floats
    values: Floats | None = None
    shares: Floats | None = None

    def costs(self, row: Floats) -> Floats:
        """How far each option is from the row: the share of the table that it passes.

        That is averaged with the share of the distinct values, for columns that are mostly 0.
        """
        own, values = row[self.places], self.values
        if values is None:
            costs = 0.75 - np.asarray(self.shares) / 4
        else:
            ends = np.r_[np.median(values) if np.isnan(own[0]) else own[0], self.options[:, 0]]
            ranks = sum(
                np.searchsorted(scale, ends, side) / len(scale) / 4
                for scale in (values, np.unique(values))
                for side in ("left", "right")
            )
            costs = np.abs(ranks[1:] - ranks[0]) + 0.5 * np.isnan(own[0])  # type: ignore[index]
        is_same = (self.options == own).all(1) | (values is not None) & (
            self.options[:, 0] == own[0]
        )
        return np.where(is_same, np.inf, costs)


class Levers:
    """Attributes:
    levers: None touches a fixed column.
    formulas: The columns that are worked out from others, and follow them.
    """

    def __init__(self, table: Dataset, fixed: Sequence[int], sizes: Floats, seed: int) -> None:
        """Of very many columns, those with the largest `sizes` become levers."""
        table = table[sample_of(len(table), min(_ROWS, _CELLS // len(table.columns)), seed)]
        self._table, matrix = table, table.matrix
        self._band_count = int(np.clip(_ALL_BANDS // len(table.columns), 2, _BANDS))
        self._distinct = [np.unique(own[np.isfinite(own)]) for own in matrix.T]
        self._edges = [*map(self._band_edges, range(len(table.columns)))]
        self._starts = np.cumsum([0, *(len(edges) + 2 for edges in self._edges)])
        bands = np.zeros((len(matrix), self._starts[-1]), np.float32)
        np.put_along_axis(bands, self._bands(matrix), 1, 1)
        self._together = bands.T @ bands
        self._never = self._pairs_ruled_out()

        numbers = [
            at for at, own in enumerate(self._distinct) if len(own) > 1 and self._is_number(at)
        ]
        self.formulas = find_formulas(table, numbers) if len(table) >= _ENOUGH_ROWS else []
        self._compared = numbers[:_MOST_COMPARED] if len(table) >= _ENOUGH_ROWS else []
        cells = matrix[:, self._compared]
        self._widest = np.array([np.fmax.reduce(own[:, None] - cells) for own in cells.T])
        held = {*fixed, *(formula.place for formula in self.formulas)}
        frozen = {*fixed}
        for formula in reversed(self.formulas):
            frozen.update(formula.operands if formula.place in frozen else ())
        held |= frozen
        groups = [group for group in self._groups() if held.isdisjoint(group)]
        groups = sorted(sorted(groups, key=lambda own: -sizes[own].sum())[:_MOST_LEVERS])
        self.levers = [lever for lever in map(self._lever, groups) if len(lever.options)]

    def applied(self, row: Floats, choices: Integers) -> Floats:
        """A changed copy of the row for each choice of an option, or −1, for each lever."""
        rows = np.tile(row, (len(choices), 1))
        for at in np.flatnonzero((choices >= 0).any(0)):
            lever, chosen = self.levers[at], np.flatnonzero(choices[:, at] >= 0)
            rows[chosen[:, None], lever.places] = lever.options[choices[chosen, at]]
        for formula in self.formulas:
            moved = changed(row, rows)[:, formula.operands].any(1)
            rows[moved, formula.place] = formula(row, rows[moved])
        return rows

    def are_plausible(self, row: Floats, rows: Floats) -> Flags:
        """No new value is one that never goes with another of the row's, or is out of range."""
        bands, (at, place) = self._bands(rows), np.nonzero(changed(row, rows))
        is_odd = self._never[bands[at, place][:, None], bands[at]].any(1)
        for formula in self.formulas:
            known, new = self._distinct[formula.place], rows[at, place]
            is_odd |= (place == formula.place) & ~((known[0] <= new) & (new <= known[-1]))
        is_plausible = np.bincount(at, is_odd, len(rows)) == 0
        # Nor may one number lead another by more than it ever does, as a part would its total.
        cells, own = rows[:, self._compared], row[self._compared]
        for first, widest in enumerate(self._widest):
            limits = np.fmax(widest, own[first] - own)
            is_plausible &= ~(cells[:, first, None] - cells > limits).any(1)
        return np.asarray(is_plausible)

    def _pairs_ruled_out(self) -> Flags:
        """New bands × other bands that never meet, though chance would have them do so often.

        A number's whole empty tail counts as one. A protected column limits no number.
        """
        together, counts = self._together, self._together.diagonal()
        expected = np.outer(counts, counts / len(self._table))
        never = (together == 0) & (expected >= _EXPECTED)
        is_protected = np.repeat([*map(names_protected, self._table.names)], np.diff(self._starts))
        for place, distinct in enumerate(self._distinct):
            if self._is_number(place) and len(distinct) > 2:
                own = np.arange(self._starts[place], self._starts[place + 1] - 1)
                for bands in (own, own[::-1]):
                    tail = together[bands].cumsum(0) == 0
                    never[bands] |= tail & ((tail * expected[bands]).sum(0) >= _EXPECTED)
                never[own] &= ~is_protected
                never[own[:, None], own] = False
        return np.asarray(never)

    def _is_number(self, place: int) -> bool:
        column = self._table.columns[place]
        is_code = names_codes(column.name) and not (self._distinct[place] % 1).any()
        return column.levels is None and not is_code

    def _band_edges(self, place: int) -> Floats:
        distinct, values = self._distinct[place], self._table.matrix[:, place]
        if len(distinct) <= (_FEW if self._is_number(place) else 3 * _FEW):
            return np.asarray((distinct[1:] + distinct[:-1]) / 2)
        shares = np.arange(1, self._band_count) / self._band_count
        return np.unique(np.nanquantile(values, shares)) if self._is_number(place) else shares[:0]

    def _bands(self, rows: Floats) -> Integers:
        """Each cell's band, numbered through all columns. A column's last is the missing one."""
        bands = [
            np.searchsorted(edges, own) for edges, own in zip(self._edges, rows.T, strict=True)
        ]
        last = np.diff(self._starts) - 1
        return np.asarray(np.where(np.isnan(rows), last, np.transpose(bands)) + self._starts[:-1])

    def _groups(self) -> list[list[int]]:
        groups = {at: [at] for at in range(len(self._distinct))}
        for first, *others in (*one_hot_sets(self._table).values(), *self._twins()):
            joined = [*dict.fromkeys(at for own in (first, *others) for at in groups[own])]
            groups |= dict.fromkeys(joined, joined)
        return [group for at, group in groups.items() if group[0] == at]

    def _twins(self) -> Iterator[list[int]]:
        """Pairs that say the same: a name and its code, or a number and its logarithm."""
        matrix, sizes = self._table.matrix, np.array([*map(len, self._distinct)])
        if len(matrix) < _ENOUGH_ROWS:
            return
        starts = self._starts[:-1]
        meetings = np.add.reduceat(np.add.reduceat(self._together > 0, starts, 0, int), starts, 1)
        own = meetings.diagonal()
        is_paired = (meetings == own) & (meetings == own[:, None]) & (own > 1)
        for a, b in np.argwhere(np.triu(is_paired & (sizes <= len(matrix) / 5), 1)).tolist():
            if sizes[a] == sizes[b] <= own[a]:
                yield [a, b] if self._is_number(a) else [b, a]
        numbers = [at for at in range(len(sizes)) if self._is_number(at) and sizes[at] > 5]
        head = matrix[np.isfinite(matrix[:, numbers]).all(1)][:300]
        for a in numbers if len(head) >= _ENOUGH_ROWS else ():
            steps = np.diff(head[head[:, a].argsort()][:, numbers], axis=0)
            is_monotone = ((steps >= 0).all(0) | (steps <= 0).all(0)) & ((steps != 0).sum(0) >= 5)
            yield from ([a, b] for b in np.compress(is_monotone, numbers).tolist() if a != b)

    def _lever(self, places: list[int]) -> Lever:
        cells = self._table.matrix[:, places]
        cells, first = cells[np.isfinite(cells).all(1)], places[0]
        is_ordered = self._is_number(first) and len(self._distinct[first]) > 2
        values = np.sort(cells[:, 0])
        if is_ordered and len(self._distinct[first]) > _FEW and len(cells):
            grid = [
                np.quantile(own, _SHARES, method="nearest") for own in (values, np.unique(values))
            ]
            options = np.union1d(grid[0], grid[1][1:-2:2])
            if len(places) > 1:
                return Lever(
                    places, cells[cells[:, 0].argsort()][np.searchsorted(values, options)], values
                )
            return Lever(places, _rounded(options, values)[:, None], values)
        distinct, counts = _counted(cells)
        is_usable = counts >= max(_COMMON * len(cells), min(5, len(cells) // 100))
        for at, place in enumerate(places):
            is_usable &= ~np.isin(distinct[:, at], self._unusable(place))
        kept = np.sort(
            np.argsort(-counts * is_usable, kind="stable")[: min(is_usable.sum(), 2 * _FEW)]
        )
        if is_ordered:
            return Lever(places, distinct[kept], values)
        return Lever(places, distinct[kept], shares=counts[kept] / max(len(cells), 1))

    def _unusable(self, place: int) -> list[int]:
        """Nobody can change to "unknown", or to what the model has never seen."""
        column = self._table.columns[place]
        codes = self._distinct[place].astype(int).tolist() if column.levels else []
        keys = {code: folded(str(column.cell(code))) for code in codes}
        return [
            *column.unseen,
            *(code for code, key in keys.items() if key in MISSING or declines(key)),
        ]


def _counted(cells: Floats) -> tuple[Floats, NDArray[np.intp]]:
    if cells.shape[1] > 1:
        return np.unique(cells, axis=0, return_counts=True)
    distinct, counts = np.unique(cells, return_counts=True)  # Far quicker than by rows.
    return distinct[:, None], counts


def _rounded(options: Floats, values: Floats) -> Floats:
    """To the digits that tell neighbouring options apart, and no more than the column has."""
    gaps = np.gradient(options) if len(options) > 1 else np.ones(1)
    digits = -np.floor(np.log10(gaps)).astype(int)
    digits = digits if (values % 1).any() else np.minimum(digits, 0)
    rounded = [
        round(value, own) for value, own in zip(options.tolist(), digits.tolist(), strict=True)
    ]
    is_inside = (values[0] <= np.array(rounded)) & (np.array(rounded) <= values[-1])
    return np.unique(np.where(is_inside, rounded, options))
