"""The confusion matrix. With many classes: the commonest mistakes, and the classes in them."""

from collections import Counter
from collections.abc import Sequence

from unlid.explanation.study.result import Confusion
from unlid.report.blocks import Block, Cell, Column, Paragraph, Range, Section, Table
from unlid.report.numbers import tenths

_CLASSES = 10
_IN_A_TERMINAL = 5
_MISTAKES = 10


def section(cells: Sequence[Confusion], medium: str, lead: str) -> Section:
    names = sorted({name for cell in cells for name in (cell.label, cell.answer)})
    mistakes = [cell for cell in cells if cell.label != cell.answer]
    text = f"Rows are true labels, columns are the model's answers, and cells count {medium}."
    if len(names) > _CLASSES:
        involved = (name for cell in (*mistakes, *cells) for name in (cell.label, cell.answer))
        which = "the most confused" if mistakes else "the largest"
        text += f" Of the {len(names):,} classes, these are {which}."
        names = [*dict.fromkeys(involved)][: _CLASSES - 2]
    blocks: list[Block] = [Paragraph(text), _matrix(cells, names)]
    if len(names) > _IN_A_TERMINAL and mistakes:
        blocks.append(_commonest(mistakes[:_MISTAKES], cells, medium))
    return Section(f"{lead}Confusion matrix", blocks, detail=not mistakes)


def _matrix(cells: Sequence[Confusion], names: Sequence[str]) -> Table:
    """Answers outside `names` share a last column."""
    counts = Counter[tuple[str, str | None]]()
    for cell in cells:
        if cell.label in names:
            counts[cell.label, cell.answer if cell.answer in names else None] += cell.count
    labels = [name for name in names if any(label == name for label, _ in counts)]
    answers = [*names, *{answer for _, answer in counts if answer is None}]

    def shown(label: str, answer: str | None) -> Cell:
        count = counts[label, answer]
        return Range(f"{count:,}", "", "for" if label == answer else "against") if count else "·"

    columns = [
        Column(f"“{answer}”" if answer else "Any other", [shown(label, answer) for label in labels])
        for answer in answers
    ]
    return Table([Column("True label", labels), *columns], detail=len(names) > _IN_A_TERMINAL)


def _commonest(mistakes: Sequence[Confusion], cells: Sequence[Confusion], medium: str) -> Table:
    totals = Counter[str]()
    for cell in cells:
        totals[cell.label] += cell.count
    shares = [tenths(cell.count / totals[cell.label]) for cell in mistakes]
    return Table(
        [
            Column("Commonest mistakes", [cell.label for cell in mistakes]),
            Column("Taken for", [cell.answer for cell in mistakes]),
            Column(medium.capitalize(), [f"{cell.count:,}" for cell in mistakes], numeric=True),
            Column("Of that label", shares, numeric=True),
        ]
    )
