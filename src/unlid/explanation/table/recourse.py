"""A way out: the fewest and smallest plausible changes to a row that change the model's answer.

A beam search adds one lever at a time. Every candidate is run on the model.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.table.decision import Decision
from unlid.explanation.table.levers import Levers
from unlid.explanation.table.result import Recourse
from unlid.explanation.table.task import TableTask
from unlid.files.tables.dataset import changed, sample_of
from unlid.models.table.predictor import Predictor

MOST_LEVERS = 4
SECONDS = 20  # After which no new round starts.

_BEAM = 24
_MOVES = 120  # The options, of all levers together, that each round adds to the beam's.
_SETS = 4  # Of levers, whose changes are then made as small as they can be.
_DONORS = 300
_SEARCHED_FOR_DONORS = 10_000
_LUCKY = 1.0  # The added cost of a value that works while slightly larger changes do not.


class WayFinder:
    """For any rows of one task. It never changes the `fixed` columns.

    In a wide table, it tries those with the largest `influences`.
    """

    def __init__(
        self, task: TableTask, decision: Decision, fixed: Sequence[str], influences: Floats
    ) -> None:
        table, self._predictor, self._decision = task.background, task.predictor, decision
        held = [at for at, name in enumerate(table.names) if name in fixed]
        self._levers = Levers(table, held, np.abs(influences), task.options.seed)
        self._others = table.matrix[sample_of(len(table), _SEARCHED_FOR_DONORS, task.options.seed)]

    def find(self, row: Floats, wanted: int) -> tuple[list[Recourse], bool]:
        """The best first; and whether time ran out."""
        predictor, decision = self._predictor, self._decision
        search = _Search(predictor, decision, self._levers, row, wanted)
        if not (found := search.run(self._others)):
            return [], search.is_cut_short
        assert decision.labels
        ways = []
        for new, raw in found:
            figure = float(decision.shown(raw[None], wanted)[0])
            cells = zip(predictor.data.columns, new, changed(row, new), strict=True)
            changes = {column.name: column.cell(value) for column, value, is_new in cells if is_new}
            ways.append(Recourse(changes, decision.labels[wanted], figure))
        return ways, False


class _Search:
    """For one row. A choice has an option, or −1, for each lever."""

    def __init__(
        self, predictor: Predictor, decision: Decision, levers: Levers, row: Floats, wanted: int
    ) -> None:
        self._predictor, self._decision, self._levers = predictor, decision, levers
        self._row, self._wanted = row, wanted
        self._costs = [lever.costs(row) for lever in levers.levers]
        self._deadline = time.monotonic() + SECONDS
        self._outputs: dict[bytes, Any] = {}  # By choice. None for an implausible one.
        self.is_cut_short = False

    def run(self, others: Floats) -> list[tuple[Floats, Floats]]:
        """Changed rows and their outputs, the best first. The `others` may lend values."""
        moves = np.array(
            [
                (at, option)
                for at, own in enumerate(self._costs)
                for option in np.flatnonzero(own < np.inf)
            ]
        )
        if not len(moves):
            return []
        choices = self._extended(np.full((1, len(self._costs)), -1), moves)
        for size in range(1, MOST_LEVERS + 1):
            works, margins = self._tried(choices)
            if works.any():
                return self._smallest(choices[works])
            if size == 1:
                moves = self._promising(moves, margins)
            beam = _varied(choices[np.argsort(-margins, kind="stable")], 2, _BEAM)
            choices = self._extended(beam, moves)
            if self._is_late() or not len(choices):
                break
        donors = others[self._decision.answers(self._predictor.raw(others)) == self._wanted]
        return self._smallest(self._borrowed(donors[:_DONORS]))

    def _is_late(self) -> bool:
        self.is_cut_short = time.monotonic() > self._deadline
        return self.is_cut_short

    def _tried(self, choices: Integers) -> tuple[Flags, Floats]:
        """Whether each gives the wanted answer, and its margin. The implausible are not run."""
        keys, known = [choice.tobytes() for choice in choices], self._outputs
        if new := [at for at, key in enumerate(keys) if key not in known]:
            rows = self._levers.applied(self._row, choices[new])
            is_plausible = self._levers.are_plausible(self._row, rows)
            outputs = iter(self._predictor.raw(rows[is_plausible]) if is_plausible.any() else ())
            for at, is_run in zip(new, is_plausible.tolist(), strict=True):
                known[keys[at]] = next(outputs) if is_run else None
        works, margins = np.zeros(len(keys), bool), np.full(len(keys), -np.inf)
        if run := [at for at, key in enumerate(keys) if known[key] is not None]:
            raw = np.array([known[keys[at]] for at in run])
            margins[run] = self._decision.margins(raw, self._wanted)
            # A tie, or rounding, could go the other way when the user runs the row.
            toward = (
                np.eye(raw.shape[1])[self._wanted] if raw.shape[1] > 1 else 2 * self._wanted - 1
            )
            nudged = raw - toward * 1e-6 * (1 + np.abs(raw))
            works[run] = self._decision.answers(nudged) == self._wanted
        return works, margins

    @staticmethod
    def _extended(choices: Integers, moves: Integers) -> Integers:
        """Each choice with each move of a lever that it has left alone."""
        at, move = np.nonzero(choices[:, moves[:, 0]] < 0)
        extended = choices[at]
        extended[np.arange(len(at)), moves[move, 0]] = moves[move, 1]
        return extended

    def _promising(self, moves: Integers, margins: Floats) -> Integers:
        """Each lever's best options alone; and its ends, which may work only with another's."""
        kept: list[int] = []
        levers = sorted({*moves[:, 0].tolist()}, key=lambda at: -margins[moves[:, 0] == at].max())
        for lever in levers[: _MOVES // 3]:
            own = np.flatnonzero(moves[:, 0] == lever)
            spread = own[np.linspace(0, len(own) - 1, 5).astype(int)[[0, 4, 2, 1, 3]]]
            best = own[np.argsort(-margins[own], kind="stable")]
            ranked = dict.fromkeys([best[0], *spread[:2], *best[1:3], *spread[2:], *best[3:]])
            is_ordered = self._levers.levers[lever].values is not None
            kept += [*ranked][: min(max(3, _MOVES // len(levers)), 8 if is_ordered else _MOVES)]
        return moves[kept]

    def _total_costs(self, choices: Integers) -> Floats:
        each = zip(self._costs, choices.T, strict=True)
        return np.asarray(sum(np.r_[costs, 0][chosen] for costs, chosen in each))

    def _borrowed(self, donors: Floats) -> Integers:
        """For rules that no single change moves: take a donor's values, and give most back."""
        choices = np.full((len(donors), len(self._costs)), -1)
        for at, lever in enumerate(self._levers.levers):
            distances = np.abs(donors[:, None, lever.places] - lever.options).sum(2)
            nearest = np.nan_to_num(distances, nan=np.inf).argmin(1)
            choices[:, at] = np.where(self._costs[at][nearest] < np.inf, nearest, -1)
        found = choices[:0]
        while len(choices) and not self._is_late():
            works, margins = self._tried(choices)
            if not works.any():
                break
            sizes = (choices[works] >= 0).sum(1)
            found = _varied(choices[works][np.lexsort([-margins[works], sizes])], 1, _SETS)
            parents, levers = np.nonzero(found >= 0)
            choices = found[parents]
            choices[np.arange(len(parents)), levers] = -1
        sizes = (found >= 0).sum(1)
        return np.asarray(found[sizes <= min(sizes.min(initial=99), 2 * MOST_LEVERS)])

    def _smallest(self, working: Integers) -> list[tuple[Floats, Floats]]:
        """The cheapest sets of levers, each with its changes shrunk in turn."""
        if not len(working):
            return []
        choices = _varied(working[np.argsort(self._total_costs(working), kind="stable")], 1, _SETS)
        penalties = np.zeros(len(choices))
        for turn in np.transpose([np.flatnonzero(choice >= 0) for choice in choices]):
            lines = [*self._lines(choices, turn)]
            works = np.split(self._tried(np.vstack(lines))[0], np.cumsum([*map(len, lines)])[:-1])
            for at, (lever, own) in enumerate(zip(turn, works, strict=True)):
                is_lucky = own & ~self._steady(lever, own)
                costs = np.where(own, self._costs[lever], np.inf) + _LUCKY * is_lucky
                choices[at, lever] = best = costs.argmin() if own.any() else choices[at, lever]
                penalties[at] += _LUCKY * is_lucky[best]
        order = np.argsort(penalties + self._total_costs(choices), kind="stable")
        rows = self._levers.applied(self._row, choices)
        return [(rows[at], self._outputs[choices[at].tobytes()]) for at in order]

    def _lines(self, choices: Integers, levers: Integers) -> Iterator[Integers]:
        for choice, lever in zip(choices, levers, strict=True):
            line = np.tile(choice, (len(self._costs[lever]), 1))
            line[self._costs[lever] < np.inf, lever] = np.flatnonzero(self._costs[lever] < np.inf)
            yield line

    def _steady(self, at: int, works: Flags) -> Flags:
        """Where the next two options, going away from the row's value, work too."""
        lever = self._levers.levers[at]
        if lever.values is None:
            return works
        padded, is_above = (
            np.pad(works, 2, "edge"),
            lever.options[:, 0] > self._row[lever.places[0]],
        )
        return np.where(is_above, padded[3:-1] & padded[4:], padded[1:-3] & padded[:-4])


def _varied(choices: Integers, each: int, most: int) -> Integers:
    """The first `most`, with no more than `each` that move the same levers."""
    seen, kept = Counter[bytes](), list[int]()
    for at, is_moved in enumerate(choices >= 0):
        seen[key := is_moved.tobytes()] += 1
        kept += [at] * (seen[key] <= each)
        if len(kept) == most:
            break
    return choices[kept]
