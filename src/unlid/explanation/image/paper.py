"""What a method hands back, and the paper's method."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from unlid.estimates import Floats
from unlid.explanation.core.engine import Engines
from unlid.explanation.image.hypercolumns import Hypercolumns
from unlid.explanation.image.perturbation import Perturber
from unlid.explanation.image.regions import paper_regions
from unlid.explanation.targets import indices
from unlid.explanation.targets.classes import ClassTarget


@dataclass(frozen=True)
class Ranking:
    labels: Tensor  # Height × width.
    engines: Engines  # Over those regions, at the model's own precision.
    influence: Floats
    heatmap: Tensor
    passes: int
    search: str | None = None


def rank_as_the_paper(
    perturber: Perturber,
    question: ClassTarget,
    maps: Sequence[Tensor],
    counts: Sequence[int],
    generator: torch.Generator,
) -> Ranking:
    """Of several counts of regions, the one whose nPIR spreads widest is kept."""
    original = perturber.sitting.original
    columns = Hypercolumns(maps)
    partitions = [paper_regions(columns, count, perturber.grid, generator) for count in counts]
    engines = [perturber.engines(labels) for labels in partitions]
    npirs = [
        indices.npir(original, each.removing.without_each())[:, question.target] for each in engines
    ]
    best = int(np.argmax([np.ptp(each) for each in npirs]))
    labels = partitions[best]
    log_irs = original - engines[best].removing.without_each()
    influence = log_irs[:, question.target]
    if question.against is not None:
        influence = influence - log_irs[:, question.against]
    heatmap = torch.from_numpy(influence).float()[labels]
    return Ranking(labels, engines[best], influence, heatmap, sum(each.passes for each in engines))
