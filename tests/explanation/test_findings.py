"""A headline names no reason that the model does not have."""

from types import SimpleNamespace

import numpy as np
import pytest

import unlid


def counting(word, weight, bias=0.0):
    return lambda texts: np.array([[0, bias + weight * text.split().count(word)] for text in texts])


def finding(text, model, **options):
    return unlid.explain(text=text, model=model, labels=["neg", "pos"], **options).finding


def test_an_answer_that_an_empty_text_gets_too_rests_on_no_word():
    assert "gives an empty text 99.75% too" in finding("a long film", counting("film", 0.3, 6))


def test_one_word_is_not_evidence_from_all_over():
    assert finding("good", counting("good", 3, -1)).endswith("because of “good”.")
    assert "“good” (2 times)" in finding("good cast and a good plot", counting("good", 2, -1))


def test_a_study_of_a_model_that_no_word_moves_says_so(tmp_path):
    texts = tmp_path / "texts.txt"
    texts.write_text("".join(f"review number {at}\n" for at in range(12)))
    study = unlid.study(texts, counting("review", 0.001, 2), folder=tmp_path / "study")
    assert study.finding == "No word stands out as a reason across these 12 texts."


@pytest.mark.parametrize("fills", [["x"], None, [1, 2, 3]])
def test_a_faulty_perturbation_is_named(fills):
    perturbation = SimpleNamespace(name="mine", fills=lambda words: fills)
    with pytest.raises(unlid.InputError, match=r"“mine”.*one string for each word"):
        finding("a good film", counting("good", 3, -1), perturbation=perturbation)
