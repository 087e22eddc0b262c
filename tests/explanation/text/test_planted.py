import numpy as np
import pytest

import unlid
from tests.planted_text import FILLER, LABELS, keyword, scored, sentiment
from unlid.explanation.task import PASSES


def explain(text, model, **options):
    return unlid.explain(text=text, model=model, labels=LABELS, **options)


def names(result, statement):
    return {result.parts[each].name for each in statement.features}


@pytest.mark.parametrize("copies", [0, 1, 6, 300])
def test_a_planted_keyword_is_found_in_a_text_of_any_length(copies):
    text = f"{FILLER * copies}The music was superb throughout. {FILLER * copies}"
    result = explain(text, keyword)
    start = text.index("superb")
    assert result.features[0].spans == ((start, start + 6),)
    assert max(result.word_scores, key=lambda each: each[2])[:2] == (start, start + 6)
    assert {each.meaning for each in result.features[1:]} == {"neutral"}
    assert (
        names(result, result.checks.enough) == names(result, result.checks.decisive) == {"superb"}
    )
    assert result.report().finding.endswith("mainly because of “superb”.")


@pytest.mark.parametrize("copies", [0, 4])
def test_a_keyword_is_found_though_its_twin_hides_its_removal(copies):
    result = explain(f"A superb cast. {FILLER * copies}And a superb score.", keyword)
    assert [each.name for each in result.features[:2]] == ["superb", "superb"]
    assert (len(result.checks.enough.features), len(result.checks.decisive.features)) == (1, 2)


@pytest.mark.parametrize("copies", [0, 3])
@pytest.mark.parametrize(
    ("words", "name", "target"),
    [
        ("not bad", "not bad", "positive"),
        ("not good", "not good", "negative"),
        ("not very good", "not … good", "negative"),
    ],
)
def test_a_planted_negation_is_one_finding(words, name, target, copies):
    result = explain(f"{FILLER * copies}The film was {words} at all. {FILLER * copies}", sentiment)
    assert (result.target, result.features[0].name) == (target, name)


def test_words_that_only_count_together_are_one_finding_however_far_apart():
    both = scored(lambda words: 3 if {"free", "prize"} <= set(words) else -3)
    result = explain("Free entry for all who write today, and you may win a prize.", both)
    assert result.features[0].name == "Free … prize"


def test_words_that_merely_add_up_stay_apart():
    result = explain("The film is dull and slow, alas.", sentiment)
    assert {each.name for each in result.features[:2]} == {"dull", "slow"}
    assert "Without “dull” and “slow” it says “positive”." in result._repr_html_()


def test_the_words_that_misled_the_model_are_named():
    result = explain("A good cast in a dull, slow film.", sentiment, target="positive")
    assert result.features[0].name == "good"
    assert {result.features[each].name for each in result.misleading} == {"dull", "slow"}
    assert result.checks.decisive.says.name == "positive"


def test_against_ignores_what_two_classes_share():
    def topics(texts):
        return [[3 * ("ball" in t) + ("goal" in t), 3 * ("ball" in t), 0.0] for t in texts]

    options = {"text": "a ball and a goal", "model": topics, "outputs": "logits"}
    assert unlid.explain(**options, against=2).features[0].name == "ball"
    assert unlid.explain(**options, against=1).features[0].name == "goal"


@pytest.mark.parametrize(
    ("features", "name"),
    [
        ("sentences", "Honestly, the music was superb from the start."),
        ("phrases", "the music was superb"),
        ("parts-of-speech", "adjectives"),
    ],
)
def test_larger_features(features, name):
    text = f"{FILLER * 2}Honestly, the music was superb from the start. {FILLER}"
    assert explain(text, keyword, features=features).features[0].name == name


def test_a_function_has_its_clusters_from_a_stand_in():
    result = explain(f"{FILLER * 5}It was superb.", keyword, features="clusters")
    assert "superb" in result.alone(result.features[0].spans)
    assert "stand-in" in result.notes[0]


@pytest.mark.parametrize("effort", PASSES)
@pytest.mark.parametrize("features", ["words", "phrases", "parts-of-speech"])
@pytest.mark.parametrize("length", [1, 2, 9, 13, 30, 45, 700])
def test_the_passes_are_counted_and_stay_within_the_effort(effort, features, length):
    words = np.random.default_rng(length).choice(["not", "good", "bad", "the", "and", ","], length)
    seen = []

    def counted(texts):
        seen.extend(texts)
        return sentiment(texts)

    result = explain(" ".join(words), counted, effort=effort, features=features)
    counted = result.passes + result.checks.passes
    assert counted < len(seen) <= counted + 3  # For the self-check.
    assert len(seen) - len(set(seen)) <= 3
    assert result.passes <= PASSES[effort]


def test_enough_means_more_than_an_empty_text_gives():
    result = explain("What a superb film", sentiment)
    assert sentiment([""])[0, 1] > 0.5
    assert names(result, result.checks.enough) == {"superb"}


def test_a_model_that_ignores_the_text_gets_no_reason():
    result = explain(FILLER, scored(lambda words: 1))
    assert "no word stands out" in result.report().finding
    assert not result.checks.curves.beats_chance


def test_any_object_can_supply_the_replacements():
    class Thesaurus:
        def replacements(self, text, spans):
            return [{"superb": "dull"}.get(text[start:end], "um") for start, end in spans]

    result = explain("What a superb film!", sentiment, replacer=Thesaurus())
    assert result.without(result.features[0].spans) == "What a dull film!"
    assert result.features[0].probability == pytest.approx(sentiment(["dull"])[0, 1])
    assert result.settings.replacer == "Thesaurus"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text": ""}, "is empty"),
        ({"text": " \n\u00a0"}, "is empty"),
        ({"text": ["one", "two"]}, "one string"),
        ({"text": "caf\udce9"}, "not text"),
        ({"text": "a " * 600_000}, "over 1,000,000"),
        ({"pair": " "}, "`pair` is empty"),
        ({"features": "letters"}, "words, phrases"),
        ({"regions": 3}, "for pictures"),
        ({"perturbation": "mask"}, "no mask token"),
        ({"perturbation": "mask", "replacer": "x"}, "Leave one of them out"),
        ({"replacer": len}, "replacements"),
        ({"text": "很好", "features": "parts-of-speech"}, "are English"),
        ({"model": lambda texts: 1 / 0}, "failed on a list of strings"),
        ({"model": "timm/resnet50.a1_in1k"}, "an image classifier, not a text classifier"),
        ({"model": "resnet18"}, "an image classifier"),
        ({"model": "distilbert/distilbert-base-uncased"}, "not a text classifier"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(unlid.InputError, match=message):
        unlid.explain(**{"text": "a good film", "model": sentiment} | options)


def test_a_text_model_refuses_a_picture(photo):
    with pytest.raises(unlid.InputError, match="a text classifier, not an image classifier"):
        unlid.explain(photo, "distilbert/distilbert-base-uncased-finetuned-sst-2-english")
