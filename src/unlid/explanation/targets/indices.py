"""EBANO's indices, from log-probabilities before (classes) and after (features × classes)."""

import numpy as np
from scipy.special import expit, logsumexp

from unlid.estimates import Floats

_LARGEST_LOG = 690.0  # Keeps a ratio finite, as strict JSON needs.


def ir(before: Floats, after: Floats, target: int) -> Floats:
    """Influence relation: the target's probability before, over its probability after."""
    return _bounded_exp(before[target] - after[:, target])


def irp(before: Floats, after: Floats, target: int) -> Floats:
    """Influence relation precision: the target's IR over the mean IR, weighted by probability."""
    log_ratios = before - after
    weights = before - logsumexp(before)  # A multi-label head's probabilities do not sum to 1.
    return _bounded_exp(log_ratios[:, target] - logsumexp(weights + log_ratios, axis=1))


def npir(before: Floats, after: Floats) -> Floats:
    """Normalised perturbation influence relation, from −1 to 1, for every class."""
    return _squashed_contrast(before, after)


def npirp(before: Floats, after: Floats, target: int) -> Floats:
    """From −1 to 1: how much more the feature moves the target than it supports other classes."""
    weighted = np.exp(before) * npir(before, after)
    own = np.abs(weighted[:, target])
    others = np.delete(weighted, target, axis=1).clip(min=0).sum(axis=1)
    with np.errstate(divide="ignore"):
        return _squashed_contrast(np.log(own), np.log(others))


def _squashed_contrast(log_a: Floats, log_b: Floats) -> Floats:
    """F / (1 + |F|) for F = (a − b)(a/b + b/a), with the limits where a or b is zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        gap = np.abs(log_a - log_b)
        log_difference = np.maximum(log_a, log_b) + np.log(-np.expm1(-gap))
        size = expit(log_difference + np.logaddexp(gap, -gap))
        return np.where(log_a == log_b, 0.0, np.sign(log_a - log_b) * size)


def _bounded_exp(logs: Floats) -> Floats:
    return np.asarray(np.exp(logs.clip(-_LARGEST_LOG, _LARGEST_LOG)))
