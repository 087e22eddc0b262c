"""What the answer rests on, besides where: colour, texture or shape."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unlid.estimates import Flags, Floats
from unlid.explanation.core.engine import Steps
from unlid.explanation.image.changes import Change
from unlid.explanation.image.checks import Checker
from unlid.explanation.image.result import Cue, CueName, ImageChecks, Where


class _Probe(NamedTuple):
    """The changes that take a cue away, that put another in its place, and that are harmless."""

    removal: Change
    replacements: tuple[Change, ...]
    controls: tuple[Change, ...]


_PROBES: dict[CueName, _Probe] = {
    "colour": _Probe("grey", ("opposite hues",), ("darker",)),
    "texture": _Probe(
        "smoothed", ("detail turned", "detail slanted", "grain", "hatching"), ("nudged",)
    ),
    # A model that watches one spot loses its answer to a shuffle, but to some shift as well.
    "shape": _Probe("shuffled", ("sheared", "warped", "rippled"), ("shifted", "shifted back")),
}

_FEW_CLASSES = 20  # Among so few, a class may be what the model says when a cue is missing.
_MISSED = 0.6  # Of the probability, which is left without a cue.
_MARGIN = 1.0  # In log-odds: how much further than its control a cue's change must go.
_AREA = (0.35, 0.5)  # The evidence is widened to the first share, and has no place past the second.


def measure_cues(checker: Checker, checks: ImageChecks) -> Steps[tuple[Cue, ...]]:
    """Each cue is changed in the whole picture. One that matters is then sought in its parts."""
    cues = {}
    for name, probe in _PROBES.items():
        cues[name] = yield from _measured(checker, name, probe.removal)
    may_be_default = len(checker.labels) <= _FEW_CLASSES or checker.target.multi_label
    # A cue that is plainly missed is the only suspect. Shape is last: a warp bends texture too.
    whole = np.exp(checker.regions.engine.original[checker.target.index])
    missed = [name for name, cue in cues.items() if cue.probability < _MISSED * whole]
    for name in (missed or _PROBES) if may_be_default else ():
        for change in _PROBES[name].replacements:
            if not any(cue.matters for cue in cues.values()):
                cue = yield from _measured(checker, name, change)
                cues[name] = cue if cue.matters else cues[name]
    if (area := _evidence_area(checker, checks)) is not None:
        for name, cue in cues.items():
            cues[name] = (yield from _located(checker, cue, area)) if cue.matters else cue
    return tuple(cues.values())


def _measured(checker: Checker, name: CueName, change: Change) -> Steps[Cue]:
    nothing = np.zeros(checker.regions.listed, bool)
    for control in _PROBES[name].controls:
        if not (matters := (yield from _matters(checker, nothing, change, control))):
            break
    outcome = yield from checker.outcome(nothing, change)
    harmless = yield from checker.outcome(nothing, control)
    return Cue(**vars(outcome), name=name, control=harmless, matters=matters)


def _matters(checker: Checker, kept: Flags, change: Change, control: Change) -> Steps[bool]:
    """Whether the change overturns the answer, and goes well beyond the control, which does not."""
    target, before = checker.target, checker.regions.engine.original
    after = yield from checker.outputs(kept, change)
    harmless = yield from checker.outputs(np.zeros_like(kept), control)

    def answer(outputs: Floats) -> bool:
        return bool(target.holds(outputs) if target.against is None else target.score(outputs) > 0)

    side = 1 if answer(before) else -1
    full, changed, unharmed = target.probability(np.array([before, after, harmless]))
    return bool(
        answer(after) != answer(before) == answer(harmless)
        and side * (target.score(harmless) - target.score(after)) >= _MARGIN
        and side * (target.score(before) - target.score(after)) >= _MARGIN
        and side * (full - changed) >= 2 * side * (full - unharmed)
    )


def _evidence_area(checker: Checker, checks: ImageChecks) -> Flags | None:
    """The regions of the statements, with the next strongest for a target that won."""
    shares, original = checker.regions.shares, checker.regions.engine.original
    has_won = checker.target.against is None and checker.target.holds(original)
    statements = [checks.decisive, checks.enough] if has_won else [checks.contrast]
    area = np.zeros(len(shares), bool)
    for statement in filter(None, statements if not checks.fragile else []):
        wider = area | np.isin(np.arange(len(shares)), statement.features)
        area = wider if shares @ wider <= _AREA[1] else area
    if not area.any():
        return None
    for place in np.flatnonzero(~area) if has_won else ():
        if shares @ area + shares[place] > _AREA[0]:
            break
        area[place] = True
    return area


def _located(checker: Checker, cue: Cue, area: Flags) -> Steps[Cue]:
    """With the outcome of its change within the evidence, or else around it, if that matters."""
    parts: dict[Where, Flags] = {"evidence": area, "surroundings": ~area}
    for where, changed in parts.items():
        if (yield from _matters(checker, ~changed, cue.change, cue.control.change)):
            return replace(
                cue,
                where=where,
                features=tuple(np.flatnonzero(changed).tolist()),
                local=(yield from checker.outcome(~changed, cue.change)),
            )
    return cue
