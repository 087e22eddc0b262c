"""A picture's headline and summary. Each claim is a statement, a cue or a figure of the table."""

import numpy as np

from unlid.explanation.core.checks import ENOUGH_SHARE
from unlid.explanation.image.result import Cue, ImageExplanation, ImageStatement, Part
from unlid.explanation.image.wording import (
    A_PART,
    answer,
    area,
    changed,
    changed_part,
    cue_place,
    outcomes_of,
    overturned,
    preferred_then,
    removed,
)
from unlid.explanation.result import ClassScore
from unlid.explanation.sections import meaning_of
from unlid.explanation.targets.figures import SUPPORTING
from unlid.explanation.view import also_said, capitalised, quoted
from unlid.report.numbers import listing, rounded_percent, whole_percent

_COUNTS = {2: "either of two", 3: "any of three", 4: "any of four"}
_NO_CHANCE = 0.01
_CROPPED = 0.5  # Of the photo. The usual centre crop of an ordinary photo keeps more.
_NOTHING = "Nothing stands out."


def is_enough(result: ImageExplanation, statement: ImageStatement) -> bool:
    """In a result of format 1, a set may keep the class at a fraction of its probability."""
    return statement.probability >= ENOUGH_SHARE * result.probability


class Finding:
    """The sentences at the top of a picture's report.

    Attributes:
        headline, summary: As in `Report`.
        mask: The pixels that the headline points at.
    """

    def __init__(self, result: ImageExplanation) -> None:
        self._result, self._checks = result, result.checks and result.checks.narrowest()
        self._target = quoted(result.target)
        self._cues = [cue for cue in result.cues if cue.matters]
        self._told: list[object] = []
        self.mask = result.mask_of(())
        self.headline = self._contest() if result.rival or not result.predicted else self._winner()
        self.headline += also_said(result) + self._crop()
        self.summary = self._summary()

    def _winner(self) -> str:
        result, checks = self._result, self._checks
        says = f"The model says {quoted(result.target, result.probability)}"
        if checks is None:
            return f"{says}. {self._unchecked()}"
        if (runner_up := result.contender) and result.cues:  # Format 1 has no contrast.
            other = quoted(runner_up.name, runner_up.probability)
            return f"{says}, with {other} close behind. {self._close_call(runner_up)}"
        alternatives = self._alternatives()
        # Darkness wipes out unlike things alike, which are then the better reason.
        if self._cues and not (alternatives and self._cues[-1].name == "brightness"):
            return f"{says} because of {self._because_of(self._cues)}."
        if alternatives:
            self.mask = np.any([*map(result.mask_of, checks.alternatives)], 0)
            return f"{says}. {alternatives}"
        decisive, enough = checks.decisive, checks.enough
        if decisive and decisive.share <= A_PART and not checks.fragile and self._backs(decisive):
            place = area(result, self._point_at(decisive))
            return f"{says} because of {place}: {self._without(decisive)}."
        if enough and not enough.features:
            return f"{says}, but it says so for a blank picture too. {_NOTHING}"
        # Format 1 did not compare the set with its bare outline.
        is_telling = enough and (enough.outcomes or checks.curves.insertion[0] < 0.5)
        is_telling = enough and is_telling and is_enough(result, enough)
        if enough and enough.share <= A_PART and is_telling and self._backs(enough):
            place = area(result, self._point_at(enough))
            verb = "are" if place.plural else "is"
            return f"{says}. {capitalised(str(place))} {verb} enough for that."
        return f"{says}. {_NOTHING}"

    def _close_call(self, runner_up: ClassScore) -> str:
        for cue in self._cues:
            if (cue.local or cue).says.index == runner_up.index:
                return f"What sets them apart is {self._because_of([cue])}."
        if self._checks and self._checks.fragile:
            return "Little sets them apart."
        return self._contrast() or "No part was found that sets them apart."

    def _contest(self) -> str:
        """For a target that lost, or one that is compared with another class."""
        result, rival, checks = self._result, self._result.rival, self._checks
        target = quoted(result.target, result.probability)
        if result.against and max(result.probability, result.against.probability) < _NO_CHANCE:
            other = quoted(result.against.name, result.against.probability)
            return f"The model gives almost no chance to either {target} or {other}."
        if rival is None:
            opening = f"The model does not say {target}."
        elif result.against is None:
            opening = f"The model says {quoted(rival.name, rival.probability)}, not {target}."
        else:
            pair = [target, quoted(rival.name, rival.probability)]
            first, second = pair if result.probability >= rival.probability else pair[::-1]
            opening = f"The model prefers {first} to {second}."
        if checks is None:
            unchecked = self._misleading() or "No single region accounts for that."
            return f"{opening} {unchecked}"
        opening_why = f"{opening} What {'sets them apart' if rival else 'stops it'} is"
        if self._cues:
            return f"{opening_why} {self._because_of(self._cues)}."
        decisive = checks.decisive
        if decisive and result.against is None and decisive.share <= A_PART:
            place = area(result, self._point_at(decisive))
            return f"{opening_why} {place}: {self._without(decisive)}."
        sentence = self._contrast() or self._misleading()
        return f"{opening} {sentence or 'No part was found that accounts for that.'}"

    def _crop(self) -> str:
        left, top, right, bottom = self._result.box
        seen = (right - left) * (bottom - top)
        return f" The model sees only {whole_percent(seen)} of this picture." * (seen < _CROPPED)

    def _because_of(self, cues: list[Cue]) -> str:
        """Such as "the colour of the area in the centre: with that area in grey, it says …"."""
        self._told += cues
        result, outcomes = self._result, [cue.local or cue for cue in cues]
        (place, outlined), part = cue_place(result, cues[0]), changed_part(result, cues[0])
        self._point_at(outlined)
        reason = f"the {listing([cue.name for cue in cues])} of {place}"
        if len(cues) > 2:
            return f"{reason}: with any one of them changed, {overturned(result, outcomes)}"
        hows = [changed(outcome.change, part) for outcome in outcomes]
        thens = [overturned(result, [outcome]) for outcome in outcomes]
        if len({*thens}) == 1:
            return f"{reason}: {', or '.join(hows)}, {thens[0]}"
        return f"{reason}: {hows[0]}, {thens[0]}; {hows[1]}, {thens[1]}"

    def _contrast(self) -> str | None:
        result, contrast = self._result, self._checks and self._checks.contrast
        if not contrast:
            return None
        place = area(result, self._point_at(contrast))
        how = removed(result, contrast)
        return f"What sets them apart is {place}: {how}, {preferred_then(result)}."

    def _alternatives(self) -> str | None:
        result, alternatives = self._result, self._checks.alternatives if self._checks else ()
        decisive = self._checks and self._checks.decisive
        if decisive and len(decisive.features) == 1:
            return None
        named = {area(result, statement).where: statement for statement in alternatives}
        if len(named) < 2 or len(named) < len(alternatives):  # Parts of one thing.
            return None
        places = f"{'; '.join(named)}; there may be more"
        return f"No single part is needed: {_COUNTS[len(named)]} is enough ({places})."

    def _backs(self, statement: ImageStatement) -> bool:
        """Whether no row of the table goes against it."""
        rows = [self._result.features[place] for place in statement.features]
        meanings = {meaning_of(row, self._result) for row in rows}
        return "against" not in meanings and (len(rows) > 1 or "mixed" not in meanings)

    def _point_at(self, part: Part) -> Part:
        self._told.append(part)
        self.mask = self._result.mask_of(part)
        return part

    def _without(self, statement: ImageStatement) -> str:
        then = answer(self._result, outcomes_of(statement, "blur"))
        return f"{removed(self._result, statement)}, {then}"

    def _misleading(self) -> str | None:
        result = self._result
        if not result.misleading or not result.rival:
            return None
        worst = result.features[result.misleading[0]]
        if worst.probability < _NO_CHANCE:
            return None
        place = area(result, self._point_at(result.misleading[:1]))
        return (
            f"Blurring {place} takes {self._target} to "
            f"{rounded_percent(worst.probability)} and {quoted(result.rival.name)} to "
            f"{rounded_percent(worst.rival_probability or 0)}."
        )

    def _unchecked(self) -> str:
        """What the table alone shows: the region that is missed most, or the first one alone."""
        result, regions = self._result, self._result.features
        if (missed := self._most_missed()) is not None:
            left = rounded_percent(regions[missed].probability)
            return f"Blurring {area(result, self._point_at([missed]))} leaves {left}."
        alone = regions[0].probability_alone or 0
        is_evidence = regions[0].share <= A_PART and meaning_of(regions[0], result) in SUPPORTING
        if is_evidence and alone and alone >= ENOUGH_SHARE * result.probability:
            place = area(result, self._point_at([0]))
            return f"Shown only {place}, it gives {rounded_percent(alone)}."
        return "No single region decides that."

    def _most_missed(self) -> int | None:
        """The region whose blurring takes most of the probability, whatever other fills do."""
        result, regions = self._result, self._result.features
        small = [at for at, region in enumerate(regions) if region.share <= A_PART]
        missed = min(small, key=lambda at: regions[at].probability, default=None)
        if missed is None or regions[missed].probability >= ENOUGH_SHARE * result.probability:
            return None
        return missed

    def _summary(self) -> list[str]:
        result = self._result
        if self._checks is None:
            return ["The checks and the cues were skipped."]
        sentences = self._support() if result.predicted and not result.against else []
        for cue in (cue for cue in self._cues if cue not in self._told):
            sentences.append(f"{capitalised(changed(cue.change))}, {overturned(result, [cue])}.")
        return [*sentences, *self._other_object()]

    def _support(self) -> list[str]:
        """The statements that the headline has left out."""
        assert self._checks
        result, checks, sentences = self._result, self._checks, []
        enough, decisive, blank = checks.enough, checks.decisive, checks.curves.insertion[0]
        if blank >= 0.5 and "blank" not in self.headline:
            sentences.append(f"A blank picture gets {quoted(result.target, blank)} too.")
        elif alternatives := self._alternatives():
            sentences += [alternatives] * (alternatives not in self.headline)
        elif enough and enough.share > A_PART and is_enough(result, enough):
            size = whole_percent(enough.share)
            sentences.append(f"The smallest part found that is enough is {size} of the picture.")
        elif enough and enough.features and is_enough(result, enough) and enough not in self._told:
            place = area(result, enough)
            sentences.append(
                f"{capitalised(str(place))} ({whole_percent(enough.share)} of the picture) "
                f"{'are' if place.plural else 'is'} enough for {self._target}."
            )
        has_small_removal = decisive and decisive.share <= A_PART
        if not (checks.fragile or has_small_removal) and (at := self._most_missed()) is not None:
            region = result.features[at]
            part = f"{area(result, [at])} ({whole_percent(region.share)} of the picture)"
            sentences.append(f"Blurring {part} leaves {rounded_percent(region.probability)}.")
        if checks.fragile:
            sentences.append("The answer is fragile: it changes without the weakest regions too.")
        elif decisive and decisive.share > A_PART:
            size = f"{whole_percent(decisive.share)} of the picture"
            fills = " on two unlike fills" * bool(decisive.outcomes)
            sentences.append(f"The smallest removal found to change the answer{fills} is {size}.")
        elif decisive and decisive not in self._told:
            size = whole_percent(decisive.share)
            part = f"{area(result, decisive)} ({size} of the picture)"
            then = answer(result, outcomes_of(decisive, "blur"))
            sentences.append(f"{capitalised(removed(result, decisive, part))}, {then}.")
        return sentences

    def _other_object(self) -> list[str]:
        regions = self._result.features
        named = [(at, region.says_alone) for at, region in enumerate(regions) if region.says_alone]
        if not named:
            return []
        place, says = max(named, key=lambda pair: pair[1].probability)
        where = area(self._result, [place])
        return [f"Shown only {where}, it says {quoted(says.name, says.probability)}."]
