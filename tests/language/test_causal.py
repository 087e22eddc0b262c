"""A causal model's figures are those of `model(**tokenizer(text))`."""

import numpy as np
import pytest
import torch
import transformers as tf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

import unlid
from unlid.language.models import causal
from unlid.language.serving import as_classifier
from unlid.language.token_names import raw_tokens, token_names, token_texts

TEXT = "the cat sat: the cats sat"
SPECIAL = ["<s>", "<pad>", "</s>"]
MERGES = ["t h", "th e", "Ġ the", "a t", "c at", "Ġ cat", "s at", "Ġ sat", "Ġ :", "Ġ s", "Ċ Ċ"]
TOKENS = [
    *SPECIAL,
    *sorted(pre_tokenizers.ByteLevel.alphabet()),
    *(merge.replace(" ", "") for merge in MERGES),
]
LAYERS = {"hidden_size": 16, "num_hidden_layers": 2}
SMALL = LAYERS | {"num_attention_heads": 2, "intermediate_size": 16}
GROUPED = SMALL | {"num_key_value_heads": 1, "head_dim": 8}
ARCHITECTURES = {
    "llama": GROUPED,
    "mistral": GROUPED | {"sliding_window": 4},
    "qwen2": GROUPED,
    "gemma2": GROUPED | {"sliding_window": 4},
    "gpt2": LAYERS | {"num_attention_heads": 2},
    "gpt_neox": SMALL,
    "opt": LAYERS | {"num_attention_heads": 2, "ffn_dim": 16, "word_embed_proj_dim": 16},
    "bloom": LAYERS | {"num_attention_heads": 2},
    "falcon": LAYERS | {"num_attention_heads": 2},
    "phi": SMALL,
    "mamba": LAYERS | {"state_size": 4},
    "rwkv": LAYERS | {"attention_hidden_size": 16, "intermediate_size": 16},
}


def tokenizer_of(template="$A", **options):
    merges = [tuple(merge.split()) for merge in MERGES]
    core = Tokenizer(models.BPE({token: i for i, token in enumerate(TOKENS)}, merges))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    core.post_processor = processors.TemplateProcessing(
        single=template, special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    return tf.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<s>", eos_token="</s>", **options
    )


def module_of(kind="llama", **settings):
    torch.manual_seed(0)
    ids = {"vocab_size": len(TOKENS), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    config = tf.AutoConfig.for_model(
        kind, initializer_range=0.4, **ARCHITECTURES[kind] | ids | settings
    )
    return tf.AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)


def own_next(module, tokenizer, text):
    inputs = tokenizer(text, return_tensors="pt")
    if not inputs["input_ids"].numel():
        inputs = {"input_ids": torch.tensor([[module.generation_config.bos_token_id]])}
    return module(**inputs).logits[0, -1].double().softmax(0).numpy()


def own_perplexity(module, tokenizer, text):
    inputs = tokenizer(text, return_tensors="pt")
    return module(**inputs, labels=inputs["input_ids"]).loss.exp().item()


def assert_own_figures(result, module, tokenizer):
    pairs = [(result.probability, TEXT)]
    for feature in result.features:
        pairs.append((feature.probability, result.without(feature.spans)))
        pairs.append((feature.probability_alone, result.alone(feature.spans)))
    assert len(pairs) > 2
    for shown, text in pairs:
        own = own_next(module, tokenizer, text)[result.target_index]
        assert shown == pytest.approx(own, rel=1e-3)


