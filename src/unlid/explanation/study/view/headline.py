"""A study's headline. It names only what was measured in context, and is beyond chance."""

from typing import NamedTuple

from unlid.explanation.study.result import ClassFindings, ModelFindings, Pattern, Shortcut
from unlid.explanation.study.view import shortcuts
from unlid.explanation.study.view.examples import whereabouts

_FEWEST = 5  # Items, for a study to say anything in general.
_LEAST_SHARE = 0.25  # Of a class. It does not rest on what leads in fewer.
_HARDLY_ANY = 0.1  # Flips, as a share. A shortcut with fewer in one direction works one way only.
_NEVER_LOCAL = ("borders", "compression")  # No mark in a photo passes for one of these.


class Reason(NamedTuple):
    """A pattern that stands out in one class."""

    found: ClassFindings
    pattern: Pattern

    @property
    def share(self) -> float:
        return self.pattern.leads / self.found.count


def standing_out(found: ClassFindings) -> list[Pattern]:
    """A result of format 1 has no test against chance, and only its specific patterns count."""
    return [
        pattern
        for pattern in found.patterns
        if pattern.kind != "phrase"
        and (pattern.specific if pattern.beyond_chance is None else pattern.beyond_chance)
    ]


def reasons(model: ModelFindings) -> list[Reason]:
    """Each class's commonest lead. Those that are specific, and lead in many items, come first."""

    def weight(reason: Reason) -> tuple[bool, float]:
        discount = {True: 1, None: 2, False: 4}[reason.pattern.specific]
        sure = reason.pattern.leads / (reason.found.count + _FEWEST)
        return reason.share >= _LEAST_SHARE, sure / discount

    best = [
        Reason(found, max(patterns, key=lambda pattern: pattern.leads))
        for found in model.classes
        if (patterns := standing_out(found))
    ]
    return sorted(best, key=weight, reverse=True)


def leading_shortcut(model: ModelFindings) -> Shortcut | None:
    """One that works one way only yields to a specific concept in the photos that it flips.

    Blurring wipes out a watermark too, but sharpening other photos puts none there.
    """
    marked = {
        reason.found.name
        for reason in reasons(model)
        if reason.pattern.specific and reason.share >= 2 * _LEAST_SHARE
    }
    if not model.shortcuts:
        return None
    found = model.shortcuts[0]
    is_one_way = min(found.removing.excess, found.adding.excess) < _HARDLY_ANY
    sources = {found.answer} if found.removing.works else {f.said for f in found.adding.examples}
    return None if is_one_way and sources & marked and found.name not in _NEVER_LOCAL else found


def headline(model: ModelFindings, medium: str) -> str:
    if found := leading_shortcut(model):
        return shortcuts.sentence(found)
    if model.count < _FEWEST:
        return f"There are too few {medium} to say what the model relies on in general."
    best = next(iter(reasons(model)), None)
    if best and best.share >= _LEAST_SHARE:
        return _rests_on(best, model, medium)
    nothing = "Nothing" if medium == "photos" else "No word"
    return f"{nothing} stands out as a reason across these {model.count:,} {medium}."


def _rests_on(reason: Reason, model: ModelFindings, medium: str) -> str:
    found, pattern = reason
    subject = f"The answer “{found.name}” rests" if found.name else "The answers rest"
    counts = f"{pattern.leads:,} of {found.count:,} {medium}"
    if medium == "texts":
        return f"{subject} most on “{pattern.name}”, one of the deciding words in {counts}."
    places = [whereabouts(model.singles[at], pattern.name) for at in pattern.examples[:1]]
    where = "".join(f", such as {place}" for place in places)
    return f"{subject} most on one kind of region{where}: it is the strongest evidence in {counts}."
