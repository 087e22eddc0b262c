"""A study's headline names only what is beyond chance, and its confusion matrix is exact."""

import io
import re
import zlib
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import confusion_matrix

import unlid
from tests import planted
from tests.planted_study import mood, reviews, scenes
from unlid.estimates import proportion
from unlid.explanation.study.result import Fault
from unlid.explanation.study.view.examples import whereabouts

WORDS = [f"word{at}" for at in range(25)]


def texts_of(seed, count=60):
    generator = np.random.default_rng(seed)
    return [" ".join(generator.choice(WORDS, 7, replace=False)) for _ in range(count)]


def by_place(texts):
    """It reads where the capital is, and no word in particular."""
    return np.array([[0, 5.0 * (text != text.lower()) - 2] for text in texts])


@pytest.fixture(scope="module")
def of_photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    photos = scenes(folder / "photos", 30)
    return unlid.study(photos, planted.PatchWatcher(), folder=folder / "s", **planted.OPTIONS)


@pytest.mark.parametrize("seed", range(4))
def test_words_that_decide_by_chance_do_not_stand_out(seed, tmp_path):
    texts = [text[0].upper() + text[1:] for text in texts_of(seed)]
    study = unlid.study({"text": texts}, by_place, folder=tmp_path)
    assert max(pattern.leads for pattern in study.models[0].classes[0].patterns) >= 3
    assert study.finding.endswith("No word stands out as a reason across these 60 texts.")


def test_copies_of_one_text_are_one_piece_of_evidence(tmp_path):
    study = unlid.study({"text": ["the cast was great"] * 9}, mood, folder=tmp_path)
    assert "No word stands out" in study.finding


def test_a_word_that_decides_a_few_texts_is_named_with_how_few(tmp_path):
    texts = [f"{text} great" if at < 7 else text for at, text in enumerate(texts_of(0, 80))]

    def model(rows):
        return mood(rows) + np.array([0, 1])

    study = unlid.study({"text": texts}, model, labels=["sad", "happy"], folder=tmp_path)
    assert study.finding.endswith(
        "Only “great” stands out for “happy”, and it helps to decide just 7 of 80 texts."
    )


def triggered_by(*triggers):
    return lambda texts: np.array([[0, 6.0 * bool({*triggers} & {*t.split()}) - 3] for t in texts])


@pytest.mark.parametrize("times", [2, 5])
def test_a_word_that_stands_several_times_in_each_text_leads(times, tmp_path):
    texts = [f"zorp {text}" + " zorp" * (times - 1) for text in texts_of(0, 15)] + texts_of(1, 15)
    study = unlid.study(texts, triggered_by("zorp"), labels=["ok", "flag"], folder=tmp_path)
    assert "“flag” rests most on “zorp”, one of the deciding words in 15 of 15" in study.finding
    assert not [p for c in study.models[0].classes for p in c.patterns if p.kind == "phrase"]


def test_words_that_stand_in_for_each_other_lead_together(tmp_path):
    texts = [f"zorp {text} blick" for text in texts_of(0, 15)] + texts_of(1, 15)
    study = unlid.study(texts, triggered_by("zorp", "blick"), folder=tmp_path)
    assert "“zorp”" in study.finding and "“blick”" in study.finding


def test_several_words_that_share_a_class_are_all_named(tmp_path):
    triggers = ["zorp", "blick", "quux", "frob", "wug", "dax"]
    texts = [f"{text} {triggers[at % 6]}" for at, text in enumerate(texts_of(0, 42))]
    study = unlid.study(
        texts + texts_of(1, 20), triggered_by(*triggers), labels=["ok", "flag"], folder=tmp_path
    )
    assert study.finding.startswith("Several words stand out for “flag”: ")
    assert study.finding.endswith("Each helps to decide 7 of 42 texts.")
    assert all(f"“{word}”" in study.finding for word in triggers)
    assert "too few to tell" not in study._repr_html_()


def test_a_patch_is_named_by_a_photo_and_its_place_there(of_photos):
    """Blur wipes the patch out too, but that is no shortcut to lead with."""
    assert "one kind of region" in of_photos.finding and "concept" not in of_photos.finding
    place = "top right" if "“striped”" in of_photos.finding else "bottom left"
    assert f"such as the area at the {place} of " in of_photos.finding


def test_a_concept_that_leads_in_few_photos_is_named_with_how_few(of_photos):
    model = of_photos.models[0]
    classes = [
        replace(found, count=80, patterns=[replace(p, leads=7) for p in found.patterns])
        for found in model.classes
    ]
    study = replace(of_photos, models=(replace(model, classes=classes, shortcuts=()),))
    assert re.fullmatch(
        r".* of region stands? out for .* in (just 7|14|21) of 80 photos\.", study.finding
    )


def test_regions_that_are_no_evidence_are_not_specific(of_photos):
    for found in of_photos.models[0].classes:
        assert all(pattern.leads >= 3 for pattern in found.patterns if pattern.specific)


def test_the_confusion_matrix_is_that_of_the_predictions(tmp_path):
    study = unlid.study(reviews(50), mood, labels=["sad", "happy"], folder=tmp_path)
    rows, names = pd.read_parquet(study.predictions), ["happy", "sad"]
    cells = Counter({(cell.label, cell.answer): cell.count for cell in study.models[0].confusion})
    expected = confusion_matrix(rows.label, rows.prediction, labels=names)
    assert [[cells[label, answer] for answer in names] for label in names] == expected.tolist()
    assert not unlid.study(reviews(9).review, mood, folder=tmp_path / "b").models[0].confusion


