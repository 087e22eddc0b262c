"""One model's classes, patterns and mistakes."""

from collections.abc import Iterator, Sequence

from unlid.explanation.study.result import (
    FEWEST_TO_TELL,
    ClassFindings,
    Fault,
    ModelFindings,
    Pattern,
)
from unlid.explanation.study.view.examples import cards, example, passage
from unlid.explanation.study.view.headline import is_needed, reasons, standing_out
from unlid.explanation.view import capitalised
from unlid.report.blocks import (
    Block,
    Charts,
    Column,
    Folded,
    Gallery,
    Paragraph,
    Section,
    Table,
    Tag,
)
from unlid.report.numbers import amount, listing, signed, tenths
from unlid.report.passages import Passages
from unlid.report.plots import SERIES, Axis, Line, LineChart
from unlid.report.ranges import ranged, scale_of, worded

_ROWS = 30
_TAGS = {
    True: Tag("Specific", "for"),
    False: Tag("Shared", "against"),
    None: Tag("Unclear", "neutral"),
}


def named(pattern: str, is_text: bool) -> str:
    return f"“{pattern}”" if is_text else pattern


def strongest(found: ClassFindings) -> str:
    """Such as "“dull”, “bad” and “no”". It is empty if nothing stands out."""
    patterns = standing_out(found)[:3]
    return listing([named(pattern.name, pattern.kind != "concept") for pattern in patterns])


def sections(model: ModelFindings, medium: str, prefix: str, lead: str) -> Iterator[Section]:
    """`lead` begins each title, and `prefix` each anchor."""
    first = next((reason.found for reason in reasons(model)), None)
    shown = [findings for findings in model.classes if _is_shown(findings) or findings is first]
    for findings in sorted(shown, key=lambda findings: findings is not first):
        title = f"What “{findings.name}” rests on" if findings.name else "What the answers rest on"
        if not any(map(is_needed, standing_out(findings))):
            parts = "Regions" if medium == "photos" else "Words"
            title = f"{parts} in “{findings.name}”" if findings.name else f"{parts} in all {medium}"
        yield Section(lead + title, [*_class(findings, model, medium, prefix)])
    if charts := _chart([*filter(standing_out, shown)], model):
        yield Section(f"{lead}Influence against precision", charts, detail=True)
    if model.mistakes:
        yield Section(f"{lead}Behind the wrong answers", [*_faults(model, medium, prefix)])
    if len(model.classes) > len(shown):
        yield Section(f"{lead}All classes", _overview(model, medium))


def _is_shown(found: ClassFindings) -> bool:
    """In other classes, a concept has one example at most."""
    return any(len(pattern.examples) > (pattern.kind == "concept") for pattern in found.patterns)


def explanations(model: ModelFindings, medium: str, prefix: str, lead: str) -> Section:
    key = (
        "Blue regions are evidence for the answer, and orange ones against. The figures are their "
        "influence."
        if medium == "photos"
        else "Blue words are for the answer, and orange ones against. Deciding words are outlined."
    )
    listed = cards([(single.name, single) for single in model.singles], prefix)
    folded = Folded(f"{len(model.singles)} {medium}", [listed])
    return Section(f"{lead}Single explanations", [Paragraph(key), folded], detail=True)


def _class(found: ClassFindings, model: ModelFindings, medium: str, prefix: str) -> Iterator[Block]:
    text = f"{model.name} calls {found.count:,} {medium} “{found.name}”"
    if found.name is None:
        text = (
            f"Most classes have too few {medium} for findings of their own, so here are all "
            f"{found.count:,} together"
        )
    if found.correct.value is not None:
        text += f"; {worded(found.correct, tenths)} of the labelled ones are right"
    notable = standing_out(found)
    text += "." if notable else f". No {'concept' if medium == 'photos' else 'word'} stands out."
    if notable and model.shortcuts:
        text += f" These regions may be alike in little but their {model.shortcuts[0].name}."
    yield Paragraph(text)
    illustrated = [pattern for pattern in found.patterns if pattern.examples]
    others: list[Block] = []
    for pattern in illustrated if medium == "photos" else ():
        caption = f"In {pattern.count:,} photos, and the strongest evidence in {pattern.leads:,}."
        gallery = _gallery(pattern.name, caption, pattern.examples, model, prefix)
        if pattern in notable:
            yield gallery
        else:
            others.append(gallery)
    if notable or medium == "texts":
        yield _table(found, medium)
    else:
        others.append(_table(found, medium))
    if others:
        yield Folded("Concepts that do not stand out", others)
    if medium == "texts":
        examples = [(pattern.name, model.singles[pattern.examples[0]]) for pattern in illustrated]
        yield Folded(
            "Examples", [Passages([passage(s, f"“{n}” in {s.name}") for n, s in examples])]
        )


def _gallery(
    name: str, caption: str, examples: Sequence[int], model: ModelFindings, prefix: str
) -> Gallery:
    figures = [example(model.singles[at], name, f"{prefix}-{at}") for at in examples]
    return Gallery(figures, title=f"{capitalised(name)}.", caption=caption)


