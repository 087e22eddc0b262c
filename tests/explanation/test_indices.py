import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import log_softmax

from unlid.explanation.targets import indices


def logs(*probabilities):
    return np.log(probabilities)


def squashed(a, b):
    """The authors' formula as written, with its limits at zero."""
    if a == 0 or b == 0:
        return np.sign(a - b)
    contrast = (a - b) * (a / b + b / a)
    return contrast / (1 + abs(contrast))


def test_the_papers_table_2():
    after = np.stack([logs(0.0467, 0.9533), logs(0.0749, 0.9251)])
    assert indices.ir(logs(0.051, 0.949), after, 0).round(2).tolist() == [1.09, 0.68]


@given(
    arrays(
        float, (2, 4), elements=st.integers(-80, 80).map(lambda tenths: tenths / 10), unique=True
    )
)
def test_log_space_equals_the_formulas(logits):
    before, after = log_softmax(logits, 1)
    p, q = np.exp(before), np.exp(after)
    npir = np.array([squashed(*pair) for pair in zip(p, q, strict=True)])
    npirp = squashed(p[0] * abs(npir[0]), np.maximum(0, p * npir)[1:].sum())
    assert indices.irp(before, after[None], 0) == pytest.approx([p[0] / q[0] / (p * p / q).sum()])
    assert indices.npir(before, after[None])[0] == pytest.approx(npir)
    assert indices.npirp(before, after[None], 0) == pytest.approx([npirp])


@pytest.mark.filterwarnings("error")
def test_extremes_stay_finite_and_no_change_is_neutral():
    before, after = (
        np.array([0.0, -5000, -5000]),
        np.array([[-5000, 0.0, -5000], [0.0, -5000, -5000]]),
    )
    assert np.isfinite(indices.ir(before, after, 0)).all()
    assert indices.irp(before, after, 0).tolist() == [1, 1]
    assert indices.npir(before, after).tolist() == [[1, -1, 0], [0, 0, 0]]
    assert indices.npirp(before, after, 0).tolist() == [1, 0]
