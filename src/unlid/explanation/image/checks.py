"""Testing a picture's regions on the model, in statements that hold on several fills."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.core.checks import NOTICEABLE, sufficiency_test
from unlid.explanation.core.engine import Steps
from unlid.explanation.image.changes import Change
from unlid.explanation.image.curves import region_curves
from unlid.explanation.image.result import ImageChecks, ImageStatement
from unlid.explanation.image.variants import SetTest, Variants
from unlid.explanation.result import ClassScore, Meaning
from unlid.explanation.targets.figures import class_score

# A statement holds on every fill of its kind. The first is the one that its picture shows.
_GROUNDS: tuple[Change, ...] = ("mean colour", "white", "negative")
_REMOVALS: tuple[Change, ...] = ("blur", "mean colour")
_PAINTS: tuple[Change, ...] = ("mean colour", "usual colour")  # A blur leaves a spot of colour.

_BEYOND_OUTLINE = 1.0  # In log-odds: the least that a cut-out's content adds to its outline.
_LIKE_SIZE = 0.75  # The least size of a control, beside the set that it is compared with.
_MOST_ALTERNATIVES = 4
_MOST_CONTRASTED = 0.5  # Of the picture. More than that sets nothing apart.
_SURE = 0.6  # Models give odd cut-outs odd names, but seldom with so high a probability.
_MOST_NAMED = 3

_Test = Callable[[Floats], Flags]


class _Found(NamedTuple):
    chosen: Flags
    fills: tuple[Change, ...]
    works: SetTest


def check(
    variants: Variants, meanings: Sequence[Meaning], generator: torch.Generator
) -> Steps[ImageChecks]:
    """The statements and the curves. Whoever calls it counts the passes."""
    is_against = np.equal(meanings, "against")
    evidence = np.argsort(is_against, kind="stable")
    curves = yield from region_curves(variants.regions, generator)
    enough, each = yield from _enough(variants, evidence, is_against)
    decisive = yield from _decisive(variants, evidence)
    contrast = yield from _contrast(variants)

    alternatives = []
    for single in each if len(each) > 1 else ():
        alternatives.append((yield from _statement(variants, single, alone=True)))
    return ImageChecks(
        enough=(yield from _statement(variants, enough, alone=True)),
        decisive=(yield from _statement(variants, decisive, alone=False)),
        curves=curves,
        passes=0,
        alternatives=tuple(filter(None, alternatives)),
        contrast=(yield from _statement(variants, contrast, alone=False)),
        fragile=decisive is not None and (yield from _is_fragile(variants, decisive)),
    )


def _statement(
    variants: Variants, found: _Found | None, *, alone: bool
) -> Steps[ImageStatement | None]:
    def measured(own: Variants, chosen: Flags, regions: Flags) -> Steps[ImageStatement]:
        outcomes = []
        for fill in found.fills if found else ():
            outcomes.append((yield from own.outcome(chosen ^ (not alone), fill)))
        places, first = tuple(np.flatnonzero(regions).tolist()), outcomes[0]
        return ImageStatement(
            places, own.share(chosen), first.probability, first.says, tuple(outcomes)
        )

    if found is None:
        return None
    whole = yield from measured(variants, found.chosen, found.chosen)
    if not (part := (yield from variants.narrowed(found.chosen, found.works))):
        return whole
    narrowed = yield from measured(part.pieces, part.chosen, part.regions)
    return replace(whole, narrowed=replace(narrowed, mask=part.pixels))


def other_names(variants: Variants) -> Steps[dict[int, ClassScore]]:
    """By place, what the model is sure that a region alone is, if that is not for its outline."""
    regions, names = variants.regions, {}
    alone = yield from regions.outputs(regions.singles, "background")
    is_other = (alone.argmax(1) != variants.target.index) & (alone.max(1) >= np.log(_SURE))
    for place in [at for at in np.argsort(-alone.max(1)) if is_other[at]][:_MOST_NAMED]:
        says = class_score(int(alone[place].argmax()), variants.labels, alone[place])
        blank = yield from variants.outputs(variants.mask(), "mean colour")
        if blank.argmax() != says.index:
            outline = yield from variants.silhouette(regions.singles[place])
            if outline.argmax() != says.index:
                names[int(place)] = says
    return names


def _enough(
    variants: Variants, order: Integers, is_against: Flags
) -> Steps[tuple[_Found | None, list[_Found]]]:
    """The smallest set that is enough; and the regions that each are, and lie apart."""
    regions, target = variants.regions, variants.target
    test = yield from sufficiency_test(regions, lambda outputs: np.exp(outputs[..., target.index]))

    def is_enough(own: Variants, chosen: Flags) -> Steps[bool]:
        if not (yield from own.holds(chosen, _GROUNDS, test)):
            return False
        outline = yield from own.silhouette(chosen)
        bare = float(target.score(outline))
        gain = target.score((yield from own.outputs(chosen, "mean colour"))) - bare
        least = max(_BEYOND_OUTLINE, (regions.full_score - bare) / 2)
        return not target.holds(outline) or bool(gain >= least)

    if (yield from variants.holds(variants.mask(), _GROUNDS, test)):
        return _Found(variants.mask(), _GROUNDS, is_enough), []
    singles, apart = list[Flags](), ~is_against & (len(order) > 1)
    for place, single in enumerate(regions.singles):
        is_wanted = apart[place] and len(singles) < _MOST_ALTERNATIVES
        if is_wanted and (yield from is_enough(variants, single)):
            singles.append(single)
            apart &= ~variants.touching[place]  # What touches it may be more of the same thing.
    ladder = yield from _worth_trying(variants, variants.prefixes(order)[:-1], test, alone=True)
    found = yield from _smallest(variants, singles[:1], ladder, is_enough)
    each = [_Found(single, _GROUNDS, is_enough) for single in singles]
    return None if found is None else _Found(found, _GROUNDS, is_enough), each


def _decisive(variants: Variants, evidence: Integers) -> Steps[_Found | None]:
    regions, holds = variants.regions, variants.target.holds
    held = bool(holds(variants.original))
    if not held:  # It is the evidence against that has to go.
        gains = (yield from regions.without(regions.singles)) - regions.full_score
        evidence = np.argsort(-gains, kind="stable")[: np.sum(gains > 0)]
    ladder = variants.prefixes(evidence)[: regions.listed - 1]
    return (yield from _removal(variants, ladder, lambda outputs: holds(outputs) != held))


def _contrast(variants: Variants) -> Steps[_Found | None]:
    """The smallest set without which the target and its rival change places."""
    regions, index, rival = variants.regions, variants.target.index, variants.rival
    if rival is None:
        return None
    side = 1 if variants.original[index] >= variants.original[rival] else -1

    def lead(outputs: Floats) -> Floats:
        return side * (outputs[..., index] - outputs[..., rival])

    blurred = yield from regions.outputs(~regions.singles, "removal")
    losses = lead(variants.original) - lead(blurred)
    order = np.argsort(-losses / regions.shares, kind="stable")[: np.sum(losses > NOTICEABLE)]
    ladder = variants.prefixes(order)
    ladder = ladder[ladder @ regions.shares <= _MOST_CONTRASTED]
    return (yield from _removal(variants, ladder, variants.has_swapped))


def _removal(variants: Variants, ladder: Flags, test: _Test) -> Steps[_Found | None]:
    """The smallest set whose removal passes: by a blur and by paint, or else by two paints."""

    def works(own: Variants, chosen: Flags, fills: Sequence[Change]) -> Steps[bool]:
        return own.holds(~chosen, fills, test)

    singles = sorted((row for row in variants.regions.singles if not row.all()), key=variants.share)
    ladder = yield from _worth_trying(variants, ladder, test, alone=False)
    for fills in (_REMOVALS, _PAINTS):
        removes = partial(works, fills=fills)
        single = yield from variants.first(singles, removes)
        found = yield from _smallest(variants, [] if single is None else [single], ladder, removes)
        if found is not None:
            return _Found(found, fills, removes)
    return None


def _worth_trying(variants: Variants, ladder: Flags, test: _Test, *, alone: bool) -> Steps[Flags]:
    """The curves have run some of these growing sets. None below one that failed is tried."""
    start = 0
    for step, kept in enumerate(ladder ^ (not alone)):
        if variants.is_cached(kept, "mean colour"):
            if test((yield from variants.outputs(kept, "mean colour"))):
                break
            start = step + 1
    return ladder[start:]


def _smallest(
    variants: Variants, known: list[Flags], ladder: Flags, works: SetTest
) -> Steps[Flags | None]:
    """The first of the growing sets that works, unless one that is `known` to is no larger."""
    least = min(map(variants.share, known), default=np.inf)
    found = yield from variants.first((row for row in ladder if variants.share(row) < least), works)
    return next(iter(known), None) if found is None else found


def _is_fragile(variants: Variants, decisive: _Found) -> Steps[bool]:
    """Whether the answer also changes without as much of the weakest evidence."""
    holds = variants.target.holds
    if not holds(variants.original):
        return False
    ladder = variants.prefixes(np.flatnonzero(~decisive.chosen)[::-1])
    ratios = ladder @ variants.regions.shares / variants.share(decisive.chosen)
    control = ladder[min(int(np.searchsorted(ratios, _LIKE_SIZE)), len(ladder) - 1)]
    return (yield from variants.holds(~control, decisive.fills, lambda outputs: ~holds(outputs)))
