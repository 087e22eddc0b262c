"""The words that the reports on models of tables share."""

from collections.abc import Iterable, Sequence

from unlid.explanation.table.result import ModelResult, Reference
from unlid.files.tables.bands import written
from unlid.files.tables.dataset import Cell
from unlid.files.tables.names import names_codes
from unlid.files.tables.part import counted, quoted
from unlid.files.tables.spelling import tidy
from unlid.report.blocks import Paragraph, Report, Section
from unlid.report.numbers import amount, rounded_percent
from unlid.report.table_result import reading_section

_METHODS = {
    "trees": "The Shapley values are exact, from the model's trees.",
    "linear": "The Shapley values are exact, from the model's weights.",
    "sampled": "The Shapley values are sampled, by running the model on mixes of rows.",
}


def named(name: str | None) -> str:
    return quoted([str(name)])


def cell(column: str, value: Cell) -> str:
    """A value in a table. An endless decimal is shortened, unless that would make it look round."""
    if value is None:
        return "missing"
    if isinstance(value, str | bool) or (isinstance(value, int) and names_codes(column)):
        return tidy(str(value)) or "empty"
    is_endless = float(f"{value:.10g}") != value and float(f"{value:.4g}") != float(f"{value:.6g}")
    return written(
        float(f"{value:.6g}") if is_endless and isinstance(value, float) else value
    ).replace("-", "−")


def spoken(column: str, value: Cell) -> str:
    """A value in a sentence."""
    return named(cell(column, value)) if isinstance(value, str) else cell(column, value)


def figure(result: ModelResult, number: float, apart_from: Iterable[float] = ()) -> str:
    """A probability, score or value, with enough digits to tell it from the cut-off."""
    is_share = result.shown in ("probability", "nothing")
    cut = result.cutoff.threshold if result.cutoff else 0.5 * is_share
    others = [other for other in (*apart_from, cut, *[1 - cut] * is_share) if other != number]
    show = rounded_percent if is_share else amount
    if show(number) not in map(show, others):
        return show(number)
    for digits in range(3, 9):
        texts = [written(float(f"{own * 100**is_share:.{digits}g}")) for own in (number, *others)]
        if texts[0] not in texts[1:]:
            break
    return texts[0].replace("-", "−") + "%" * is_share


def signed(number: float, scale: float) -> str:
    """With the decimals that give `scale`, the largest of its kind, three significant digits."""
    digits = max(0, 2 - int(f"{scale or 1:e}".partition("e")[2]))
    return f"{number:+,.{digits}f}".replace("-", "−") if round(number, digits) else "0"


def heading(result: ModelResult) -> str:
    """Of a column of Shapley values."""
    return "Influence" if result.unit == "the value" else f"In {result.unit}"


def cutoff_rule(result: ModelResult) -> list[str]:
    if not result.cutoff or result.shown == "value":
        return []
    threshold = result.cutoff.threshold
    limit = f"{threshold * 100:.4g}%" if result.shown == "probability" else amount(threshold)
    return [f"The answer is {named(result.cutoff.name)} from a {result.shown} of {limit} on."]


def compared_with(result: ModelResult, reference: Reference = "all") -> str:
    rows = counted(result.background_of, "row")
    rows = f"all {rows}" if reference == "all" else f"the {rows} just across the cut-off"
    is_sample = result.background < result.background_of
    return f"a random {result.background:,} of {rows}" if is_sample else rows


def assembled(
    result: ModelResult,
    subject: str,
    finding: str,
    summary: Sequence[str],
    sections: Iterable[Section | None],
    method: str,
) -> Report:
    text = (
        f"{_METHODS[result.method]} {method} They describe the model, and not what causes what in "
        "the world."
    )
    closing = [
        reading_section(" ".join(result.reading), result.read_as),
        Section("Method", [Paragraph(text)], detail=True),
    ]
    closing[0] = Section(closing[0].title, closing[0].blocks, detail=True)
    notes = [*filter(None, [" ".join(result.assumed)])]
    title = f"{subject}, as seen by {result.model}"
    return Report(
        title, finding, [*filter(None, summary)], notes, [*filter(None, sections), *closing]
    )
