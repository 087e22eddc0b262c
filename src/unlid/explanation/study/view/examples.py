"""Single explanations, as pictures and passages."""

import io
from collections.abc import Sequence
from functools import partial

import numpy as np
from PIL import Image

from unlid.estimates import Flags
from unlid.explanation.image.pictures import Backdrop, spotlit
from unlid.explanation.image.places import place_of
from unlid.explanation.study.result import Example, ModelFindings
from unlid.explanation.text.words import Words
from unlid.explanation.view import strengths
from unlid.report.blocks import Block, Claims, Figure
from unlid.report.numbers import percent, signed
from unlid.report.passages import Passage, Passages, Run, excerpt

_SIDE, _GAP = 288, 6
_TEXT_LENGTH = 320
_LISTED = 4


def cards(singles: list[tuple[str, Example]], prefix: str | None = None) -> Block:
    """Each single under its title. With a `prefix`, examples can link to them."""
    if singles[0][1].text:
        return Passages([passage(single, title) for title, single in singles])
    figures = []
    for at, (title, single) in enumerate(singles):
        parts = enumerate(zip(single.features[:_LISTED], single.influence, strict=False), 1)
        listed = "; ".join(f"{n}: {name or 'no concept'}, {signed(v)}" for n, (name, v) in parts)
        caption = f"{sentence(single)} Region {listed}."
        anchor = f"{prefix}-{at}" if prefix else ""
        figures.append(Figure(partial(_regions, single), title, caption, anchor=anchor))
    return Claims(figures)


def example(single: Example, concept: str, link: str) -> Figure:
    return Figure(partial(_concept, single, concept), single.name, link=link)


def whereabouts(single: Example, concept: str) -> str:
    """Such as "the area at the top left of cat.jpg", for what the concept's picture outlines."""
    mask = _mask(single, concept)
    if not 0 < mask.mean() <= 0.5:
        return f"{'most' if mask.any() else 'a speck'} of {single.name}"
    return f"{place_of(mask, (0, 0, 1, 1))} of {single.name}"


def such_as(concept: str, examples: Sequence[int], model: ModelFindings) -> str:
    """A concept's number means nothing outside its report, so a sentence points to an example."""
    return "".join(f", such as {whereabouts(model.singles[at], concept)}" for at in examples[:1])


def sentence(single: Example) -> str:
    truth = {True: ", rightly", False: f", but it is {single.label}", None: ""}[single.correct]
    return f"Called {single.answer} ({percent(single.probability)}){truth}."


def passage(single: Example, title: str) -> Passage:
    """Words are tinted by their influence, and the deciding ones are outlined."""
    text = single.text
    words = Words.of(text, [(0, len(text))])
    features = zip(single.features[::-1], strengths(single.influence)[::-1], strict=True)
    tints = {word: tint for name, tint in features for word in name.split()}
    runs, done = [], 0
    for (start, end), chosen in zip(
        words.spans.tolist(), words.within(single.strongest), strict=True
    ):
        strength = tints.get(text[start:end].lower(), 0.0)
        runs += [
            Run(text[done:start]),
            Run(text[start:end], strength, "outlined" if chosen else "plain"),
        ]
        done = end
    return Passage(
        excerpt([run for run in runs if run.text], _TEXT_LENGTH), title, sentence(single)
    )


def paired(
    first: Image.Image, second: Image.Image, size: tuple[int, int], stacked: bool = False
) -> Image.Image:
    """Both at that size, side by side or one above the other."""
    width, height = size
    left, top = (0, height + _GAP) if stacked else (width + _GAP, 0)
    pair = Image.new("RGB", (left + width, top + height), "grey")
    pair.paste(first.resize(size))
    pair.paste(second.resize(size), (left, top))
    return pair


def _opened(single: Example) -> tuple[Image.Image, np.ndarray]:
    photo = Image.open(io.BytesIO(single.thumbnail), formats=["JPEG"]).convert("RGB")
    regions = Image.open(io.BytesIO(single.regions), formats=["PNG"])
    return photo, np.asarray(regions.resize(photo.size, Image.Resampling.NEAREST))


def _regions(single: Example) -> Image.Image:
    """The photo comes too, since the tints hide its colours, which may be the cause."""
    photo, regions = _opened(single)
    masks = [regions == at for at in range(len(single.influence))]
    tinted = Backdrop(photo, (0, 0, 1, 1), _SIDE).regions(masks, strengths(single.influence))
    return paired(photo, tinted, tinted.size, stacked=photo.width >= photo.height)


def _mask(single: Example, concept: str) -> Flags:
    return np.asarray((np.array(single.features) == concept)[_opened(single)[1]])


def _concept(single: Example, concept: str) -> Image.Image:
    return spotlit(_opened(single)[0], _mask(single, concept))
