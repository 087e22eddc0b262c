"""Slices as a section of a report."""

from collections.abc import Sequence

from unlid.report.blocks import Column, Paragraph, Section, Table
from unlid.report.numbers import listing, tenths
from unlid.report.ranges import ranged, scale_of
from unlid.slices.result import Slice


def slices_section(
    slices: Sequence[Slice], wrong: str = "Wrong decisions", *, has_sides: bool = True
) -> Section:
    """`has_sides` adds the counts of false positives and false negatives."""
    title = "Where it fails most"
    if not slices:
        return Section(
            title,
            [
                Paragraph(
                    "No subgroup with more errors than the rest was confirmed on held-out rows."
                )
            ],
        )
    scale = scale_of(subgroup.error.value for subgroup in slices)
    columns = [
        Column("Subgroup", [listing(subgroup.conditions) for subgroup in slices]),
        Column("Of the people", [tenths(subgroup.share) for subgroup in slices], numeric=True),
        Column(
            wrong,
            [
                ranged(subgroup.error, tenths, "against", scale, subgroup.error_elsewhere.value)
                for subgroup in slices
            ],
        ),
        Column(
            "Elsewhere",
            [tenths(subgroup.error_elsewhere.value) for subgroup in slices],
            numeric=True,
        ),
        Column(
            "Held out", [f"{subgroup.count:,}" for subgroup in slices], numeric=True, detail=True
        ),
        Column(
            "FP",
            [f"{subgroup.false_positives:,}" for subgroup in slices],
            numeric=True,
            detail=True,
        ),
        Column(
            "FN",
            [f"{subgroup.false_negatives:,}" for subgroup in slices],
            numeric=True,
            detail=True,
        ),
    ]
    text = (
        "These subgroups were found in one half of the people. The figures are from the other half."
    )
    return Section(title, [Paragraph(text), Table(columns if has_sides else columns[:-2])])
