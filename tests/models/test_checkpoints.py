"""An architecture with a checkpoint gives the answer of the module that was saved."""

import argparse
import collections
import copy
import pathlib

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers
from safetensors.torch import save_file, save_model
from torch import nn

import unlid
from tests.planted import scene
from tests.saved_models import (
    PLAIN,
    assert_picture,
    assert_text,
    save_vit,
    small_net,
    text_config,
    timm_transform,
    tokenizer,
    trained,
    vit,
)
from unlid.models.checkpoints import Checkpoint
from unlid.models.image.loading import load_image_classifier
from unlid.models.options import ModelOptions


@pytest.fixture
def file(tmp_path):
    (tmp_path / "secret").mkdir()
    return tmp_path / "secret" / "last.ckpt"


def under(prefix, weights):
    return {prefix + key: value for key, value in weights.items()}


def optimiser_state():
    module = small_net()
    optimiser = torch.optim.Adam(module.parameters())
    module(torch.ones(2, 3, 16, 16)).sum().backward()
    optimiser.step()
    return optimiser.state_dict()


class AttributeDict(dict):
    """As Lightning keeps hyperparameters."""


class Printing:
    def __reduce__(self):
        return print, ("unpickled",)


FORMS = {
    "plain": lambda w: w,
    "parallel and compiled": lambda w: under("module._orig_mod.", w),
    "a wrapped part": lambda w: {k.replace("0.", "0.module."): v for k, v in w.items()},
    "net": lambda w: {"net": w, "acc": torch.tensor(0.9), "confusion": torch.eye(2)},
    "training": lambda w: {
        "model_state_dict": w,
        "optimizer": optimiser_state(),
        "args": argparse.Namespace(data=pathlib.Path("data"), ema_decay=0.9),
        "best": np.float64(0.9),
        "history": collections.defaultdict(list, loss=[np.float32(1)]),
        "random": np.random.default_rng(0).random(3),
        "other": Printing(),
    },
    "lightning": lambda w: {
        "state_dict": under("model.", w) | {"criterion.weight": torch.ones(2)},
        "optimizer_states": [optimiser_state()],
        "hyper_parameters": AttributeDict(loss=nn.CrossEntropyLoss()),
    },
    "the same twice": lambda w: {"model": w, "model_ema": copy.deepcopy(w)},
    "only an average": lambda w: {"ema": under("module.", w) | {"n_averaged": torch.tensor(3)}},
}


@pytest.mark.parametrize("form", FORMS)
def test_checkpoints_as_people_save_them(file, form, capsys):
    original, given = small_net(2, seed=1), small_net().train()
    before, allowed = copy.deepcopy(given), torch.serialization.get_safe_globals()
    torch.save(FORMS[form](original.state_dict()), file)
    assert assert_picture(given, original, checkpoint=file).source.name == "Sequential (last.ckpt)"
    torch.testing.assert_close(given.state_dict(), before.state_dict(), rtol=0, atol=0)
    assert given.training
    assert set(torch.serialization.get_safe_globals()) == set(allowed)
    assert "unpickled" not in capsys.readouterr().out


def test_half_precision_safetensors_and_torchs_old_format(file):
    original = small_net(seed=1).half()
    save_file(original.state_dict(), file)
    assert_picture(small_net(), original.float(), checkpoint=file)
    content = {"model": original.state_dict(), "args": argparse.Namespace(), "best": np.float64(1)}
    torch.save(content, file, _use_new_zipfile_serialization=False)
    assert_picture(small_net(), original, checkpoint=file)


@pytest.mark.parametrize(
    ("form", "plain", "averaged"),
    [
        (lambda a, b: {"state_dict": a, "state_dict_ema": b}, "state_dict", "state_dict_ema"),
        (lambda a, b: a | under("ema.module.", b), ".", "ema"),
        (
            lambda a, b: {"state_dict": under("net.", a) | under("teacher.", b)},
            "state_dict.net",
            "state_dict.teacher",
        ),
    ],
)
def test_of_two_sets_of_weights_the_user_chooses(file, form, plain, averaged):
    first, second = small_net(seed=1), small_net(seed=2)
    torch.save(form(first.state_dict(), second.state_dict()), file)
    with pytest.raises(unlid.InputError, match=f"last.ckpt:{plain} or .*last.ckpt:{averaged}"):
        assert_picture(small_net(), first, checkpoint=file)
    assert_picture(small_net(), first, checkpoint=f"{file}:{plain}")
    assert_picture(small_net(), second, checkpoint=f"{file}:{averaged}")


