"""The default method: a budget of passes, spent on a map of evidence and the regions along it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from unlid.errors import InputError
from unlid.explanation.engine import Engines, Floats
from unlid.explanation.image.gradients import FILLS, PASSES_PER_VARIANT, GradientProbe, unit
from unlid.explanation.image.grids import resize, scaled_grid, smooth
from unlid.explanation.image.perturbation import Fill, Perturber
from unlid.explanation.image.ranking import Ranking
from unlid.explanation.image.regions import WORKING_SIDE, balanced, shares, smooth_regions
from unlid.explanation.question import Question
from unlid.models.pytorch.layers import Layer

Effort = Literal["quick", "normal", "thorough"]


@dataclass(frozen=True)
class Plan:
    passes: int
    regions: int
    variants: int  # The most that are probed by gradient.
    scouting: float  # The share of the search that comes before the regions are drawn.
    smoothing: float  # As a share of the picture's side.


PLANS: dict[Effort, Plan] = {
    "quick": Plan(passes=24, regions=6, variants=4, scouting=0.0, smoothing=0.027),
    "normal": Plan(passes=64, regions=8, variants=16, scouting=0.5, smoothing=0.018),
    "thorough": Plan(passes=500, regions=12, variants=232, scouting=0.75, smoothing=0.018),
}

_GOLDEN = (5**0.5 - 1) / 2  # Its multiples, modulo 1, spread evenly however many are taken.
_REGIONS_WEIGHT = 2.0  # A measured partition has the say of this many probed variants.
_GUIDE_SMOOTHING = 0.03
_GUIDE_WEIGHT = 1.5  # The say of the evidence, beside each layer, in where regions part.


def rank_by_search(
    perturber: Perturber,
    question: Question,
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
    heatmap = resize(search.evidence, perturber.grid)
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
        question: Question,
        maps: Sequence[Tensor],
        layers: Sequence[Layer],
        plan: Plan,
        generator: torch.Generator,
    ) -> None:
        self._perturber, self._question, self._plan = perturber, question, plan
        self._maps = [balanced(each) for each in maps]
        self._layers, self._generator = layers, generator
        self._grid = scaled_grid(perturber.grid, WORKING_SIDE)
        self._probe: GradientProbe | None = None
        self._variants = self._partitions = 0
        # Where the probability crosses half its own value: for the top kept, and the top removed.
        self._tipping = [0.15, 0.25]
        self._half = torch.tensor(question.log_odds(perturber.sitting.original)).sigmoid() / 2
        self.evidence = torch.zeros(self._grid)
        self.passes = 0
        self.kind = "gradients" if layers else "regions"

    def spend(self, passes: int, share: float) -> None:
        """Gather evidence with that share of the passes, or up to that share of the variants."""
        limit = self.passes + int(passes * share)
        if self.kind == "gradients":
            self._follow_gradients(limit, int(self._plan.variants * share))
        while (
            self.kind == "regions"
            and (count := min(self._next_count(), (limit - self.passes - 1) // 2)) >= 3
        ):
            labels = self.partition(count)
            fill = FILLS[self._partitions % 2]
            self.measure(labels, self._perturber.engines(labels, fill, rough=True))

    def partition(self, count: int) -> Tensor:
        """Regions that part where the network's features do, and where the evidence does."""
        broad = smooth(self.evidence - self.evidence.mean(), _GUIDE_SMOOTHING)
        guide = _GUIDE_WEIGHT * (unit(broad) / 2).tanh()[None]
        return smooth_regions([*self._maps, guide], count, self._perturber.grid, self._generator)

    def measure(self, labels: Tensor, engines: Engines) -> Floats:
        """Each region's influence, which also joins the evidence, spread over the region."""
        influence = self._question.influence(engines)
        density = (torch.from_numpy(influence) / shares(labels)).float()[labels]
        pooled = torch.nn.functional.adaptive_avg_pool2d(density[None], self._grid)[0]
        self.evidence += _REGIONS_WEIGHT * unit(smooth(pooled, self._plan.smoothing / 2))
        self.passes += engines.passes
        self._partitions += 1
        return influence

    def _next_count(self) -> int:
        return (10, 14, 6, 18)[self._partitions % 4]

    def _follow_gradients(self, limit: int, variants: int) -> None:
        sitting = self._perturber.sitting
        while sitting.network and self._variants < variants:
            set_up = 0 if self._probe else len(FILLS)
            affordable = (limit - self.passes - set_up) // PASSES_PER_VARIANT
            # Small rounds learn from each other sooner; large ones run faster.
            wanted = min(max(2, self._plan.variants // 4), 4, sitting.batch_size)
            count = min(wanted if self.evidence.any() else 1, variants - self._variants, affordable)
            if count < 1:
                return
            self.passes += set_up + count * PASSES_PER_VARIANT
            try:
                self._probe = self._probe or GradientProbe(
                    self._perturber, sitting.network, self._layers, self._question
                )
                informative = self._probe_round(self._probe, count)
            except RuntimeError:  # Some step of the model has no derivative.
                informative = False
            if not informative:
                self.kind = "regions"
                return

    def _probe_round(self, probe: GradientProbe, count: int) -> bool:
        """Probe variants near the two tipping points, where the order of pixels decides most."""
        numbers = range(self._variants, self._variants + count)
        self._variants += count
        removes = [(number + 1) % 2 for number in numbers]
        # Fills take turns: a search that knows one fill learns that fill's quirks.
        fills: list[Fill] = [FILLS[(number // 2 + number // 4 + 1) % 2] for number in numbers]
        tops = [
            0.0
            if number == 0
            else self._tipping[side] * np.exp(1.2 * (number // 2 * _GOLDEN % 1 - 0.5))
            for number, side in zip(numbers, removes, strict=True)
        ]
        levels = self.evidence.flatten().quantile(1 - torch.tensor(tops).float().clamp(max=0.9))
        in_top = resize(self.evidence, self._perturber.grid) > levels[:, None, None]
        kept = in_top ^ torch.tensor(removes, dtype=torch.bool)[:, None, None]
        log_odds, worth = probe(kept, fills, self._grid, self._plan.smoothing)
        self.evidence += worth.sum(0)
        for top, side, holds in zip(tops, removes, log_odds.sigmoid() > self._half, strict=True):
            if top:
                step = 4 / 3 if bool(holds) == bool(side) else 3 / 4
                self._tipping[side] = float(np.clip(self._tipping[side] * step, 0.03, 0.5))
        return bool(worth.any())
