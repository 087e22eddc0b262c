"""What the answer rests on, besides where: colour, texture or shape."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unlid.estimates import Flags, Floats
from unlid.explanation.core.engine import Steps
from unlid.explanation.image.changes import CHANGES, Change
from unlid.explanation.image.result import Cue, CueName, ImageChecks, Where
from unlid.explanation.image.variants import Variants
from unlid.explanation.result import Meaning


class _Probe(NamedTuple):
    """The changes that take a cue away, that put another in its place, and that are harmless."""

    removal: Change | None
    replacements: tuple[Change, ...]
    controls: tuple[Change, ...]


_PROBES: dict[CueName, _Probe] = {
    "colour": _Probe("grey", ("opposite hues", "tinted"), ("darker",)),
    "texture": _Probe(
        "smoothed", ("detail turned", "detail slanted", "grain", "hatching"), ("nudged",)
    ),
    # A model that watches one spot loses its answer to a shuffle, but to some shift as well.
    "shape": _Probe("shuffled", ("sheared", "warped", "rippled"), ("shifted", "shifted back")),
    "brightness": _Probe(None, ("much darker", "much lighter"), ("nudged",)),
}

_FEW_CLASSES = 20  # Among so few, a class may be what the model says when a cue is missing.
_MISSED = 0.3  # Of the log-odds, which are left without a cue.
_MARGIN = 1.0  # In log-odds: how much further than its control a cue's change must go.
_AREA = (0.35, 0.5)  # The evidence is widened to the first share, and has no place past the second.


def measure_cues(
    variants: Variants, checks: ImageChecks, meanings: Sequence[Meaning]
) -> Steps[tuple[Cue, ...]]:
    """Each cue is changed in the whole picture. Those that matter are then sought in its parts."""
    cues = {}
    for name, probe in _PROBES.items():
        if probe.removal:
            cues[name] = yield from _measured(variants, name, probe.removal)
    may_be_default = len(variants.labels) <= _FEW_CLASSES or variants.target.multi_label
    is_open = may_be_default and not any(cue.matters for cue in cues.values())
    if is_open and (found := (yield from _by_replacing(variants, [*cues.values()]))):
        cues[found.name] = found
    deciding = [cue for cue in cues.values() if cue.matters]
    located = yield from _located(variants, deciding, _evidence_areas(variants, checks, meanings))
    return tuple((cues | {cue.name: cue for cue in located}).values())


def _by_replacing(variants: Variants, removed: Sequence[Cue]) -> Steps[Cue | None]:
    """The first cue that matters when another takes its place. Those that were missed go first."""
    picture, whole = variants.regions.features.perturber.picture, variants.regions.full_score
    missed = []
    for cue in removed:
        after = variants.target.score((yield from variants.outputs(variants.mask(), cue.change)))
        missed += [cue.name] * bool(after < min(_MISSED * whole, whole - _MARGIN))
    # A warp bends texture too, and darkness hides any cue.
    unclear = ["shape"] * ("texture" in missed) + ["brightness"] * bool(missed)
    suspects = [*missed, *(name for name in _PROBES if name not in [*missed, *unclear])]
    has_colour = CHANGES["grey"](picture) != picture
    for name in suspects:
        for change in _PROBES[name].replacements:
            if change != ("tinted" if has_colour else "opposite hues"):
                cue = yield from _measured(variants, name, change)
                if cue.matters:
                    return cue
    return None


def _measured(variants: Variants, name: CueName, change: Change) -> Steps[Cue]:
    nothing = variants.mask()
    adds_contrast: list[Change] = ["more contrast"] if change in ("grain", "hatching") else []
    for control in (*adds_contrast, *_PROBES[name].controls):
        if not (matters := (yield from _matters(variants, nothing, change, control))):
            break
    outcome = yield from variants.outcome(nothing, change)
    harmless = yield from variants.outcome(nothing, control)
    return Cue(**vars(outcome), name=name, control=harmless, matters=matters)


def _matters(variants: Variants, kept: Flags, change: Change, control: Change) -> Steps[bool]:
    """Whether the change overturns the answer, and goes well beyond the control, which does not."""
    target, before = variants.target, variants.original
    after = yield from variants.outputs(kept, change)
    harmless = yield from variants.outputs(np.zeros_like(kept), control)

    def answer(outputs: Floats) -> bool:
        return bool(target.holds(outputs) if target.against is None else target.score(outputs) > 0)

    side = 1 if answer(before) else -1
    full, changed, unharmed = target.probability(np.array([before, after, harmless]))
    return bool(
        answer(after) != answer(before) == answer(harmless)
        and (target.against is None or variants.has_swapped(after))
        and side * (target.score(harmless) - target.score(after)) >= _MARGIN
        and side * (target.score(before) - target.score(after)) >= _MARGIN
        and side * (full - changed) >= 2 * side * (full - unharmed)
    )


def _evidence_areas(
    variants: Variants, checks: ImageChecks, meanings: Sequence[Meaning]
) -> list[Flags]:
    """The statements' sets, smallest first; then their union, with the next strongest evidence."""
    has_won = variants.target.against is None and variants.target.holds(variants.original)
    statements = [checks.enough if has_won else checks.contrast]
    statements += [checks.decisive] * (variants.target.against is None and not checks.fragile)
    areas = [variants.mask(part.features) for part in statements if part and part.features]
    areas = sorted((area for area in areas if variants.share(area) <= _AREA[1]), key=variants.share)
    if not areas:
        return []
    wider = np.any(areas, 0) if variants.share(np.any(areas, 0)) <= _AREA[1] else areas[-1].copy()
    for place in np.flatnonzero(~wider).tolist() if has_won else ():
        if variants.share(wider | variants.mask([place])) > _AREA[0]:
            break
        wider[place] = meanings[place] not in ("neutral", "against")
    return [*areas, wider]


def _located(variants: Variants, cues: Sequence[Cue], areas: Sequence[Flags]) -> Steps[list[Cue]]:
    """With their outcomes in the evidence, or else around it, if they matter only there."""

    def all_matter(own: Variants, changed: Flags) -> Steps[bool]:
        for kept, should_matter in ((~changed, True), (changed, False)):
            for cue in cues:
                matters = yield from _matters(own, kept, cue.change, cue.control.change)
                if matters != should_matter:
                    return False
        return True

    if not cues or not areas:
        return []
    where: Where = "evidence"
    if (changed := (yield from variants.first(areas, all_matter))) is None:
        where, changed = "surroundings", ~areas[-1]
        if not (yield from all_matter(variants, changed)):
            return []
    own, regions, pixels = variants, changed, None
    if where == "evidence" and (part := (yield from variants.narrowed(changed, all_matter))):
        own, changed, regions, pixels = part
    places, located = tuple(np.flatnonzero(regions).tolist()), []
    for cue in cues:
        local = yield from own.outcome(~changed, cue.change)
        located.append(replace(cue, where=where, features=places, local=local, mask=pixels))
    return located
