"""`unlid.confounders`: whether a gap or a trend survives holding other columns fixed."""

from typing import Any, Unpack

import numpy as np

from unlid.errors import InputError, checked_seed
from unlid.estimates import Floats, Z
from unlid.files.tables.arguments import Names, PerColumn, band_edges
from unlid.files.tables.features import take
from unlid.files.tables.log import shown_names
from unlid.files.tables.options import Reading
from unlid.files.tables.part import quoted
from unlid.files.tables.rows import Rows, open_rows
from unlid.files.tables.spelling import folded
from unlid.models.tabular.outcomes import Outcome, with_outcome
from unlid.report.table_result import logged
from unlid.validity.confounders.candidates import deciding_scores, held_columns
from unlid.validity.confounders.contrasts import FEWEST_IN_GROUP, ContrastFitter
from unlid.validity.confounders.result import (
    Confounders,
    Contrast,
)

_FEWEST_ROWS = 30
_MOST_CONTRASTS = 5  # Of the largest groups; and as many of the others that show a gap.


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
        fitter = ContrastFitter(
            take(columns, used),
            exposure[used],
            values[used],
            bool(group),
            bool(measured.names),
            scores,
            seed,
        )
        contrasts.append(fitter.contrast(value, other))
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
    large = [at for at in np.lexsort([totals, -sizes]).tolist() if sizes[at] >= FEWEST_IN_GROUP]
    if len(large) < 2:
        raise InputError(f"This takes two groups of “{name}” with {FEWEST_IN_GROUP} rows each.")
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
