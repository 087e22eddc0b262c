import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from unlid import InputError
from unlid.explanation.targets.classes import ClassTarget
from unlid.models.heads import Head, find_scores


@given(st.lists(st.floats(-200, 200), min_size=2, max_size=6))
def test_log_odds_stay_exact_however_sure_the_model_is(logits):
    scores = torch.tensor([logits], dtype=torch.float64)
    log_probabilities = Head("softmax", "logits").log_probabilities(scores)
    log_odds = ClassTarget(0).differentiable_log_odds(log_probabilities)
    assert log_odds.item() == pytest.approx(logits[0] - scores[0, 1:].logsumexp(0).item(), abs=1e-9)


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
    assert Head.infer(torch.tensor([scores]), lambda: torch.tensor([more]), None, None) == expected


def test_hard_zeros_and_ones_stay_finite():
    for kind in ("softmax", "multi-label"):
        assert Head(kind, "probabilities").log_probabilities(torch.eye(2)).isfinite().all()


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
        Head("softmax", "probabilities").log_probabilities(torch.tensor([[0.1, 0.1]]))


def test_nan_is_refused():
    with pytest.raises(InputError, match="NaN"):
        Head("softmax", "logits").log_probabilities(torch.tensor([[torch.nan, 0]]))
