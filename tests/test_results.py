import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import unlid
from tests import planted_study
from tests.planted import OPTIONS, PatchWatcher, scene

RENDER = """import sys, unlid
unlid.load(sys.argv[1]).save(sys.argv[2])
assert "torch" not in sys.modules"""


@pytest.mark.parametrize("suffix", ["html", "json", "png"])
def test_a_loaded_result_saves_the_same_bytes(explained, tmp_path, suffix):
    loaded = unlid.load(explained.save(tmp_path / "result.json"))
    first, second = explained.save(tmp_path / f"a.{suffix}"), loaded.save(tmp_path / f"b.{suffix}")
    assert first.read_bytes() == second.read_bytes()
    np.testing.assert_array_equal(loaded.heatmap, explained.heatmap)


def test_json_is_strict_and_says_what_it_is(explained, tmp_path):
    saved = json.loads(explained.save(tmp_path / "a.json").read_text(), parse_constant=pytest.fail)
    assert saved == explained.to_dict()
    assert (saved["kind"], saved["format"], saved["seed"]) == ("image-explanation", 2, 0)
    assert (saved["unlid"], saved["model"]["name"]) == (unlid.__version__, "PatchWatcher")


def test_format_1_opens_without_torch(tmp_path):
    saved = Path(__file__).parent / "data" / "image-explanation-1.json"
    subprocess.run([sys.executable, "-c", RENDER, saved, tmp_path / "a.html"], check=True)
    result = unlid.load(saved)
    assert result.target == "striped"
    assert np.sum([each.mask for each in result.features], 0).tolist() == np.ones((96, 96)).tolist()
    assert "The model says “striped”" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_format_1_loses_nothing_and_claims_only_the_fill_that_it_tried():
    saved = Path(__file__).parent / "data" / "image-explanation-1.json"
    result, stored = unlid.load(saved), json.loads(saved.read_bytes())
    for part in ("checks", "features", "top_classes", "settings"):
        assert holds(result.to_dict()[part], stored[part])
    assert "with it blurred, it says “barred”" in result.finding


def test_format_2_opens_whole():
    saved = Path(__file__).parent / "data" / "image-explanation-2.json"
    result, stored = unlid.load(saved), json.loads(saved.read_bytes())
    for part in ("checks", "cues", "features", "settings"):
        assert holds(result.to_dict()[part], stored[part])
    assert "because of the texture of the area at the top right" in result.finding


