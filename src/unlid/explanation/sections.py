"""The tables and charts that explanations share, whatever their features are."""

from collections.abc import Callable, Sequence

from unlid.explanation.core.checks import NOTICEABLE_RATIO
from unlid.explanation.result import Checks, Explanation, Feature, Meaning
from unlid.explanation.view import Vocabulary, capitalised, quoted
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

_MEANINGS: dict[Meaning, Tag] = {
    "specific": Tag("Evidence for this class alone", "for"),
    "shared": Tag("Evidence shared with other classes", "for"),
    "repeated": Tag("Evidence for it, repeated elsewhere", "for"),
    "mixed": Tag("Mixed: it depends on the rest", "neutral"),
    "against": Tag("Evidence against it", "against"),
    "neutral": Tag("Neutral", "neutral"),
}


class Sections:
    """Puts one explanation's figures into report blocks."""

    def __init__(self, result: Explanation, features: Sequence[Feature], words: Vocabulary) -> None:
        self.result, self.features, self.words = result, features, words
        self.target = quoted(result.target)

    def notes(self) -> list[str]:
        checks = self.result.checks
        warning = "This explanation is no better than chance: do not rely on its ranking."
        return [
            *([warning] if checks and not checks.curves.beats_chance else []),
            *self.result.notes,
        ]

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


def _clipped(name: str) -> str:
    return name if len(name) <= 14 else f"{name[:13]}…"
