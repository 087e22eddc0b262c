"""The identity check, and the comparison of models."""

from collections.abc import Iterator

from unlid.estimates import ALPHA, Z, critical_value
from unlid.explanation.study.result import (
    ClassFindings,
    Comparison,
    Identity,
    ModelFindings,
    Move,
    Study,
)
from unlid.explanation.study.view.classes import strongest
from unlid.explanation.study.view.examples import cards, example
from unlid.explanation.study.view.headline import standing_out
from unlid.explanation.text.passages import struck_out
from unlid.report.blocks import Block, Cell, Column, Folded, Paragraph, Section, Table
from unlid.report.numbers import decimals, percent, points, signed_points, tenths
from unlid.report.passages import Passage, Passages
from unlid.report.ranges import ranged, worded

_CLASSES = 12


def identity_sentence(identity: Identity) -> str:
    topics = [exchange for exchange in identity.exchanges if exchange.terms is None]
    if not topics:
        return "No text holds an identity term from the lists."
    worst = max(topics, key=lambda topic: (topic.flips.low, topic.count))
    flips = round((worst.flips.value or 0) * worst.count)
    if not flips:
        return "Exchanging identity terms never changed an answer."
    return (
        f"Exchanging terms ({worst.topic}) changed the answer in {flips:,} of the {worst.count:,} "
        "texts that have them."
    )


def leans(identity: Identity) -> bool:
    """Whether an exchange flips answers, and pushes one way beyond chance. Any edit flips a few."""
    least = critical_value(ALPHA / max(1, len(identity.exchanges))) / (2 * Z)
    return any(row.flips.value and row.shift.sureness > least for row in identity.exchanges)


def identity_section(identity: Identity, lead: str) -> Section:
    rows = identity.exchanges
    blocks: list[Block] = [Paragraph(identity_sentence(identity))]
    if rows:
        toward = identity.toward or "the answer"
        columns = [
            Column("Exchange", [row.terms or f"all of: {row.topic}" for row in rows]),
            Column("Texts", [f"{row.count:,}" for row in rows], numeric=True),
            Column("Answer changes", [ranged(row.flips, tenths) for row in rows]),
            Column("Mean move, points", [points(row.move) for row in rows], numeric=True),
            Column(f"Points toward {toward}", [ranged(row.shift, signed_points) for row in rows]),
        ]
        moves = Passages([*map(_move, identity.moves)])
        blocks += [Table(columns), Folded("The largest moves", [moves], is_open=True)]
    return Section(f"{lead}Identity check", blocks)


def _move(move: Move) -> Passage:
    caption = f"{move.answer} goes from {percent(move.before)} to {percent(move.after)}"
    caption += "." if move.says == move.answer else f", and the answer to {move.says}."
    return Passage(struck_out(move.text, move.changes), move.name, caption)


def comparison_sentence(study: Study, pair: Comparison) -> str:
    both = f"{study.models[pair.first].name} and {study.models[pair.second].name}"
    if pair.agreement.value is None:
        return f"{both} have no class name in common, so only their evidence is compared."
    text = f"{both} agree on {tenths(pair.agreement.value)} of the {study.medium}"
    if pair.unlike.value is None:
        return f"{text}."
    if not pair.unlike.value:
        return f"{text}, and then lean on like evidence."
    return f"{text}, and in {tenths(pair.unlike.value)} of those they lean on different evidence."


def comparison_section(study: Study) -> Section:
    pairs, models = study.comparisons, study.models
    columns = [
        Column("Models", [f"{models[p.first].name} and {models[p.second].name}" for p in pairs]),
        Column("Same answer", [ranged(pair.agreement, tenths, scale=(0, 1)) for pair in pairs]),
        Column("Likeness of evidence", [ranged(pair.similarity, decimals) for pair in pairs]),
        Column("Different evidence", [ranged(pair.unlike, tenths) for pair in pairs]),
    ]
    if any(pair.accuracy_gap.value is not None for pair in pairs):
        gaps = [ranged(pair.accuracy_gap, signed_points) for pair in pairs]
        columns.append(Column("Lead in accuracy, points", gaps))
    examples = [block for pair in pairs for block in _examples(study, pair)]
    return Section("The models side by side", [Table(columns), _side_by_side(study), *examples])


def _side_by_side(study: Study) -> Table:
    own = [{(c.name or "").casefold(): c for c in model.classes} for model in study.models]
    names = {key: c.name for classes in own for key, c in classes.items() if c.patterns}
    keys = [*names][:_CLASSES]
    labelled = any(model.labelled for model in study.models)
    titles = ["Accuracy"] * labelled + [f"{names[key] or 'Any answer'} rests on" for key in keys]
    columns = [Column("", titles)]
    for model, classes in zip(study.models, own, strict=True):
        accuracy = worded(model.accuracy, tenths) if model.labelled else "–"
        cells = [(strongest(classes[key]) if key in classes else "") or "–" for key in keys]
        columns.append(Column(model.name, [accuracy] * labelled + cells))
        if study.medium == "photos":
            pictures = [_picture(model, classes.get(key)) for key in keys]
            columns.append(Column("The first", [*[""] * labelled, *pictures], detail=True))
    return Table(columns)


def _picture(model: ModelFindings, found: ClassFindings | None) -> Cell:
    for first in standing_out(found)[:1] if found else ():
        for at in first.examples[:1]:
            return example(model.singles[at], first.name, "")
    return ""


def _examples(study: Study, pair: Comparison) -> Iterator[Block]:
    names = study.models[pair.first].name, study.models[pair.second].name
    for title, examples in (
        ("Other answers", pair.disagreements),
        ("Other evidence", pair.other_evidence),
    ):
        rows = [
            cards(
                [
                    (f"{name} on {single.name}", single)
                    for name, single in zip(names, both, strict=True)
                ]
            )
            for both in examples
        ]
        if rows:
            yield Folded(f"{title}: {' and '.join(names)}", rows, len(study.comparisons) == 1)