@pytest.mark.parametrize(("number", "kind"), list(enumerate(ARCHITECTURES)))
def test_every_figure_is_the_librarys_single_call(number, kind):
    template, pad = ["$A", "<s> $A"][number % 2], [None, "</s>", "<pad>"][number % 3]
    module, tokenizer = module_of(kind), tokenizer_of(template, pad_token=pad, padding_side="left")
    model = unlid.load_language_model((module, tokenizer))
    for text in (TEXT, f"{TEXT} ", ""):
        assert model.probabilities(text) == pytest.approx(own_next(module, tokenizer, text), 1e-3)
    own = own_perplexity(module, tokenizer, TEXT)
    assert model.score(text=TEXT).perplexity == pytest.approx(own, rel=1e-4)
    ids = tokenizer(TEXT)["input_ids"]
    decoder = model.start_decoding(model.context(TEXT))
    log_probs = next(decoder)
    for _ in range(4):
        ids.append(int(log_probs.argmax()))
        log_probs = decoder.send(ids[-1])
        own = module(torch.tensor([ids])).logits[0, -1].log_softmax(0)
        assert log_probs == pytest.approx(own.numpy(), abs=1e-3)
    assert_own_figures(unlid.explain(text=TEXT, model=model, effort="quick"), module, tokenizer)


@pytest.mark.parametrize("template", ["$A", "<s> $A", "<s> $A </s>"])
@pytest.mark.parametrize("text", ["\nthe cafe\u0301\u00a0sat ", "the cat\n\n"])
def test_the_model_is_given_the_tokenizers_tensors(template, text, tmp_path):
    names = ["input_ids", "token_type_ids", "attention_mask"]
    module, tokenizer = module_of("gpt2"), tokenizer_of(template, model_input_names=names)
    own, seen = own_perplexity(module, tokenizer, text), []
    module.register_forward_pre_hook(lambda _, __, given: seen.append(given), with_kwargs=True)
    model = unlid.load_language_model((module, tokenizer))
    (tmp_path / "a.txt").write_text(text, "utf-8")
    for scores in (model.score(text=text), model.score(tmp_path / "a.txt")):
        assert scores.perplexity == pytest.approx(own, rel=1e-4)
        assert scores.models[0].tokens == len(tokenizer(text)["input_ids"]) - 1
    for given in seen:
        assert {name: given[name][0].tolist() for name in names} == dict(tokenizer(text))
    model.predict(text)  # The next word follows the text, not a token that ends it.
    assert seen[-1]["input_ids"][0].tolist() == [i for i in tokenizer(text)["input_ids"] if i != 2]


def test_the_first_token_is_scored_only_after_a_start_token():
    plain, started = (
        unlid.load_language_model((module_of(), tokenizer_of(form))) for form in ("$A", "<s> $A")
    )
    scores = plain.score(text="the cat sat", beside=started)
    assert [[row[:2] for row in model.surprise] for model in scores.models] == [
        [(3, 7), (7, 11)],
        [(0, 3), (3, 7), (7, 11)],
    ]
    assert [model.vocabulary for model in scores.models] == [0, 1] and len(scores.notes) == 1
    mixed = plain.mix(started).score(text="the cat sat")
    assert [model.tokens for model in mixed.models] == [2, 2, 2]
    assert mixed.models[1].perplexity.value == pytest.approx(scores.perplexity)
    assert started.score(text="the").perplexity == pytest.approx(
        1 / started.probabilities("")[TOKENS.index("the")], rel=1e-4
    )
    with pytest.raises(unlid.InputError, match="Give a longer text"):
        plain.score(text="the")


@pytest.mark.parametrize("template", ["$A", "<s> $A"])
def test_windows_keep_the_start_token_and_a_prompt_its_whole_context(template, monkeypatch):
    module, tokenizer = module_of(max_position_embeddings=24), tokenizer_of(template)
    model, prefix = unlid.load_language_model((module, tokenizer)), tokenizer("")["input_ids"]
    monkeypatch.setattr(causal, "_MAX_WINDOW", 8 + len(prefix))
    ids = model.context(long := f"{TEXT} {TEXT}")
    own = module(torch.tensor([prefix + ids[6:9]])).logits[0, -2].log_softmax(0)[ids[8]]
    assert model.log_probabilities(np.array(ids))[8] == pytest.approx(own.item(), abs=1e-4)
    assert model.probabilities(long) == pytest.approx(own_next(module, tokenizer, long), 1e-3)
    assert model.generate(long * 2, length=30, temperature=0).added


