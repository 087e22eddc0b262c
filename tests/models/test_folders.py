"""Models in folders: no path reaches a result, and no code in a pickle runs."""

import json
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pytest
import timm
import torch
import transformers

import unlid
from tests import planted_text, planted_words
from tests.planted import OPTIONS, scene
from unlid.models.configuration import name_of
from unlid.models.pretrained import load_transformer

SMALL = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "pad_token_id": 0}
TEXT = "a dull film"


@pytest.fixture
def place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret").mkdir()
    return tmp_path / "secret" / "best"


def save_bert(place, task, **settings):
    tokenizer = transformers.AutoTokenizer.from_pretrained("distilbert/distilbert-base-uncased")
    config = transformers.BertConfig(intermediate_size=8, **SMALL | settings)
    kind = getattr(transformers, f"AutoModelFor{task}")
    kind.from_config(config).save_pretrained(place)
    tokenizer.save_pretrained(place)
    return kind.from_pretrained(place)


def assert_private(*results):
    for result in results:
        assert "best" in (saved := result.save("a.json").read_text("utf-8"))
        assert "secret" not in saved + result.save("a.html").read_text("utf-8")


def test_a_classifier_is_named_without_its_folders(place):
    module = save_bert(place, "SequenceClassification")
    (labels := place.with_name("labels.txt")).write_text("no\nyes")
    script = place.with_name("best.py")
    script.write_text(f"from {planted_text.__name__} import sentiment")
    pipeline = transformers.pipeline("text-classification", str(place))
    for model in (module, pipeline, place, f"{script}:sentiment"):
        assert_private(unlid.explain(text=TEXT, model=model, labels=labels, effort="quick"))
    assert_private(unlid.study(pd.DataFrame({"text": [TEXT]}), module))

    config = transformers.ResNetConfig(depths=[1], hidden_sizes=[8], embedding_size=8, num_labels=3)
    transformers.ResNetForImageClassification(config).save_pretrained(place)
    module = transformers.AutoModelForImageClassification.from_pretrained("secret/best/")
    assert_private(unlid.explain(scene(), module, effort="quick", **OPTIONS))


def test_language_models_and_vectors_are_named_without_their_folders(place):
    module = save_bert(place, "CausalLM", is_decoder=True)
    tokenizer = transformers.AutoTokenizer.from_pretrained(place, bos_token="[CLS]")
    (corpus := place.with_name("best.txt")).write_text(planted_words.text(50))
    causal = unlid.load_language_model((module, tokenizer))
    ngram = unlid.train_language_model(corpus, order=2)
    arpa = unlid.load_language_model(ngram.save(place.with_name("best.arpa")))
    assert_private(
        causal.predict(TEXT),
        causal.vectors().similar("film"),
        unlid.load_vectors(place).similar("film"),
        ngram.training,
        arpa.score(corpus, beside=[causal]),
        unlid.explain(
            text=TEXT, model=planted_text.sentiment, perturbation="replace", replacer=causal
        ),
    )


@pytest.mark.parametrize(
    ("place", "name"),
    [("org/model-1.5", "org/model-1.5"), ("/gone/best", "best"), (r"C:\ann\best", "best")],
)
def test_only_a_name_on_the_hub_keeps_its_slash(place, name):
    assert name_of(type("Model", (), {"name_or_path": place})()) == name


class Printing:
    """Says so if it is unpickled in full."""

    def __reduce__(self):
        return print, ("unpickled",)


def test_timm_opens_the_file_that_was_checked(place, capsys):
    timm.models.save_for_hf(timm.create_model("test_resnet"), place, safe_serialization="both")
    torch.save({"weight": Printing()}, place / "pytorch_model.bin")
    unlid.explain(scene(), place, effort="quick")
    (place / "model.safetensors").rename(place / "model_ema.safetensors")
    with pytest.raises(unlid.InputError, match=r"pytorch_model\.bin holds more than weights"):
        unlid.explain(scene(), place, trust_pickle=True)
    (place / "pytorch_model.bin").unlink()
    assert unlid.explain(scene(), place, effort="quick").model.name == "best"
    assert "unpickled" not in capsys.readouterr().out


@pytest.mark.parametrize("named_by", ["an index", "the configuration"])
def test_transformers_opens_the_file_that_was_checked(place, named_by, capsys):
    weights = save_bert(place, "SequenceClassification").state_dict()
    torch.save(weights | {"more": Printing()}, place / "adapter_model.bin")
    if named_by == "an index":
        (place / "model.safetensors").rename(place / "model_ema.safetensors")
        index = {"metadata": {}, "weight_map": dict.fromkeys(weights, "adapter_model.bin")}
        (place / "model.safetensors.index.json").write_text(json.dumps(index))
    else:
        config = json.loads(Path(place, "config.json").read_text())
        config["transformers_weights"] = "adapter_model.bin"
        (place / "config.json").write_text(json.dumps(config))
    with pytest.raises(unlid.InputError, match=r"adapter_model\.bin holds more than weights"):
        unlid.explain(text=TEXT, model=place)
    assert "unpickled" not in capsys.readouterr().out


def test_weights_in_several_safetensors_files_are_opened(place):
    module = save_bert(place, "SequenceClassification")
    (place / "model.safetensors").unlink()
    module.save_pretrained(place, max_shard_size="500KB")
    assert len([*place.glob("*.safetensors")]) > 1
    assert unlid.explain(text=TEXT, model=place, effort="quick").model.name == "best"


@pytest.mark.parametrize(
    ("key", "is_harmless"),
    [
        ("extra.weight", False),
        ("bert.encoder.layer.1.output.dense.weight", False),
        ("bert.encoder.layer.0.attention.self.query.lora_A.weight", False),
        ("cls.predictions.transform.dense.weight", True),
        ("bert.embeddings.position_ids", True),
        ("roberta.pooler.dense.weight", True),
    ],
)
def test_weights_that_the_model_has_no_place_for(place, key, is_harmless):
    weights = save_bert(place, "SequenceClassification").state_dict()
    (place / "model.safetensors").unlink()
    torch.save(weights | {key: torch.ones(8, 8)}, place / "pytorch_model.bin")
    with nullcontext() if is_harmless else pytest.raises(unlid.InputError, match=f"for {key}"):
        assert load_transformer(place, "best", "SequenceClassification").num_labels == 2
