"""Each path runs on the simulated device, and gives the CPU's figures.

test_simulated.py runs this file in a process of its own. So does `pytest` with this file's name.
"""

import copy

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import nn

import unlid
from tests import planted
from tests.devices import simulated
from tests.devices.simulated import DEVICE, NAME, calls
from tests.planted_study import scenes

TEXT = "the cast is not bad but the film is dull"
LINES = ["the cast is good", "the film is not dull", "the plot is bad but not long", TEXT]
SPECIAL = {f"{role}_token": f"[{role}]" for role in ("pad", "unk", "mask", "eos")}
WORDS = [*SPECIAL.values(), *sorted({*" ".join(LINES).split()})]
KINDS = ["feedforward", "rnn", "lstm"]


@pytest.fixture(autouse=True)
def no_rule_is_broken(monkeypatch):
    # The device has no quick 16-bit type, so the CPU that it is compared with uses none either.
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    calls.clear()
    simulated.refusals.clear()
    with torch.autograd.set_multithreading_enabled(False):
        yield
    assert simulated.refusals == []


def assert_close(ours, theirs, path="result"):
    """For nested results. Only the device's name and the clock may differ."""
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys(), path
        for key in theirs.keys() - {"device", "seconds"}:
            assert_close(ours[key], theirs[key], f"{path}.{key}")
    elif isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs), path
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_close(*pair, f"{path}[{index}]")
    elif isinstance(theirs, float):
        assert ours == pytest.approx(theirs, rel=1e-3, abs=1e-5), path
    else:
        assert ours == theirs, path


def assert_same_explanation(ours, theirs, search):
    assert (ours.settings.device, theirs.settings.device) == (NAME, "cpu")
    assert ours.settings.search == search
    results = ours.to_dict(), theirs.to_dict()
    if hasattr(theirs, "heatmap"):  # It is saved as bytes.
        np.testing.assert_allclose(ours.heatmap, theirs.heatmap, atol=1e-3 * theirs.heatmap.max())
        results = ({**result, "heatmap": None} for result in results)
    assert_close(*results)


def assert_same_study(ours, theirs):
    assert ours.skipped == ()
    for name in (theirs.predictions.name, "features.parquet"):
        tables = (pd.read_parquet(study.folders[0] / name) for study in (ours, theirs))
        pd.testing.assert_frame_equal(*tables, rtol=1e-3, atol=1e-4)


def moved(module):
    return copy.deepcopy(module).to(DEVICE)


def convnet(*head):
    torch.manual_seed(0)
    layers = []
    for channels in ((3, 8), (8, 8), (8, 16)):
        layers += [nn.Conv2d(*channels, 3, 2, 1), nn.BatchNorm2d(channels[1]), nn.ReLU()]
    linear = nn.Linear(16, 3)
    nn.init.normal_(linear.weight, std=5)
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), linear, *head).eval()


@pytest.fixture(scope="module")
def tokenizer():
    words = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "[unk]"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=words, **SPECIAL)


def transformer(family, task):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(WORDS),
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        initializer_range=0.3,
        pad_token_id=0,
        bos_token_id=3,
        eos_token_id=3,
    )
    return getattr(transformers, f"AutoModelFor{task}").from_config(config).eval()


def saved(module, tokenizer, folder):
    module.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.mark.parametrize(
    "breach",
    [
        lambda tensor: tensor.double(),
        lambda tensor: torch.zeros(2, dtype=torch.float64).to(DEVICE),
        lambda tensor: torch.tensor(np.zeros(2), device=DEVICE),
        lambda tensor: tensor + torch.ones(2),
        lambda tensor: torch.ones(2)[tensor.long()],
        lambda tensor: tensor.numpy(),
        np.asarray,
    ],
)
def test_the_device_keeps_its_rules(breach):
    tensor = torch.ones(2, device=DEVICE)
    assert (tensor * torch.tensor(3.0))[torch.tensor([1])].cpu().numpy() == [3]
    with pytest.raises((TypeError, RuntimeError), match="device"):
        breach(tensor)
    assert simulated.refusals.pop()


@pytest.mark.parametrize(
    ("head", "options", "search", "starts_there"),
    [
        pytest.param((), {}, "gradients", False, id="module on the CPU"),
        pytest.param((), {"effort": "quick"}, "gradients", True, id="module on the device"),
        pytest.param((), {"method": "paper"}, None, True, id="paper"),
        pytest.param((nn.Softmax(1),), {"effort": "quick"}, "gradients", True, id="probabilities"),
    ],
)
def test_a_picture(head, options, search, starts_there):
    module, options = convnet(*head), planted.OPTIONS | options
    expected = unlid.explain(planted.scene(), module, device="cpu", **options)
    if starts_there:
        result = unlid.explain(planted.scene(), moved(module), **options)
    else:
        result = unlid.explain(planted.scene(), module, device=NAME, **options)
    assert_same_explanation(result, expected, search)
    assert calls["convolution"] and bool(calls["convolution_backward"]) == bool(search)
    assert next(module.parameters()).device.type == "cpu"