def test_text_format_1_opens_whole_without_torch(tmp_path):
    saved = Path(__file__).parent / "data" / "text-explanation-1.json"
    subprocess.run([sys.executable, "-c", RENDER, saved, tmp_path / "a.html"], check=True)
    result = unlid.load(saved)
    assert holds(result.to_dict(), json.loads(saved.read_bytes()))
    assert result.without(result.features[0].spans) == "She was at all 😀"
    assert "mainly because of “not bad”" in (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "gained when it is shown alone" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_text_format_2_opens_whole():
    saved = Path(__file__).parent / "data" / "text-explanation-2.json"
    result = unlid.load(saved)
    assert holds(result.to_dict(), json.loads(saved.read_bytes()))
    assert "because of “not good”: without those words it says “positive”" in result.finding


def holds(new, old):
    """Whether everything that was saved is still there. Later formats may add fields."""
    if isinstance(old, dict):
        return all(key in ("format", "unlid") or holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("version", [1, 2])
def test_an_audit_opens_whole(version, tmp_path):
    saved = Path(__file__).parent / "data" / f"audit-{version}.json"
    result = unlid.load(saved)
    assert holds(result.to_dict(), json.loads(saved.read_bytes()))
    assert (result.table("sex")["Female"].count, result.failed) == (1395, True)
    assert "Where it fails most" in result.save(tmp_path / "a.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "name",
    [
        "baselines",
        "confounders",
        "drift",
        "mitigation-linear",
        "mitigation-thresholds",
        "proxies",
        "triage",
    ],
)
@pytest.mark.parametrize("version", [1, 2])
def test_the_results_of_tables_open_whole(name, version, tmp_path):
    saved = Path(__file__).parent / "data" / f"{name}-{version}.json"
    result = unlid.load(saved)
    assert holds(result.to_dict(), json.loads(saved.read_bytes()))
    assert "Used 600 rows." in result.save(tmp_path / "a.html").read_text(encoding="utf-8")
    if name.startswith("mitigation"):
        rows = pd.DataFrame({"sex": "male", "income": [-3, 3], "job": "nurse", "score": [0, 1]})
        assert result.apply(rows).tolist() == [0, 1]


@pytest.mark.parametrize(
    "name", ["row-explanation-1", "refusals-1", "table-study-1", "audit-model-2"]
)
def test_the_results_of_a_tables_model_open_whole(name, tmp_path):
    saved = Path(__file__).parent / "data" / f"{name}.json"
    result = unlid.load(saved)
    assert holds(result.to_dict(), json.loads(saved.read_bytes()))
    assert "income" in result.save(tmp_path / "a.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("change", [{"text": "short"}, {"parts": []}, {"fills": ["one"]}])
def test_a_damaged_text_result_is_refused(tmp_path, change):
    saved = json.loads((Path(__file__).parent / "data" / "text-explanation-1.json").read_bytes())
    (tmp_path / "a.json").write_text(json.dumps(saved | change))
    with pytest.raises(unlid.InputError, match="damaged"):
        unlid.load(tmp_path / "a.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_shells_save_it(explained, tmp_path, encoding):
    (tmp_path / "a.json").write_text(json.dumps(explained.to_dict()), encoding=encoding)
    assert unlid.load(tmp_path / "a.json").to_dict() == explained.to_dict()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "newer unlid"),
        ({"kind": "recipe"}, "not a result"),
        ({"probability": float("nan")}, "holds NaN"),
        ({"probability": "high"}, "damaged"),
        ({"image": {"png": "AAAA"}}, "damaged"),
        ({"heatmap": {"shape": [1], "dtype": "O", "zlib": ""}}, "damaged"),
        ({"features": []}, "damaged"),
        ({"misleading": [99]}, "damaged"),
    ],
)
def test_a_damaged_result_is_refused(explained, tmp_path, change, message):
    (tmp_path / "a.json").write_text(json.dumps(explained.to_dict() | change))
    with pytest.raises(unlid.InputError, match=message):
        unlid.load(tmp_path / "a.json")


def test_save_refuses_the_inputs_and_unknown_kinds(tmp_path):
    scene().save(tmp_path / "a.png")
    (tmp_path / "labels.json").write_text('["a", "b", "c"]')
    for photo in (tmp_path / "a.png", Image.open(tmp_path / "a.png")):
        result = unlid.explain(
            photo, PatchWatcher(), **OPTIONS | {"labels": tmp_path / "labels.json"}
        )
        for name in ("a.png", "labels.json"):
            with pytest.raises(unlid.InputError, match="never overwrites"):
                result.save(tmp_path / name)
    with pytest.raises(unlid.InputError, match=r"\.html, \.json or \.png"):
        result.save(tmp_path / "a.pdf")
    assert str(tmp_path) not in json.dumps(result.to_dict())


DATA = Path(__file__).parent / "data"


@pytest.mark.parametrize(
    "saved",
    sorted([*DATA.glob("study-*.json"), *DATA.glob("language/*.json")]),
    ids=lambda each: each.stem,
)
def test_studies_and_results_about_words_open_whole(saved, tmp_path):
    result = unlid.load(saved)
    assert holds(result.to_dict(), json.loads(saved.read_bytes()))
    assert "<h1>" in result.save(tmp_path / "a.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("kind", "perplexity"),
    [("ngram", 25.707), ("feedforward", 15.257), ("rnn", 17.582), ("lstm", 17.972)],
)
def test_language_models_of_format_1_score_as_they_did(kind, perplexity):
    model = unlid.load_language_model(DATA / "language" / f"{kind}-1.lm")
    assert model.score(text="pear plum of nile").perplexity == pytest.approx(perplexity, abs=2e-3)


def test_vectors_of_format_1_keep_their_subwords():
    vectors = unlid.load_vectors(DATA / "language" / "vectors-1.vectors")
    assert (len(vectors), vectors.counts.sum(), vectors.training.method) == (20, 2400, "fasttext")
    assert vectors["pears"] == pytest.approx([0.0576, -0.3908, -0.6629, -0.2512], abs=1e-4)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_studys_shards_are_used_again(version, tmp_path):
    """The saved folders hold no fingerprint: a function's depends on the version of Python."""
    folder, asked = shutil.copytree(DATA / f"reviews-{version}.study", tmp_path / "study"), []

    def mood(texts):
        asked.extend(texts)
        return planted_study.mood(texts)

    assert unlid.study(planted_study.reviews(6), mood, folder=folder).models[0].count == 6
    assert len(asked) < 10
