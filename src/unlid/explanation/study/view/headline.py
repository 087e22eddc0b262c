"""A study's headline. It names only what was measured in context, and is beyond chance."""

from typing import NamedTuple

from unlid.explanation.study.result import ClassFindings, ModelFindings, Pattern
from unlid.explanation.study.view import shortcuts
from unlid.explanation.study.view.examples import such_as
from unlid.report.numbers import listing

FEWEST = 5  # Items, for a study to say anything in general.
_LEAST_SHARE = 0.25  # Of a class. It does not rest on what leads in fewer.
_LEVEL = 0.8  # Of the commonest pattern's leads. With another this near, neither is the reason.
_NAMED = 6  # Words in a headline.


class Reason(NamedTuple):
    """A pattern that stands out in one class."""

    found: ClassFindings
    pattern: Pattern

    @property
    def share(self) -> float:
        return self.pattern.leads / self.found.count


def is_needed(pattern: Pattern) -> bool:
    """Whether the answer mostly falls plainly without it. A word leads only where it matters."""
    return pattern.needed is None or 2 * pattern.needed >= pattern.leads


def standing_out(found: ClassFindings) -> list[Pattern]:
    """Even a class that only lacks a mark has a strongest region, which is no reason for it.

    A result of format 1 has no test against chance, and only its specific patterns count.
    """
    return [
        pattern
        for pattern in found.patterns
        if pattern.kind != "phrase"
        and (pattern.specific or (pattern.beyond_chance and is_needed(pattern)))
    ]


def reasons(model: ModelFindings) -> list[Reason]:
    """Each class's commonest lead. Those that are specific, and lead in many items, come first.

    Concepts also count by their influence: a class that only lacks a mark has a strongest one too.
    """

    def weight(reason: Reason) -> tuple[bool, float]:
        discount = {True: 1, None: 2, False: 4}[reason.pattern.specific]
        sure = reason.pattern.leads / (reason.found.count + FEWEST)
        strength = reason.pattern.influence.value if reason.pattern.kind == "concept" else 1
        return reason.share >= _LEAST_SHARE, sure * (strength or 0) / discount

    best = [
        Reason(found, max(patterns, key=lambda pattern: pattern.leads))
        for found in model.classes
        if (patterns := standing_out(found))
    ]
    return sorted(best, key=weight, reverse=True)


def headline(model: ModelFindings, medium: str) -> str:
    if model.shortcuts:
        return shortcuts.sentence(model.shortcuts[0], model.shortcuts)
    if model.count < FEWEST:
        return f"There are too few {medium} to say what the model relies on in general."
    best = next(iter(reasons(model)), None)
    if (not best or best.pattern.is_wide) and (suspect := shortcuts.suspect(model)):
        return shortcuts.caution(suspect)
    if best:
        patterns = sorted(standing_out(best.found), key=lambda pattern: -pattern.leads)
        peers = [pattern for pattern in patterns if pattern.leads >= _LEVEL * best.pattern.leads]
        if best.pattern.is_wide:
            return _spread(best)
        if best.share >= _LEAST_SHARE and len(peers) == 1:
            return _rests_on(best, model, medium)
        if medium == "texts":
            return _some_words(best.found, patterns)
        return _some_concepts(best.found, [p for p in patterns if not p.is_wide], model)
    nothing = "Nothing" if medium == "photos" else "No word"
    rest = model.count - sum(found.count for found in _untold(model))
    which = f"the other {rest:,}" if 0 < rest < model.count else f"these {model.count:,}"
    text = f"{nothing} stands out as a reason across {which} {medium}."
    return f"{too_few(model, medium)} {text}".lstrip()


def too_few(model: ModelFindings, medium: str) -> str:
    """Of the answers that are too rare for silence to mean anything. It may be empty."""
    untold = _untold(model)
    if not untold:
        return ""
    if len(untold) == 1:
        name, count = untold[0].name, untold[0].count
        return f"The answer “{name}” has too few {medium} ({count}) to tell what it rests on."
    names = shortcuts.answers(untold)
    return f"There are too few {medium} of {names} to tell what each rests on."


def _untold(model: ModelFindings) -> list[ClassFindings]:
    return [found for found in shortcuts.rare(model) if not standing_out(found)]


def _spread(reason: Reason) -> str:
    found, pattern = reason
    answer = f" for “{found.name}”" * bool(found.name)
    return (
        f"The evidence{answer} is spread wide: what leads in {pattern.leads:,} of {found.count:,} "
        "photos often covers most of the picture. It may be a large object, or a property of "
        "the whole photo."
    )


def _rests_on(reason: Reason, model: ModelFindings, medium: str) -> str:
    found, pattern = reason
    subject = f"The answer “{found.name}” rests" if found.name else "The answers rest"
    counts = f"{pattern.leads:,} of {found.count:,} {medium}"
    if medium == "texts":
        return f"{subject} most on “{pattern.name}”, one of the deciding words in {counts}."
    # Only a specific concept stands out without being needed, so the class has a name.
    subject = f"{subject} most on" if is_needed(pattern) else f"The answer “{found.name}” goes with"
    where = such_as(pattern.name, pattern.examples, model)
    return f"{subject} one kind of region{where}: it is the strongest evidence in {counts}."


def _some_words(found: ClassFindings, patterns: list[Pattern]) -> str:
    """A text may have several deciding words, so their counts are not added up."""
    answer, named = f" for “{found.name}”" * bool(found.name), patterns[:_NAMED]
    words = listing([f"“{pattern.name}”" for pattern in named])
    most, fewest, total = named[0].leads, named[-1].leads, f"of {found.count:,} texts"
    if len(patterns) == 1:
        return f"Only {words} stands out{answer}, and it helps to decide just {most:,} {total}."
    counts = f"{fewest:,} to {most:,}" if fewest < most else f"{most:,}"
    among = ", among them" if len(named) < len(patterns) else ":"
    return f"Several words stand out{answer}{among} {words}. Each helps to decide {counts} {total}."


def _some_concepts(found: ClassFindings, patterns: list[Pattern], model: ModelFindings) -> str:
    where = such_as(patterns[0].name, patterns[0].examples, model)
    answer = f" for “{found.name}”" * bool(found.name) + where
    counts = f"{sum(pattern.leads for pattern in patterns):,} of {found.count:,} photos"
    if len(patterns) == 1:
        return (
            f"One kind of region stands out{answer}, but it is the strongest evidence in just "
            f"{counts}."
        )
    return (
        f"Several kinds of region stand out{answer}: between them, they are the strongest evidence "
        f"in {counts}."
    )
