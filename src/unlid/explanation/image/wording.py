"""How the variants of a picture, and the model's answers to them, are put into words."""

from collections.abc import Sequence

from unlid.explanation.image.changes import Change
from unlid.explanation.image.places import Place, place_of
from unlid.explanation.image.result import ImageExplanation, ImageStatement, Outcome
from unlid.explanation.view import quoted
from unlid.report.numbers import rounded_percent

A_PART = 0.5  # A larger share of the picture is no place to point at.

# Each fits "… it says".
CHANGED: dict[Change, str] = {
    "blur": "blurred",
    "mean colour": "on a plain ground",
    "white": "on white",
    "negative": "on a blurred negative",
    "grey": "in grey",
    "opposite hues": "in the opposite hues",
    "darker": "a little darker",
    "smoothed": "with fine detail smoothed away",
    "detail turned": "with fine detail turned sideways",
    "detail slanted": "with fine detail slanted",
    "hatching": "with a fine pattern added",
    "grain": "with grain added",
    "nudged": "moved by a few pixels",
    "shuffled": "in shuffled patches",
    "warped": "with its outlines warped",
    "rippled": "with its outlines rippled",
    "sheared": "with its outlines sheared",
    "shifted": "shifted, with seams",
    "shifted back": "shifted, with seams",
}


def area(result: ImageExplanation, places: Sequence[int]) -> Place:
    return place_of(result.mask_of(places), result.box)


def outcomes_of(statement: ImageStatement, fill: Change) -> tuple[Outcome, ...]:
    """A result of format 1 was checked on one `fill`."""
    return statement.outcomes or (Outcome(fill, statement.probability, statement.says, None),)


def answer(result: ImageExplanation, outcomes: Sequence[Outcome]) -> str:
    """What the model says, in words that hold for all of these changes of its answer."""
    target, said = quoted(result.target), {outcome.says.index for outcome in outcomes}
    if not result.predicted:
        return f"it says {target}"
    if len(said) == 1 and result.model.head != "multi-label":
        return f"it says {quoted(outcomes[0].says.name)}"
    return f"it no longer says {target}"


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
