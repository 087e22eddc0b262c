"""An image explanation as report blocks."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from PIL import Image

from unlid.estimates import Flags
from unlid.explanation.image import pictures
from unlid.explanation.image.result import ImageExplanation
from unlid.explanation.result import Checks, Statement
from unlid.explanation.sections import Sections
from unlid.explanation.view import Narrator, Vocabulary, quoted, strengths, tint_ends
from unlid.report.blocks import (
    Claims,
    Column,
    Facts,
    Figure,
    Gallery,
    Paragraph,
    Report,
    Scale,
    Section,
    Table,
)
from unlid.report.numbers import listing
from unlid.report.result import view

_Variation = Callable[[Flags], Image.Image]

_PLACES = (
    ("top left", "top", "top right"),
    ("left", "centre", "right"),
    ("bottom left", "bottom", "bottom right"),
)


def _name(indices: Sequence[int]) -> str:
    return f"region{'s' * (len(indices) > 1)} {listing([index + 1 for index in sorted(indices)])}"


_WORDS = Vocabulary("picture", "region", "blurring", "blurred", "blurring", _name)


@view.register
def report(result: ImageExplanation) -> Report:
    narrator, checks = Narrator(result, result.features, _WORDS), result.checks
    shared = Sections(result, result.features, _WORDS)
    sections = [
        Section("", [_gallery(result)]),
        _statements(result, checks, narrator) if checks else None,
        shared.top_classes(),
        _regions(result, shared),
        shared.indices(),
        shared.curves(checks) if checks else None,
        _method(result, shared),
    ]
    subject = f"{result.source}, as seen by {result.model.name}"
    return Report(
        subject, narrator.finding(), narrator.summary(), shared.notes(), [*filter(None, sections)]
    )


def _gallery(result: ImageExplanation) -> Gallery:
    backdrop = cache(lambda: pictures.Backdrop(result.photo, result.box))
    masks = [region.mask for region in result.features]
    tints = strengths([region.influence for region in result.features])
    is_cropped = max(*result.box[:2], 1 - result.box[2], 1 - result.box[3]) > 0
    figures = [
        Figure(lambda: backdrop().photo, "The photo."),
        Figure(
            lambda: backdrop().regions(masks, tints),
            "Regions by influence.",
            "The model never saw the hatched part." if is_cropped else "",
        ),
    ]
    if result.settings.search:
        figures.append(
            Figure(lambda: backdrop().heatmap(result.heatmap), "The evidence in detail.")
        )
    return Gallery(figures, Scale(*tint_ends(result)))


def _statements(result: ImageExplanation, checks: Checks, narrator: Narrator) -> Section:
    def figure(statement: Statement | None, words: tuple[str, str], vary: _Variation) -> Figure:
        if statement is None:
            return Figure(None, *words)
        chosen = np.zeros_like(result.features[0].mask)
        for index in statement.features:
            chosen |= result.features[index].mask
        return Figure(lambda: pictures.outlined(vary(chosen), chosen), *words)

    alone, without = _variations(result)
    claims = [
        figure(checks.enough, narrator.enough(checks.enough), alone),
        figure(checks.decisive, narrator.decisive(checks.decisive), without),
    ]
    return Section("Checked on the model", [Claims(claims)])


def _variations(result: ImageExplanation) -> tuple[_Variation, _Variation]:
    alone = partial(pictures.alone, result.image, ground=result.settings.mean_colour)
    return alone, partial(pictures.without, result.image)


def _regions(result: ImageExplanation, shared: Sections) -> Section:
    regions, (alone, without) = result.features, _variations(result)
    cut_outs = [Figure(partial(alone, region.mask), f"{region.name} alone") for region in regions]
    blurs = [Figure(partial(without, region.mask), f"{region.name} blurred") for region in regions]
    columns = [
        Column(
            "Region", [f"{place} {_where(region.mask)}" for place, region in enumerate(regions, 1)]
        ),
        Column("Alone", cut_outs, detail=True),
        Column("Blurred", blurs, detail=True),
        *shared.columns(),
    ]
    return Section(
        f"What each region does to the probability of {quoted(result.target)}", [Table(columns)]
    )


def _where(mask: Flags) -> str:
    places = np.argwhere(mask) / mask.shape
    if np.linalg.norm(places.std(0)) > 0.36:
        return "spread out"
    row, column = np.digitize(places.mean(0), (0.37, 0.63))
    return _PLACES[row][column]


def _method(result: ImageExplanation, shared: Sections) -> Section:
    settings = result.settings
    over = f" over the IR of {quoted(result.against.name)}" if result.against else ""
    influence = f"Influence is the natural logarithm of IR{over}."
    if settings.search:
        influence = (
            "Influence is the mean of two changes in the log-odds: what is lost when the region is "
            "blurred, and what is gained when it is shown alone on a plain ground. The detailed "
            f"map comes from a search by {settings.search} in {settings.search_precision}; the "
            "curves test it with the model's mean colour as the fill."
        )
    method = (
        "Regions are groups of pixels that a network represents alike (k-means over hypercolumns). "
        f"{influence} Every probability and index was measured at the model's own precision."
    )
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
