"""The sentences below a text's headline: the summary, and the two checked statements."""

from unlid.explanation.core.checks import ENOUGH_SHARE
from unlid.explanation.result import Statement
from unlid.explanation.text.evidence import all_count_alike, is_arbitrary, strongest
from unlid.explanation.text.result import TextExplanation
from unlid.explanation.view import Vocabulary, capitalised, quoted
from unlid.report.numbers import rounded_percent, whole_percent


def summary(result: TextExplanation, words: Vocabulary) -> list[str]:
    sentences, target = [], quoted(result.target)
    if result.misleading and result.rival:
        worst = result.features[result.misleading[0]]
        sentences.append(
            f"{capitalised(words.removing)} {words.name(result.misleading[:1])} takes {target} to "
            f"{rounded_percent(worst.probability)} and {quoted(result.rival.name)} to "
            f"{rounded_percent(worst.rival_probability or 0)}."
        )
    if all_count_alike(result):
        return [*sentences, "The model seems to go by the length of the text."]
    if (place := strongest(result)) is None:
        return [*sentences, f"No listed {words.feature} by itself does much for {target} here."]
    if is_arbitrary(result, [place]):
        return [*sentences, f"Most of the listed {words.feature}s give {target} by themselves."]
    top = result.features[place]
    sentences.append(
        f"The strongest evidence for {target} is {words.name([place])}: {words.removing} that "
        f"leaves {rounded_percent(top.probability)}, and that alone gives "
        f"{rounded_percent(top.probability_alone or 0)}."
    )
    return sentences


def enough(
    result: TextExplanation, statement: Statement | None, words: Vocabulary
) -> tuple[str, str]:
    """A title and a sentence."""
    if statement is None:
        return (
            "No part was found to be enough.",
            f"No set of {words.feature}s short of the whole text was found that makes the model "
            f"say {quoted(result.target)}, with at least half of its probability.",
        )
    answer = f"the model says {quoted(result.target, statement.probability)}."
    if not statement.features:
        return f"An empty text is {quoted(result.target)} too.", f"Shown nothing at all, {answer}"
    is_plural = len(statement.features) > 1 or words.plural
    claim = "are enough" if is_plural else "is enough"
    if statement.probability < ENOUGH_SHARE * result.probability:  # Format 1 asked less.
        claim = f"keep{'s' * (not is_plural)} the answer, but weakly"
    return (
        f"{capitalised(words.name(statement.features))} {claim}.",
        f"That is {whole_percent(statement.share)} of the text. Shown nothing else, {answer}",
    )


def decisive(
    result: TextExplanation, statement: Statement | None, words: Vocabulary
) -> tuple[str, str]:
    """A title and a sentence."""
    target = quoted(result.target)
    if statement is None:
        aim, change = ("change the answer", "stop saying")
        if not result.predicted:
            aim, change = f"give {target}", "say"
        return (
            f"No {words.removal} was found to {aim}.",
            f"No set of {words.feature}s was found whose {words.removal} makes the model "
            f"{change} {target}.",
        )
    outcome = f"it no longer says {target}" if result.predicted else f"it says {target}"
    figures = f"{target} goes to {rounded_percent(statement.probability)}"
    if result.predicted and result.model.head != "multi-label":
        other = quoted(statement.says.name)
        outcome = f"it says {other}"
        figures += f" and {other} to {rounded_percent(statement.says.probability)}"
    return (
        f"Without {words.name(statement.features)} {outcome}.",
        f"With that {whole_percent(statement.share)} of the text {words.removed}, {figures}.",
    )
