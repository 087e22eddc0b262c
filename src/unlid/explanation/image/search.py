"""The default method: a budget of passes, spent on a map of evidence and the regions along it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.explanation.core.engine import Engines
from unlid.explanation.image.gradients import PASSES_PER_VARIANT, GradientProbe
from unlid.explanation.image.grids import resize, scaled_grid, smooth, unit
from unlid.explanation.image.paper import Ranking
from unlid.explanation.image.perturbation import FILLS, Perturber
from unlid.explanation.image.regions import WORKING_SIDE, balanced, guided_regions, shares
from unlid.explanation.image.thresholds import ThresholdSearch, Trial
from unlid.explanation.targets.classes import ClassTarget
from unlid.explanation.task import PASSES, Effort
from unlid.models.image.layers import Layer


@dataclass(frozen=True)
class Plan:
    passes: int
    regions: int
    trials: int  # The most variants that are probed by gradient.
    round: int  # Trials a batch. Small rounds learn from each other sooner; large ones run faster.
    scouting: float  # The share of the search that comes before the regions are drawn.
    smoothing: float  # As a share of the picture's side.
    breadth: float  # The say of the broadly smoothed evidence, beside the evidence itself.
    balanced: bool = False  # Favour the side with more to gain, which takes many trials to know.


PLANS: dict[Effort, Plan] = {
    "quick": Plan(
        passes=PASSES["quick"],
        regions=6,
        trials=4,
        round=2,
        scouting=0.0,
        smoothing=0.027,
        breadth=0.5,
    ),
    "normal": Plan(
        passes=PASSES["normal"],
        regions=8,
        trials=16,
        round=4,
        scouting=0.5,
        smoothing=0.018,
        breadth=0.7,
    ),
    "thorough": Plan(
        passes=PASSES["thorough"],
        regions=12,
        trials=232,
        round=4,
        scouting=0.75,
        smoothing=0.016,
        breadth=0.5,
        balanced=True,
    ),
}

_COUNTS = (10, 14, 20, 24, 16)  # Of regions, in a search without gradients.
_REGIONS_WEIGHT = 2.0  # A measured partition has the say of this many probed variants.
_BROAD_SMOOTHING = 0.2


def rank_by_search(
    perturber: Perturber,
    question: ClassTarget,
    maps: Sequence[Tensor],
    layers: Sequence[Layer],
    effort: Effort,
    count: int | None,
    generator: torch.Generator,
) -> Ranking:
    plan = PLANS[effort]
    count = count or plan.regions
    available = plan.passes - perturber.sitting.passes
    if _cost(count) > available:
        raise InputError(
            f"The effort {effort} has passes for at most {(available - 1) // 2} regions. "
            "Ask for fewer `regions`, or raise `effort`."
        )
    search = _Search(perturber, question, maps, layers, plan, generator)
    spare = available - _cost(count)
    search.spend(spare, plan.scouting)
    labels = search.partition(count)
    engines = perturber.engines(labels)
    influence = search.measure(labels, engines)
    search.spend(available - search.passes, 1.0)
    heatmap = resize(search.evidence(), perturber.grid)
    heatmap = heatmap / (heatmap.abs().max() or 1)
    return Ranking(labels, engines, influence, heatmap, search.passes, search.kind)


def _cost(regions: int) -> int:
    """Each region blurred and kept alone, and the picture with none."""
    return 2 * regions + 1


class _Search:
    """Sums maps of evidence, each gathered where the sum so far says that it will tell most."""

    def __init__(
        self,
        perturber: Perturber,
        question: ClassTarget,
        maps: Sequence[Tensor],
        layers: Sequence[Layer],
        plan: Plan,
        generator: torch.Generator,
    ) -> None:
        self._perturber, self._question, self._plan = perturber, question, plan
        self._maps = [balanced(each) for each in maps]
        self._layers, self._generator = layers, generator
        self._grid = scaled_grid(perturber.grid, WORKING_SIDE)
        self._tipping = ThresholdSearch(float(question.log_odds(perturber.sitting.original)))
        self._probe: GradientProbe | None = None
        self._partitions = 0
        self._sum = torch.zeros(self._grid)
        self.passes = 0
        self.kind = "gradients" if layers else "regions"

    def evidence(self) -> Tensor:
        """The sum, with a broad blur of it that ranks faint places by what lies near them.

        Their own noise would order them in specks, whose edges disturb a model.
        """
        return unit(self._sum) + self._plan.breadth * unit(smooth(self._sum, _BROAD_SMOOTHING))

    def spend(self, passes: int, share: float) -> None:
        """Gather evidence with up to that share of the passes, and of the plan's trials."""
        limit = self.passes + int(passes * share)
        if self.kind == "gradients" and not self._by_gradients(
            limit, int(self._plan.trials * share)
        ):
            self.kind = "regions"
        if self.kind == "regions":
            self._by_regions(limit)

    def partition(self, count: int) -> Tensor:
        grid = self._perturber.grid
        return guided_regions(self._maps, self.evidence(), count, grid, self._generator)

    def measure(self, labels: Tensor, engines: Engines) -> Floats:
        """Each region's influence, which also joins the evidence."""
        influence = self._question.influence(engines)
        self._add(labels, influence, engines.passes)
        return influence

    def _add(self, labels: Tensor, worth: Floats, passes: int) -> None:
        density = (torch.from_numpy(worth) / shares(labels)).float()[labels]
        pooled = torch.nn.functional.adaptive_avg_pool2d(density[None], self._grid)[0]
        self._sum += _REGIONS_WEIGHT * unit(smooth(pooled, self._plan.smoothing / 2))
        self.passes += passes
        self._partitions += 1

    def _by_gradients(self, limit: int, trials: int) -> bool:
        """False if the model turns out to have no gradients."""
        perturber, sitting = self._perturber, self._perturber.sitting
        while sitting.network:
            set_up = 0 if self._probe else len(FILLS)
            count = min(
                min(self._plan.round, sitting.batch_size) if self._sum.any() else 1,
                trials - self._tipping.trials,
                (limit - self.passes - set_up) // PASSES_PER_VARIANT,
            )
            if count < 1:
                return True
            self.passes += set_up + count * PASSES_PER_VARIANT
            chosen = [self._tipping.next() for _ in range(count)]
            evidence = self.evidence()
            kept = torch.stack([each.kept(evidence, perturber.grid) for each in chosen])
            try:
                if not self._probe:
                    self._probe = GradientProbe(
                        perturber, sitting.network, self._layers, self._question
                    )
                log_odds, worth = self._probe(
                    kept, [each.fill for each in chosen], self._grid, self._plan.smoothing
                )
            except RuntimeError:  # Some step of the model has no derivative.
                break
            for trial, outcome, found in zip(chosen, log_odds, worth, strict=True):
                self._sum += found * (self._tipping.room(trial) if self._plan.balanced else 1)
                self._tipping.record(trial, outcome)
            if not self._sum.any():
                break
        return False

    def _by_regions(self, limit: int) -> None:
        """A few partitions find the evidence. Later ones refine it at the tipping points."""
        while (left := limit - self.passes) >= _cost(3):
            count = _COUNTS[self._partitions % len(_COUNTS)]
            if self._partitions < 3:
                labels = self.partition(min(count, (left - 1) // 2))
                self.measure(labels, self._perturber.engines(labels, rough=True))
            else:
                self._switch_each(self.partition(min(count, left - 1)), self._tipping.next())

    def _switch_each(self, labels: Tensor, trial: Trial) -> None:
        """What a gradient would tell of a trial, by switching each region on or off in turn."""
        sizes = labels.flatten().bincount()
        inside = labels[trial.kept(self.evidence(), self._perturber.grid)]
        kept = (2 * inside.bincount(minlength=len(sizes)) > sizes).numpy()
        engine = self._perturber.engine(labels, trial.fill, rough=True)
        switched = kept ^ np.eye(len(kept), dtype=bool)
        log_odds = self._question.log_odds(engine(np.vstack([kept, switched])))
        self._add(labels, np.where(kept, 1, -1) * (log_odds[0] - log_odds[1:]), engine.passes)
        self._tipping.record(trial, torch.tensor(log_odds[0]))
