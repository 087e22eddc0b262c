"""The words that explanations share, whatever their features are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from unlid.explanation.core.checks import NOTICEABLE
from unlid.explanation.result import Explanation
from unlid.report.numbers import listing, rounded_percent


@dataclass(frozen=True)
class Vocabulary:
    """How one kind of explanation speaks of its parts."""

    whole: str  # "picture"
    feature: str  # "region"
    removing: str  # "blurring"
    removed: str  # "blurred"
    removal: str  # "blurring", as a noun
    name: Callable[[Sequence[int]], str]  # (0, 2) becomes "regions 1 and 3".
    plural: bool = False  # Whether one feature's name is a plural, as "the nouns" is.


def quoted(name: str, probability: float | None = None) -> str:
    return f"“{name}”" if probability is None else f"“{name}” ({rounded_percent(probability)})"


def tint_ends(result: Explanation) -> tuple[str, str]:
    """What the two ends of the colour scale mean."""
    target, against = quoted(result.target), result.against
    return f"For {quoted(against.name)}" if against else f"Against {target}", f"For {target}"


def strengths(influences: Sequence[float]) -> list[float]:
    """Tints from −1 to 1. Where nothing matters, even the strongest stays pale."""
    full = max(*map(abs, influences), 4 * NOTICEABLE)
    return [float(influence / full) for influence in influences]


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def also_said(result: Explanation, *, figures: bool = True) -> str:
    """A sentence on the model's answers that a headline has not named, to follow it."""
    named = (result.target_index, result.against and result.against.index)
    is_multi_label = result.model.head == "multi-label"
    if is_multi_label:
        answers = [score for score in result.top_classes if score.probability >= 0.5]
    else:
        answers = [result.top_classes[0]] if result.against else []
    others = [
        quoted(score.name, score.probability if figures else None)
        for score in answers
        if score.index not in named
    ]
    if not others:
        return ""
    if not is_multi_label:
        return f" Its first choice is {others[0]}."
    return (
        f" It {'also ' * result.predicted}says {listing(others[:3] + ['more'] * bool(others[3:]))}."
    )
