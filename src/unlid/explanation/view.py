"""The sentences and blocks that explanations share, whatever their features are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from unlid.explanation.core.checks import NOTICEABLE
from unlid.explanation.result import Explanation, Feature, Statement, leading
from unlid.report.numbers import percent, rounded_percent, whole_percent

_UNMOVED = 0.01  # A probability that the whole input raises by less does not rest on it.
_MOST_NAMED = 4
_MOST_OF_IT = 0.6  # A share of the input.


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


class Narrator:
    """Puts one explanation into words."""

    def __init__(self, result: Explanation, features: Sequence[Feature], words: Vocabulary) -> None:
        self.result, self.features, self.words = result, features, words
        self.target = quoted(result.target)
        self.leading = leading(features)
        # The paper's method shows no part alone, so it cannot see evidence that is repeated.
        self._only_removes = len(features) > 1 and features[0].probability_alone is None

    def _reason(self) -> str:
        result, words = self.result, self.words
        if not self.leading and self._only_removes:
            return (
                f", and no single {words.feature} is needed: {words.removing} one hardly lowers it."
            )
        if not self.leading:
            return f", but no {words.feature} stands out as the reason."
        empty = result.checks.curves.insertion[0] if result.checks and not result.rival else 0
        if empty > 0.5 and empty - result.probability > _UNMOVED:
            return f", but it gives an empty {words.whole} even more, {percent(empty)}."
        if empty > 0.5 and result.probability - empty < _UNMOVED:
            return f", but it gives an empty {words.whole} {percent(empty)} too."
        share = sum(self.features[place].share for place in self.leading)
        if len(self.leading) <= _MOST_NAMED and (share <= _MOST_OF_IT or words.whole == "text"):
            return f", mainly because of {words.name(self.leading)}."
        if share <= 1 - _MOST_OF_IT:
            return f", on evidence from {len(self.leading)} {words.feature}s of the {words.whole}."
        return f", on evidence from all over the {words.whole}."

    def finding(self) -> str:
        result, words = self.result, self.words
        target, rival = quoted(result.target, result.probability), result.rival
        reason = self._reason()
        if rival is None:
            return (
                f"The model says {target}{reason}"
                if result.predicted
                else f"The model does not say {target}."
            )
        other = quoted(rival.name, rival.probability)
        if result.probability >= rival.probability:
            return f"The model prefers {target} to {other}{reason}"
        outcome = (
            f"says {other}, not {target}"
            if result.against is None
            else f"prefers {other} to {target}"
        )
        misled = (
            f"{capitalised(words.name(result.misleading))} misled it." if result.misleading else ""
        )
        return f"The model {outcome}. {misled}".strip()

    def summary(self) -> list[str]:
        result, words = self.result, self.words
        sentences, answer = [], result.top_classes[0]
        if result.against and answer.index not in (result.target_index, result.against.index):
            sentences.append(f"Its first choice is {quoted(answer.name, answer.probability)}.")
        if result.misleading and result.rival:
            worst = self.features[result.misleading[0]]
            sentences.append(
                f"{capitalised(words.removing)} {words.name(result.misleading[:1])} takes "
                f"{self.target} to {percent(worst.probability)} and {quoted(result.rival.name)} to "
                f"{percent(worst.rival_probability or 0)}."
            )
        elif result.rival and result.rival.probability > result.probability:
            sentences.append(f"No single {words.feature} accounts for the difference.")
        if not self.leading and self._only_removes:
            return [
                *sentences,
                "This method cannot rank evidence that is repeated. The default can.",
            ]
        if not self.leading:
            return [*sentences, f"No {words.feature} is clear evidence for {self.target}."]
        top = self.features[self.leading[0]]
        alone = (
            ""
            if top.probability_alone is None
            else f", and that alone gives {percent(top.probability_alone)}"
        )
        sentences.append(
            f"The strongest evidence for {self.target} is {words.name(self.leading[:1])}, "
            f"{whole_percent(top.share)} of the {words.whole}: {words.removing} that leaves "
            f"{percent(top.probability)}{alone}."
        )
        return sentences

    def enough(self, statement: Statement | None) -> tuple[str, str]:
        """A title and a sentence."""
        words = self.words
        if statement is None:
            return (
                "No part is enough alone.",
                f"No set of {words.feature}s short of the whole {words.whole} was found that makes "
                f"the model say {self.target}.",
            )
        answer = f"the model says {quoted(self.result.target, statement.probability)}."
        if not statement.features:
            return (
                f"It needs no {words.feature}.",
                f"Even for an empty {words.whole}, {answer}",
            )
        verb = "are" if len(statement.features) > 1 or words.plural else "is"
        return (
            f"{capitalised(words.name(statement.features))} {verb} enough.",
            f"That is {whole_percent(statement.share)} of the {words.whole}. Shown "
            f"nothing else, {answer}",
        )

    def decisive(self, statement: Statement | None) -> tuple[str, str]:
        words, result = self.words, self.result
        if statement is None:
            change = "stop saying" if result.predicted else "say"
            return (
                f"No {words.removal} changes the answer."
                if result.predicted
                else f"No {words.removal} gives {self.target}.",
                f"No set of {words.feature}s was found whose {words.removal} makes the model "
                f"{change} {self.target}.",
            )
        outcome = f"it says {self.target}"
        figures = f"{self.target} goes to {percent(statement.probability)}"
        if result.predicted and result.model.head != "multi-label":
            outcome = f"it says {quoted(statement.says.name)}"
            figures += (
                f" and {quoted(statement.says.name)} to {percent(statement.says.probability)}"
            )
        elif result.predicted:
            outcome = f"it no longer says {self.target}"
        return (
            f"Without {words.name(statement.features)} {outcome}.",
            f"With that {whole_percent(statement.share)} of the {words.whole} {words.removed}, "
            f"{figures}.",
        )
