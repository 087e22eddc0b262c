"""One model's shortcuts, with photos before and after each is moved."""

import io
from collections.abc import Iterator, Sequence
from functools import partial

from PIL import Image

from unlid.explanation.study.result import (
    FEWEST_TO_TELL,
    ClassFindings,
    Flip,
    ModelFindings,
    Shortcut,
    Trial,
)
from unlid.explanation.study.view.examples import paired
from unlid.report.blocks import Block, Column, Figure, Folded, Gallery, Paragraph, Section, Table
from unlid.report.numbers import listing, tenths, whole_percent
from unlid.report.ranges import ranged, worded

METHOD = (
    "Colour cast, saturation, brightness, contrast, black level, sharpness, noise, compression and "
    "borders are measured on a sample of each answer's photos. Those that differ between answers "
    "on a third of the sample, and not just in a part of the photo, are moved on the rest, to the "
    "other side's median. A shortcut flips at least "
    "30 points more answers than a harmless change does, each way that it can be moved, and passes "
    "McNemar's test against that, allowing for all that were tried. The harmless change is a shift "
    "of a few pixels within any border, or for compression a slight brightening."
)

_ONE_WAY = (
    "The change that flips answers destroys detail, which no edit brings back. So the model may "
    "rest on this property, or on something that the change hides."
)
_NAMED = 3  # Answers in a sentence.
_ILLUSTRATED = 3
_SIDE = 224


def sentence(found: Shortcut, among: Sequence[Shortcut] = ()) -> str:
    """With one direction, it says only what was measured. A tail's twin may be `among` others."""
    if not found.is_two_way:
        return _goes_with(found)
    opening = f"“{found.answer}” rests on {_quality(found)}"
    for twin in among:
        is_twin = (twin.name, twin.answer) == (found.name, found.answer) and twin != found
        if is_twin and twin.is_two_way:
            shares = " and ".join(whole_percent(own.flips.value or 0) for own in (found, twin))
            both = f"{opening} and on {twin.quality} in others"
            return f"{both}: correcting that flips {shares} of them."
    return f"{opening}: {_effect(found)}."


def _goes_with(found: Shortcut) -> str:
    return f"“{found.answer}” goes with {_quality(found)}, and {_effect(found)}."


def _quality(found: Shortcut) -> str:
    return found.quality + " in some of its photos" * (found.share < 1)


def _effect(found: Shortcut) -> str:
    share = whole_percent(found.flips.value or 0)
    if found.removing.works:
        return f"{found.removing.edit} flips {share} of those photos"
    return f"{found.adding.edit} turns {share} of the other photos into “{found.answer}”"


def details(found: Shortcut) -> str:
    """Both directions, with their intervals."""
    removing, adding = found.removing, found.adding
    whose = f"called “{found.answer}”" + f" with {found.quality}" * (found.share < 1)
    return (
        f"Of {removing.count:,} tested photos {whose}, {removing.edit} changes the answer in "
        f"{worded(removing.flips, tenths)}. Of {adding.count:,} with other answers, {adding.edit} "
        f"gives “{found.answer}” in {worded(adding.flips, tenths)}."
    ) + f" {_ONE_WAY}" * (not found.is_two_way)


def suspect(model: ModelFindings) -> Shortcut | None:
    """The correlate that flips most, if it surely flips many in some direction."""
    flipping = [
        found
        for found in model.correlates
        for trial in (found.removing, found.adding)
        if trial.works and trial.flips.is_above(trial.harmless.high or 0)
    ]
    return max(flipping, key=lambda found: found.excess, default=None)


def caution(found: Shortcut) -> str:
    """What a correlate's moves did, which is too little to call it the cause."""
    strong, weak = found.removing, found.adding
    if not strong.works:
        strong, weak = weak, strong
    return (
        f"{_goes_with(found)} The other way, {_counted(weak)}. So the model may rest on that, or "
        "on something else that the change hides or alters."
    )


