"""The core on its own: a model is any function, and features are any object that makes variants."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from unlid.explanation.core import checks
from unlid.explanation.core.engine import Engine, run, run_batched
from unlid.explanation.core.evaluator import Attribution, Evaluator
from unlid.explanation.core.target import Target


class Value(Target):
    def score(self, outputs):
        return outputs[..., 0]


class Terms:
    """The features of a sum. One that is taken away is 0."""

    def __init__(self, values):
        self.values, self.sizes = values, np.ones(len(values), int)

    def variant(self, kept, fill):
        return tuple(self.values * kept)


def additive(weights, bias=0.0, model=None):
    model = model or (lambda variants: np.sum(variants, 1, keepdims=True) + bias)
    return Evaluator(Engine(np.array([weights.sum() + bias])), Value(), Terms(weights), model)


def recorded(batches):
    return lambda variants: batches.append(variants) or [[sum(terms)] for terms in variants]


@given(st.lists(arrays(bool, st.tuples(st.integers(0, 9), st.just(3))), max_size=4))
def test_no_variant_runs_twice(requests):
    batches, weights = [], np.array([1.0, 2, 4])
    evaluator = additive(weights, model=recorded(batches))
    for kept in requests:
        np.testing.assert_allclose(run(evaluator.alone(kept)), kept @ weights)
    seen = [variant for batch in batches for variant in batch]
    assert len(seen) == len({*seen} - {tuple(weights)}) == evaluator.engine.passes - 1


def test_items_share_batches_and_keep_their_own_results_and_counts():
    batches, items = [], [np.array([1.0, 2, 4]), np.array([3.0, -1, 2, 8, 5])]
    model = recorded(batches)
    evaluators = [additive(weights, model=model) for weights in items]
    found = run_batched([evaluator.influence() for evaluator in evaluators])
    assert [influence.tolist() for influence in found] == [weights.tolist() for weights in items]
    assert [*map(len, batches)] == [8, 8, 2]
    assert [evaluator.engine.passes for evaluator in evaluators] == [8, 12]


@given(arrays(float, 5, elements=st.floats(-3, 3)))
def test_a_ranked_attribution_lists_an_additive_models_weights_in_order(weights):
    evaluator = additive(weights)
    ranked = Attribution.ranked(evaluator, run(evaluator.influence()), weights)
    np.testing.assert_allclose(ranked.influence, np.sort(weights)[::-1], atol=1e-8)
    np.testing.assert_allclose(run(ranked.evaluator.influence()), ranked.influence, atol=1e-8)


@given(arrays(float, 6, elements=st.integers(-3, 5)), st.integers(-12, -1))
def test_statements_hold_and_spare_nothing(weights, bias):
    bias += 0.5
    evaluator, said = additive(weights, bias), weights.sum() + bias > 0
    order = np.argsort(-weights, kind="stable")
    found = [run(find(evaluator, order)) for find in (checks.sufficient_set, checks.necessary_set)]
    best = weights.clip(min=0).sum() + bias
    assert (found[0] is None) == (best < 0 or (weights.min() > 0 and best - weights.min() < 0))
    assert (found[1] is None) == (best < 0)
    works = [
        lambda total: total + bias > 0,
        lambda total: (weights.sum() - total + bias > 0) != said,
    ]
    for mask, holds in zip(found, works, strict=True):
        if mask is not None:
            chosen = weights[mask]
            assert holds(chosen.sum())
            assert not any(holds(chosen.sum() - weight) for weight in chosen)


def test_curves_tell_a_true_order_from_a_wrong_one():
    evaluator = additive(np.array([8.0, 0, 0, 0, 0, 0, 0, 0]), bias=-4)
    true, random = np.arange(1, 9), np.array([7, 1, 2, 3, 4, 5, 6, 8])
    assert run(checks.curves(evaluator, "removal", true, random)).beats_chance
    assert not run(checks.curves(evaluator, "removal", true[::-1], random)).beats_chance
