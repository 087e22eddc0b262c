"""A headline names no reason that the model does not have."""

from types import SimpleNamespace

import numpy as np
import pytest

import unlid
from tests.planted import scene


def counting(word, weight, bias=0.0):
    return lambda texts: np.array([[0, bias + weight * text.split().count(word)] for text in texts])


def finding(text, model, **options):
    return unlid.explain(text=text, model=model, labels=["neg", "pos"], **options).finding


def test_an_answer_that_an_empty_text_gets_too_rests_on_no_word():
    assert "gives an empty text 99.8% too" in finding("a long film", counting("film", 0.3, 6))


def test_one_word_is_not_evidence_from_all_over():
    assert "because of “good”:" in finding("good", counting("good", 3, -1))
    assert "“good” (2 times)" in finding("good cast and a good plot", counting("good", 2, -1))


def test_a_study_of_a_model_that_no_word_moves_says_so(tmp_path):
    texts = tmp_path / "texts.txt"
    texts.write_text("".join(f"review number {at}\n" for at in range(12)))
    study = unlid.study(texts, counting("review", 0.001, 2), folder=tmp_path / "study")
    assert study.finding.endswith("No word stands out as a reason across these 12 texts.")


@pytest.mark.parametrize("fills", [["x"], None, [1, 2, 3]])
def test_a_faulty_perturbation_is_named(fills):
    perturbation = SimpleNamespace(name="mine", fills=lambda words: fills)
    with pytest.raises(unlid.InputError, match=r"“mine”.*one string for each word"):
        finding("a good film", counting("good", 3, -1), perturbation=perturbation)


def test_a_word_that_scores_only_alone_does_not_lead_a_study(tmp_path):
    def model(texts):
        odds = [
            9 if text == "will" else 5 * ("good" in text or "fine" in text) - 1 for text in texts
        ]
        return np.c_[np.zeros(len(texts)), odds]

    texts = [f"film {at} will be {'fine' if at % 3 else 'good'}" for at in range(12)]
    assert "“will”" not in finding(texts[0], model)
    study = unlid.study(texts, model, labels=["neg", "pos"], folder=tmp_path)
    assert "“pos” rests most on “fine”" in study.finding


def test_the_papers_method_does_not_take_repeated_evidence_for_none():
    def model(pictures):
        return np.c_[np.zeros(len(pictures)), 5 + pictures.std((1, 2, 3))]

    result = unlid.explain(scene(), model, method="paper", checks=False)
    assert "no single region" in result.finding.lower()


def test_a_word_that_the_target_needs_did_not_mislead():
    def model(texts):  # "city" counts for both places, and more for the wrong one.
        return np.array([[2, 9 * ("city" in text), 4 * ("city" in text)] for text in texts]) - [
            0,
            4,
            0.5,
        ]

    result = unlid.explain(
        text="the city of", model=model, labels="the,London,Paris", target="Paris"
    )
    assert result.features[0].name == "city"
    assert (result.features[0].probability < result.probability, result.misleading) == (True, ())


def test_a_study_does_not_generalise_from_one_text(tmp_path):
    texts = [f"this is word{at}" for at in range(8)]
    study = unlid.study(
        texts, lambda rows: [[0, 4.0 * ("word" in row) - 1] for row in rows], folder=tmp_path
    )
    assert "No word stands out" in study.finding


def test_a_study_tells_logits_by_its_own_texts(tmp_path):
    study = unlid.study(["a good film", "a bad film"], counting("good", 3), folder=tmp_path)
    assert (study.models[0].model.outputs, study.skipped) == ("logits", ())
