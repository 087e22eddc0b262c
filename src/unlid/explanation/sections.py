"""The tables and charts that explanations share, whatever their features are."""

from collections.abc import Sequence

from unlid.explanation.core.checks import NOTICEABLE_RATIO, fall
from unlid.explanation.result import Checks, Explanation, Feature, Meaning
from unlid.explanation.view import Vocabulary, capitalised, quoted
from unlid.report.blocks import (
    Bar,
    Block,
    Charts,
    Column,
    Folded,
    Paragraph,
    RatioChart,
    Section,
    Shares,
    Table,
    Tag,
)
from unlid.report.colours import Tone
from unlid.report.numbers import amount, rounded_percent, signed, whole_percent
from unlid.report.plots import Axis, Line, LineChart

_FIGURES = 3  # In a row of the main table.
_NEAR_END, _MOST_DECIMALS = 0.001, 4
_BOUNDS = rounded_percent(0, _MOST_DECIMALS), rounded_percent(1, _MOST_DECIMALS)
_FLAT = 0.01  # Curves that stay within this share of their height show nothing.

_MEANINGS: dict[Meaning, Tag] = {
    "specific": Tag("Counts for it", "for"),
    "shared": Tag("Counts for it, and for other classes", "for"),
    "repeated": Tag("Counts for it, but is hardly missed", "for"),
    "mixed": Tag("Mixed: it depends on the rest", "neutral"),
    "against": Tag("Counts against it", "against"),
    "neutral": Tag("Little changes without it", "neutral"),
}
# A blur leaves a patch of colour in place, so it does not show what happens without the region.
_MEANINGS_OF_A_BLUR: dict[Meaning, Tag] = _MEANINGS | {
    "repeated": Tag("Counts for it, though a blur changes little", "for"),
    "neutral": Tag("A blur changes little", "neutral"),
}


