"""Logits, probabilities and what is neither are told apart, by their names and by their values."""

from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC, LinearSVC
from torch import nn

import unlid
from tests.models.test_estimators import TEXTS, fitted
from tests.planted import scene
from unlid.models.image.runner import ImageRunner
from unlid.models.labels import Labels
from unlid.models.options import ModelOptions
from unlid.models.pretrained import check_task
from unlid.models.score_finder import ScoreFinder
from unlid.models.source import Source
from unlid.models.text.runner import TextRunner

TEXT = "I want a refund for this broken kettle."
TWO, THREE = ["ham", "spam"], ["other", "billing", "tech"]


def explained(model, text=TEXT, **options):
    return unlid.explain(text=text, model=model, effort="quick", checks=False, **options)


def small(texts):
    return np.array([[0.1 + 0.3 * ("refund" in text)] for text in texts])


def logits(texts):
    return np.array(
        [[0.3 + len(t) / 50, 3 * ("refund" in t) - 0.5, 0.2 + ("broken" in t)] for t in texts]
    )


@pytest.mark.parametrize(
    "holder",
    [
        lambda scores: {"logits": scores},
        lambda scores: {"spam_logit": scores.ravel().tolist()},
        lambda scores: {"output": {"logits": scores}},
        lambda scores: {"logits": scores, "confidence": expit(scores)},
        lambda scores: SimpleNamespace(logits=scores),
        lambda scores: [{"logit": row[0]} for row in scores],
    ],
)
def test_an_output_called_logits_is_no_probability(holder):
    result = explained(lambda texts: holder(small(texts)), labels=TWO)
    assert (result.target, result.probability) == ("spam", pytest.approx(expit(0.4)))


@pytest.mark.parametrize("columns", [np.s_[:], np.s_[1:2]])
def test_a_sigmoid_that_is_called_logits_is_asked_about(columns):
    with pytest.raises(unlid.InputError, match="returns “logits”, yet"):
        explained(lambda texts: {"logits": expit(3 * logits(texts)[:, columns])})


def test_a_module_of_pictures_names_its_outputs_too():
    class Net(torch.nn.Module):
        def __init__(self, name):
            super().__init__()
            self.name = name

        def forward(self, batch):
            return {self.name: 0.3 + 0.1 * batch.mean((1, 2, 3)).tanh()[:, None]}

    def predicted(name):
        options = ModelOptions(labels=TWO, size=8, mean=0, std=1)
        runner = ImageRunner(Source(Net(name), "Net"), options)
        return np.exp(runner.predict(runner.preprocessing.frame(Image.new("RGB", (8, 8)))).outputs)

    assert predicted("logits")[1] == pytest.approx(expit(0.3))
    assert predicted("probs")[1] == pytest.approx(0.3)
    with pytest.raises(unlid.InputError, match="“boxes” and no class scores"):
        predicted("boxes")


@pytest.mark.parametrize("last", [torch.nn.Identity(), torch.nn.Sigmoid()])
def test_a_linear_layers_output_is_a_logit(last):
    linear = torch.nn.Linear(192, 1).requires_grad_(False)
    linear.weight.fill_(1e-4)
    linear.bias.fill_(0.3)
    module = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Tanh(), linear, last)
    runner = ImageRunner(Source(module, "Net"), ModelOptions(labels=TWO, size=8, mean=0, std=1))
    outputs = runner.predict(runner.preprocessing.frame(Image.new("RGB", (8, 8)))).outputs
    assert np.exp(outputs[1]) == pytest.approx(expit(0.3))


def test_margins_within_0_to_1_give_the_models_own_class():
    timid, bold = (fitted(LinearSVC(C=c), [*"bbabbb"]) for c in (0.05, 1))
    assert 0 < timid.decision_function(["good film"])[0] < 0.5
    assert explained(timid.decision_function, "good film").target == "b"
    assert (
        explained(lambda texts: timid.decision_function(texts), "film", labels="a,b").target == "b"
    )
    with pytest.raises(unlid.InputError, match="calls decision_function"):
        explained(lambda texts: timid.decision_function(texts) / 2, "good film", labels="a,b")
    squashed = explained(lambda texts: expit(timid.decision_function(texts)), "film", labels="a,b")
    assert squashed.probability == pytest.approx(expit(timid.decision_function(["film"])[0]))
    for text in (*TEXTS, "film"):
        result = explained(lambda texts: bold.decision_function(texts) / 2, text, labels="a,b")
        assert (result.target, result.model.outputs) == (bold.predict([text])[0], "logits")


def test_one_word_of_the_text_may_show_that_a_score_is_a_logit():
    def model(texts):
        return small(texts) - [[text == "broken"] for text in texts]

    assert explained(model, labels=TWO).probability == pytest.approx(expit(0.4))
    assert explained(small, labels=TWO).probability == pytest.approx(0.6)


def test_pairwise_margins_behind_a_method_or_a_function():
    model = fitted(SVC(decision_function_shape="ovo"), [*"aabbcc"])
    assert [explained(model.decision_function, text).target for text in TEXTS] == [*"aabbcc"]
    with pytest.raises(unlid.InputError, match="one-vs-one"):
        explained(lambda texts: model.decision_function(texts))


@pytest.mark.parametrize("name", ["embeddings", "boxes", "pred_boxes", "pooler_output"])
@pytest.mark.parametrize("holder", [dict, lambda **parts: namedtuple("Output", parts)(**parts)])
def test_an_only_output_may_be_no_class_scores(holder, name):
    def model(texts):
        return holder(**{name: logits(texts)})

    with pytest.raises(unlid.InputError, match=f"“{name}” and no class scores"):
        explained(model)
    assert explained(model, outputs="logits").target_index == 1


