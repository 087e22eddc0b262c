"""One contract for every kind of text model: each probability equals a direct call."""

import numpy as np
import pytest
import torch
import transformers
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import unlid
from tests.planted_text import FILLER, assert_matches, called
from unlid.explanation.text.explain import DEFAULT_MODEL

TEXT = "She said the café’s film 😀 was not bad, but dull. 电影很好 שלום"
SMALL = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "initializer_range": 0.5,
}
TRAINING = ["good film", "superb cast", "dull film", "bad cast", "so so", "so bad"]


def small(kind, tokenizer, **settings):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer)
    known = {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id, "num_labels": 3}
    config = transformers.AutoConfig.for_model(kind, **SMALL | known | settings)
    torch.manual_seed(0)
    return transformers.AutoModelForSequenceClassification.from_config(config).eval(), tokenizer


@pytest.fixture(scope="module")
def stock():
    return transformers.pipeline("text-classification", DEFAULT_MODEL, device="cpu")


@pytest.mark.parametrize(
    "options",
    [
        {"swap": "gender"},
        {"perturbation": "mask", "features": "phrases"},
        {"perturbation": "replace"},
        {"features": "clusters", "target": "positive"},
    ],
)
def test_the_default_model(stock, options):
    assert_matches(unlid.explain(text=TEXT, **options), called(stock.model, stock.tokenizer))


def test_the_default_model_finds_what_a_reader_would(stock):
    result = unlid.explain(text="The cast is not bad, but the film is dull and slow.", model=stock)
    assert {each.name for each in result.features[:2]} == {"dull", "slow"}
    assert (result.features[-1].name, result.features[-1].meaning) == ("not bad", "against")
    assert (result.settings.search, result.checks.curves.beats_chance) == ("gradients", True)


def test_a_masked_model_gives_other_plausible_words():
    result = unlid.explain(
        text="I would like a cup of tea.", perturbation="replace", effort="quick"
    )
    assert result.fills[6] == "coffee"
    assert all(
        new.lower() != old.lower()
        for new, old in zip(result.fills, result.words.strings, strict=True)
    )


@pytest.mark.parametrize(
    ("kind", "tokenizer", "settings"),
    [
        ("bert", DEFAULT_MODEL, {}),
        ("bert", DEFAULT_MODEL, {"id2label": {0: "toxic"}}),
        ("bert", DEFAULT_MODEL, {"problem_type": "multi_label_classification"}),
        ("roberta", "FacebookAI/roberta-base", {}),
        ("xlm-roberta", "FacebookAI/xlm-roberta-base", {}),
        ("deberta-v2", DEFAULT_MODEL, {"pooler_hidden_size": 16}),
        ("gpt2", "distilbert/distilgpt2", {}),
    ],
)
@pytest.mark.parametrize("pair", [None, "He liked it."])
def test_every_family_and_head(kind, tokenizer, settings, pair):
    model, tokenizer = small(kind, tokenizer, **settings)
    result = unlid.explain(text=TEXT, pair=pair, model=model, tokenizer=tokenizer, swap="gender")
    assert_matches(result, called(model, tokenizer))
    assert {"café’s", "😀", "שלום"} <= set(result.words.strings)


def test_an_encoder_decoder_is_searched_by_removal():
    sizes = {
        "decoder_layers": 1,
        "decoder_attention_heads": 2,
        "encoder_ffn_dim": 8,
        "decoder_ffn_dim": 8,
    }
    model, tokenizer = small("bart", "FacebookAI/roberta-base", **sizes)
    result = unlid.explain(text=TEXT, model=model, tokenizer=tokenizer)
    assert result.settings.search != "gradients"
    assert_matches(result, called(model, tokenizer))


def test_a_saved_folder_opens_and_a_module_comes_back_untouched(tmp_path):
    model, tokenizer = small("bert", DEFAULT_MODEL)
    model.save_pretrained(tmp_path)
    with pytest.raises(unlid.InputError, match="has no tokenizer"):
        unlid.explain(text=TEXT, model=tmp_path)
    tokenizer.save_pretrained(tmp_path)
    own = unlid.explain(text=TEXT, model=model.train(), tokenizer=tokenizer)
    assert unlid.explain(text=TEXT, model=tmp_path).word_scores == own.word_scores
    assert model.training
    assert all(each.grad is None and each.dtype == torch.float32 for each in model.parameters())


@pytest.mark.parametrize("side", ["right", "left"])
def test_text_past_the_limit_is_unread(side):
    model, tokenizer = small("bert", DEFAULT_MODEL, max_position_embeddings=24)
    tokenizer.model_max_length, tokenizer.truncation_side = 24, side
    result = unlid.explain(text=FILLER, model=model, tokenizer=tokenizer)
    ((start, end),) = result.unread
    assert len(tokenizer(FILLER[:start] + FILLER[end:])["input_ids"]) == 24
    assert (start == 0, "never read" in result.notes[-1]) == (side == "left", True)
    assert not any(start <= first < end for first, _, _ in result.word_scores)
    assert_matches(result, called(model, tokenizer))


def test_a_scikit_learn_pipeline():
    classes = ["yes", "yes", "no", "no", "meh", "no"]
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(TRAINING, classes)
    result = unlid.explain(text="What a superb thing", model=pipeline)
    assert (result.target, result.features[0].name) == ("yes", "superb")
    assert_matches(result, lambda text: pipeline.predict_proba([text])[0])


def test_a_multi_label_scikit_learn_pipeline():
    tags = np.array([["film" in each, "cast" in each, "bad" in each] for each in TRAINING])
    classifier = OneVsRestClassifier(LogisticRegression(C=100))
    pipeline = make_pipeline(TfidfVectorizer(), classifier).fit(TRAINING, tags)
    result = unlid.explain(text="a bad film", model=pipeline, target=0)
    assert (result.model.head, result.features[0].name) == ("multi-label", "film")
    assert_matches(result, lambda text: pipeline.predict_proba([text])[0])


def test_a_pipeline_without_probabilities_says_so():
    pipeline = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(TRAINING, [*"aabbbb"])
    result = unlid.explain(text="superb thing", model=pipeline)
    assert (result.target, result.features[0].name) == ("a", "superb")
    assert "not probabilities" in result.notes[0]