class Sections:
    """Puts one explanation's figures into report blocks."""

    def __init__(self, result: Explanation, features: Sequence[Feature], words: Vocabulary) -> None:
        self.result, self.features, self.words = result, features, words
        self.target = quoted(result.target)

    def notes(self) -> list[str]:
        checks = self.result.checks
        warning = f"The order of the {self.words.feature}s is no better than chance."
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
                rounded_percent(score.probability),
                tones.get(score.index, "neutral"),
            )
            for score in result.top_classes
        ]
        return Section("", [Shares("Top classes", bars)])

    def columns(self, *, size: bool = True) -> list[Column]:
        """Up to three figures and a meaning, for a table with a row for each feature."""
        features, removed = self.features, self.words.removed
        without = self._probabilities(f"If {removed}", "probability", self.result.probability)
        is_saturated = without and len({*without.cells}) == 1 and without.cells[0] in _BOUNDS
        if is_saturated and any(feature.meaning != "neutral" for feature in features):
            without = self._influence()
        measured = [
            Column("Size", [whole_percent(row.share) for row in features], True) if size else None,
            without,
            self._rival(),
            self._probabilities("If alone", "probability_alone"),
        ]
        meanings = Column("Meaning", [*map(self._tag, features)])
        return [*[*filter(None, measured)][:_FIGURES], meanings]

    def _rival(self) -> Column | None:
        if not (rival := self.result.rival):
            return None
        title = f"{quoted(_clipped(rival.name))} if {self.words.removed}"
        return self._probabilities(title, "rival_probability", rival.probability)

    def _probabilities(self, title: str, field: str, whole: float = 0.5) -> Column | None:
        """Where the `whole` input's probability is near an end, changes show in more decimals."""
        values = [getattr(feature, field) for feature in self.features]
        places = 2 if _NEAR_END < whole < 1 - _NEAR_END else _MOST_DECIMALS
        if None in values:
            return None
        return Column(title, [rounded_percent(value, places) for value in values], True)

    def _influence(self) -> Column:
        return Column("Influence", [signed(feature.influence) for feature in self.features], True)

    def _tag(self, feature: Feature) -> Tag:
        tags = _MEANINGS_OF_A_BLUR if self.words.removed == "blurred" else _MEANINGS
        tag, against = tags[meaning_of(feature, self.result)], self.result.against
        if against is None or tag.tone == "neutral":
            return tag
        return Tag(
            f"Favours {self.target if tag.tone == 'for' else quoted(against.name)}", tag.tone
        )

    def indices(self) -> Section:
        """Influence and EBANO's indices. They are folded away, unless they are the result."""
        words, features = self.words, self.features
        names = [capitalised(words.name([place])) for place in range(len(features))]
        if names[0] != capitalised(f"{words.feature} 1"):  # The charts go by number.
            names = [f"{place} {name}" for place, name in enumerate(names, 1)]
        columns = [
            Column(capitalised(words.feature), names),
            self._influence(),
            Column("IR", [_ratio(feature.ir) for feature in features], True),
            Column("IRP", [_ratio(feature.irp) for feature in features], True),
            Column("nPIR", [signed(feature.npir) for feature in features], True, True),
        ]
        meaning = (
            f"Influence is what a {words.feature} adds to the log-odds of {self.target}. IR is "
            f"that class's probability before {words.removing} the {words.feature}, over its "
            "probability after: above 1, it supports the class. IRP is that IR over the mean IR of "
            "all classes, weighted by their probabilities: below 1, it matters even more to other "
            "classes."
        )
        if features[0].npirp is not None:
            columns.append(Column("nPIRP", [*map(_npirp, features)], True, True))
            meaning += (
                " nPIR and nPIRP are their forms from −1 to 1; nPIRP needs an IR away from 1."
            )
        blocks: list[Block] = [Paragraph(meaning), Table(columns)]
        if charts := [*filter(None, [self._ratios("IR", "ir"), self._ratios("IRP", "irp")])]:
            blocks.append(Charts(charts))
        title = "Influence, IR and IRP"
        if features[0].probability_alone is None:  # The paper's method.
            return Section(title, blocks)
        return Section("", [Folded(title, blocks)], detail=True)

    def _ratios(self, title: str, field: str) -> RatioChart | None:
        values = [getattr(feature, field) for feature in self.features]
        bars = [Bar(str(at), value, tone=_side_of_one(value)) for at, value in enumerate(values, 1)]
        is_empty = all(bar.tone == "neutral" for bar in bars)
        return None if is_empty else RatioChart(title, capitalised(self.words.feature), bars)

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
        heights = [*curves.insertion, *curves.deletion]
        if max(heights) - min(heights) <= _FLAT * max(heights):
            flat = f"However much of the {whole} is taken away, {measure} hardly moves."
            return Section("Can it be trusted?", [Paragraph(flat)])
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


def meaning_of(feature: Feature, result: Explanation) -> Meaning:
    """Its meaning, which in a result of format 1 may go against a move of a few points."""
    moved = 0 if result.against else fall(result.probability, feature.probability)
    if feature.meaning == "neutral" and moved:
        return "specific" if moved > 0 else "against"
    side = {"for": 1, "against": -1}.get(_MEANINGS[feature.meaning].tone, 0)
    return "mixed" if side * moved < 0 else feature.meaning


def _npirp(feature: Feature) -> str:
    """Where nothing moves, it is the ratio of two specks, and mostly ±1."""
    is_moved = feature.meaning != "neutral" and _side_of_one(feature.ir) != "neutral"
    return signed(feature.npirp or 0) if is_moved else "–"


def _ratio(value: float) -> str:
    """A probability of 0 is stored as a tiny one, whose digits mean nothing."""
    if not 1e-30 <= value <= 1e30:
        return ">1e+30" if value > 1 else "<1e-30"
    return f"{value:.2f}" if 0.1 <= value < 10 else amount(value)


def _side_of_one(ratio: float) -> Tone:
    if 1 / NOTICEABLE_RATIO <= ratio <= NOTICEABLE_RATIO:
        return "neutral"
    return "for" if ratio > 1 else "against"


def _clipped(name: str) -> str:
    return name if len(name) <= 14 else f"{name[:13]}…"
