"""A text's headline. Each claim in it is a checked statement or a figure of the table."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from unlid.explanation.core.checks import ENOUGH_SHARE, NOTICEABLE, PLAIN_MOVE
from unlid.explanation.result import ClassScore, Meaning, Statement, leading
from unlid.explanation.sections import meaning_of
from unlid.explanation.targets.figures import SUPPORTING
from unlid.explanation.text.evidence import (
    all_count_alike,
    enough_bar,
    is_arbitrary,
    is_function_word,
    is_pause,
    stands_out,
    was_cut_short,
)
from unlid.explanation.text.names import is_passage, most_named, vocabulary
from unlid.explanation.text.result import TextExplanation
from unlid.explanation.view import also_said, capitalised, quoted
from unlid.report.numbers import rounded_percent, whole_percent

_UNMOVED = 0.01  # A probability that the whole text raises by less does not rest on it.
_MOST_OF_IT = 0.6  # Removing more of a text shows what the model makes of nothing, not a reason.
_UNPRUNED = 0.25  # A larger set in which no word was shown to be needed may hide a simple reason.
_SURER = 2.0  # Log-odds that are worth naming, even where the probability hardly shows them.
_MANIFOLD = 3  # A small probability that changes by a lesser factor has moved by a trifle.
_EXAMPLES = 3
_ONLY_SCORES = "shown are its scores'"  # In the note on a model that gives no probabilities.


def headline(result: TextExplanation) -> str:
    return _Headline(result).text()


class _Headline:
    """The answer, then the first of its reasons that there is evidence for."""

    def __init__(self, result: TextExplanation) -> None:
        self.result, self.words, self.target = result, vocabulary(result), quoted(result.target)
        self.meanings = [meaning_of(feature, result) for feature in result.features]
        against = result.against
        self.has_figures = not any(_ONLY_SCORES in note for note in result.notes)
        self.is_ahead = result.probability >= against.probability if against else result.predicted

    def text(self) -> str:
        is_next_word = self.result.model.head == "next-word"
        subject = "For the next word, the model" if is_next_word else "The model"
        reasons = [self._decisive, self._misleading]
        if self.is_ahead and self.result.against:
            reasons = [self._decisive, self._contrast]
        elif self.is_ahead:
            reasons = [self._decisive, self._empty, self._needed, self._enough, self._helping]
        if all_count_alike(self.result):
            reasons = [lambda: ". Nothing stands out: one word does as much as another."]
        reason = next(filter(None, (why() for why in reasons)), None) or self._nothing()
        others = also_said(self.result, figures=self.has_figures)
        return f"{subject} {self._answer()}{reason}{others}"

    def _answer(self) -> str:
        result = self.result
        target = self._scored(ClassScore(result.target_index, result.target, result.probability))
        if result.rival is None and not result.predicted:
            return f"does not say {target}"
        if result.rival is None:
            close = result.contender if self.has_figures else None
            return f"says {target}" + (f" rather than {self._scored(close)}" if close else "")
        rival = self._scored(result.rival)
        if result.against is None:
            return f"says {rival} rather than {target}"
        first, second = (target, rival)[:: 1 if self.is_ahead else -1]
        return f"prefers {first} to {second}"

    def _nothing(self) -> str:
        result = self.result
        is_unmoved = abs(result.probability - (result.probability_empty or 0)) < _UNMOVED
        if is_unmoved or not was_cut_short(result):
            return ". Nothing stands out as the reason."
        if result.settings.effort == "thorough":
            return ". No reason was found, but the text is too long to rule one out."
        return ". No reason was found at this effort: try “thorough”."

    def _decisive(self) -> str | None:
        """The words without which the answer is another."""
        result = self.result
        statement = result.checks.decisive if result.checks else None
        if statement is None or not self._settles(statement):
            return None
        places, outcome = self._strongest_first(statement.features), self._outcome(statement)
        if len(places) > most_named(result, places) or not self._is_pruned(statement):
            return self._many(statement, places, outcome)
        is_long = len(places) > 2 or any(is_passage(result, result.parts[at]) for at in places)
        if is_long and statement.share > _MOST_OF_IT:
            return None
        name = self.words.name(places)
        if any(map(self._is_opposed, places)):
            return f". {capitalised(self._without(name))} {outcome}."
        if len(places) > 1 and self.is_ahead and set(places) <= set(self._each_enough()):
            each, every = ("either", "both") if len(places) == 2 else ("any one", "all of them")
            return f" because of {name}: {each} is enough, and {self._without(every)} {outcome}."
        return f" because of {name}: {self._without(self._pronoun(places))} {outcome}."

    def _is_pruned(self, statement: Statement) -> bool:
        """Whether each of its parts was shown to be needed. The checks prune no larger set."""
        return len(statement.features) <= len(self.meanings)

    def _settles(self, statement: Statement) -> bool:
        """Whether the statement is about the choice that was asked for."""
        result, against = self.result, self.result.against
        if against is None:
            return True
        if result.model.head == "multi-label" or self.is_ahead != result.predicted:
            return False
        return not self.is_ahead or statement.says.index == against.index

    def _outcome(self, statement: Statement) -> str:
        if self.result.model.head != "multi-label":
            return f"it says {quoted(statement.says.name)}"
        return "it does not" if self.result.predicted else "it does"

    def _many(self, statement: Statement, places: Sequence[int], outcome: str) -> str | None:
        result = self.result
        most = _MOST_OF_IT if self._is_pruned(statement) else _UNPRUNED
        own_side = SUPPORTING if self.is_ahead else ("against",)
        examples = [
            place
            for place in places
            if place < len(self.meanings)
            and self.meanings[place] in own_side
            and not is_passage(result, result.parts[place])
            and any(map(str.isalnum, result.parts[place].name))
        ]
        is_chance = self.is_ahead and result.checks and not result.checks.curves.beats_chance
        if statement.share > most or is_chance or not examples:
            return None
        such = f", such as {self._few(examples)}"
        without = self._without(f"that {whole_percent(statement.share)} of the text")
        return f" because of many {self.words.feature}s together{such}: {without} {outcome}."

    def _empty(self) -> str | None:
        empty, probability = self.result.probability_empty or 0, self.result.probability
        if empty <= 0.5 or probability - empty >= _UNMOVED:
            return None
        lead = ", but" if set(self.meanings) & set(SUPPORTING) else ". Nothing stands out:"
        if not self.has_figures:
            return f"{lead} it says that of an empty text too.{self._surer()}"
        figure = rounded_percent(empty)
        gives = f"even more, {figure}" if empty - probability > _UNMOVED else f"{figure} too"
        return f"{lead} it gives an empty text {gives}.{self._surer()}"

    def _surer(self) -> str:
        """Strong evidence for an answer that the model would have given anyway."""
        result = self.result
        places = [
            place
            for place in leading(result.features)
            if self.meanings[place] in SUPPORTING and result.features[place].influence >= _SURER
        ]
        if not places:
            return ""
        after = result.features[places[0]].probability
        odds = logit(np.clip([result.probability, after], 1e-15, 1 - 1e-15))
        if odds[0] - odds[1] < _SURER or rounded_percent(after) == rounded_percent(
            result.probability
        ):
            return f" The strongest evidence is {self._few(places)}."
        return f" It is surer because of {self._moves(places[0], 'falls')}"

    def _needed(self) -> str | None:
        """A feature without which half of the probability goes, or half of its lead over 50 %."""
        whole, place = self.result.probability, self._most_missed()
        least = (whole + 0.5) / 2 if whole > 0.5 else ENOUGH_SHARE * whole
        if place is None or self.result.features[place].probability > least:
            return None
        return self._lowers("mainly", place)

    def _enough(self) -> str | None:
        result = self.result
        each = [place for place in self._each_enough() if place in leading(result.features)]
        statement = result.checks.enough if result.checks else None
        if not each and statement and is_function_word(result, statement.features):
            each = [at for at in self._each_enough() if not is_function_word(result, [at])][:1]
        each = [*{result.parts[at].name.casefold(): at for at in reversed(each)}.values()][::-1]
        places = each or (statement.features if statement else ())
        is_default = enough_bar(result) > 0.5  # An empty text has the answer too.
        if not stands_out(result, places) or (is_default and is_function_word(result, places)):
            return None
        if len(each) > 1:
            return f": {self._few(each)} are each enough alone."
        if not 0 < len(places) <= most_named(result, places) or any(map(self._is_opposed, places)):
            return None
        if not each and statement and statement.probability < ENOUGH_SHARE * result.probability:
            return None  # Format 1 asked less of such a set.
        verb = "are" if len(places) > 1 or self.words.plural else "is"
        return f", and {self.words.name(places)} alone {verb} enough for that."

    def _helping(self) -> str | None:
        places = [at for at in leading(self.result.features) if self.meanings[at] == "repeated"]
        place, whole = self._most_missed(pauses=False), self.result.probability
        if place is None and not places:
            place = self._most_missed()
        if place is not None and _is_plain(whole, self.result.features[place].probability):
            return self._lowers("partly", place)
        if not places or is_arbitrary(self.result, places[:1]):
            return None
        if is_passage(self.result, self.result.parts[places[0]]) and was_cut_short(self.result):
            return None
        return (
            f". The strongest evidence is {self._few(places)}, but {self.words.removing} "
            f"{'any one of them' if len(places) > 1 else 'that'} changes little."
        )

    def _contrast(self) -> str | None:
        """What moves the choice between two classes most."""
        result = self.result
        places = [place for place, meaning in enumerate(self.meanings) if meaning in SUPPORTING]
        if not places or result.against is None:
            return None
        rows = [result.features[place] for place in places]
        odds = [_log_ratio(row.probability, row.rival_probability or 0) for row in rows]
        if _log_ratio(result.probability, result.against.probability) - min(odds) > NOTICEABLE:
            return self._sets_apart(places[int(np.argmin(odds))])
        return f". The strongest evidence for that is {self._few(places)}."

    def _misleading(self) -> str | None:
        """What holds the target back most."""
        result, features = self.result, self.result.features
        places = [place for place in result.misleading if not self._is_opposed(place)]
        if result.rival and places:
            return self._sets_apart(places[0])
        places = [place for place, meaning in enumerate(self.meanings) if meaning == "against"]
        place = max(places, key=lambda place: features[place].probability, default=None)
        if place is None or not _is_plain(features[place].probability, result.probability):
            return None
        return f", partly because of {self._moves(place, 'rises')}"

    def _sets_apart(self, place: int) -> str:
        feature, rival = self.result.features[place], self.result.rival
        assert rival
        if not self.has_figures:
            return f". What sets them apart most is {self.words.name([place])}."
        return (
            f". What sets them apart most is {self.words.name([place])}: "
            f"{self._without(self._pronoun([place]))} {self.target} has "
            f"{rounded_percent(feature.probability)} and {quoted(rival.name)} "
            f"{rounded_percent(feature.rival_probability or 0)}."
        )

    def _lowers(self, degree: str, place: int) -> str:
        return f", {degree} because of {self._moves(place, 'falls')}"

    def _moves(self, place: int, way: str) -> str:
        opening = f"{self.words.name([place])}: {self._without(self._pronoun([place]))}"
        if not self.has_figures:
            return f"{opening} the score of {self.target} {way}."
        after = rounded_percent(self.result.features[place].probability)
        return f"{opening} {self.target} {way} to {after}."

    def _scored(self, score: ClassScore) -> str:
        return quoted(score.name, score.probability if self.has_figures else None)

    def _most_missed(self, *, pauses: bool = True) -> int | None:
        """Without `pauses`, a full stop or a comma yields to any word that is evidence."""
        supporting = [at for at, meaning in enumerate(self.meanings) if meaning in SUPPORTING]
        worded = [at for at in supporting if pauses or not is_pause(self.result, at)]
        places = [at for at in worded or supporting if self.meanings[at] != "repeated"]
        return min(places, key=lambda place: self.result.features[place].probability, default=None)

    def _each_enough(self) -> list[int]:
        """The evidence that gives the answer alone, and without which the answer stays."""
        result = self.result
        if result.probability_empty is None:
            return []
        return [
            place
            for place, feature in enumerate(result.features)
            if self.meanings[place] in SUPPORTING
            and feature.probability > 0.5
            and (feature.probability_alone or 0) > enough_bar(result)
        ]

    def _is_opposed(self, place: int) -> bool:
        """Whether its row would contradict calling it a reason for the answer."""
        other_side: tuple[Meaning, ...] = ("against",) if self.is_ahead else SUPPORTING
        return place < len(self.meanings) and self.meanings[place] in ("mixed", *other_side)

    def _strongest_first(self, places: Sequence[int]) -> list[int]:
        count = len(self.meanings)
        listed = [place for place in places if place < count]
        return [*listed[:: 1 if self.is_ahead else -1], *(at for at in places if at >= count)]

    def _few(self, places: Sequence[int]) -> str:
        return self.words.name(places[: min(_EXAMPLES, most_named(self.result, places))])

    def _without(self, what: str) -> str:
        is_removal = self.result.settings.perturbation == "remove"
        return f"without {what}" if is_removal else f"with {what} {self.words.removed}"

    def _pronoun(self, places: Sequence[int]) -> str:
        spans = [span for place in places for span in self.result.parts[place].spans]
        if self.result.words.within(spans).sum() > 1:
            return "those words"
        return "that word" if any(map(str.isalnum, self.result.parts[places[0]].name)) else "that"


def _log_ratio(first: float, second: float) -> float:
    return float(np.log(max(first, 1e-300)) - np.log(max(second, 1e-300)))


def _is_plain(high: float, low: float) -> bool:
    """Whether a change of probability is more than a trifle."""
    return high - low >= PLAIN_MOVE or high > _MANIFOLD * low
