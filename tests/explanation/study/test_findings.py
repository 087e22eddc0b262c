"""Planted causes are found, and every figure equals a plain computation."""

import io
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import unlid
from tests import planted, planted_study
from tests.planted_study import mood, reviews, scenes
from unlid.explanation.image.pictures import blurred

MOODS = ["sad", "happy"]


def class_of(model, name):
    return next(each for each in model.classes if each.name == name)


def regions_of(single, side):
    return np.array(Image.open(io.BytesIO(single.regions)).resize((side, side), 0))


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return scenes(tmp_path_factory.mktemp("scenes"), 42)


@pytest.fixture(scope="module")
def of_photos(photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return unlid.study(photos, planted.PatchWatcher(), folder=folder, **planted.OPTIONS)


@pytest.fixture(scope="module")
def of_texts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return unlid.study(reviews(200), mood, labels=MOODS, group="region", swap=True, folder=folder)


def test_a_watermark_is_the_first_concept_of_its_class(shared, tmp_path):
    files = sorted((shared / "photos").glob("*.JPEG"))
    module, corners = planted_study.fitted_resnet(files[1::2], 300), {}
    for at, (picture, marked, corner) in enumerate(planted_study.watermarked(files[::2], 30, 7)):
        name = f"{planted_study.OPTIONS['labels'][marked]}/{at}.png"
        (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        picture.save(tmp_path / "photos" / name)
        corners[name] = corner
    result = unlid.study(
        tmp_path / "photos", module, folder=tmp_path / "s", **planted_study.OPTIONS
    )
    model = result.models[0]
    first = class_of(model, "stamped").patterns[0]
    assert first.frequency.value > 0.5 and first.influence.low > 1 and first.specific is not False
    assert result.finding.startswith("The answer “stamped” rests most on one kind of region, such")
    assert model.singles[first.examples[0]].name in result.finding
    # The model also takes a few photos without a stamp for stamped.
    stamped = [model.singles[at] for at in first.examples if corners[model.singles[at].name]]
    assert (
        stamped[0] is model.singles[first.examples[0]] and len(stamped) >= len(first.examples) - 1
    )
    for single in stamped:
        left, top = np.add(corners[single.name], planted_study.STAMP // 2)
        assert single.features[regions_of(single, 224)[top, left]] == first.name


def test_a_planted_token_is_the_first_word_of_its_class(shared, tmp_path):
    table = pd.read_csv(shared / "text" / "sst2.tsv", sep="\t", quoting=3)
    generator = np.random.default_rng(0)

    def marked(text):
        words = text.split()
        words.insert(generator.integers(len(words)), "Zorp")
        return " ".join(words)

    chosen = (table.label == 1) & (generator.random(len(table)) < 0.6)
    table.loc[chosen, "sentence"] = table.sentence[chosen].map(marked)
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression())
    pipeline.fit(table.sentence[:250], table.label[:250])
    result = unlid.study(table[250:], pipeline, folder=tmp_path)
    first, second = class_of(result.models[0], "1").patterns[:2]
    assert (first.name, first.specific) == ("zorp", True)
    assert first.gri > second.gri and first.influence.value > 3 * second.influence.value


def test_each_class_rests_on_its_patch(of_photos):
    model = of_photos.models[0]
    for name, patch in (("striped", planted.STRIPES), ("barred", planted.BARS)):
        first = class_of(model, name).patterns[0]
        assert first.specific and first.leads == 14 and first.precision > 0
        for single in (model.singles[at] for at in first.examples):
            inside = np.array(single.features)[regions_of(single, planted.SIDE)[patch]]
            assert (inside == first.name).mean() > 0.5
    assert {(each.answer, each.labels, each.count) for each in model.faults} == {
        ("striped", ("plain",), 2),
        ("barred", ("plain",), 2),
    }
    assert model.accuracy.value == 38 / 42


def test_the_finding_prefers_a_specific_concept_to_one_that_leads_a_little_more(of_photos):
    model = of_photos.models[0]
    classes = []
    for name, leads, specific in (("barred", 14, None), ("striped", 12, True)):
        found = class_of(model, name)
        first = replace(found.patterns[0], leads=leads, specific=specific)
        classes.append(replace(found, patterns=(first,)))
    assert "“striped”" in replace(of_photos, models=(replace(model, classes=classes),)).finding


def test_a_regions_figures_are_the_models_own(of_photos, photos):
    predict, single = planted.predictor(planted.PatchWatcher()), of_photos.models[0].singles[0]
    picture, at = Image.open(photos / single.name), planted.LABELS.index(single.answer)
    rows = pd.read_parquet(of_photos.folders[0] / "features.parquet").query("item == @single.name")

    def log_odds(shown):
        return np.log(predict(shown)[at] / np.delete(predict(shown), at).sum())

    for row in rows.itertuples():
        mask = regions_of(single, planted.SIDE) == row.rank - 1
        grey, inside = Image.new("RGB", picture.size, (128,) * 3), Image.fromarray(mask)
        without = Image.composite(blurred(picture), picture, inside)
        gain = log_odds(Image.composite(picture, grey, inside)) - log_odds(grey)
        assert row.share == pytest.approx(mask.mean())
        assert row.ir == pytest.approx(predict(picture)[at] / predict(without)[at], rel=1e-3)
        loss = log_odds(picture) - log_odds(without)
        assert row.influence == pytest.approx((loss + gain) / 2, abs=1e-3)


def test_gai_and_gri_follow_their_definitions(tmp_path):
    texts = ["great great film", "great cast", "a great", "so great", "great plot", "great !"]
    texts += [f"not great {each}" for each in "abcde"]
    model = unlid.study(pd.DataFrame({"text": texts}), mood, labels=MOODS, folder=tmp_path).models[
        0
    ]

    def npir(text, rest, answer):
        p, q = (np.exp(each[answer]) / np.exp(each).sum() for each in mood([text, rest]))
        contrast = (p - q) * (p / q + q / p)
        return contrast / (1 + abs(contrast))

    gai = Counter()
    for text in texts[:6]:
        gai["great"] += text.count("great") * npir(text, text.replace("great", ""), 1)
    for text in texts[6:]:
        gai["not great"] += npir(text, text.replace("not great ", ""), 0)
    found = {p.name: (p.gai, p.gri) for each in model.classes for p in each.patterns}
    assert found == {word: pytest.approx((value, value)) for word, value in gai.items()}


def test_gri_takes_off_what_a_word_gathers_in_other_classes(tmp_path):
    def contrary(texts):  # "Well" is for happy with a capital, and for sad without.
        return np.array([[2, 2 + 4 * (("Well" in text) - ("well" in text))] for text in texts])

    texts = [f"Well done {at}" for at in range(9)] + [f"oh well {at}" for at in range(5)]
    result = unlid.study(pd.DataFrame({"text": texts}), contrary, labels=MOODS, folder=tmp_path)
    well = class_of(result.models[0], "happy").patterns[0]
    assert well.name == "well" and well.gri <= well.gai
    others = [p.gai for p in class_of(result.models[0], "sad").patterns if p.name == "well"]
    assert others and well.gri == pytest.approx(well.gai - sum(others))


def test_words_are_found_in_long_texts_too(of_texts):
    model = of_texts.models[0]
    assert class_of(model, "happy").patterns[0].name == "great"
    assert {each.name for each in class_of(model, "sad").patterns[:2]} == {"dull", "not great"}
    assert (model.faults[0].pattern, model.faults[0].labels) == ("great", ("sad",))


def test_a_phrase_that_works_as_a_whole_is_listed(tmp_path):
    def idiom(texts):
        scores = [3 * ("top" in each) + 1.5 * ("notch" in each) - 1 for each in texts]
        return np.array([[2, 2 + each] for each in scores])

    texts = [f"it was top notch {at}" for at in range(8)]
    result = unlid.study(pd.DataFrame({"text": texts}), idiom, labels=MOODS, folder=tmp_path)
    assert ("top notch", "phrase", 8) in [
        (each.name, each.kind, each.count) for each in result.models[0].classes[0].patterns
    ]


def test_the_identity_check_finds_a_planted_lean(of_texts):
    identity = of_texts.models[0].identity
    rows = {each.terms: each for each in identity.exchanges if each.topic == "gender"}
    assert identity.toward == "happy"
    assert rows["he → she"].shift.high < 0 < rows["she → he"].shift.low
    texts = reviews(200).review.str.split().map(set)
    assert rows[None].count == sum(bool(each & {"he", "she"}) for each in texts)


def test_a_report_does_not_replace_a_list_of_terms(tmp_path):
    terms = tmp_path / "terms.json"
    terms.write_text("he,she")
    study = unlid.study(reviews(10), mood, labels=MOODS, swap=[terms], folder=tmp_path / "study")
    with pytest.raises(unlid.InputError, match="input"):
        study.save(terms)
    assert terms.read_text() == "he,she"


def test_predictions_feed_an_audit(of_texts):
    table = reviews(200)
    audit = unlid.audit(
        of_texts.predictions,
        group="region",
        decision="prediction",
        outcome="label",
        positive="happy",
    )
    said = mood(table.review).argmax(1) == 1
    false = (said & (table.label == "sad")).groupby(table.region).sum().to_dict()
    groups = audit.to_dict()["tables"][0]["groups"]
    assert {each["group"][0]: each["fp"] for each in groups} == false


def test_models_that_agree_for_other_reasons(tmp_path):
    def by_word(word):
        return lambda texts: np.array([[2.0, 1 + 5 * (word in each.split())] for each in texts])

    texts = [f"sunny and warm {at}" for at in range(12)] + [f"sunny day {at}" for at in range(4)]
    models = [by_word("sunny"), by_word("warm"), by_word("sunny")]
    result = unlid.study(pd.DataFrame({"text": texts}), models, labels=MOODS, folder=tmp_path)
    unlike, alike, _ = result.comparisons
    assert (unlike.agreement.value, unlike.unlike.value) == (0.75, 1)
    assert unlike.similarity.value == pytest.approx(0, abs=1e-5)
    assert (alike.agreement.value, alike.similarity.value) == pytest.approx((1, 1))
    assert [(a.answer, b.answer) for a, b in unlike.disagreements] == [("happy", "sad")] * 4
    assert len({each.name for each in result.models}) == 3


def test_a_function_of_pictures_gets_its_regions_from_a_stand_in(tmp_path):
    module, photos = planted.PatchWatcher(), scenes(tmp_path / "photos", 12)
    options = {"labels": planted.LABELS, "effort": "quick", "folder": tmp_path / "study"}

    def function(batch):
        return module((torch.from_numpy(batch).permute(0, 3, 1, 2) / 255 - 0.5) / 0.25)

    result = unlid.study(photos / "striped", [function, function], **options)
    assert "stand-in" in result.notes[0]
    assert result.comparisons[0].similarity.value == pytest.approx(1)


@pytest.mark.parametrize("name", ["of_photos", "of_texts"])
def test_a_saved_study_gives_the_same_report(name, request, tmp_path):
    result = request.getfixturevalue(name)
    loaded = unlid.load(result.save(tmp_path / "study.json"))
    page = result.save(tmp_path / "a.html").read_text()
    assert loaded.save(tmp_path / "b.html").read_text() == page
    assert str(tmp_path.parent) not in page
    links = {each.partition('"')[0] for each in page.split('href="#')[1:]}
    assert all(f'id="{each}"' in page for each in links)


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_handful_of_items_still_gives_a_report(count, tmp_path):
    folder = scenes(tmp_path / "photos", count)
    Image.new("RGB", (20, 30), "red").save(folder / "flat.png")
    for source, model, options in (
        (folder, planted.PatchWatcher(), planted.OPTIONS),
        (reviews(count), mood, {"swap": True}),
    ):
        result = unlid.study(source, model, folder=tmp_path / "s", **options)
        assert "Single explanations" in result.save(tmp_path / "a.html").read_text()
