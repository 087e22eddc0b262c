"""What a model returns is read rightly, or asked about."""

from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import unlid
from tests.planted_text import LABELS, assert_matches, keyword, sentiment
from unlid.models.head_inference import infer_head
from unlid.models.scores import find_scores

TEXT = "The cast is superb and good, though the plot is slow."
ROUNDINGS = {
    "bfloat16": lambda p: torch.from_numpy(p).bfloat16().double().numpy(),
    "float16": lambda p: p.astype(np.float16).astype(float),
    "256ths": lambda p: np.minimum(np.rint(p * 256), 255) / 256,
    "two decimals": lambda p: p.round(2),
    "four decimals in float32": lambda p: p.round(4).astype(np.float32).astype(float),
}


def softmax(logits):
    return torch.from_numpy(np.asarray(logits, float)).softmax(1).numpy()


@pytest.mark.parametrize("name", ROUNDINGS)
@given(st.integers(0, 10**6), st.sampled_from([2, 3, 10, 1000]))
def test_a_rounded_softmax_is_a_softmax_and_keeps_its_figures(name, seed, classes):
    rows = ROUNDINGS[name](softmax(np.random.default_rng(seed).normal(0, 4, (8, classes))))
    head = infer_head(rows[:1], lambda: rows[1:3], None, None)
    assert (head.kind, head.outputs) == ("softmax", "probabilities")
    np.testing.assert_allclose(
        np.exp(head.log_probabilities(rows))[rows < 1], rows[rows < 1], 1e-4, 1e-30
    )


@pytest.mark.parametrize("rounded", [lambda p: p.round(2), np.rint])
def test_a_rounded_zero_is_no_endless_influence(rounded):
    result = unlid.explain(
        text=TEXT,
        model=lambda texts: rounded(
            keyword(texts) ** 4 / (keyword(texts) ** 4).sum(1, keepdims=True)
        ),
        labels=LABELS,
    )
    assert result.features[0].name == "superb"
    assert max(abs(feature.influence) for feature in result.features) < 14


def many(texts):
    return softmax([np.cos(np.arange(12) * (1 + len(text))) for text in texts])


def top_five(texts):
    found = many(texts)
    return np.where(found >= np.sort(found)[:, -5:-4], found, 0)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda texts: (many(texts).argmax(1), many(texts).max(1)), "classes with their scores"),
        (lambda texts: torch.from_numpy(many(texts)).topk(3), "classes with their scores"),
        (
            lambda texts: {"labels": ["a"] * len(texts), "scores": many(texts).max(1)},
            "classes with",
        ),
        (lambda texts: [{"flagged": True, "score": p[0]} for p in many(texts)], "fields flagged"),
        (lambda texts: [{"toxic": p[0], "threshold": 0.5} for p in many(texts)], "fields toxic"),
        (lambda texts: [(p.argmax(), p.max()) for p in many(texts)[:, 1:]], "only its top classes"),
        (lambda texts: 30 + 50 * many(texts)[:, :4], "looks like a value"),
        (lambda texts: [[p.argmax(), p.max()] for p in sentiment(texts)], "and its confidence"),
        (lambda texts: [{"mood": "sad", "score": 0.8} for _ in texts], "fields mood, score"),
        (
            lambda texts: [{"ids": [1, 0], "scores": [0.8, 0.2]} for _ in texts],
            "fields ids, scores",
        ),
        (top_five, "only its top 5 of 12"),
        (lambda texts: 100 * many(texts), "add up to 100"),
        (lambda texts: np.rint(256 * many(texts)), "add up to 256"),
        (lambda texts: (100 * np.log(many(texts)) / 4).astype(np.int8), "8-bit"),
        (lambda texts: (many(texts), many(texts)[:, ::-1]), "2 different outputs"),
        (lambda texts: {"age": many(texts), "sex": np.log(many(texts)) / 2}, "2 different outputs"),
    ],
)
def test_scores_that_could_be_misread_are_asked_about(model, message):
    with pytest.raises(unlid.InputError, match=message):
        unlid.explain(text=TEXT, model=model)


def test_outputs_that_say_the_same_or_are_named_need_no_question():
    logits = torch.tensor([[1.0, -2, 3]])
    for output in (
        (logits, logits.softmax(1)),
        (logits, logits.log_softmax(1)),
        {"aux": -logits, "out": logits},
    ):
        assert torch.equal(find_scores(output, 1), logits)


