"""`unlid.confounders`: whether a gap or a trend survives holding other columns fixed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from unlid import progress
from unlid.errors import InputError, checked_seed
from unlid.estimates import ALPHA, FEWEST_SHOWN, UNDEFINED, Floats, Integers, Mean, Z
from unlid.files.tables.arguments import Names, PerColumn, band_edges
from unlid.files.tables.features import Feature, take
from unlid.files.tables.log import shown_names
from unlid.files.tables.options import Reading
from unlid.files.tables.part import quoted
from unlid.files.tables.rows import Rows, open_rows
from unlid.files.tables.spelling import folded
from unlid.models.tabular.outcomes import Outcome, with_outcome
from unlid.report.table_result import logged
from unlid.validity.confounders.candidates import deciding_scores, held_columns
from unlid.validity.confounders.effects import Residuals, odds_ratio
from unlid.validity.confounders.hidden import STRATA, median_gap, opposed_within
from unlid.validity.confounders.result import (
    Adjustment,
    Confounders,
    Contrast,
    Point,
    Stratum,
    Verdict,
)

_FEWEST_ROWS = 30
_FEWEST_IN_GROUP = 10
_MOST_CONTRASTS = 5  # Of the largest groups; and as many of the others that show a gap.
_ROWS_PER_BAND = 40
_MOST_BANDS = 200
_CROSSED = 20  # Rows for each stratum, below which trees hold the columns fixed.
_LISTED_STRATA = 12
_POINTS = 40
_ALL_BUT_GONE = 0.9
_GONE = ("vanishes", "unclear", "no overlap")


def confounders(
    source: Any,
    *,
    outcome: str,
    group: str | None = None,
    trend: str | None = None,
    positive: PerColumn | None = None,
    blank: PerColumn | None = None,
    reference: str | None = None,
    features: Names | None = None,
    drop: Names | None = None,
    bands: PerColumn | None = None,
    weight: str | None = None,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Confounders:
    """Show whether a gap between groups, or a trend, survives holding other columns fixed.

    Args:
        source: A table, as for `audit`, which has the arguments that are not described here.
        outcome: Yes or no, or a number.
        group: The column whose groups are compared.
        trend: In its place, a column of numbers along which the outcome rises or falls.
        reference: The default is the largest group; of two, the one with the lower outcome.
        features: The columns to hold fixed. The default is all the others.
        drop: Columns not to hold fixed.
    """
    seed = checked_seed(seed)
    if (group is None) == (trend is None) or not isinstance(name := group or trend, str):
        raise InputError("Name one column, as `group` or as `trend`.")
    with open_rows(
        source,
        [name, outcome],
        reading,
        features=features,
        drop=drop,
        weight=weight,
        bands=bands,
        blank=blank,
    ) as rows:
        name, edges = rows[name].name, band_edges(bands, [rows[name].name])
        found = None if trend else rows.attribute(name, edges)
        is_known = found.codes >= 0 if found else ~np.isnan(rows.numbers(name))
        rows, measured = _with_outcome(rows.having(name, is_known), outcome, positive)
        values = measured.target.values
        exposures = (
            _groups(rows, name, {name: found.edges}, values, reference)
            if found
            else _trend(rows, name)
        )
        columns = held_columns(rows, name, measured, seed, named=bool(features))
        scores = deciding_scores(columns, measured.target, seed)
    contrasts = []
    for (value, other), exposure in exposures.items():
        used = np.flatnonzero(~np.isnan(exposure))
        study = _ContrastFitter(
            take(columns, used),
            exposure[used],
            values[used],
            bool(group),
            bool(measured.names),
            scores,
            seed,
        )
        contrasts.append(study.contrast(value, other))
    result = Confounders(
        source=rows.table.name,
        count=len(rows),
        seed=seed,
        **logged(rows.log),
        column=name,
        outcome=measured.name,
        positive=measured.names[-1] if measured.names else None,
        contrasts=tuple(sorted(contrasts, key=_importance, reverse=True)),
        scores=scores,
    )
    result.protect(*rows.table.paths)
    return result


def _importance(contrast: Contrast) -> tuple[bool, bool, float]:
    """A gap that is left comes before one that goes, however sure that was."""
    is_left = contrast.adjusted.verdict in ("survives", "reverses", "appears", "runs through")
    return is_left, bool(contrast.opposed_within or contrast.median_gap), contrast.crude.sureness


def _with_outcome(rows: Rows, name: str, positive: PerColumn | None) -> tuple[Rows, Outcome]:
    """Yes or no; or else numbers, however few their values."""
    values = rows[name]
    is_number = (
        positive is None
        and not values.words().any()
        and (values.converted is not None or len({*values.keys} - {""}) > 2)
    )
    if not is_number and positive is None:
        rows.yes_or_no(name, None)  # Which asks for the positive value, where it is unclear.
    return with_outcome(rows, name, positive, _FEWEST_ROWS, "numbers" if is_number else "classes")


def _trend(rows: Rows, name: str) -> dict[tuple[str | None, str | None], Floats]:
    if np.ptp(numbers := rows[name].numbers()) == 0:
        raise InputError(f"“{name}” is constant, so it has no trend.")
    return {(None, None): numbers}


def _groups(
    rows: Rows, name: str, edges: Any, outcome: Floats, reference: str | None
) -> dict[tuple[str | None, str | None], Floats]:
    """For each group: 1 in it, 0 in the reference, and NaN elsewhere."""
    found = rows.attribute(name, edges)
    sizes = np.bincount(found.codes + 1, minlength=len(found.names) + 1)[1:]
    totals = np.bincount(found.codes + 1, outcome, len(sizes) + 1)[1:]
    large = [at for at in np.lexsort([totals, -sizes]).tolist() if sizes[at] >= _FEWEST_IN_GROUP]
    if len(large) < 2:
        raise InputError(f"This takes two groups of “{name}” with {_FEWEST_IN_GROUP} rows each.")
    base = (
        min(large, key=lambda at: outcome[found.codes == at].mean())
        if len(large) == 2
        else large[0]
    )
    if reference is not None:
        known = {folded(found.names[at]): at for at in large}
        if (base := known.get(folded(str(reference)), -1)) < 0:
            raise InputError(
                f"The `reference` must be one of {quoted([found.names[at] for at in large])}."
            )
    others = [at for at in large if at != base]
    z = {
        at: abs(totals[at] / sizes[at] - totals[base] / sizes[base])
        * sizes[at] ** 0.5
        / outcome.std()
        for at in others[_MOST_CONTRASTS:]
    }
    apart = sorted((at for at in z if z[at] > Z), key=z.__getitem__, reverse=True)
    compared = others[:_MOST_CONTRASTS] + apart[:_MOST_CONTRASTS]
    sizes[[base, *compared]] = 0
    if sizes.any():
        rows.log.assume(f"The smaller groups were not compared: {shown_names(found.names, sizes)}.")
    return {
        (found.names[at], found.names[base]): np.select(
            [found.codes == at, found.codes == base], [1, 0], np.nan
        )
        for at in compared
    }


class _ContrastFitter:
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
            if sizes[at] >= _FEWEST_IN_GROUP:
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
            Point(*row) for row in np.column_stack(means)[sizes >= _FEWEST_IN_GROUP].tolist()
        )