def none_found(model: ModelFindings) -> str:
    """Where whole photos differ between answers, a failed edit is no all-clear."""
    if not model.measured:
        return "Shortcuts were not tested, which takes nine photos of one answer and nine others."
    text = "No shortcut across whole photos, such as a colour cast, blur or a border, was found."
    if found := suspect(model):
        text = caution(found)
    elif model.correlates:
        names = listing([*dict.fromkeys(found.name for found in model.correlates)])
        text = (
            f"The answers' photos seemed to differ in {names}. Editing that showed no shortcut, "
            "though the edits cannot imitate every cause."
        )
    text += f" {_local(model)}" * bool(model.local)
    if untested := rare(model):
        text += f" Shortcuts were not tested for {answers(untested)}, with under nine photos."
    return text


def rare(model: ModelFindings) -> list[ClassFindings]:
    return [found for found in model.classes if found.name and found.count < FEWEST_TO_TELL]


def answers(classes: Sequence[ClassFindings]) -> str:
    if len(classes) > _NAMED:
        return f"{len(classes):,} of the answers"
    return listing([f"“{found.name}”" for found in classes])


def _local(model: ModelFindings) -> str:
    return (
        f"A difference in {listing(model.local)} spares a part of the photo, so it may be an "
        "object's doing."
    )


def _counted(trial: Trial) -> str:
    flips, harmless = (
        round((own.value or 0) * trial.count) for own in (trial.flips, trial.harmless)
    )
    text = f"{trial.edit} flips {f'{flips:,}' if flips else 'none'} of {trial.count:,}"
    return text + f", and a harmless change {harmless:,}" * bool(flips and harmless)


def section(model: ModelFindings, lead: str) -> Section:
    blocks: list[Block] = []
    if model.shortcuts:
        text = (
            "Each property was moved to the other photos' usual value, and the other way round. "
            "Flips both ways show what the model uses, and not whether it should: lemons are "
            "yellow. Flips one way may only show that the change hides something else."
        )
        blocks += [Paragraph(text), _table(model.shortcuts)]
        for found in [found for found in model.shortcuts if not found.follows][:_ILLUSTRATED]:
            blocks += _pictures(found)
    else:
        blocks.append(Paragraph(f"{model.measured:,} photos were measured. {none_found(model)}"))
    if model.shortcuts and model.local:
        blocks.append(Paragraph(_local(model)))
    if model.correlates:
        blocks.append(Folded("Tried, and not shown to be shortcuts", [_table(model.correlates)]))
    return Section(f"{lead}Shortcuts", blocks, detail=not model.shortcuts)


def _table(rows: Sequence[Shortcut]) -> Table:
    def flips(title: str, trials: Sequence[Trial]) -> Column:
        return Column(title, [ranged(trial.flips, tenths, scale=(0, 1)) for trial in trials])

    names = [
        row.quality
        + f" ({whole_percent(row.share)} of them)" * (row.share < 1)
        + f", which goes with the {row.follows}" * bool(row.follows)
        for row in rows
    ]
    both = [(row.removing, row.adding) for row in rows]
    controls = [" and ".join(whole_percent(t.harmless.value or 0) for t in own) for own in both]
    counts = [" and ".join(f"{trial.count:,}" for trial in own) for own in both]
    return Table(
        [
            Column("Answer", [row.answer for row in rows]),
            Column("Its photos have", names),
            flips("Lost without it", [row.removing for row in rows]),
            flips("Gained with it", [row.adding for row in rows]),
            Column("By a harmless change", controls, detail=True),
            Column("Photos tested", counts, detail=True),
        ]
    )


def _pictures(found: Shortcut) -> Iterator[Block]:
    for trial, whose in ((found.removing, "its photos"), (found.adding, "other photos")):
        if trial.works:
            figures = [
                Figure(partial(_pair, flip), flip.name, _change(flip, found.answer))
                for flip in trial.examples
            ]
            title = f"“{found.answer}” and {found.quality}: {whose}, before and after {trial.edit}"
            yield Folded(title, [Gallery(figures)], is_open=True)


def _change(flip: Flip, answer: str) -> str:
    return (
        f"From “{flip.said}” to “{flip.says}”. The probability of “{answer}” goes from "
        f"{whole_percent(flip.before)} to {whole_percent(flip.after)}."
    )


def _pair(flip: Flip) -> Image.Image:
    before, after = (
        Image.open(io.BytesIO(content), formats=["JPEG"]) for content in (flip.original, flip.moved)
    )
    width, height = (max(1, side * _SIDE // max(before.size)) for side in before.size)
    return paired(before, after, (width, height))
