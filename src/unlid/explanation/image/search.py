"""The default method: a budget of passes, spent on a heatmap and on the regions along it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.explanation.core.engine import PASSES_PER_GRADIENT, Engine, Steps
from unlid.explanation.core.evaluator import Attribution, Evaluator
from unlid.explanation.core.target import Target
from unlid.explanation.image.evidence import evidence_regions
from unlid.explanation.image.gradients import GradientProbe
from unlid.explanation.image.grids import resize, rms_normalised, scaled_grid, smooth
from unlid.explanation.image.perturbation import Perturber, Regions
from unlid.explanation.image.regions import WORKING_SIDE, guided_regions, unit_directions
from unlid.explanation.image.thresholds import FILLS, ThresholdSearch, Trial
from unlid.explanation.task import Effort
from unlid.models.image.layers import Layer


@dataclass(frozen=True)
class Plan:
    """How a search of one effort spends its passes."""

    regions: int
    trials: int  # The most variants that are probed by gradient.
    round: int  # Trials a batch. Small rounds learn from each other sooner; large ones run faster.
    smoothing: float  # As a share of the picture's side.
    breadth: float = 0.5  # The weight of a broad blur of the heatmap, beside the heatmap itself.
    balanced: bool = False  # Favour the side with more to gain, which takes many trials to know.


PLANS: dict[Effort, Plan] = {
    "quick": Plan(regions=6, trials=4, round=2, smoothing=0.022),
    "normal": Plan(regions=10, trials=16, round=4, smoothing=0.013, breadth=0.7),
    "thorough": Plan(regions=12, trials=232, round=4, smoothing=0.013, balanced=True),
}

_COUNTS = (10, 14, 20, 24, 16)  # Of regions, in a search without gradients.
_REGIONS_WEIGHT = 2.0  # A measured segmentation weighs as much as this many probed variants.
_BROAD_SMOOTHING = 0.2
_SOFT_EDGE = 0.02  # Of a trial's mask. A hard edge is itself a feature, which draws the gradient.


class ImageSearch:
    """Sums attribution maps, each measured where the sum so far says that it will tell most."""

    def __init__(
        self,
        perturber: Perturber,
        engine: Engine,
        target: Target,
        region_maps: Sequence[Tensor],
        probed_maps: Mapping[Layer, Tensor],
        effort: Effort,
        generator: torch.Generator,
    ) -> None:
        self._perturber, self._engine, self._target = perturber, engine, target
        self._region_maps = [*map(unit_directions, region_maps)]
        self._probed_maps, self._generator = probed_maps, generator
        self._effort, self._plan = effort, PLANS[effort]
        self._grid = scaled_grid(perturber.grid, WORKING_SIDE)
        self._thresholds = ThresholdSearch(float(target.score(engine.original)))
        self._probe: GradientProbe | None = None
        self._segmentations = 0
        self._sum = torch.zeros(self._grid, dtype=torch.float32)
        self._kind = "gradients" if probed_maps else "regions"

    def run(
        self, count: int | None = None, *, two_sided: bool = False
    ) -> Steps[Attribution[Regions]]:
        """If `two_sided`, the evidence against the target gets small regions too."""
        count, available = count or self._plan.regions, self._engine.remaining
        if _cost(count) > available:
            raise InputError(
                f"The effort {self._effort} has passes for at most {(available - 1) // 2} regions. "
                "Ask for fewer `regions`, or raise `effort`."
            )
        yield from self._spend(available - _cost(count))
        perturber, maps = self._perturber, self._region_maps
        labels = evidence_regions(
            maps, self._heatmap(), perturber.picture, count, two_sided=two_sided
        )
        regions = perturber.evaluator(labels, self._engine, self._target)
        influence = yield from regions.influence()
        self._add(regions, influence)
        heatmap = resize(self._heatmap(), perturber.grid)
        scores = (heatmap / (heatmap.abs().max() or 1)).double().numpy()
        density = np.bincount(labels.ravel(), scores.ravel()) / regions.features.sizes
        return Attribution.ranked(regions, influence, scores, self._kind, by=density)

    def _heatmap(self) -> Tensor:
        """The sum, with a broad blur of it that ranks faint places by what lies near them.

        Their own noise would order them in specks, whose edges disturb a model.
        """
        broad = rms_normalised(smooth(self._sum, _BROAD_SMOOTHING))
        return rms_normalised(self._sum) + self._plan.breadth * broad

    def _spend(self, passes: int) -> Steps[None]:
        """Refine the heatmap with up to that many passes."""
        limit = self._engine.passes + passes
        if self._kind == "gradients" and not (yield from self._by_gradients(limit)):
            self._kind = "regions"
        # Without gradients, a few segmentations find the evidence, and later ones refine it.
        while self._kind == "regions" and (left := limit - self._engine.passes) >= _cost(3):
            count = _COUNTS[self._segmentations % len(_COUNTS)]
            if self._segmentations < 3:
                regions = self._segment(min(count, (left - 1) // 2)).in_low_precision()
                # A blur leaves a patch of colour in place, so the fills take turns.
                removal = "background" if self._segmentations == 1 else "removal"
                self._add(regions, (yield from regions.influence(removal)))
            else:
                regions = self._segment(min(count, left - 1)).in_low_precision()
                yield from self._toggle(regions, self._thresholds.next())

    def _segment(self, count: int) -> Evaluator[Regions]:
        grid = self._perturber.grid
        labels = guided_regions(self._region_maps, self._heatmap(), count, grid, self._generator)
        return self._perturber.evaluator(labels, self._engine, self._target)

    def _add(self, regions: Evaluator[Regions], attributions: Floats) -> None:
        density = torch.from_numpy((attributions / regions.shares)[regions.features.labels]).float()
        pooled = torch.nn.functional.adaptive_avg_pool2d(density[None], self._grid)[0]
        self._sum += _REGIONS_WEIGHT * rms_normalised(smooth(pooled, self._plan.smoothing / 2))
        self._segmentations += 1

    def _by_gradients(self, limit: int) -> Steps[bool]:
        """False if the model turns out to have no gradients."""
        perturber, plan, thresholds = self._perturber, self._plan, self._thresholds
        while True:
            set_up = 0 if self._probe else len(FILLS)
            count = min(
                min(plan.round, perturber.batch_size) if self._sum.any() else 1,
                plan.trials - thresholds.trials,
                (limit - self._engine.passes - set_up) // PASSES_PER_GRADIENT,
            )
            if count < 1:
                return True
            self._engine.passes += set_up + count * PASSES_PER_GRADIENT
            self._probe = self._probe or GradientProbe(perturber, self._probed_maps, self._target)
            chosen, heatmap = [thresholds.next() for _ in range(count)], self._heatmap()
            kept = torch.stack([trial.kept(heatmap, perturber.grid) for trial in chosen])
            masks = smooth(kept.float(), _SOFT_EDGE).unbind()
            fills = [trial.fill for trial in chosen]
            found = yield from self._probe(masks, fills, self._grid, plan.smoothing)
            for trial, (score, attribution) in zip(chosen, found or (), strict=False):
                self._sum += attribution * (thresholds.room(trial) if plan.balanced else 1)
                thresholds.record(trial, score)
            if found is None or not self._sum.any():
                return False

    def _toggle(self, regions: Evaluator[Regions], trial: Trial) -> Steps[None]:
        """What a gradient would tell of a trial, by switching each region on or off in turn."""
        labels, sizes = regions.features.labels, regions.features.sizes
        inside = labels[trial.kept(self._heatmap(), self._perturber.grid).numpy()]
        kept = 2 * np.bincount(inside, minlength=len(sizes)) > sizes
        scores = yield from regions.scores(np.vstack([kept, kept ^ regions.singles]), trial.fill)
        self._add(regions, np.where(kept, 1, -1) * (scores[0] - scores[1:]))
        self._thresholds.record(trial, scores[0])


def _cost(regions: int) -> int:
    """Each region removed and kept alone, and the picture with none."""
    return 2 * regions + 1
