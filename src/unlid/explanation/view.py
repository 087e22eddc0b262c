"""The sentences and blocks that explanations share, whatever their features are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from unlid.explanation.core.checks import NOTICEABLE, NOTICEABLE_RATIO
from unlid.explanation.result import Checks, Explanation, Feature, Meaning, Statement, leading
from unlid.report.blocks import (
    Bar,
    Charts,
    Column,
    Paragraph,
    RatioChart,
    Section,
    Shares,
    Tag,
)
from unlid.report.colours import Tone
from unlid.report.numbers import number, percent, signed, whole_percent
from unlid.report.plots import Axis, Line, LineChart

_UNMOVED = 0.01  # A probability that the whole input raises by less does not rest on it.
_MOST_NAMED = 4
_MOST_OF_IT = 0.6  # A share of the input.

_MEANINGS: dict[Meaning, Tag] = {
    "specific": Tag("Evidence for this class alone", "for"),
    "shared": Tag("Evidence shared with other classes", "for"),
    "repeated": Tag("Evidence for it, repeated elsewhere", "for"),
    "mixed": Tag("Mixed: it depends on the rest", "neutral"),
    "against": Tag("Evidence against it", "against"),
    "neutral": Tag("Neutral", "neutral"),
}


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
    return f"“{name}”" if probability is None else f"“{name}” ({percent(probability)})"


def tint_ends(result: Explanation) -> tuple[str, str]:
    """What the two ends of the colour scale mean."""
    target, against = quoted(result.target), result.against
    return f"For {quoted(against.name)}" if against else f"Against {target}", f"For {target}"


def strengths(influences: Sequence[float]) -> list[float]:
    """Tints from −1 to 1. Where nothing matters, even the strongest stays pale."""
    full = max(*map(abs, influences), 4 * NOTICEABLE)
    return [float(influence / full) for influence in influences]


def _clipped(name: str) -> str:
    return name if len(name) <= 14 else f"{name[:13]}…"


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

    def notes(self) -> list[str]:
        checks = self.result.checks
        warning = "This explanation is no better than chance: do not rely on its ranking."
        return [
            *([warning] if checks and not checks.curves.beats_chance else []),
            *self.result.notes,
        ]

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

    def top_classes(self) -> Section:
        result = self.result
        tones: dict[int, Tone] = {result.target_index: "for"}
        if result.rival:
            tones[result.rival.index] = "against"
        bars = [
            Bar(
                score.name,
                score.probability,
                percent(score.probability),
                tones.get(score.index, "neutral"),
            )
            for score in result.top_classes
        ]
        return Section("", [Shares("Top classes", bars)])

    def columns(self) -> list[Column]:
        """What was measured, for a table with a row for each feature."""
        rival, removed = self.result.rival.name if self.result.rival else "", self.words.removed

        def column(
            title: str, field: str, show: Callable[[float], str], detail: bool
        ) -> Column | None:
            values = [getattr(feature, field) for feature in self.features]
            return None if None in values else Column(title, [*map(show, values)], True, detail)

        measured = [
            column("Size", "share", whole_percent, False),
            column("Influence", "influence", signed, False),
            column(f"If {removed}", "probability", percent, False),
            column("If alone", "probability_alone", percent, True),
            column(f"{quoted(_clipped(rival))} if {removed}", "rival_probability", percent, True),
            column("IR", "ir", _ratio, False),
            column("IRP", "irp", _ratio, False),
            column("nPIR", "npir", signed, True),
            column("nPIRP", "npirp", signed, True),
        ]
        meanings = Column("Meaning", [self._tag(feature.meaning) for feature in self.features])
        return [*filter(None, measured), meanings]

    def _tag(self, meaning: Meaning) -> Tag:
        tag, against = _MEANINGS[meaning], self.result.against
        if against is None or tag.tone == "neutral":
            return tag
        return Tag(
            f"Favours {self.target if tag.tone == 'for' else quoted(against.name)}", tag.tone
        )

    def indices(self) -> Section:
        words = self.words

        def chart(title: str, field: str) -> RatioChart:
            values = [getattr(feature, field) for feature in self.features]
            bars = [
                Bar(str(place), value, tone=_side_of_one(value))
                for place, value in enumerate(values, 1)
            ]
            return RatioChart(title, capitalised(words.feature), bars)

        meaning = (
            f"IR is the probability of {self.target} before {words.removing} a {words.feature}, "
            f"over its probability after: above 1, the {words.feature} supports the class. IRP is "
            "that IR over the mean IR of all classes, weighted by their probabilities: below 1, "
            f"the {words.feature} matters even more to other classes."
        )
        charts = [
            chart("IR: influence", "ir"),
            chart("IRP: its precision", "irp"),
        ]
        return Section("IR and IRP", [Paragraph(meaning), Charts(charts)], detail=True)

    def curves(self, checks: Checks) -> Section:
        curves, whole, against = checks.curves, self.words.whole, self.result.against

        def chart(
            title: str, verb: str, ours: Sequence[float], random: Sequence[float]
        ) -> LineChart:
            lines = [
                Line("unlid", curves.shares, ours),
                Line("Random", curves.shares, random, None),
            ]
            return LineChart(title, Axis(f"Share {verb}"), lines)

        measure = f"the probability of {self.target}"
        if against:
            measure = (
                f"the chance of {self.target} in a choice between it and {quoted(against.name)}"
            )
        outcome = (
            f"The ranking {'beats' if curves.beats_chance else 'is no better than'} chance. "
            f"A faithful one makes {measure} rise early as the {whole} is put back, "
            "strongest evidence first, and fall early as it is taken away. The gap between the "
            "areas under the two curves is "
            f"{signed(curves.gap)}; a random order gives {signed(curves.random_gap)}."
        )
        charts = [
            chart("Insertion: higher is better", "kept", curves.insertion, curves.random_insertion),
            chart("Deletion: lower is better", "removed", curves.deletion, curves.random_deletion),
        ]
        return Section("Can it be trusted?", [Paragraph(outcome), Charts(charts)])

    def model_facts(self) -> list[tuple[str, str]]:
        result, model = self.result, self.result.model
        revision = f" ({model.revision[:16]})" if model.revision else ""
        for_checks = f", and {result.checks.passes} for the checks" if result.checks else ""
        return [
            ("Model", f"{model.name}{revision}, with {model.classes:,} classes"),
            ("Outputs", f"Read as {model.outputs} of a {model.head} head"),
            ("Model passes", f"{result.passes} for the ranking{for_checks}"),
            ("Seed", str(result.seed)),
        ]


def _ratio(value: float) -> str:
    """A probability of 0 is stored as a tiny one, whose digits mean nothing."""
    return ">1e+30" if value > 1e30 else "<1e-30" if value < 1e-30 else number(value)


def _side_of_one(ratio: float) -> Tone:
    if 1 / NOTICEABLE_RATIO <= ratio <= NOTICEABLE_RATIO:
        return "neutral"
    return "for" if ratio > 1 else "against"
