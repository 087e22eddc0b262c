import re

import numpy as np
import pytest

import unlid
from tests.planted_text import FILLER, LABELS, keyword, saturating, scored, sentiment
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
    assert result.finding == (
        "The model says “positive” (98%) because of “superb”: without that word it says “negative”."
    )


@pytest.mark.parametrize("copies", [2, 6, 12])
@pytest.mark.parametrize("share", [0, 0.3, 0.5, 0.8, 1])
def test_a_quick_search_narrows_a_long_text_down_to_its_keyword(copies, share):
    words = (FILLER * copies).split()
    words.insert(round(share * len(words)), "superb")
    assert "because of “superb”:" in explain(" ".join(words), keyword, effort="quick").finding


def test_a_stretch_that_was_not_narrowed_down_is_called_a_passage():
    text = f"{FILLER * 2000}It was superb. {FILLER * 100}"
    result = explain(text, keyword, effort="quick")
    first, last = re.search(
        r"the passage from .* \(words (\S+) to (\S+)\)", result.finding
    ).groups()
    assert "superb." in text.split()[int(first.replace(",", "")) - 1 : int(last.replace(",", ""))]
    assert "…" not in result.finding


def test_a_word_that_counts_only_as_a_text_of_its_own_has_no_influence():
    model = scored(lambda words: 9 if words == ["will"] else 5 * ("fine" in words) - 1)
    result = explain("the film will be fine", model)
    influence = {each.name: each.influence for each in result.features}
    assert (influence["fine"], influence["will"]) == pytest.approx((5, 0))


def test_words_that_repeat_each_other_share_what_the_text_loses_without_both():
    model = scored(lambda words: 6 * bool({"superb", "fine"} & {*words}) - 2)
    result = explain("A superb cast and a fine score.", model)
    assert [each.influence for each in result.features[:3]] == pytest.approx([3, 3, 0])
    assert "either is enough, and without both it says “negative”" in result.finding


def test_enough_keeps_half_of_the_probability():
    def animals(texts):  # "ears" alone gives the class, but barely ahead of 19 others.
        return [
            [("ears" in t) + 6 * ("ears" in t and t.count(" ") > 1), *[0.1] * 19] for t in texts
        ]

    result = unlid.explain(text="long soft ears on a pet", model=animals, outputs="logits")
    assert result.checks.enough.probability > result.probability / 2 > 0.45


def test_a_close_answer_names_its_runner_up():
    finding = explain("a good film", scored(lambda words: ("good" in words) - 0.8)).finding
    assert finding.startswith(
        "The model says “positive” (55%) rather than “negative” (45%) because"
    )


@pytest.mark.parametrize("effort", ["normal", "thorough"])
def test_negations_hold_together_among_many_other_cues(effort):
    cues = ["It was not good.", "It was dull.", "The end was not superb.", "It was slow."]
    result = explain(f" {FILLER * 2}".join(cues), sentiment, effort=effort)
    names = "|".join(each.name for each in result.features[:4])
    assert "not superb" in names and "not good" in names
    assert not [each for each in result.features if each.meaning == "against"]


def test_a_long_text_of_a_sure_model_is_ranked_in_few_passes():
    words = np.array((FILLER * 12).split()[:400], dtype=object)
    places = np.random.default_rng(0).permutation(400)
    words[places[:18]], words[places[18:24]] = "good", "bad"
    result = explain(" ".join(words), saturating, effort="thorough")
    ranked = np.array(result.words.strings)[
        np.argsort([-score for *_, score in result.word_scores])
    ]
    assert (result.settings.search, set(ranked[:12])) == ("fragments", {"good"})
    assert result.passes <= 240
    assert "because of “good” (18 times)" in result.finding


def test_words_past_what_a_function_reads_get_no_score():
    text = "A good day and a good film, all in all. " * 40
    result = explain(text, lambda texts: saturating([t[:300] for t in texts]), effort="thorough")
    assert result.settings.search == "halving"
    assert result.features[0].spans[0][0] < 300


@pytest.mark.parametrize("copies", [0, 4])
def test_a_keyword_is_found_though_its_twin_hides_its_removal(copies):
    result = explain(f"A superb cast. {FILLER * copies}And a superb score.", keyword)
    assert (result.features[0].name, len(result.features[0].spans)) == ("superb", 2)
    assert result.checks.enough.features == result.checks.decisive.features == (0,)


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
    assert "Nothing stands out" in result.finding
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