def test_one_score_that_is_never_above_0_is_asked_about():
    with pytest.raises(unlid.InputError, match="logit or a log-probability"):
        explained(lambda texts: np.log(small(texts) + 0.5), labels=TWO)
    assert explained(lambda texts: -small(texts), labels=TWO, outputs="logits").target == "ham"
    assert explained(lambda texts: logits(texts)[:, 1], "fine", labels=TWO).target == "ham"


@pytest.mark.parametrize("label", ["similarity", "Fluency score", "helpfulness", "star_rating"])
def test_a_head_named_after_a_quantity_is_asked_about(label):
    def runner(label, **options):
        source = Source(small, "Net", labels=Labels.given([label]), outputs="logits")
        runner = TextRunner(source, ModelOptions(**options))
        runner.predict(TEXT)
        return runner

    with pytest.raises(unlid.InputError, match="may be a value"):
        runner(label)
    assert [*runner(label, labels=TWO).labels] == TWO
    assert [*runner("toxic").labels] == ["not toxic", "toxic"]


@pytest.mark.parametrize("name", ["proba", "predictions", "scores", "y"])
@pytest.mark.parametrize("squash", [expit, lambda z: softmax(z / 3, 1), lambda z: softmax(z, 1)])
def test_a_models_own_probabilities_win_over_its_logits(name, squash):
    result = explained(lambda texts: {"logits": logits(texts), name: squash(logits(texts))})
    assert result.probability == pytest.approx(squash(logits([TEXT])).max())


def test_what_else_lies_within_0_to_1_beside_logits():
    scores = logits([TEXT])
    for other in ((scores > 2) * 1.0, -np.sort(-softmax(scores, 1))):
        assert (ScoreFinder()({"logits": scores, "other": other}, 1) == scores).all()
    with pytest.raises(unlid.InputError, match="“logits”, “other”"):
        ScoreFinder()({"logits": scores, "other": np.array([[0.9, 0.2, 0.4]])}, 1)


def test_the_field_does_not_change_with_the_input():
    finder = ScoreFinder()
    for scores in (logits([TEXT]), np.array([[900.0, -900, -900]])):
        assert (finder({"logits": scores, "y": expit(scores)}, 1) == expit(scores)).all()


@pytest.mark.parametrize(
    ("names", "wanted", "index"),
    [
        ("1,2", "1", 0),
        ("1,2", 2, 1),
        ("1,2", 0, 0),
        ("1.0,2.0", "1", 0),
        ("-1,1", -1, 0),
        ("-1,1", 1, 1),
        ("-1.0,1.0", "-1", 0),
        ("-1,0", "1", 1),
        ("0,1", 1, 1),
    ],
)
def test_classes_whose_names_are_numbers(names, wanted, index):
    assert Labels.given(names.split(",")).find(wanted) == index


@pytest.mark.parametrize("classes", [[1, 1, 2, 2, 2, 2], [-1.0, -1, 0, 0, 1, 1]])
def test_a_number_that_is_one_name_and_another_index_is_asked_about(classes):
    with pytest.raises(unlid.InputError, match="name of one class and the index of another"):
        explained(fitted(LogisticRegression(), classes), target=1)


def test_labels_vouch_for_an_order_unless_scores_nearly_meet():
    def rare(texts):
        return softmax([[4.0, 1 + 2 * ("refund" in text), -1] for text in texts], 1)

    assert explained(rare, labels=THREE).target == "other"
    with pytest.raises(unlid.InputError, match="seems to sort"):
        explained(rare)
    for form in (np.asarray, lambda scores: softmax(scores, 1)):
        with pytest.raises(unlid.InputError, match="seems to sort"):
            explained(lambda texts, form=form: -np.sort(-form(logits(texts))), labels=THREE)


@pytest.mark.parametrize("options", [{}, {"outputs": "logits"}, {"labels": TWO}])
def test_a_known_regressor_is_refused_as_one(options):
    model = fitted(Ridge(), [1.0, 1, 0, 0, 0.5, 0.5])
    for given in (model, model.predict):
        with pytest.raises(unlid.InputError, match="This Ridge is a regressor"):
            explained(given, **options)


def test_a_base_model_without_a_name_is_named_once():
    with pytest.raises(unlid.InputError, match=r"^A BertModel is not a text classifier"):
        check_task("BertModel", ["BertModel"], "SequenceClassification")


def test_summed_softmaxes_are_no_logits():
    def twice(texts):
        logits = np.array([[len(text) / 9, 0.3, 1] for text in texts])
        return softmax(logits, 1) + softmax(logits / 2, 1)

    with pytest.raises(unlid.InputError, match="add up to 2"):
        unlid.explain(text="good film", model=twice)


@pytest.mark.parametrize("last", [lambda scores: scores, lambda scores: scores.softmax(1)])
def test_a_module_that_sorts_nothing_may_keep_its_order(last):
    class Ordered(nn.Module):
        def forward(self, batch):
            gap = 1e-3 + batch[:, 0].mean((1, 2)).abs()
            return last(torch.stack([0 * gap, gap, 3 * gap], 1))

    options = {"size": 32, "mean": 0.5, "std": 0.25, "effort": "quick", "labels": [*"abc"]}
    assert unlid.explain(scene(), Ordered(), **options).target == "c"


def test_a_tokenizer_that_the_module_cannot_take_is_not_ignored():
    with pytest.raises(unlid.InputError, match="no argument `input_ids`"):
        unlid.explain(text="good", model=nn.Embedding(9, 2), tokenizer=object())
