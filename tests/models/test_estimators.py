"""A sentence about a scikit-learn model names the class that its `predict` gives."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import unlid

TEXTS = ["good film", "superb cast", "dull film", "bad cast", "so so", "so plain"]


def fitted(classifier, classes):
    return make_pipeline(TfidfVectorizer(), classifier).fit(TEXTS, classes)


def test_pairwise_margins_are_not_classes():
    model = fitted(SVC(decision_function_shape="ovo"), [*"aabbcc"])
    assert [unlid.explain(text=text, model=model).target for text in TEXTS] == [*"aabbcc"]
    assert model[-1].decision_function_shape == "ovo"


def test_margins_of_several_labels_are_not_a_softmax():
    tags = np.array([["film" in text, "cast" in text, "bad" in text] for text in TEXTS])
    model = fitted(OneVsRestClassifier(LinearSVC(C=100)), tags)
    said = [unlid.explain(text="bad cast", model=model, target=at).predicted for at in range(3)]
    assert said == model.predict(["bad cast"])[0].tolist() == [0, 1, 1]


def test_a_model_that_does_not_predict_its_likeliest_class_is_refused():
    class Contrary(LogisticRegression):
        def predict(self, rows):
            return self.classes_[self.predict_proba(rows).argmin(1)]

    for classifier, message in (
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.3), "threshold of 0.3"),
        (Contrary(), "predicts “b”, but its scores favour “a”"),
    ):
        with pytest.raises(unlid.InputError, match=message):
            unlid.explain(text="good", model=fitted(classifier, [*"aabbab"]))


def test_labels_rename_classes_and_never_swap_them(tmp_path):
    model = fitted(LogisticRegression(C=100), [1, 1, 2, 2, 2, 2])
    with pytest.raises(unlid.InputError, match="in another order"):
        unlid.explain(text="good", model=model, labels="2,1")
    items = [(text, 1) for text in TEXTS[:2]]
    study = unlid.study(items, model, labels="fine,poor", folder=tmp_path)
    assert (study.models[0].classes[-1].name, study.models[0].accuracy.value) == ("fine", 1)


TAGS = np.array([["film" in text, "cast" in text] for text in TEXTS], int)


def test_every_multi_label_model_is_read_as_one(tmp_path):
    model = fitted(RidgeClassifier(), TAGS)
    assert not unlid.explain(text="so so", model=model).predicted
    study = unlid.study(TEXTS, model, folder=tmp_path)
    assert study.skipped == tuple((f"item {at}", "The model gives it no label.") for at in (4, 5))
    assert [findings.count for findings in study.models[0].classes if findings.name] == [2, 2]


def test_several_outputs_are_labels_only_if_each_has_two_classes():
    tree = DecisionTreeClassifier(random_state=0)
    with pytest.raises(unlid.InputError, match="several outputs"):
        unlid.explain(text="good", model=fitted(tree, np.c_[[*"aabbcc"], [*"xyxyxy"]]))
    model = fitted(tree, np.where(TAGS, ["film", "cast"], "any"))
    assert unlid.explain(text="dull film", model=model).target == "film"


def test_hard_probabilities_are_shown_as_they_are():
    model = fitted(DecisionTreeClassifier(random_state=0), [1.0, 1, 2, 2, 2, 2])
    result = unlid.explain(text="dull film", model=model.predict_proba)
    assert result.target == "2.0"
    assert set(np.round(result.checks.curves.insertion, 6)) <= {0, 1}


def test_classes_that_are_floats_match_whole_numbers(tmp_path):
    model = fitted(LogisticRegression(C=100), [0.0, 0, 1, 1, 1, 1])
    study = unlid.study([*zip(TEXTS, "001111", strict=True)], model, folder=tmp_path)
    assert study.models[0].accuracy.value == 1


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "classifier",
    [SVC(probability=True, random_state=0), SGDClassifier("modified_huber", random_state=0)],
)
def test_probabilities_that_do_not_decide_are_not_explained(classifier):
    generator, words = np.random.default_rng(0), " ".join(TEXTS).split()
    texts = [" ".join(generator.choice(words, 4)) for _ in range(60)]
    classes = generator.choice([*"abcd"], 60)
    model = make_pipeline(TfidfVectorizer(), classifier).fit(texts, classes)
    assert (model.classes_[model.predict_proba(texts).argmax(1)] != model.predict(texts)).any()
    for text in texts[:25]:
        result = unlid.explain(text=text, model=model, effort="quick")
        assert [result.target] == model.predict([text]) and "%)" not in result.finding
        if decisive := result.checks.decisive:
            spans = [span for place in decisive.features for span in result.parts[place].spans]
            assert [decisive.says.name] == model.predict([result.without(spans)])
