import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from unlid import InputError
from unlid.explanation.targets.classes import ClassTarget
from unlid.models.head_inference import infer_head
from unlid.models.heads import Head
from unlid.models.scores import find_scores


@given(st.lists(st.floats(-200, 200), min_size=2, max_size=6))
def test_log_odds_stay_exact_however_sure_the_model_is(logits):
    scores = np.array([logits])
    log_probabilities = Head("softmax", "logits").log_probabilities(scores)
    log_odds = ClassTarget(0).score(log_probabilities)
    assert log_odds.item() == pytest.approx(logits[0] - np.logaddexp.reduce(logits[1:]), abs=1e-9)


@pytest.mark.parametrize(
    ("scores", "more", "expected"),
    [
        ([3.0, -1.0], None, Head("softmax", "logits")),
        ([0.99999, 0.0001], [0.1, 0.0], Head("multi-label", "probabilities")),
        ([0.25, 0.75], [torch.nan, torch.nan], Head("softmax", "probabilities")),
        ([0.25, 0.75], [1.0, 0.0], Head("softmax", "probabilities")),
        ([0.9, 0.8], [0.1, 0.0], Head("multi-label", "probabilities")),
        ([0.9, 0.8], [2.0, 0.0], Head("softmax", "logits")),
        ([0.4], [-3.0], Head("single-score", "logits")),
        ([0.4], [1.0], Head("single-score", "probabilities")),
    ],
)
def test_the_head_is_told_from_the_values(scores, more, expected):
    assert infer_head(np.array([scores]), lambda: np.array([more]), None, None) == expected


@pytest.mark.parametrize("outputs", ["logits", "probabilities"])
@pytest.mark.parametrize("against", [None, 0])
@pytest.mark.parametrize("kind", ["softmax", "multi-label", "single-score"])
@given(st.lists(st.floats(-12, 12), min_size=3, max_size=3))
def test_the_gradient_of_a_class_is_that_of_autograd(kind, against, outputs, values):
    logits = torch.tensor([values[:1] if kind == "single-score" else values], dtype=torch.float64)
    squashed = logits.softmax(1) if kind == "softmax" else logits.sigmoid()
    scores = (logits if outputs == "logits" else squashed).requires_grad_()
    logits = (
        scores if outputs == "logits" else scores.log() if kind == "softmax" else scores.logit()
    )
    logits = torch.nn.functional.pad(logits, (1, 0)) if kind == "single-score" else logits
    logs = (
        torch.nn.functional.logsigmoid(logits) if kind == "multi-label" else logits.log_softmax(1)
    )
    rest = (-logs[0, 1].expm1()).log() if against is None else logs[0, against]
    (expected,) = torch.autograd.grad(logs[0, 1] - rest, scores)
    found = Head(kind, outputs).backward(scores.detach().numpy(), ClassTarget(1, against).gradient)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


def test_hard_zeros_and_ones_stay_finite():
    for kind in ("softmax", "multi-label"):
        assert np.isfinite(Head(kind, "probabilities").log_probabilities(np.eye(2))).all()


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (torch.zeros(2, 21, 8, 8), "one row of class scores"),
        (torch.zeros(1, 4), "one row of class scores"),
        ((torch.zeros(2, 512), torch.zeros(2, 10)), "10 and 512"),
        ([2, 0], "one row of class scores"),
        (["cat", "dog"], "does not return numbers"),
        (None, "does not return numbers"),
    ],
)
def test_outputs_that_are_not_class_scores(output, message):
    with pytest.raises(InputError, match=message):
        find_scores(output, 2)


def test_probabilities_are_never_rescaled_to_sum_to_one():
    with pytest.raises(InputError, match="multi-label"):
        Head("softmax", "probabilities").log_probabilities(np.array([[0.1, 0.1]]))


def test_nan_is_refused():
    with pytest.raises(InputError, match="NaN"):
        Head("softmax", "logits").log_probabilities(np.array([[np.nan, 0]]))
