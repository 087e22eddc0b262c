"""EBANO as published: k-means regions, ranked by what blurring each does to the class."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from unlid.explanation.core.engine import Engine, Steps
from unlid.explanation.core.evaluator import Attribution
from unlid.explanation.image.hypercolumns import Hypercolumns
from unlid.explanation.image.perturbation import Perturber, Regions
from unlid.explanation.image.regions import paper_regions
from unlid.explanation.targets import indices
from unlid.explanation.targets.classes import ClassTarget


def ebano(
    perturber: Perturber,
    engine: Engine,
    target: ClassTarget,
    maps: Sequence[Tensor],
    counts: Sequence[int],
    generator: torch.Generator,
) -> Steps[Attribution[Regions]]:
    """Of several counts of regions, the one whose nPIR spreads widest is kept."""
    columns, before, tried = Hypercolumns(maps), engine.original, []
    for count in counts:
        labels = paper_regions(columns, count, perturber.grid, generator)
        evaluator = perturber.evaluator(labels, engine, target)
        after = yield from evaluator.outputs(~evaluator.singles, "removal")
        spread = np.ptp(indices.npir(before[target.index], after[:, target.index]))
        tried.append((spread, evaluator, target.floored(before) - target.floored(after)))
    _, evaluator, log_irs = max(tried, key=lambda attempt: attempt[0])
    influence = log_irs[:, target.index]
    if target.against is not None:
        influence = influence - log_irs[:, target.against]
    return Attribution.ranked(evaluator, influence, influence[evaluator.features.labels])
