"""The training loss, with the softmax's denominator estimated from a sample of the words."""

import numpy as np
import torch
from torch import Tensor, nn

from unlid.estimates import Floats, Integers, root
from unlid.language.models.neural.networks import Network

_SAMPLE = 1200
_POWER = 0.75


class SampledLoss:
    """A batch's own words are always in the sample. Each other word is drawn with a chance that
    follows its frequency, and counts for the inverse of that, so the denominator has no bias.
    """

    def __init__(self, counts: Integers) -> None:
        weights = (counts + 1.0) ** _POWER
        size = min(len(counts), max(_SAMPLE, len(counts) // 25))

        def excess(scale: Floats) -> Floats:
            return np.array([size - np.minimum(1, np.exp(-scale) * weights).sum()])

        scale = root(excess, np.array([-1.0]), np.array([40.0]))
        self._chances = np.minimum(1, np.exp(-scale) * weights)

    def __call__(
        self, network: Network, hidden: Tensor, targets: Integers, generator: np.random.Generator
    ) -> Tensor:
        chances = self._chances.copy()
        chances[targets] = 1
        is_drawn = generator.random(len(chances)) < chances
        drawn, places, shifts = (
            torch.from_numpy(each).to(hidden.device)
            for each in (
                np.flatnonzero(is_drawn),
                (is_drawn.cumsum() - 1)[targets.ravel()],
                -np.log(chances[is_drawn], dtype=np.float32),
            )
        )
        bias = shifts if network.bias is None else shifts + network.bias[drawn]
        outputs = nn.functional.embedding(drawn, network.outputs)
        logits = nn.functional.linear(hidden.flatten(0, 1), outputs, bias)
        return nn.functional.cross_entropy(logits, places)