@pytest.mark.parametrize(
    ("form", "message"),
    [
        (lambda w: {k: v for k, v in w.items() if k != "1.running_var"}, "lacks 1.running_var"),
        (lambda w: w | {"6.weight": torch.eye(3)}, "no place for 6.weight"),
        (lambda w: w | {"5.weight": torch.eye(3)}, r"5.weight \(\[3, 3\] in the file, \[3, 16\]"),
        (lambda w: w | {"0.weight": torch.ones(8, 3, 3, 3)}, "Shapes differ for 0.bias"),
        (lambda w: under("net.", w) | {"head.weight": torch.eye(3)}, "head.weight.*last.ckpt:net"),
        (lambda w: w | {"metric_fc.weight": torch.eye(3)}, "no place for metric_fc"),
        (lambda w: {"model": w, "head": {"weight": torch.eye(3)}}, "head.weight"),
        (lambda w: {"model": w, "ema": {"shadow_params": [*w.values()]}}, "Say which"),
        (lambda w: {"model": w, "ema": small_net()}, "--trust-pickle"),
        (lambda w: {"other": torch.eye(2)}, "lacks 0.bias.* and 5 more"),
        (lambda w: {"epoch": 3}, "holds no weights"),
        (lambda w: small_net(), "whole pickled model.*--trust-pickle"),
    ],
)
def test_a_model_is_never_half_loaded(file, form, message):
    torch.save(form(small_net().state_dict()), file)
    with pytest.raises(unlid.InputError, match=message):
        load_image_classifier(small_net(), ModelOptions(checkpoint=file, **PLAIN))


@pytest.mark.parametrize("kept", [0, 9, 500])
def test_a_cut_file_says_so(file, kept):
    torch.save(small_net().state_dict(), file)
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(unlid.InputError, match=r"Cannot read last\.ckpt.*whole"):
        load_image_classifier(small_net(), ModelOptions(checkpoint=file, **PLAIN))


def test_tied_weights_and_layers_that_ask_for_their_version(file):
    given, original = (small_net(16, seed).append(nn.Linear(16, 16)) for seed in (0, 1))
    for module in (given, original):
        module[6].weight = module[5].weight
    save_model(original, file)
    assert_picture(given, original, checkpoint=file)

    original = trained(torchvision.models.mnasnet0_5(num_classes=2))
    save_model(original, file)
    loaded = load_image_classifier("mnasnet0_5", ModelOptions(checkpoint=file)).source.model
    batch = torch.ones(1, 3, 32, 32)
    torch.testing.assert_close(loaded(batch), original(batch))


def test_a_torchvision_name(file):
    original = trained(torchvision.models.squeezenet1_1(num_classes=2))
    torch.save({"model": original.state_dict(), "class_to_idx": {"reject": 1, "ok": 0}}, file)
    transform = torchvision.models.SqueezeNet1_1_Weights.DEFAULT.transforms()
    runner = assert_picture("squeezenet1_1", original, transform, checkpoint=file)
    assert runner.labels[1] == "reject"
    (note,) = runner.notes
    assert "88% of the shorter side at 224×224, mean 0.485,0.456,0.406 and std 0.229," in note
    assert not assert_picture("squeezenet1_1", original, checkpoint=file).notes


def test_a_timm_name_never_keeps_its_labels_or_stale_weights(file):
    for seed in (0, 1):
        original = trained(timm.create_model("test_resnet"), seed)
        torch.save(original.state_dict(), file)
        runner = assert_picture("test_resnet", original, timm_transform(original), checkpoint=file)
        assert (len(runner.labels), runner.labels[0]) == (1000, "class 0")
    again = load_image_classifier("test_resnet", ModelOptions(checkpoint=file)).source
    assert (again.model, again.frozen, again.revision) == (runner.source.model, True, None)
    result = unlid.explain(scene(), "timm/test_resnet.r160_in1k", checkpoint=file, effort="quick")
    assert result.model.name == "timm/test_resnet.r160_in1k (last.ckpt)"
    saved = result.save(file.with_name("a.json")).read_text("utf-8")
    assert "secret" not in saved
    assert "is assumed" in saved


def test_a_name_of_both_libraries_is_the_one_that_fits(file):
    original = trained(timm.create_model("efficientnet_b0", num_classes=2))
    torch.save(original.state_dict(), file)
    source = load_image_classifier("efficientnet_b0", ModelOptions(checkpoint=file)).source
    assert source.name == "timm/efficientnet_b0 (last.ckpt)"
    batch = timm_transform(original)(scene())[None]
    torch.testing.assert_close(source.model(batch), original(batch))


def test_a_vision_transformer_of_another_size(file):
    original = trained(timm.create_model("test_vit", num_classes=2, img_size=96))
    torch.save(original.state_dict(), file)
    assert_picture("test_vit", original, checkpoint=file)
    with pytest.raises(unlid.InputError, match="pos_embed"):
        load_image_classifier("test_vit", ModelOptions(checkpoint=file))


