"""One contrast: its crude effect, and what is left of it with other columns held fixed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unlid import progress
from unlid.estimates import ALPHA, FEWEST_SHOWN, UNDEFINED, Floats, Integers, Mean
from unlid.files.tables.features import Feature
from unlid.validity.confounders.effects import Residuals, odds_ratio
from unlid.validity.confounders.hidden import STRATA, median_gap, opposed_within
from unlid.validity.confounders.result import (
    Adjustment,
    Contrast,
    Point,
    Stratum,
    Verdict,
)

FEWEST_IN_GROUP = 10

_ROWS_PER_BAND = 40
_MOST_BANDS = 200
_CROSSED = 20  # Rows for each stratum, below which trees hold the columns fixed.
_LISTED_STRATA = 12
_POINTS = 40
_ALL_BUT_GONE = 0.9
_GONE = ("vanishes", "unclear", "no overlap")


class ContrastFitter:
    """Fits one group's gap to the reference, or one trend, on the rows that take part in it."""

    def __init__(
        self,
        columns: Sequence[Feature],
        exposure: Floats,
        outcome: Floats,
        has_groups: bool,
        is_binary: bool,
        scores: Sequence[str],
        seed: int,
    ) -> None:
        self._columns, self._exposure, self._outcome = columns, exposure, outcome
        self._has_groups, self._has_odds = has_groups, has_groups and is_binary
        self._scores, self._seed = scores, seed
        self._everyone = np.zeros(len(outcome), dtype=np.int64)
        self._crude = Residuals.within(self._everyone, exposure, outcome).slope
        self._bands = int(np.clip(len(outcome) // _ROWS_PER_BAND, 3, _MOST_BANDS))

    def contrast(self, group: str | None, reference: str | None) -> Contrast:
        singles = []
        for column in self._columns:
            progress.step(f"Holding {column.name} fixed")
            strata, names = column.strata(self._bands)
            within = Residuals.within(strata, self._exposure, self._outcome)
            singles.append(self._adjustment([column], within, strata, names))
        progress.step("Holding all the columns fixed")
        held, crossed = self._together(self._columns)
        singles.sort(
            key=lambda single: -abs((single.effect.value or 0) - self._crude.value) * single.overlap
        )
        strongest = next(column for column in self._columns if column.name == singles[0].columns[0])
        adjusted = (
            singles[0]
            if len(singles) == 1
            else self._adjustment(self._columns, held, crossed, None)
        )
        is_gone = adjusted.verdict in _GONE or adjusted.share.is_above(_ALL_BUT_GONE)
        through = any(
            single.columns[0] in self._scores and single.share.is_above(0.5) for single in singles
        )
        if is_gone and (through or self._needs_scores(held.slope)):
            adjusted = replace(adjusted, verdict="runs through")
        shows_none = self._has_groups and adjusted.verdict in ("none", "vanishes", "unclear")
        opposed = (
            opposed_within(self._columns, self._exposure, self._outcome) if shows_none else None
        )
        has_medians = shows_none and adjusted.verdict == "none" and not self._has_odds
        return Contrast(
            group=group,
            reference=reference,
            crude=self._crude.estimate(),
            crude_odds_ratio=odds_ratio(self._everyone, self._exposure, self._outcome)
            if self._has_odds
            else None,
            adjusted=adjusted,
            candidates=tuple(singles),
            strata=self._strata(opposed or strongest),
            points=self._points(held),
            opposed_within=opposed.name if opposed else None,
            median_gap=median_gap(self._exposure, self._outcome) if has_medians else None,
        )

    def _together(self, columns: Sequence[Feature]) -> tuple[Residuals, Integers | None]:
        """Within their crossed strata, which it also gives, where those are few enough."""
        crossed = self._everyone
        for column in columns:
            strata, names = column.strata(self._bands)
            crossed = np.unique(crossed * len(names) + strata, return_inverse=True)[1]
            if len(columns) > 1 and crossed.max() >= len(crossed) / _CROSSED:
                return Residuals.by_trees(columns, self._exposure, self._outcome, self._seed), None
        return Residuals.within(crossed, self._exposure, self._outcome), crossed

    def _needs_scores(self, slope: Mean) -> bool:
        """Whether the gap is still there when all but the scores are held fixed."""
        others = [column for column in self._columns if column.name not in self._scores]
        if len(others) == len(self._columns) or not self._crude.p_value < ALPHA:
            return False
        without = self._together(others)[0].slope
        return without.p_value < ALPHA and not abs(slope.value) >= abs(without.value)

    def _adjustment(
        self,
        columns: Sequence[Feature],
        held: Residuals,
        strata: Integers | None,
        names: list[str] | None,
    ) -> Adjustment:
        slope, lonely = held.slope, []
        if strata is not None and names:
            sizes = np.bincount(strata[~held.overlaps])
            lonely = [
                names[at]
                for at in np.argsort(-sizes, kind="stable")[:_LISTED_STRATA]
                if sizes[at] >= FEWEST_SHOWN
            ]
        has_gap = self._crude.p_value < ALPHA
        verdict = self._verdict(slope)
        is_score = len(columns) == 1 and columns[0].name in self._scores
        if has_gap and is_score and verdict in _GONE:
            verdict = "runs through"
        return Adjustment(
            columns=tuple(column.name for column in columns),
            effect=slope.estimate(),
            odds_ratio=odds_ratio(strata, self._exposure, self._outcome)
            if self._has_odds and strata is not None
            else None,
            share=((self._crude - slope) / self._crude).estimate() if has_gap else UNDEFINED,
            verdict=verdict,
            overlap=float(held.overlaps.mean()),
            no_overlap=tuple(lonely),
        )

    def _verdict(self, slope: Mean) -> Verdict:
        if np.isnan(slope.value):
            return "no overlap"
        is_left = slope.p_value < ALPHA
        if not self._crude.p_value < ALPHA:
            return "appears" if is_left else "none"
        if is_left:
            return "survives" if slope.value * self._crude.value > 0 else "reverses"
        return "vanishes" if (self._crude - slope).p_value < ALPHA else "unclear"

    def _strata(self, column: Feature) -> tuple[Stratum, ...]:
        codes, names = column.strata(STRATA)
        sizes, found = np.bincount(codes), []
        for at in sorted(np.argsort(-sizes, kind="stable")[:_LISTED_STRATA]):
            if sizes[at] >= FEWEST_IN_GROUP:
                exposure, outcome = self._exposure[codes == at], self._outcome[codes == at]
                slope = Residuals.within(self._everyone[: sizes[at]], exposure, outcome).slope
                # Against all the rest, a few people's mean outcome could be read off the slope.
                is_lone = (
                    len(exposure) - np.unique(exposure, return_counts=True)[1].max() < FEWEST_SHOWN
                )
                found.append(
                    Stratum(
                        names[at],
                        int(sizes[at]),
                        float(exposure.mean()),
                        float(outcome.mean()),
                        UNDEFINED if is_lone else slope.estimate(),
                    )
                )
        return tuple(found)

    def _points(self, held: Residuals) -> tuple[Point, ...]:
        """The mean outcome along the exposure, with and without the other columns' part in it."""
        codes, _ = Feature("", self._exposure).strata(_POINTS)
        slope = np.nan_to_num(held.slope.value)
        rest = (
            held.outcome
            - slope * held.exposure
            + slope * (self._exposure - self._exposure.mean())
            + self._outcome.mean()
        )
        sizes = np.bincount(codes)
        means = [
            np.bincount(codes, series) / sizes for series in (self._exposure, self._outcome, rest)
        ]
        return tuple(
            Point(*row) for row in np.column_stack(means)[sizes >= FEWEST_IN_GROUP].tolist()
        )
