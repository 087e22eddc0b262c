"""The weights of a linear interpolation of language models."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.files.tables.arguments import number
from unlid.language.models.base import TokenModel

# EM stops when no weight moves by this much. Tighter costs passes and gains no perplexity.
_TOLERANCE, _MAX_ITERATIONS = 1e-6, 500


def check_same_words(members: Sequence[TokenModel]) -> None:
    first, *others = members
    for other in others:
        if set(other.words) != set(first.words):
            raise InputError(
                f"{first.name} and {other.name} know different words ({len(first.words):,} and "
                f"{len(other.words):,}), so they cannot be mixed. Train both on one corpus, with "
                "the same `min_count` and `max_words`."
            )


def parse_weights(given: Any, count: int) -> Floats:
    """Unnormalised weights from numbers or from text such as "0.3,0.7". None gives equal ones."""
    if given is None:
        return np.ones(count)
    values = re.split(r"[,\s]+", given.strip()) if isinstance(given, str) else np.ravel(given)
    weights = np.array([number("weights", value) for value in values])
    if len(weights) != count or weights.min() < 0 or not weights.any():
        raise InputError(f"Give {count} `weights` from 0 up, one for each model, as 0.3,0.7.")
    return weights


def fit_weights(log_probs: Floats) -> Floats:
    """Maximum-likelihood weights by expectation-maximisation. `log_probs` is members × tokens."""
    likelihoods = np.exp(log_probs - log_probs.max(0))
    weights = np.full(len(log_probs), 1 / len(log_probs))
    for _ in range(_MAX_ITERATIONS):
        previous, weights = weights, weights * (likelihoods / (weights @ likelihoods)).mean(1)
        if np.abs(weights - previous).max() < _TOLERANCE:
            break
    return weights
