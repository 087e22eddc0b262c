"""New targets and perturbations are a few lines each, and run through the existing methods."""

import numpy as np
import pytest
import torch
from PIL import Image

import unlid
from tests.planted import OPTIONS, STRIPES, PatchWatcher, predictor, scene
from tests.planted_text import LABELS, sentiment
from unlid.explanation.core.checks import necessary_set
from unlid.explanation.core.engine import Engine, run
from unlid.explanation.core.evaluator import Evaluator
from unlid.explanation.core.target import Target
from unlid.explanation.image.perturbation import Perturber
from unlid.explanation.image.search import ImageSearch
from unlid.explanation.targets.classes import ClassTarget
from unlid.explanation.text.search import search_text
from unlid.explanation.text.variants import Variants
from unlid.explanation.text.words import Words
from unlid.models.image.loading import load_image_classifier
from unlid.models.options import ModelOptions


class AnyPattern(Target):
    """The log-odds of a set of classes: striped or barred, against plain."""

    def score(self, outputs):
        return np.logaddexp(outputs[..., 1], outputs[..., 2]) - outputs[..., 0]


class PriceAbove(Target):
    """A regressor's value, in tens above a limit. It has nothing to do with classes."""

    def __init__(self, limit):
        self.limit = limit

    def score(self, outputs):
        return (outputs[..., 0] - self.limit) / 10


class Redact:
    name = "redact"

    def fills(self, words):
        return ["x" * len(word) for word in words.strings]


def black(picture):
    return Image.new("RGB", picture.size)


def search_scene(target, **perturbations):
    runner = load_image_classifier(PatchWatcher(), ModelOptions(**OPTIONS))
    frame = runner.preprocessing.frame(scene())
    prediction = runner.predict(frame, lambda index: index.stages(3))
    engine, maps = Engine(prediction.outputs, budget=64), prediction.maps
    perturber, generator = Perturber(runner, frame, **perturbations), torch.Generator()
    return run(
        ImageSearch(perturber, engine, target, [*maps.values()], maps, "normal", generator).run()
    )


def test_a_new_target_is_searched_by_gradients_in_a_picture():
    found = search_scene(AnyPattern())
    assert found.search == "gradients"
    assert found.scores[STRIPES].max() == found.scores.max()


def test_a_new_target_that_is_no_class_is_searched_and_checked_in_a_text():
    def price(texts):
        return np.array([[100 + 50 * ("garden" in text) - 20 * ("damp" in text)] for text in texts])

    text = "A damp flat with a garden"
    words, engine = Words.of(text, [(0, len(text))]), Engine(price([text])[0], budget=64)
    found = run(search_text(Evaluator(engine, PriceAbove(110), Variants(words), price), "normal"))
    ranked = np.array(words.strings)[np.argsort(found.evaluator.group_ids)]
    assert (ranked[0], ranked[-1]) == ("garden", "damp")
    assert found.influence[[0, -1]] == pytest.approx([5, -2], abs=1e-3)
    assert ranked[run(necessary_set(found.evaluator, np.arange(6)))].tolist() == ["garden"]


def test_a_new_perturbation_of_pictures():
    evaluator = search_scene(ClassTarget(1), removal=black).evaluator
    mask = evaluator.group_ids[evaluator.features.labels] == 0
    blacked = Image.fromarray(np.asarray(scene()) * ~mask[..., None])
    (outputs,) = run(evaluator.outputs(~evaluator.singles[:1], "removal"))
    assert mask[STRIPES].mean() > 0.3
    np.testing.assert_allclose(np.exp(outputs), predictor(PatchWatcher())(blacked), rtol=1e-3)


def test_a_new_perturbation_of_text(tmp_path):
    result = unlid.explain(
        text="A superb film", model=sentiment, labels=LABELS, perturbation=Redact()
    )
    assert result.without(result.features[0].spans) == "A xxxxxx film"
    assert result.features[0].probability == pytest.approx(sentiment(["A xxxxxx film"])[0, 1])
    assert unlid.load(result.save(tmp_path / "a.json")).finding == result.finding
