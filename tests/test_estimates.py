import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from unlid.estimates import Mean, Proportion, adjusted, critical_value

SIZES = [5, 8, 13, 30, 100, 700, 5000]
counts = st.integers(1, 3000).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


def share(part, whole):
    return Proportion(np.atleast_1d(part), np.atleast_1d(whole))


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


@pytest.mark.parametrize("size", [2, 3, 4, 5, 10, 30, 1000, 100_000])
@pytest.mark.parametrize("alpha", [0.2, 0.05, 1e-3, 1e-6])
def test_a_mean_has_scipys_t_interval_and_test(size, alpha):
    values = np.random.default_rng(size).normal(1 / size**0.5, size=size)
    expected, mean = stats.ttest_1samp(values, 0), Mean.of(values)
    assert mean.estimate(alpha=alpha).figures[1:] == pytest.approx(
        expected.confidence_interval(1 - alpha)
    )
    assert mean.p_value == pytest.approx(expected.pvalue)


def test_one_case_has_a_value_and_no_interval():
    assert Mean.of(np.array([3.0])).estimate().figures == (3, None, None)
    assert Mean.of(np.arange(4.0)).estimate(clusters=np.zeros(4, int)).figures == (1.5, None, None)


@given(st.floats(-300, 0))
def test_the_critical_value_is_scipys(power):
    assert critical_value(10**power) == pytest.approx(stats.norm.isf(10**power / 2), abs=1e-9)


@pytest.mark.parametrize("size", [1, 2, 10**5, 10**7, 10**9])
@pytest.mark.parametrize("errors", [0, 1, 3, 8])
def test_counts_from_one_to_a_billion_have_scipys_figures(size, errors):
    first, second = size // 3, min(size, size // 3 + round(errors * size**0.5))
    expected = stats.binomtest(first, size).proportion_ci(method="wilsoncc")
    assert share(first, size).interval[1:, 0] == pytest.approx([*expected])
    tail = stats.hypergeom.cdf(first, 2 * size, first + second, size)
    assert share(first, size).differs_from(share(second, size))[0] == pytest.approx(
        min(1, 2 * tail), rel=1e-3
    )
