"""How the variants of a picture, and the model's answers to them, are put into words."""

from collections.abc import Sequence

from unlid.explanation.image.changes import Change
from unlid.explanation.image.places import Place, place_of
from unlid.explanation.image.result import Cue, ImageExplanation, ImageStatement, Outcome, Part
from unlid.explanation.view import quoted
from unlid.report.numbers import rounded_percent

A_PART = 0.5  # A larger share of the picture is no place to point at.

_WEAK = 0.25  # A most likely class with less than this is hardly an answer.

GROUNDS: dict[Change, str] = {
    "mean colour": "on a plain ground",
    "white": "on white",
    "negative": "on a blurred negative",
}

# Each follows "with".
CHANGED: dict[Change, str] = {
    "grey": "{it} in grey",
    "opposite hues": "{it} in the opposite hues",
    "tinted": "{it} tinted",
    "darker": "{it} a little darker",
    "much darker": "{it} much darker",
    "much lighter": "{it} much lighter",
    "more contrast": "{its} contrast raised",
    "smoothed": "{its} fine detail smoothed away",
    "detail turned": "{its} fine detail turned sideways",
    "detail slanted": "{its} fine detail slanted",
    "hatching": "a fine pattern added to {it}",
    "grain": "grain added to {it}",
    "nudged": "{it} moved by a few pixels",
    "shuffled": "{it} in shuffled patches",
    "warped": "{its} outlines warped",
    "rippled": "{its} outlines rippled",
    "sheared": "{its} outlines sheared",
    "shifted": "{it} shifted and seamed",
    "shifted back": "{it} shifted and seamed",
}


def changed(change: Change, part: str = "the picture") -> str:
    """Such as "with the picture in grey"."""
    return "with " + CHANGED[change].format(it=part, its=f"{part}’{'s' * (part[-1] != 's')}")


def changed_part(result: ImageExplanation, cue: Cue) -> str:
    """What a sentence calls the part in which the cue was last changed, once it has named it."""
    if cue.where == "evidence":
        return "those areas" if area(result, cue).plural else "that area"
    return "the picture" if cue.where == "picture" else "the rest"


def cue_place(result: ImageExplanation, cue: Cue) -> tuple[str, Part]:
    """Where the cue matters, and what to outline for that."""
    if cue.where == "surroundings":
        inside = tuple(at for at in range(len(result.features)) if at not in cue.features)
        return f"everything but {area(result, inside)}", inside
    return str(area(result, cue)) if cue.features else "the picture", cue


def removed(result: ImageExplanation, statement: ImageStatement, part: str = "") -> str:
    """Such as "without it". The fill is named where the statement did not hold for both kinds."""
    part = part or ("them" if area(result, statement).plural else "it")
    if not statement.outcomes:
        return f"with {part} blurred"
    is_general = statement.outcomes[0].change == "blur"
    return f"without {part}" if is_general else f"with {part} painted over"


def area(result: ImageExplanation, part: Part) -> Place:
    return place_of(result.mask_of(part), result.box)


def outcomes_of(statement: ImageStatement, fill: Change) -> tuple[Outcome, ...]:
    """A result of format 1 was checked on one `fill`."""
    return statement.outcomes or (Outcome(fill, statement.probability, statement.says, None),)


def answer(result: ImageExplanation, outcomes: Sequence[Outcome]) -> str:
    """What the model says, in words that hold for all of these changes of its answer."""
    target, said = quoted(result.target), {outcome.says.index for outcome in outcomes}
    if not result.predicted:
        return f"it says {target}"
    is_clear = len(said) == 1 and min(outcome.says.probability for outcome in outcomes) >= _WEAK
    if is_clear and result.model.head != "multi-label":
        return f"it says {quoted(outcomes[0].says.name)}"
    return f"it no longer says {target}"


def overturned(result: ImageExplanation, outcomes: Sequence[Outcome]) -> str:
    """The same for cues, which with `against` overturn the choice between the two."""
    return preferred_then(result) if result.against else answer(result, outcomes)


def span(probabilities: Sequence[float]) -> str:
    """Such as "61% to 88%"."""
    return " to ".join(
        dict.fromkeys(map(rounded_percent, (min(probabilities), max(probabilities))))
    )


def preferred_then(result: ImageExplanation) -> str:
    """Of the target and its contender, the one that trails on the whole picture."""
    other = result.contender
    has_led = other and result.probability >= other.probability
    return f"it prefers {quoted(other.name if other and has_led else result.target)}"
