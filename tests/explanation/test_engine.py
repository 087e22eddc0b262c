import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import log_softmax

from unlid.explanation.core import checks
from unlid.explanation.core.engine import Engine, Engines
from unlid.explanation.targets.classes import ClassTarget
from unlid.models.labels import Labels


def additive(weights, bias=0.0, seen=None):
    """An engine for a model whose log-odds for class 1 is a sum over the features kept."""

    def run(kept):
        if seen is not None:
            seen.append(kept)
        return log_softmax(np.stack([np.zeros(len(kept)), kept @ weights + bias], 1), 1)

    return Engine(run, len(weights), 3, run(np.ones((1, len(weights)), bool))[0])


@given(st.lists(arrays(bool, st.tuples(st.integers(0, 9), st.just(3))), max_size=4))
def test_no_variant_runs_twice_and_no_batch_is_too_large(requests):
    seen, weights = [], np.array([1.0, 2, 4])
    engine = additive(weights, seen=seen)
    for kept in requests:
        np.testing.assert_allclose(ClassTarget(1).log_odds(engine(kept)), kept @ weights, atol=1e-9)
    run = np.concatenate(seen)
    assert len(run) == len(np.unique(run, axis=0)) == engine.passes + 1
    assert max(map(len, seen)) <= 3


@given(arrays(float, 5, elements=st.floats(-3, 3)), st.permutations(range(5)))
def test_influence_recovers_an_additive_models_weights_in_any_order(weights, order):
    engine = additive(weights)
    engines = Engines(engine, engine).reordered(np.array(order))
    np.testing.assert_allclose(ClassTarget(1).influence(engines), weights[list(order)], atol=1e-8)


@given(arrays(float, 6, elements=st.integers(-3, 5)), st.integers(-12, -1))
def test_statements_hold_and_spare_nothing(weights, bias):
    bias += 0.5
    engine, said = additive(weights, bias), weights.sum() + bias > 0
    found = checks.statements(
        Engines(engine, engine), ClassTarget(1), Labels.numbered(2), weights, np.full(6, 1 / 6)
    )
    best = weights.clip(min=0).sum() + bias
    assert (found[0] is None) == (best < 0 or (weights.min() > 0 and best - weights.min() < 0))
    assert (found[1] is None) == (best < 0)
    works = [
        lambda total: total + bias > 0,
        lambda total: (weights.sum() - total + bias > 0) != said,
    ]
    for statement, holds in zip(found, works, strict=True):
        if statement:
            chosen = weights[list(statement.features)]
            assert holds(chosen.sum())
            assert not any(holds(chosen.sum() - each) for each in chosen)


def test_curves_tell_a_true_order_from_a_wrong_one():
    engine = additive(np.array([8.0, 0, 0, 0, 0, 0, 0, 0]), bias=-4)
    true, random = np.arange(1, 9), np.array([7, 1, 2, 3, 4, 5, 6, 8])
    assert checks.curves(engine, ClassTarget(1), true, random).beats_chance
    assert not checks.curves(engine, ClassTarget(1), true[::-1], random).beats_chance
