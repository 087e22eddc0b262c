"""An image explanation as report blocks."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from PIL import Image

from unlid.estimates import Flags
from unlid.explanation.image import pictures
from unlid.explanation.image.changes import CHANGES, Change
from unlid.explanation.image.finding import Finding, is_enough
from unlid.explanation.image.result import (
    Cue,
    ImageChecks,
    ImageExplanation,
    ImageStatement,
    Outcome,
)
from unlid.explanation.image.wording import (
    A_PART,
    GROUNDS,
    answer,
    area,
    changed,
    changed_part,
    cue_place,
    outcomes_of,
    overturned,
    preferred_then,
    removed,
    span,
)
from unlid.explanation.sections import Sections
from unlid.explanation.view import Vocabulary, capitalised, quoted, strengths, tint_ends
from unlid.report.blocks import (
    Claims,
    Column,
    Facts,
    Figure,
    Folded,
    Gallery,
    Paragraph,
    Report,
    Scale,
    Section,
    Table,
    Tag,
)
from unlid.report.numbers import listing, rounded_percent, whole_percent
from unlid.report.result import view

_CONTROLS = {
    "colour": "a slight darkening",
    "texture": "a shift by a few pixels",
    "shape": "a larger shift with seams",
    "brightness": "a shift by a few pixels",
}
_VISIBLE_CROP = 0.02  # Of a side.


def _name(indices: Sequence[int]) -> str:
    return f"region{'s' * (len(indices) > 1)} {listing([index + 1 for index in sorted(indices)])}"


_WORDS = Vocabulary("picture", "region", "blurring", "blurred", "blurring", _name)


@view.register
def report(result: ImageExplanation) -> Report:
    finding, checks, canvas = Finding(result), result.checks, _Canvas(result)
    shared = Sections(result, result.features, _WORDS)
    sections = [
        Section("", [_gallery(canvas, finding.mask)]),
        _statements(canvas, checks.narrowest()) if checks else None,
        _cues(canvas) if result.cues else None,
        shared.top_classes(),
        _regions(canvas, shared),
        shared.indices(),
        shared.curves(checks) if checks else None,
        _method(result, shared),
    ]
    subject = f"{result.source}, as seen by {result.model.name}"
    return Report(
        subject, finding.headline, finding.summary, shared.notes(), [*filter(None, sections)]
    )


class _Canvas:
    """Draws the variants of one result, and makes each fill once."""

    def __init__(self, result: ImageExplanation) -> None:
        self.result = result
        plain = Image.new("RGB", result.image.size, result.settings.mean_colour)
        self._fills: dict[Change, Image.Image] = {"mean colour": plain}

    @cached_property
    def backdrop(self) -> pictures.Backdrop:
        return pictures.Backdrop(self.result.photo, self.result.box)

    def varied(self, kept: Flags, change: Change) -> Image.Image:
        if change not in self._fills:
            self._fills[change] = CHANGES[change](self.result.image)
        return pictures.varied(self.result.image, kept, self._fills[change])

    def outlined(self, kept: Flags, change: Change) -> Image.Image:
        return pictures.outlined(self.varied(kept, change), kept)


def _gallery(canvas: _Canvas, named: Flags) -> Gallery:
    result, box = canvas.result, canvas.result.box
    caption = [f"The clearer a place, the more it counts for {quoted(result.target)}."]
    caption += ["The line marks what the finding names."] * bool(named.any())
    if max(*box[:2], 1 - box[2], 1 - box[3]) >= _VISIBLE_CROP:
        caption.append("The model never saw the hatched part.")
    figures = [
        Figure(
            lambda: canvas.backdrop.evidence(result.heatmap, named),
            "The evidence.",
            " ".join(caption),
        ),
        Figure(lambda: canvas.backdrop.photo, "The photo."),
        Figure(lambda: canvas.backdrop.heatmap(result.heatmap), "For and against."),
    ]
    return Gallery(figures, Scale(*tint_ends(result)), has_main=True)


def _statements(canvas: _Canvas, checks: ImageChecks) -> Section:
    claims = [_enough(canvas, checks.enough), _decisive(canvas, checks.decisive)]
    contrast, decisive = checks.contrast, checks.decisive
    mask_of = canvas.result.mask_of
    if contrast and not (decisive and np.array_equal(mask_of(decisive), mask_of(contrast))):
        claims.append(_removal(canvas, contrast, preferred_then(canvas.result)))
    claims += [_cue(canvas, cue) for cue in canvas.result.cues if cue.matters][:1]
    return Section("Checked on the model", [Claims(claims)])


def _cue(canvas: _Canvas, cue: Cue) -> Figure:
    result, outcome = canvas.result, cue.local or cue
    kept = ~result.mask_of(cue if cue.features else range(len(result.features)))
    how = capitalised(changed(cue.change, changed_part(result, cue)))
    return Figure(
        partial(canvas.outlined, kept, cue.change),
        f"The {cue.name} of {cue_place(result, cue)[0]} decides.",
        f"{how}, {overturned(result, [outcome])}, and {quoted(result.target)} gets "
        f"{rounded_percent(outcome.probability)}.",
    )


def _regions_of(part: ImageStatement | Cue) -> str:
    return "part of " * (part.mask is not None) + _name(part.features)


def _extent(statement: ImageStatement) -> str:
    return f"That is {whole_percent(statement.share)} of the picture ({_regions_of(statement)})."


def _enough(canvas: _Canvas, statement: ImageStatement | None) -> Figure:
    result, target = canvas.result, quoted(canvas.result.target)
    if statement is None:
        return Figure(
            None,
            "No part was found that is enough.",
            f"Each set of regions that was tried alone lost {target}"
            f"{', or half of its probability,' * result.predicted} on some background, or did "
            "little more than its bare outline.",
        )
    outcomes = outcomes_of(statement, "mean colour")
    grounds = listing([GROUNDS[outcome.change] for outcome in outcomes])
    gets = span([outcome.probability for outcome in outcomes])
    figures = f"{grounds}, the model says {target} ({gets})."
    draw = partial(canvas.outlined, result.mask_of(statement), "mean colour")
    if not statement.features:
        return Figure(
            draw, "A blank picture gets the same answer.", f"With nothing shown {figures}"
        )
    place = area(result, statement)
    claim = "enough" if is_enough(result, statement) else "not quite enough"
    title = f"{capitalised(str(place))} {'are' if place.plural else 'is'} {claim}."
    if statement.share > A_PART:
        title = "Only a large part was found to be enough."
    return Figure(draw, title, f"{_extent(statement)} Shown alone {figures}")


def _decisive(canvas: _Canvas, statement: ImageStatement | None) -> Figure:
    result, target = canvas.result, quoted(canvas.result.target)
    if statement is None:
        return Figure(
            None,
            "No removal was found that "
            + ("changes the answer." if result.predicted else f"gives {target}."),
            "A removal counts only if it does so on two fills: a blur and a plain colour, or two "
            "plain colours.",
        )
    return _removal(canvas, statement, answer(result, outcomes_of(statement, "blur")))


def _removal(canvas: _Canvas, statement: ImageStatement, claim: str) -> Figure:
    result, outcomes = canvas.result, outcomes_of(statement, "blur")
    figures = f"{quoted(result.target)} gets {span([outcome.probability for outcome in outcomes])}"
    rivals = [row.rival_probability for row in outcomes if row.rival_probability is not None]
    if rivals and result.contender:
        figures += f", and {quoted(result.contender.name)} {span(rivals)}"
    how = "Blurred or painted over" if outcomes[0].change == "blur" else "In either of two colours"
    place = area(result, statement) if statement.share <= A_PART else "most of the picture"
    return Figure(
        partial(canvas.outlined, ~result.mask_of(statement), outcomes[0].change),
        f"{capitalised(removed(result, statement, str(place)))}, {claim}.",
        f"{_extent(statement)} {how if statement.outcomes else 'Then'}, {figures}.",
    )


def _cues(canvas: _Canvas) -> Section:
    result = canvas.result

    def shown(outcome: Outcome, part: Cue | None = None) -> Figure:
        kept = ~result.mask_of(part or range(len(result.features)))
        return Figure(partial(canvas.varied, kept, outcome.change), outcome.change)

    def said(outcome: Outcome) -> str:
        is_other = outcome.says.index != result.target_index and result.model.head != "multi-label"
        return (
            rounded_percent(outcome.probability) + f", says {quoted(outcome.says.name)}" * is_other
        )

    def verdict(cue: Cue) -> Tag:
        if not cue.matters:
            return Tag("Not shown to decide", "neutral")
        return Tag("Decides", "for")

    rows: list[tuple[Cue, Outcome, Cue | None, str]] = []
    for cue in result.cues:
        rows.append((cue, cue, None, capitalised(cue.name)))
        if cue.local:
            rows.append((cue, cue.local, cue, f"Only in {_regions_of(cue)}"))
    cues, outcomes, parts, names = zip(*rows, strict=True)
    columns = [
        Column("Cue", names),
        Column("Changed", [*map(shown, outcomes, parts)], detail=True),
        Column(
            "How",
            [
                capitalised(changed(row.change, "the picture" if row in cues else "that part"))
                for row in outcomes
            ],
        ),
        Column("If changed", [*map(said, outcomes)]),
        Column("Harmless", [shown(cue.control) for cue in cues], detail=True),
        Column("If harmless", [said(cue.control) for cue in cues]),
        Column("Meaning", [*map(verdict, cues)]),
    ]
    controls = listing([*dict.fromkeys(_CONTROLS[cue.name] for cue in result.cues)])
    meaning = (
        "Each cue is changed, beside a harmless change of like size: "
        f"{controls}. A cue decides if its "
        "change overturns the answer, and the harmless one comes nowhere near."
    )
    title = f"What each cue does to {quoted(result.target, result.probability)}"
    return Section(title, [Table(columns), Paragraph(meaning)])


def _regions(canvas: _Canvas, shared: Sections) -> Section:
    result, regions = canvas.result, canvas.result.features

    def variants(change: Change, *, removed: bool) -> list[Figure]:
        return [
            Figure(
                partial(canvas.varied, region.mask ^ removed, change),
                f"{region.name} {'blurred' if removed else 'alone'}",
            )
            for region in regions
        ]

    columns = [
        Column("Region", [f"{at + 1} {area(result, [at]).where}" for at in range(len(regions))]),
        Column("Alone", variants("mean colour", removed=False), detail=True),
        Column("Blurred", variants("blur", removed=True), detail=True),
        *shared.columns(),
    ]
    if any(region.says_alone for region in regions):
        names = [quoted(region.says_alone.name) if region.says_alone else "" for region in regions]
        columns.append(Column("Alone, it says", names, detail=True))
    masks = [region.mask for region in regions]
    tints = strengths([float(np.mean(result.heatmap[mask])) for mask in masks])
    numbered = Figure(
        lambda: canvas.backdrop.regions(masks, tints), "The regions, by their evidence."
    )
    return Section(
        f"What each region does to the probability of {quoted(result.target)}",
        [Table(columns), Folded("Where the regions lie", [Gallery([numbered])], is_open=True)],
    )


def _method(result: ImageExplanation, shared: Sections) -> Section:
    settings = result.settings
    over = f" over the IR of {quoted(result.against.name)}" if result.against else ""
    method = (
        "Regions are groups of pixels that a network represents alike (k-means over hypercolumns). "
        f"Influence is the natural logarithm of IR{over}."
    )
    if settings.search:
        method = (
            f"The heatmap comes from a search by {settings.search} in {settings.search_precision}. "
            "Regions are groups of pixels that a network represents alike, and that hold like "
            "evidence. Influence is the mean of two changes in the log-odds: what is lost when the "
            "region is blurred, and what is gained when it is shown alone on a plain ground."
        )
    method += " Every probability and index was measured at the model's own precision."
    effort = f", {settings.effort} effort" if settings.effort else ""
    facts = [
        *shared.model_facts(),
        ("Method", f"{settings.method}{effort}, on {settings.device}"),
        ("Layers", f"{', '.join(settings.layers)} of {settings.stand_in or 'the model'}"),
        ("Picture", f"{result.image.width} × {result.image.height} pixels"),
        (
            "Fills",
            f"A blur of radius {settings.blur_radius:.3g}; the RGB colour {settings.mean_colour}",
        ),
    ]
    return Section("Method", [Paragraph(method), Facts(facts)], detail=True)