def test_a_matrix_of_many_classes_shows_the_most_confused(tmp_path):
    names = [f"class{at}" for at in range(40)]

    def model(texts):
        return np.array([9.0 * np.eye(40)[zlib.crc32(text.encode()) % 40] for text in texts])

    texts = [f"text {at}" for at in range(90)]
    answers = model(texts).argmax(1)
    often = np.bincount(answers).argmax()
    labels = [names[at - (at == often)] for at in answers]
    study = unlid.study({"text": texts, "label": labels}, model, labels=names, folder=tmp_path)
    (section,) = [own for own in study.report().sections if own.title == "Confusion matrix"]
    _, matrix, mistakes = section.blocks
    assert len(matrix.columns) <= 10 and matrix.columns[0].cells[0] == names[often - 1]
    assert [column.cells[0] for column in mistakes.columns[:2]] == [names[often - 1], names[often]]


def judged(labels, answers, folder):
    """A study of texts to which a model gives these answers, by the word “zorp”."""
    texts = [t + " zorp" * said for t, said in zip(texts_of(0, len(answers)), answers, strict=True)]
    data = {"text": texts} | ({"label": [["ok", "flag"][at] for at in labels]} if labels else {})
    return unlid.study(data, triggered_by("zorp"), labels=["ok", "flag"], folder=folder)


@pytest.mark.parametrize(
    ("labels", "answers", "opening"),
    [
        (None, [1] * 12, "The model gives the same answer, “flag”, to all 12 texts. "),
        (
            [1] * 10 + [0] * 2,
            [1] * 12,
            "The model gives the same answer, “flag”, to all 12 texts, and is wrong on 2 of them.",
        ),
        (
            [0] * 18 + [1] * 2,
            [1] * 6 + [0] * 14,
            "The model is right on 12 of 20 labelled texts, which is no better than always "
            "answering “ok” (18). ",
        ),
        (
            [0] * 10 + [1] * 10,
            [1] * 4 + [0] * 10 + [1] * 6,
            "The model is right on 12 of 20 labelled texts, which is not clearly better than ",
        ),
        ([0] * 10, [1] * 7 + [0] * 3, "The model is right on 3 of 10 labelled texts, which is no "),
    ],
)
def test_a_model_that_only_guesses_is_called_so_first(labels, answers, opening, tmp_path):
    assert judged(labels, answers, tmp_path).finding.startswith(opening)


@pytest.mark.parametrize("labels", [[0] * 18 + [1] * 2, [0] * 20, [0] * 12 + [1] * 8])
def test_a_good_model_is_not_called_a_guess(labels, tmp_path):
    answers = labels if any(labels) else [0] * 17 + [1] * 3
    assert not judged(labels, answers, tmp_path).finding.startswith("The model")


def test_a_cause_of_mistakes_is_given_with_counts_and_an_example(of_photos):
    model = of_photos.models[0]
    pattern = next(own for found in model.classes for own in found.patterns if own.examples)
    fault = Fault(pattern.name, "ok", 6, proportion(6, 8), ("reject",), pattern.examples, True)
    summary = replace(of_photos, models=(replace(model, faults=(fault,)),)).report().summary
    assert re.fullmatch(
        r"One kind of region, such as .*png, is the strongest evidence for “ok” in 8 labelled "
        r"photos, and 6 of those answers are wrong\.",
        summary[-1],
    )
    assert "concept" not in " ".join(summary)


def test_of_two_classes_concepts_the_more_influential_comes_first(of_photos):
    model = of_photos.models[0]
    marked = [found for found in model.classes if found.name in ("striped", "barred")]
    for faint in marked:
        patterns = [replace(p, influence=replace(p.influence, value=0.3)) for p in faint.patterns]
        classes = [replace(own, patterns=patterns) if own is faint else own for own in marked]
        study = replace(of_photos, models=(replace(model, classes=classes, shortcuts=()),))
        assert "rests most on" in study.finding and f"“{faint.name}” rests" not in study.finding


def test_a_concepts_place_is_that_of_all_its_regions(of_photos):
    regions = np.full((60, 60), 3, np.uint8)
    regions[:15] = np.arange(60) // 20
    Image.fromarray(regions).save(file := io.BytesIO(), "PNG")
    single = replace(
        of_photos.models[0].singles[0],
        features=("sky", "sky", "sky", "land"),
        influence=(1, 1, 5, 0),
        regions=file.getvalue(),
    )
    assert whereabouts(single, "sky") == f"the area along the top of {single.name}"
    assert whereabouts(single, "land") == f"most of {single.name}"


def with_patterns(study, **changes):
    classes = [
        replace(found, patterns=[replace(own, **changes) for own in found.patterns])
        for found in study.models[0].classes
    ]
    return replace(
        study, models=(replace(study.models[0], classes=classes, shortcuts=(), correlates=()),)
    )


def test_a_concept_that_covers_most_of_its_photos_is_no_region(of_photos):
    assert not any(p.is_wide for c in of_photos.models[0].classes for p in c.patterns if p.specific)
    report = with_patterns(of_photos, is_wide=True).report()
    assert "is spread wide" in report.finding
    assert "kind of region" not in " ".join([report.finding, *report.summary])


def test_an_answer_rests_only_on_what_it_needs(of_photos):
    assert "rests most on" in with_patterns(of_photos).finding
    assert "goes with one kind of region" in with_patterns(of_photos, needed=0).finding
    shared = with_patterns(of_photos, needed=0, specific=None)
    assert "Nothing stands out" in shared.finding and "” rests on<" not in shared._repr_html_()


@pytest.mark.parametrize("rare", [2, 4])
def test_an_answer_with_too_few_items_gets_no_all_clear(rare, tmp_path):
    assert judged(None, [1] * rare + [0] * 30, tmp_path).finding == (
        f"The answer “flag” has too few texts ({rare}) to tell what it rests on. No word stands "
        "out as a reason across the other 30 texts."
    )