def test_a_cache_that_changes_the_answer_is_not_used():
    module, tokenizer = module_of(), tokenizer_of()
    expected = unlid.load_language_model((module, tokenizer)).generate(TEXT, length=6).text
    module.register_forward_pre_hook(
        lambda _, args, given: (
            args,
            {k: v for k, v in given.items() if k not in causal._CACHE_NAMES},
        ),
        with_kwargs=True,
    )
    assert unlid.load_language_model((module, tokenizer)).generate(TEXT, length=6).text == expected


def test_outputs_without_a_token_keep_their_share():
    module, tokenizer = module_of(vocab_size=len(TOKENS) + 50), tokenizer_of()
    model = unlid.load_language_model((module, tokenizer))
    own = own_next(module, tokenizer, TEXT)[: len(TOKENS)]
    assert own.sum() < 0.95 and model.probabilities(TEXT) == pytest.approx(own, rel=1e-3)
    result = unlid.explain(text=TEXT, model=model, target="cat", effort="quick")
    assert_own_figures(result, module, tokenizer)


def test_16_bit_weights_are_run_in_float32(tmp_path):
    module, tokenizer = module_of("gpt2").bfloat16(), tokenizer_of()
    module.save_pretrained(tmp_path), tokenizer.save_pretrained(tmp_path)
    found = [
        unlid.load_language_model(source).probabilities(TEXT)
        for source in (tmp_path, (module, tokenizer))
    ]
    assert module.dtype == torch.bfloat16
    assert found[0] != pytest.approx(own_next(module, tokenizer, TEXT), rel=1e-3)
    assert np.allclose(found, own_next(module.float(), tokenizer, TEXT), rtol=1e-4)


def test_a_tokenizer_that_is_given_apart_is_used():
    module, tokenizer = module_of(), tokenizer_of("<s> $A")
    found = np.exp(as_classifier(module, None, tokenizer).next_logits([TEXT])[0])
    assert found == pytest.approx(own_next(module, tokenizer, TEXT), rel=1e-3)


def test_tokens_are_shown_decoded_and_found_by_any_spelling():
    model = unlid.load_language_model((module_of(), tokenizer_of()))
    names = dict(zip(TOKENS, model.display_words, strict=True))
    expected = {"Ġcat": "cat", "cat": "…cat", "Ċ": r"\n", "ĊĊ": r"\n\n", ":": ":", "Ġ:": "␣:"}
    expected |= {"Ġ": "␣", "â": r"\xe2", "7": "7", "-": "-", "</s>": "</s>"}
    assert {token: names[token] for token in expected} == expected
    assert {word for word, _ in model.predict(TEXT, top=999)} == {*names.values()}
    assert len({*names.values()}) == len(TOKENS) and {"##cat", ":"} <= {*model.vectors().words}
    assert not {"…cat", r"\n", "␣:", r"\xe2", "</s>"} & {*model.whole_words}
    targets = {"\n": "Ċ", " cat": "Ġcat", "CAT": "Ġcat", "##cat": "cat", "Ġ:": "Ġ:", " ": "Ġ"}
    for target, token in [*targets.items(), (r"\n", "Ċ"), ("-", "-"), ("7", "7")]:
        result = unlid.explain(text="the", model=model, target=target, effort="quick")
        assert result.target_index == TOKENS.index(token)


@pytest.mark.parametrize(
    ("decoder", "expected"),
    [
        (
            decoders.Sequence(
                [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
            ),
            {"<0x41>": "##A<0>", "<0x0A>": r"\n", "<0xE2>": r"\xe2", "A": "##A", "▁A": "A"}
            | {"▁▁": "␣␣", "的": "的", "▁的": "␣的"},
        ),
        (decoders.WordPiece(), {t: t for t in ["a", "##s", ".", "##.", ":", "的", "##的"]}),
    ],
)
def test_other_kinds_of_token_are_decoded(decoder, expected):
    core = Tokenizer(models.WordLevel({token: i for i, token in enumerate(expected)}))
    core.decoder = decoder
    tokenizer = tf.PreTrainedTokenizerFast(tokenizer_object=core)
    assert token_names(raw_tokens(tokenizer), token_texts(tokenizer), "##") == [*expected.values()]
