"""Testing a picture's regions on the model, in statements that hold on several fills."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.core.checks import NOTICEABLE, sufficiency_test
from unlid.explanation.core.engine import Steps
from unlid.explanation.core.evaluator import Evaluator
from unlid.explanation.image.changes import Change
from unlid.explanation.image.curves import region_curves
from unlid.explanation.image.perturbation import Regions, fill_for
from unlid.explanation.image.regions import neighbours
from unlid.explanation.image.result import ImageChecks, ImageStatement, Outcome
from unlid.explanation.result import Meaning
from unlid.explanation.targets.classes import ClassTarget
from unlid.explanation.targets.figures import class_score
from unlid.models.labels import Labels

# A statement holds on every fill of its kind. The first is the one that the table uses too.
GROUNDS: tuple[Change, ...] = ("mean colour", "white", "negative")
REMOVALS: tuple[Change, ...] = ("blur", "mean colour")

_LIKE_SIZE = 0.75  # The least size of a control, beside the set that it is compared with.
_MOST_ALTERNATIVES = 4
_MOST_CONTRASTED = 0.5  # Of the picture. More than that sets nothing apart.

_Test = Callable[[Floats], Flags]


@dataclass(frozen=True)
class Checker:
    """Measures variants of one picture, whose regions are in the report's order."""

    regions: Evaluator[Regions]
    target: ClassTarget
    labels: Labels
    rival: int | None  # The class that was asked for, the winner, or a close runner-up.

    def outputs(self, kept: Flags, change: Change) -> Steps[Floats]:
        return np.asarray((yield from self.regions.outputs(kept[None], fill_for(change)))[0])

    def outcome(self, kept: Flags, change: Change) -> Steps[Outcome]:
        after, rival = (yield from self.outputs(kept, change)), self.rival
        return Outcome(
            change,
            float(np.exp(after[self.target.index])),
            class_score(int(after.argmax()), self.labels, after),
            None if rival is None else float(np.exp(after[rival])),
        )

    def check(self, meanings: Sequence[Meaning], generator: torch.Generator) -> Steps[ImageChecks]:
        engine = self.regions.engine
        spent, is_against = engine.passes, np.equal(meanings, "against")
        curves = yield from region_curves(self.regions, generator)
        evidence = np.argsort(is_against, kind="stable")
        enough, alternatives = yield from self._enough(evidence, is_against)
        decisive = yield from self._decisive(evidence)
        contrast = yield from self._contrast()
        is_fragile = decisive is not None and (yield from self._is_fragile(decisive))
        return ImageChecks(
            enough=(yield from self._statement(enough, alone=True)),
            decisive=(yield from self._statement(decisive, alone=False)),
            curves=curves,
            passes=engine.passes - spent,
            alternatives=alternatives,
            contrast=(yield from self._statement(contrast, alone=False)),
            fragile=is_fragile,
        )

    def _enough(
        self, order: Integers, is_against: Flags
    ) -> Steps[tuple[Flags | None, tuple[ImageStatement, ...]]]:
        """The smallest set that is enough, and the regions apart that each are, if several are."""
        regions, index = self.regions, self.target.index
        test = yield from sufficiency_test(regions, lambda outputs: np.exp(outputs[..., index]))
        nothing = np.zeros(len(order), bool)
        if (yield from self._holds(nothing, GROUNDS, test)):
            return nothing, ()
        singles: list[Flags] = []
        touching, apart = neighbours(regions.group_ids[regions.features.labels]), ~is_against
        for place, single in enumerate(regions.singles if len(order) > 1 else ()):
            is_tried = apart[place] and len(singles) < _MOST_ALTERNATIVES
            if is_tried and (yield from self._holds(single, GROUNDS, test)):
                singles.append(single)
                apart &= ~touching[place]  # What touches it may be more of the same thing.
        ladder = self._prefixes(order)[:-1]
        found = yield from self._smallest(singles, ladder, GROUNDS, test, alone=True)
        alternatives = []
        for single in singles if len(singles) > 1 else ():
            alternatives.append((yield from self._statement(single, alone=True)))
        return found, tuple(filter(None, alternatives))

    def _decisive(self, evidence: Integers) -> Steps[Flags | None]:
        held = bool(self.target.holds(self.regions.engine.original))
        if not held:  # It is the evidence against that has to go.
            scores = yield from self.regions.without(self.regions.singles)
            evidence = np.argsort(-scores, kind="stable")[
                : np.sum(scores > self.regions.full_score)
            ]
        ladder, holds = self._prefixes(evidence)[: self.regions.listed - 1], self.target.holds
        return (yield from self._removal(ladder, lambda outputs: holds(outputs) != held))

    def _contrast(self) -> Steps[Flags | None]:
        """The smallest set without which the target and its rival change places."""
        regions, index, rival = self.regions, self.target.index, self.rival
        if rival is None:
            return None
        original = regions.engine.original
        side = 1 if original[index] >= original[rival] else -1

        def lead(outputs: Floats) -> Floats:
            return side * (outputs[..., index] - outputs[..., rival])

        losses = lead(original) - lead((yield from regions.outputs(~regions.singles, "removal")))
        order = np.argsort(-losses / regions.shares, kind="stable")[: np.sum(losses > NOTICEABLE)]
        ladder = self._prefixes(order)
        ladder = ladder[ladder @ regions.shares <= _MOST_CONTRASTED]
        return (yield from self._removal(ladder, lambda outputs: lead(outputs) < 0))

    def _removal(self, ladder: Flags, test: _Test) -> Steps[Flags | None]:
        singles, shares = list[Flags](), self.regions.shares
        for single in self.regions.singles[np.argsort(shares, kind="stable")]:
            if (
                not singles
                and not single.all()
                and (yield from self._holds(~single, REMOVALS, test))
            ):
                singles.append(single)
        return (yield from self._smallest(singles, ladder, REMOVALS, test, alone=False))

    def _smallest(
        self,
        found: list[Flags],
        ladder: Flags,
        fills: Sequence[Change],
        test: _Test,
        *,
        alone: bool,
    ) -> Steps[Flags | None]:
        """The first of the growing sets that passes on every fill, or a smaller one in `found`."""
        shares, fills, start = self.regions.shares, list(fills), 0
        best = min(found, key=lambda chosen: float(shares @ chosen), default=None)
        if best is not None:
            ladder = ladder[ladder @ shares < shares @ best - 1e-9]
        kept = ladder if alone else ~ladder
        # The curves have run some of these. No set below one that failed there is tried.
        for step, mask in enumerate(kept):
            if self.regions.is_cached(mask, "background"):
                if test((yield from self.outputs(mask, "mean colour"))):
                    break
                start = step + 1
        for chosen, mask in zip(ladder[start:], kept[start:], strict=True):
            failed = yield from self._failing(mask, fills, test)
            if failed is None:
                return np.asarray(chosen)
            fills.insert(0, fills.pop(fills.index(failed)))  # It is likely to fail again.
        return best

    def _failing(self, kept: Flags, fills: Sequence[Change], test: _Test) -> Steps[Change | None]:
        """The first fill on which the test fails. Those that cost no pass are tried first."""
        for fill in sorted(
            fills, key=lambda fill: not self.regions.is_cached(kept, fill_for(fill))
        ):
            if not test((yield from self.outputs(kept, fill))):
                return fill
        return None

    def _holds(self, kept: Flags, fills: Sequence[Change], test: _Test) -> Steps[bool]:
        return (yield from self._failing(kept, fills, test)) is None

    def _is_fragile(self, decisive: Flags) -> Steps[bool]:
        """Whether the answer also changes without as much of the weakest evidence."""
        shares, holds = self.regions.shares, self.target.holds
        if not holds(self.regions.engine.original):
            return False
        ladder = self._prefixes(np.flatnonzero(~decisive)[::-1])
        if not len(ladder):
            return False
        ratios = ladder @ shares / (shares @ decisive)
        control = ladder[min(int(np.searchsorted(ratios, _LIKE_SIZE)), len(ladder) - 1)]
        return (yield from self._holds(~control, REMOVALS, lambda outputs: ~holds(outputs)))

    def _prefixes(self, order: Integers) -> Flags:
        """Masks of the first region in `order`, of the first two, and so on."""
        return np.asarray(self.regions.singles[order].cumsum(0) > 0)

    def _statement(self, chosen: Flags | None, *, alone: bool) -> Steps[ImageStatement | None]:
        if chosen is None:
            return None
        outcomes = []
        for fill in GROUNDS if alone else REMOVALS:
            outcomes.append((yield from self.outcome(chosen if alone else ~chosen, fill)))
        return ImageStatement(
            features=tuple(np.flatnonzero(chosen).tolist()),
            share=float(self.regions.shares @ chosen),
            probability=outcomes[0].probability,
            says=outcomes[0].says,
            outcomes=tuple(outcomes),
        )
