"""`study` and `explain` are one method, which needs torch only for torch's models."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import transformers

import unlid
from tests.planted import OPTIONS, PatchWatcher
from tests.planted_study import mood, reviews, scenes
from tests.planted_text import FILLER, sentiment
from unlid.explanation.text.explain import DEFAULT_MODEL

FIGURES = ["influence", "ir", "irp", "npir"]
ROOT = Path(__file__).parents[2]


def assert_equal(study, explanations):
    table = pd.read_parquet(study.folders[0] / "features.parquet")
    items = [rows for _, rows in table.groupby("item", sort=False)]
    for rows, result in zip(items, explanations, strict=True):
        expected = [[getattr(feature, name) for name in FIGURES] for feature in result.features]
        np.testing.assert_allclose(rows[FIGURES], expected, rtol=1e-3, atol=1e-3)
        if "word" in rows:
            assert rows.word.tolist() == [feature.name.lower() for feature in result.features]
        else:
            assert rows.share.tolist() == [feature.share for feature in result.features]


@pytest.mark.parametrize("effort", ["quick", "normal"])
@pytest.mark.parametrize("count", [1, 5])
def test_a_study_of_photos_equals_their_explanations(count, effort, tmp_path):
    files, module = sorted(scenes(tmp_path / "p", 6).glob("*/*"))[:count], PatchWatcher()
    options = {"effort": effort, "seed": 3, **OPTIONS}
    study = unlid.study(files, module, folder=tmp_path / "s", **options)
    assert_equal(study, [unlid.explain(file, module, checks=False, **options) for file in files])


def test_a_study_of_a_real_photo_equals_its_explanation(photo, tmp_path):
    options = {"model": "timm/resnet18.a1_in1k", "effort": "quick"}
    study = unlid.study([photo], folder=tmp_path, **options)
    assert_equal(study, [unlid.explain(photo, checks=False, **options)])


@pytest.mark.parametrize("effort", ["quick", "normal", "thorough"])
@pytest.mark.parametrize("model", [sentiment, mood])
def test_a_study_of_texts_equals_their_explanations(model, effort, tmp_path):
    texts = ["It was not bad at all.", f"{FILLER * 3}A dull end.", *reviews(6).review]
    options = {"model": model, "effort": effort}
    study = unlid.study(pd.DataFrame({"text": texts}), folder=tmp_path, **options)
    assert_equal(study, [unlid.explain(text=text, **options) for text in texts])


def test_a_study_of_one_sentence_joins_its_negation_as_explain_does(tmp_path):
    text, model = "The film was not bad at all.", transformers.pipeline(model=DEFAULT_MODEL)
    study = unlid.study(pd.DataFrame({"text": [text]}), model, folder=tmp_path)
    assert_equal(study, [unlid.explain(text=text, model=model, checks=False)])
    assert study.models[0].singles[0].features[0] == "not bad"


WITHOUT_TORCH = """
import sys
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
import unlid
from unlid.cli import main

pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
pipeline.fit(["good one", "bad one"], [1, 0])
for model in (pipeline, lambda texts: [[0, 3 * ("good" in text)] for text in texts]):
    result = unlid.explain(text="She saw a good film", model=model, swap=True)
    assert result.features[0].name == "good"
    result.save("a.html")
    unlid.study("lines.txt", model).save("b.html")
main(["explain", "--text", "A superb film", "--model", sys.argv[1]])
assert "torch" not in sys.modules
"""


def test_a_function_or_a_scikit_learn_pipeline_needs_no_torch(tmp_path):
    (tmp_path / "lines.txt").write_text("a good film\na bad film\n")
    command = [sys.executable, "-c", WITHOUT_TORCH, f"{ROOT}/tests/planted_text.py:sentiment"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "text.unlid.html").exists()