def _table(found: ClassFindings, medium: str) -> Table:
    rows, is_text = found.patterns, medium == "texts"
    scale = scale_of(row.frequency.high for row in rows)
    columns = [Column("Word or phrase" if is_text else "Concept", [row.name for row in rows])]
    if is_text:
        columns += [
            Column("GRI", [amount(row.gri) for row in rows], numeric=True),
            Column("GAI", [amount(row.gai) for row in rows], numeric=True),
        ]
    columns += [
        Column(medium.capitalize(), [f"{row.count:,}" for row in rows], numeric=True),
        Column("Influence", [ranged(row.influence, _signed) for row in rows]),
        Column(
            "How often",
            [ranged(row.frequency, tenths, scale=scale) for row in rows],
            detail=is_text,
        ),
    ]
    if any(row.beyond_chance is not None for row in rows):
        tags = [Tag("Yes", "for") if row.beyond_chance else "–" for row in rows]
        columns.append(Column("Beyond chance", tags))
    if found.name is not None:
        columns += [
            Column(
                "In other classes",
                [ranged(row.elsewhere, tenths, scale=scale) for row in rows],
                detail=is_text,
            ),
            Column("To this class", [_TAGS[row.specific] for row in rows], detail=True),
        ]
    return Table(columns)


def _chart(shown: Sequence[ClassFindings], model: ModelFindings) -> list[Block]:
    is_binary = model.model.classes == 2
    lines = []
    for series, findings in enumerate(shown[:SERIES]):
        points = [_point(pattern) for pattern in findings.patterns[:8] if pattern.kind != "phrase"]
        if known := [point for point in points if None not in point]:
            x, y, names = zip(*known, strict=True)
            lines.append(
                Line(findings.name or "all classes", x, y, series, names=names, joined=False)
            )
    meaning = (
        "this class's share of the texts or photos in which it counts as evidence"
        if is_binary
        else "its mean nPIRP: at 1 it supports this class alone, and below 0 others more"
    )
    text = f"Further right, a pattern moves the answer more. Its precision is {meaning}."
    up = Axis("Precision", 0, 1) if is_binary else Axis("Precision", -1, 1, unit="", mark=0)
    chart = LineChart("Precision", Axis("Influence, in log-odds", 0, unit=""), lines, up)
    return [Paragraph(text), Charts([chart])] if lines else []


def _point(pattern: Pattern) -> tuple[float | None, float | None, str]:
    return pattern.influence.value, pattern.precision, pattern.name.removeprefix("concept ")


def _faults(model: ModelFindings, medium: str, prefix: str) -> Iterator[Block]:
    rows, is_text = model.faults, medium == "texts"
    if rows:
        yield Paragraph("These were the strongest evidence for two or more wrong answers.")
        yield Table(
            [
                Column("Word or phrase" if is_text else "Concept", [row.pattern for row in rows]),
                Column("Answer", [row.answer or "any" for row in rows]),
                Column("True label", [", ".join(row.labels) for row in rows]),
                Column("Mistakes", [f"{row.count:,}" for row in rows], numeric=True),
                Column(
                    "Wrong where it leads",
                    [ranged(row.wrong, tenths, scale=(0, 1)) for row in rows],
                ),
            ]
        )
    elif len(model.mistakes) > 1:
        yield Paragraph("No one pattern was the strongest evidence for two wrong answers.")
    for fault in () if is_text else rows[:3]:
        yield _gallery(fault.pattern, _mistaken(fault), fault.examples, model, prefix)
    cited = [*(row.examples[0] for row in rows if is_text), *model.mistakes]
    singles = [model.singles[at] for at in dict.fromkeys(cited)]
    title = "Examples, and the surest mistakes" if is_text and rows else "The surest mistakes"
    title = title if len(model.mistakes) > 1 else "The only mistake"
    yield Folded(title, [cards([(single.name, single) for single in singles])], is_open=not rows)


def _mistaken(fault: Fault) -> str:
    called = f"called {fault.answer}" if fault.answer else "got wrong"
    return f"{fault.count:,} photos of {listing(fault.labels)} were {called}."


def _overview(model: ModelFindings, medium: str) -> list[Block]:
    classes = [findings for findings in model.classes if findings.name]
    rows = classes[:_ROWS]
    columns = [
        Column("Answer", [row.name or "" for row in rows]),
        Column(medium.capitalize(), [f"{row.count:,}" for row in rows], numeric=True),
    ]
    if model.labelled:
        columns.append(Column("Right", [ranged(row.correct, tenths) for row in rows]))
    columns.append(
        Column(
            "Stands out",
            [
                strongest(row) or ("nothing" if row.count >= FEWEST_TO_TELL else "too few to tell")
                for row in rows
            ],
        )
    )
    text = f"The model gave {len(classes):,} different answers."
    if any(findings.patterns and not _is_shown(findings) for findings in classes):
        text += " The option “show” chooses the classes that are shown in full."
    return [Paragraph(text), Folded("The commonest answers", [Table(columns)], len(rows) < 12)]


def _signed(value: float | None) -> str:
    return signed(value or 0)