def test_a_function_of_pictures_and_its_stand_in():
    def explain(module, device):
        def function(batch):
            return module(torch.from_numpy(batch).to(device).permute(0, 3, 1, 2) / 64 - 2)

        return unlid.explain(planted.scene(), function, device=device, effort="quick")

    expected, result = explain(convnet(), "cpu"), explain(moved(convnet()), NAME)
    assert result.settings.stand_in and calls["convolution"]
    assert_close(*([vars(row) | {"mask": None} for row in e.features] for e in (result, expected)))


def test_a_study_of_pictures(tmp_path):
    def study(module, device):
        folder = tmp_path / str(device)
        return unlid.study(photos, module, folder=folder, device=device, **planted.OPTIONS)

    photos = scenes(tmp_path / "photos", 2)
    assert_same_study(study(moved(convnet()), None), study(convnet(), "cpu"))
    assert calls["convolution_backward"]


@pytest.mark.parametrize(("features", "starts_there"), [("words", True), ("clusters", False)])
@pytest.mark.parametrize("family", ["bert", "llama"])
def test_a_text(family, features, starts_there, tokenizer):
    def explain(module, device):
        return unlid.explain(
            text=TEXT, model=(module, tokenizer), device=device, features=features, effort="quick"
        )

    module = transformer(family, "SequenceClassification")
    result = explain(moved(module), None) if starts_there else explain(module, NAME)
    assert_same_explanation(result, explain(module, "cpu"), "gradients")
    assert calls["_softmax_backward_data"]
    assert module.device.type == "cpu"


def test_a_text_with_a_saved_model_and_a_masked_replacer(tokenizer, tmp_path):
    model, replacer = (
        saved(transformer("bert", task), tokenizer, tmp_path / task)
        for task in ("SequenceClassification", "MaskedLM")
    )
    result, expected = (
        unlid.explain(text=TEXT, model=model, replacer=replacer, device=device, effort="quick")
        for device in (NAME, "cpu")
    )
    assert_same_explanation(result, expected, expected.settings.search)
    assert calls["topk"] and any(result.fills)


def test_a_study_of_texts(tokenizer, tmp_path):
    table = pd.DataFrame({"text": [f"{line} {TEXT}" for line in LINES]})
    model = transformer("bert", "SequenceClassification"), tokenizer
    studies = (
        unlid.study(table, model, folder=tmp_path / device, device=device, effort="quick")
        for device in (NAME, "cpu")
    )
    assert_same_study(*studies)
    assert calls["_softmax_backward_data"]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "corpus.txt"
    path.write_text("\n".join(LINES * 30))
    return path


def train(corpus, kind, device, **options):
    return unlid.train_language_model(
        corpus, kind, dim=8, epochs=2, dropout=0, device=device, **options
    )


@pytest.mark.parametrize("kind", KINDS)
def test_training_a_language_model(kind, corpus, tmp_path):
    expected = train(corpus, kind, "cpu").score(text=TEXT).perplexity
    for _ in ("trained", "resumed"):
        model = train(corpus, kind, NAME, checkpoint=tmp_path / "checkpoint")
        assert model.network.embeddings.device == DEVICE and calls["_fused_adamw_"]
        loaded = unlid.load_language_model(model.save(tmp_path / "model.lm"), device="cpu")
        assert loaded.score(text=TEXT).perplexity == pytest.approx(expected, rel=1e-3)


@pytest.fixture(scope="module", params=[*KINDS, "transformer"])
def language_models(request, corpus, tokenizer, tmp_path_factory):
    """The same one on the device and on the CPU."""
    folder = tmp_path_factory.mktemp("model")
    if request.param == "transformer":
        path = saved(transformer("gpt2", "CausalLM"), tokenizer, folder)
    else:
        path = train(corpus, request.param, "cpu").save(folder / "model.lm")
    return [unlid.load_language_model(path, device=device) for device in (NAME, "cpu")]


USES = {
    "score": lambda model: model.score(text=TEXT),
    "predict": lambda model: model.predict("the film is"),
    "generate": lambda model: model.generate("the film", length=5),
    "explain": lambda model: unlid.explain(text="the film is not", model=model, effort="quick"),
}


@pytest.mark.parametrize("use", USES)
def test_using_a_language_model(use, language_models):
    assert_close(*(USES[use](model).to_dict() for model in language_models))
    assert calls["addmm"]


def test_a_language_models_vectors(language_models):
    np.testing.assert_array_equal(*(model.vectors().matrix for model in language_models))
    assert calls["_to_copy"]


@pytest.mark.parametrize("criterion", ["demographic_parity", "equalized_odds"])
@pytest.mark.parametrize("form", ["arrays", "tensors", "tensors there"])
def test_the_fairness_penalty(form, criterion):
    def penalty(device):
        given = groups, outcomes
        if form == "tensors":
            given = map(torch.from_numpy, given)  # NumPy's floats are float64.
        elif form == "tensors there":
            given = (torch.from_numpy(column).float().to(device) for column in given)
        logits = torch.linspace(-1, 1, 60).to(device).requires_grad_()
        loss = unlid.FairnessPenalty(criterion)(logits, *given)
        assert loss.device == logits.device
        return loss.item(), torch.autograd.grad(loss, logits)[0].tolist()

    groups, outcomes = np.random.default_rng(0).integers(2, size=(2, 60)).astype(float)
    assert_close(penalty(DEVICE), penalty("cpu"))