def ranked(texts, names=LABELS):
    rows = [
        sorted(zip(names, row, strict=True), key=lambda pair: -pair[1]) for row in sentiment(texts)
    ]
    return [[{"label": name, "score": score} for name, score in row] for row in rows]


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (ranked, None),
        (ranked, LABELS),
        (
            lambda texts: {
                "labels": [LABELS[p.argmax()] for p in sentiment(texts)],
                "probs": sentiment(texts),
            },
            LABELS,
        ),
        (
            lambda texts: {"logits": np.log(sentiment(texts)), "probs": sentiment(texts).max(1)},
            LABELS,
        ),
        (lambda texts: {"classes": LABELS[::-1], "probabilities": sentiment(texts)[:, ::-1]}, None),
        (lambda texts: {"predictions": sentiment(texts).tolist()}, LABELS),
        (lambda texts: [{"score": p[1]} for p in sentiment(texts)], LABELS),
        (lambda texts: (np.array(0.3), sentiment(texts)[:, 1], np.ones((len(texts), 8))), LABELS),
        (lambda texts: [(p.argmax(), p.max()) for p in sentiment(texts)], LABELS),
        (
            lambda texts: [
                {"prediction": p.argmax(), "confidence": p.max()} for p in sentiment(texts)
            ],
            LABELS,
        ),
        (lambda texts: [{"label": "x", "probabilities": [*p]} for p in sentiment(texts)], LABELS),
        (
            lambda texts: [{"negative": p[0], "positive": p[1], "n": 9} for p in sentiment(texts)],
            LABELS,
        ),
        (lambda texts: pd.DataFrame(sentiment(texts), columns=LABELS), None),
        (lambda texts: {"logits": 3 * np.log(sentiment(texts)), "probs": sentiment(texts)}, LABELS),
        (lambda texts: ranked(texts, ["LABEL_0", "LABEL_1"]), LABELS),
        (lambda texts: [row[0] for row in ranked(texts)], LABELS),
        (lambda texts: [{e["label"]: e["score"] for e in row} for row in ranked(texts)], None),
    ],
)
def test_rows_of_labels_and_scores(model, labels):
    result = unlid.explain(text=TEXT, model=model, labels=labels)
    assert (result.target, result.features[0].name) == ("positive", "superb")
    order = -1 if result.target_index == 0 else 1
    assert_matches(result, lambda text: sentiment([text])[0, ::order])


@pytest.mark.parametrize(
    ("model", "labels"), [(lambda texts: [row[:1] for row in ranked(texts)], None), (ranked, "a,b")]
)
def test_rows_that_leave_a_class_out(model, labels):
    with pytest.raises(unlid.InputError, match="only its top classes"):
        unlid.explain(text=TEXT, model=model, labels=labels)


def test_a_softmax_of_one_decimal():
    def model(texts):
        return softmax([[len(text) % 3, len(text) % 4, len(text) % 5] for text in texts]).round(1)

    assert_matches(unlid.explain(text=TEXT, model=model), lambda text: model([text])[0])


def test_one_score_beside_two_must_follow_from_them():
    logits = np.array([[1.0, -2]])
    assert (find_scores((logits, softmax(logits).max(1)), 1, 2) == logits).all()
    with pytest.raises(unlid.InputError, match="of 1 and of 2 values"):
        find_scores((logits, np.array([0.3])), 1, 2)


@pytest.mark.parametrize(
    "holder", [dict, SimpleNamespace, lambda **parts: namedtuple("Output", parts)(**parts)]
)
@pytest.mark.parametrize("name", ["output", "logits"])
def test_an_output_called_scores_competes_with_the_others(holder, name):
    logits, attention = np.array([[1.0, -2, 3]]), softmax([[0, 1, 2, 3, 4]])
    output = holder(scores=attention, **{name: logits})
    assert (find_scores(output, 1, 3) == logits).all()
    with pytest.raises(unlid.InputError, match="of 3 and 5 values"):
        find_scores(output, 1)
    with pytest.raises(unlid.InputError, match="2 different outputs"):
        find_scores(holder(scores=attention[:, :3], **{name: logits}), 1, 3)
    alone = holder(scores=logits, top=softmax(logits).max(1), embedding=attention, seconds=0.1)
    assert (find_scores(alone, 1) == logits).all()


def test_named_outputs_of_two_widths_are_asked_about():
    for output in (
        {"logits": np.ones((1, 3)), "probs": np.ones((1, 5))},
        {"output": [[1.0, 2, 3]], "scores": [[0.2] * 5]},
    ):
        with pytest.raises(unlid.InputError, match="of 3 and 5 values"):
            find_scores(output, 1)


@pytest.mark.parametrize("columns", [np.s_[:], np.s_[::-1], np.s_[:-4:-1]])
@pytest.mark.parametrize("form", [np.asarray, np.log])
def test_sorted_scores_are_refused(columns, form, tmp_path):
    def model(texts):
        return np.sort(form(many(texts)))[:, columns]

    with pytest.raises(unlid.InputError, match="seems to sort"):
        unlid.explain(text=TEXT, model=model)
    with pytest.raises(unlid.InputError, match="seems to sort"):
        unlid.study([TEXT], model, folder=tmp_path)


def test_classes_that_happen_to_be_in_order_are_not_taken_for_sorted():
    def three(texts):
        return softmax([[len(text) / 9, 1, 0] for text in texts])

    def steady(texts):
        return softmax([[2 + len(text) / 9, 1, 0] for text in texts])

    for model, options in ((keyword, {}), (three, {}), (steady, {"outputs": "probabilities"})):
        text = "a rather plain and quiet film"
        assert unlid.explain(text=text, model=model, **options).target_index == 0


def test_one_unnamed_number_may_be_a_value():
    def model(texts):
        return [len(text) / 20 - 1.5 for text in texts]

    with pytest.raises(unlid.InputError, match=r"one number.*`labels`"):
        unlid.explain(text=TEXT, model=model)
    for told in ({"labels": "long"}, {"labels": "a,b"}, {"outputs": "logits"}, {"head": "softmax"}):
        result = unlid.explain(text=TEXT, model=model, effort="quick", **told)
        assert result.probability == pytest.approx(1 / (1 + np.exp(-model([TEXT])[0])))
