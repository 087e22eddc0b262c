"""Scores by group: ROC, calibration, and how each gap moves with the threshold."""

import numpy as np

from unlid.estimates import Floats, Integers, Proportion
from unlid.fairness.audit import rates
from unlid.fairness.audit.result import Audit, Group, GroupTable, ScoreBands, Scores
from unlid.fairness.audit.view import wording
from unlid.fairness.audit.view.groups import shown
from unlid.files.tables.direction import beyond
from unlid.report.blocks import Block, Charts, Column, Paragraph, Section, Table
from unlid.report.plots import SERIES, Axis, Line, LineChart
from unlid.report.ranges import ranged

_FEWEST = 30  # A curve of fewer people is noise, and would show their scores.
_FEWEST_AT_POINT = 10
_CALIBRATION_BANDS = 10


def section(audit: Audit, table: GroupTable, bands: ScoreBands) -> Section | None:
    largest = sorted(table, key=lambda group: (bool(group.gaps), None in group.group, -group.count))
    drawn = {group.group: _counts(group.scores) for group in largest if group.scores}
    drawn = dict([entry for entry in drawn.items() if entry[1].sum() >= _FEWEST][:SERIES])
    if len(drawn) < 2 or table.reference not in drawn or len(bands.starts) < 2:
        return None
    counts, labels = np.array([*drawn.values()]), [wording.label(table, key) for key in drawn]
    outcomes, starts = audit.settings.outcome is not None, np.array(bands.starts)
    # Where the decision hides the outcome, only calibration is known at other thresholds.
    errors = outcomes and all(table[key].rates["base"].value is not None for key in drawn)
    swept = _swept(counts, errors)

    def lines(x: Floats, y: Floats, first: int = 0) -> list[Line]:
        rows = [
            (labels[at], np.broadcast_to(x, y.shape)[at], y[at], at) for at in range(first, len(y))
        ]
        return [Line(label, x.tolist(), y.tolist(), series=at) for label, x, y, at in rows]

    threshold, charts = audit.settings.threshold, []
    if errors:
        x, y = (
            np.c_[swept[rate].interval[0], np.zeros(len(labels))]
            for rate in ("false_positive", "true_positive")
        )
        charts.append(
            LineChart(
                "ROC: true against false positive rate",
                Axis("False positive rate", 0, 1),
                lines(x, y),
                Axis("", 0, 1),
            )
        )
    if outcomes:
        charts.append(
            LineChart(
                "Calibration: positive outcomes at each score",
                Axis(str(audit.settings.score), unit=""),
                lines(*_calibration(counts, bands)),
            )
        )
    for name in ("selection", "false_positive", "false_negative", "precision"):
        if name in swept:
            value = _enough(swept[name])
            title = f"{wording.RATES[name]}, less that of {wording.name(table, table.reference)}"
            axes = Axis("Threshold", unit="", mark=threshold), Axis("", unit="points", mark=0)
            charts.append(LineChart(title, axes[0], lines(starts, value - value[0], 1), axes[1]))
    left_out = f" Curves are drawn for the {len(drawn)} largest groups." * (
        len(drawn) < len(table.groups)
    )
    selected = f"A score of the threshold {beyond(audit.settings.direction)} counts as positive."
    text = f"The gaps from the reference are in points, at every threshold. {selected}{left_out}"
    blocks: list[Block] = [Paragraph(text), Charts(charts)]
    return Section(
        f"Scores by {wording.title(table)}", blocks + [_auc(table)] * errors, detail=True
    )


def _counts(scores: Scores) -> Integers:
    return np.array([scores.negative, scores.positive, scores.unknown]).T


def _swept(counts: Integers, outcomes: bool) -> dict[str, Proportion]:
    """Groups × thresholds, with a threshold at the start of each band."""
    above = counts[:, ::-1].cumsum(1)[:, ::-1]
    confusion = np.stack([above[:, :1] - above, above], 2).reshape(-1, 2, 3)
    return {
        name: Proportion(share.part.reshape(len(counts), -1), share.whole.reshape(len(counts), -1))
        for name, share in rates.shares(confusion, outcomes=outcomes).items()
    }


def _enough(share: Proportion) -> Floats:
    return np.where(share.whole >= _FEWEST_AT_POINT, share.interval[0], np.nan)


def _calibration(counts: Integers, bands: ScoreBands) -> tuple[Floats, Floats]:
    firsts = np.unique(np.arange(_CALIBRATION_BANDS) * len(bands.starts) // _CALIBRATION_BANDS)
    known = counts[..., :2].sum(2)
    size, hits, scores = (
        np.add.reduceat(counted, firsts, 1)
        for counted in (known, counts[..., 1], known * bands.means)
    )
    return scores / np.maximum(size, 1), _enough(Proportion(hits, size))


def _auc(table: GroupTable) -> Table:
    groups: list[Group] = [*shown(table), table.overall]
    areas = [
        ranged(group.scores.auc, wording.ratio, scale=(0, 1), mark=0.5) if group.scores else "–"
        for group in groups
    ]
    return Table(
        [
            Column("Group", [wording.label(table, group.group) for group in groups]),
            Column("Area under the ROC curve", areas),
        ]
    )
