"""The sampled softmax loss."""

import numpy as np
import torch
from torch import Tensor, nn

from unlid.estimates import Integers, root
from unlid.language.models.neural.networks import Network

# Words in the sampled denominator. More have less variance and cost more.
_MIN_SAMPLE_SIZE = 1200
_UNIGRAM_POWER = 0.75  # Below 1, the proposal draws rare words more often, as in word2vec.


class SampledSoftmaxLoss:
    """Cross-entropy with an importance-sampled, unbiased estimate of the softmax denominator.

    A batch's targets are always in the sample. Every other word is included with a probability that
    grows with its frequency, and is weighted by the inverse of that probability.
    """

    def __init__(self, counts: Integers) -> None:
        weights = (counts + 1.0) ** _UNIGRAM_POWER
        size = min(len(counts), max(_MIN_SAMPLE_SIZE, len(counts) // 25))

        def excess(scale: float) -> float:
            return float(size - np.minimum(1, np.exp(-scale) * weights).sum())

        scale = root(np.vectorize(excess), np.array([-1.0]), np.array([40.0]))
        self._inclusion = np.minimum(1, np.exp(-scale) * weights)

    def __call__(
        self, network: Network, hidden: Tensor, targets: Integers, generator: np.random.Generator
    ) -> Tensor:
        inclusion = self._inclusion.copy()
        inclusion[targets] = 1
        is_drawn = generator.random(len(inclusion)) < inclusion
        drawn, sampled_targets, log_weights = (
            torch.from_numpy(array).to(hidden.device)
            for array in (
                np.flatnonzero(is_drawn),
                (is_drawn.cumsum() - 1)[targets.ravel()],
                -np.log(inclusion[is_drawn], dtype=np.float32),
            )
        )
        bias = log_weights if network.bias is None else log_weights + network.bias[drawn]
        outputs = nn.functional.embedding(drawn, network.outputs)
        logits = nn.functional.linear(hidden.flatten(0, 1), outputs, bias)
        return nn.functional.cross_entropy(logits, sampled_targets)