def test_trust_is_not_remembered(file):
    original = trained(timm.create_model("test_resnet", num_classes=2))
    torch.save({"model": original}, file)
    assert_picture("test_resnet", original, checkpoint=file, trust_pickle=True)
    with pytest.raises(unlid.InputError, match="--trust-pickle"):
        assert_picture("test_resnet", original, checkpoint=file)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_transformers_model_of_pictures(file, classes):
    transform = save_vit(base := file.with_name("base"), id2label={0: "cat", 1: "dog"})
    original = vit(num_labels=classes)
    torch.save({"state_dict": under("model.", original.state_dict())}, file)
    original.save_pretrained(folder := file.with_name("checkpoint-500"))
    module = transformers.AutoModelForImageClassification.from_pretrained(base)
    (base / "model.safetensors").unlink()
    for model in (base, module):
        for checkpoint in (file, folder / "model.safetensors"):
            runner = assert_picture(model, original, transform, checkpoint=checkpoint)
            assert runner.labels[0] == "class 0"
    assert module.config.id2label == {0: "cat", 1: "dog"}


def test_a_base_model_of_text_that_was_given_a_head(file):
    transformers.DistilBertForMaskedLM(text_config()).save_pretrained(
        base := file.with_name("base")
    )
    tokenizer().save_pretrained(base)
    original = transformers.DistilBertForSequenceClassification(text_config(num_labels=3))
    torch.save(weights := under("module.", original.bfloat16().state_dict()), file)
    runner = assert_text(base, original.float().eval(), checkpoint=file)
    assert runner.source.name == "base (last.ckpt)"
    with pytest.raises(unlid.InputError, match="--checkpoint"):
        assert_text(base, original)
    weights["module.out.weight"] = weights.pop("module.classifier.weight")
    torch.save(weights, file)
    with pytest.raises(unlid.InputError, match=r"lacks classifier\.weight.*no place for out\.w"):
        assert_text(base, original, checkpoint=file)


def test_a_script_and_a_pipeline(file):
    torch.save((original := small_net(5, seed=1)).state_dict(), file)
    (script := file.with_name("mine.py")).write_text("from tests.saved_models import small_net")
    runner = assert_picture(f"{script}:small_net", original, checkpoint=file)
    assert runner.source.name == "mine.py:small_net (last.ckpt)"

    given, original = (
        transformers.DistilBertForSequenceClassification(text_config(num_labels=count)).eval()
        for count in (2, 3)
    )
    torch.save(original.state_dict(), file)
    pipeline = transformers.pipeline("text-classification", given, tokenizer=tokenizer())
    assert_text(pipeline, original, checkpoint=file)
    assert (pipeline.model, given.config.num_labels) == (given, 2)


@pytest.mark.parametrize(
    ("model", "checkpoint", "message"),
    [
        ("resnet18", "gone.pt", "gone.pt does not exist"),
        ("resnet19", "last.ckpt", "Close names: .*resnet18"),
        (lambda batch: batch, "last.ckpt", "needs a torch module"),
        ("last.ckpt", None, "--model resnet18 --checkpoint last.ckpt"),
        ("test_resnet", "last.ckpt:ema", "no weights. It has: model"),
    ],
)
def test_mistakes_name_their_fix(file, monkeypatch, model, checkpoint, message):
    torch.save({"model": small_net().state_dict(), "args": argparse.Namespace()}, file)
    monkeypatch.chdir(file.parent)
    with pytest.raises(unlid.InputError, match=message):
        unlid.explain(scene(), model, checkpoint=checkpoint)


@pytest.mark.parametrize("how", ["weights only", "trusted", "before 1.6"])
@pytest.mark.parametrize(
    ("classes", "names"),
    [
        (np.array(["ant", "bée"]), ["ant", "bée"]),
        (np.array(["ant", "bee"], object), ["ant", "bee"]),
        ([*np.array(["ant", "bee"])], ["ant", "bee"]),
        (dict(zip(np.array(["bee", "ant"]), np.array([1, 0]), strict=True)), ["ant", "bee"]),
        (("ant", "bee"), ["ant", "bee"]),
        (np.array([3, 7]), ["3", "7"]),
        (torch.tensor([3, 7]), ["3", "7"]),
        (np.int64(2), []),
    ],
)
def test_class_names_and_preprocessing_in_arrays(file, how, classes, names):
    content = {"model": small_net().state_dict(), "classes": classes, "std": np.array([0.5, 1, 2])}
    torch.save(content, file, _use_new_zipfile_serialization=how != "before 1.6")
    checkpoint = Checkpoint(file, "", how == "trusted")
    assert ([*(checkpoint.labels or ())], checkpoint.preprocessing) == (names, "--std 0.5,1,2")
