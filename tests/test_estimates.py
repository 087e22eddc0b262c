import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from unlid.estimates import Share, adjusted

SIZES = [5, 8, 13, 30, 100, 700, 5000]
counts = st.integers(1, 3000).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


def share(part, whole):
    return Share(np.atleast_1d(part), np.atleast_1d(whole))


@given(counts)
def test_an_interval_is_scipys_corrected_wilson(count):
    expected = stats.binomtest(*count).proportion_ci(method="wilsoncc")
    assert share(*count).interval[1:, 0] == pytest.approx([*expected])


@given(counts, counts)
def test_the_p_value_is_scipys_fisher_test(one, other):
    expected = stats.fisher_exact([[part, whole - part] for part, whole in (one, other)]).pvalue
    assert share(*one).differs_from(share(*other))[0] == pytest.approx(
        expected, rel=1e-6, abs=1e-290
    )


def test_newcombes_published_difference():
    """Statistics in Medicine 17 (1998), table II, method 11."""
    assert share(56, 70).minus(share(48, 80))[1:, 0] == pytest.approx([0.0428, 0.3422], abs=5e-5)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_the_adjustment_is_scipys_and_passes_over_what_was_not_tested(p_values):
    found = adjusted(np.array([np.nan, *p_values]))
    assert np.isnan(found[0])
    assert found[1:] == pytest.approx(stats.false_discovery_control(p_values))


@pytest.mark.parametrize("size", SIZES)
def test_a_rate_is_covered_at_any_true_value(size):
    hits = np.arange(size + 1)
    _, low, high = share(hits, np.full(size + 1, size)).interval
    truths = np.linspace(0.001, 0.999, 250)[:, None]
    covered = (stats.binom.pmf(hits, size, truths) * ((low <= truths) & (truths <= high))).sum(1)
    assert covered.min() >= 0.94


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("other", [5, 200, 5000])
def test_differences_and_ratios_are_covered(size, other):
    generator = np.random.default_rng(size)
    for p, q in [(0.5, 0.5), (0.03, 0.1), (0.45, 0.23), (0.9, 0.6), (0.01, 0.01), (0.99, 0.2)]:
        ours, theirs = (
            share(generator.binomial(n, rate, 4000), np.full(4000, n))
            for n, rate in ((size, p), (other, q))
        )
        for (_, low, high), truth in ((ours.minus(theirs), p - q), (ours.over(theirs), p / q)):
            assert np.mean((truth < low) | (high < truth)) <= 0.07
