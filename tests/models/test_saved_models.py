"""Folders, adapters, whole-model files and wrappers give the answer of the original."""

import copy
import json
import shutil
import string
import subprocess
import sys

import joblib
import numpy as np
import peft
import pytest
import skops.io
import timm
import torch
import transformers
from safetensors.torch import load_file, save_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from torch import nn

import unlid
from tests.planted import scene
from tests.saved_models import (
    PLAIN,
    TEXT,
    WORDS,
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
from unlid.models import hub, pretrained
from unlid.models.image.loading import load_image_classifier
from unlid.models.options import ModelOptions
from unlid.models.text.loading import is_causal, load_pretrained, load_text_model

Classifier = transformers.DistilBertForSequenceClassification


def save_text(module, folder):
    module.save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return module.eval()


def as_bin(folder, stem="model", name="pytorch_model.bin"):
    torch.save(load_file(folder / f"{stem}.safetensors"), folder / name)
    (folder / f"{stem}.safetensors").unlink()


def test_folders_in_half_precision_as_bin_and_with_a_hash_in_their_name(tmp_path):
    original = save_text(Classifier(text_config()).bfloat16(), folder := tmp_path / "run#1").float()
    assert_text(folder, original)
    as_bin(folder)
    assert_text(folder, original)

    original = trained(timm.create_model("test_resnet", num_classes=3)).half()
    timm.models.save_for_hf(original, folder := tmp_path / "run#2", safe_serialization=False)
    assert_picture(folder, original.float(), timm_transform(original))

    transform = save_vit(folder := tmp_path / "run#3")
    original = transformers.AutoModelForImageClassification.from_pretrained(folder)
    as_bin(folder)
    assert_picture(folder, original, transform)


def lora(module, **settings):
    config = peft.LoraConfig(r=2, lora_alpha=5, init_lora_weights=False, **settings)
    return peft.get_peft_model(module, config).eval()


@pytest.mark.parametrize(("has_head", "classes"), [(False, 3), (True, 2), (True, 3)])
def test_an_adapter_with_its_own_head(tmp_path, has_head, classes):
    kind = Classifier if has_head else transformers.DistilBertForMaskedLM
    save_text(kind(text_config(id2label={0: "no", 1: "yes"})), base := tmp_path / "base")
    names = {index: str(index) for index in range(classes)}
    module = Classifier.from_pretrained(base, id2label=names, ignore_mismatched_sizes=True)
    original = lora(module, target_modules=["q_lin"], task_type="SEQ_CLS")
    original.save_pretrained(folder := tmp_path / "tuned")
    runner = assert_text(folder, original)
    assert (runner.source.name, runner.labels[0]) == ("tuned", "class 0")
    assert assert_text((original, tokenizer()), original).source.model is module

    as_bin(folder, "adapter_model", "adapter_model.bin")
    base = base.rename(tmp_path / "moved")
    with pytest.raises(unlid.InputError, match="--model BASE --checkpoint tuned"):
        assert_text(folder, original)
    assert_text(base, original, checkpoint=folder)


def test_an_adapter_follows_its_base_and_is_never_half_loaded(tmp_path, monkeypatch):
    base, folder = tmp_path / "base", tmp_path / "tuned"
    save_text(Classifier(text_config(id2label={0: "no", 1: "yes"})), base)
    lora(Classifier.from_pretrained(base), target_modules=["q_lin"]).save_pretrained(folder)
    for _ in range(2):
        save_text(Classifier(text_config(id2label={0: "no", 1: "yes"})), base)
        original = peft.PeftModel.from_pretrained(Classifier.from_pretrained(base), folder).eval()
        assert assert_text(folder, original).labels[1] == "yes"

    weights = {k: v.clone() for k, v in load_file(folder / "adapter_model.safetensors").items()}
    for changed, message in [
        (dict([*weights.items()][1:]), "lacks .*lora_A"),
        (weights | {"base_model.model.extra.weight": torch.eye(2)}, "no place for .*extra"),
    ]:
        save_file(changed, folder / "adapter_model.safetensors")
        with pytest.raises(unlid.InputError, match=message):
            assert_text(folder, original)
    save_text(transformers.DistilBertForMaskedLM(text_config()), base)
    with pytest.raises(unlid.InputError, match=r"lacks classifier.*modules_to_save"):
        assert_text(folder, original)
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(unlid.InputError, match=r"pip install 'unlid\[peft\]'"):
        assert_text(folder, original)


@pytest.mark.parametrize(
    "config",
    [
        peft.PromptTuningConfig(
            task_type="SEQ_CLS",
            num_virtual_tokens=2,
            num_layers=1,
            token_dim=8,
            num_attention_heads=1,
        ),
        peft.IA3Config(task_type="SEQ_CLS", target_modules=["v_lin"], feedforward_modules=[]),
        peft.LoraConfig(task_type="SEQ_CLS", target_modules=["v_lin"], r=2, use_dora=True),
    ],
    ids=["prompt", "ia3", "dora"],
)
def test_other_kinds_of_adapter(tmp_path, config):
    save_text(Classifier(text_config()), tmp_path / "base")
    original = peft.get_peft_model(Classifier.from_pretrained(tmp_path / "base"), config).eval()
    with torch.no_grad():
        for weight in original.parameters():
            weight.add_(0.1 * torch.randn_like(weight) * weight.requires_grad)
    original.save_pretrained(tmp_path / "tuned")
    assert_text(tmp_path / "tuned", original)
    assert_text((original, tokenizer()), original)


def test_an_adapter_of_pictures_with_its_owners_labels(tmp_path):
    transform = save_vit(base := tmp_path / "base")
    module = type(vit()).from_pretrained(
        base, id2label=dict(enumerate("abc")), ignore_mismatched_sizes=True
    )
    original = lora(module, target_modules="all-linear", modules_to_save=["classifier"])
    original.save_pretrained(folder := tmp_path / "tuned")
    module.config.save_pretrained(folder)
    assert assert_picture(folder, original, transform).labels[2] == "c"
    assert_picture(original, original, transform)


def test_an_adapter_of_a_language_model(tmp_path):
    config = transformers.GPT2Config(vocab_size=len(WORDS), n_embd=8, n_layer=1, n_head=1)
    save_text(transformers.GPT2LMHeadModel(config), base := tmp_path / "base")
    module = transformers.GPT2LMHeadModel.from_pretrained(base)
    settings = {"target_modules": ["c_attn", "lm_head"], "fan_in_fan_out": True}
    original = lora(module, task_type="CAUSAL_LM", **settings)
    original.save_pretrained(folder := tmp_path / "tuned", save_embedding_layers=False)
    assert is_causal(folder)
    assert is_causal((original, None))
    loaded, ids = load_pretrained(str(folder), "CausalLM", None).model, torch.tensor([[5, 6, 7]])
    torch.testing.assert_close(loaded(ids).logits, original(ids).logits)
    assert loaded.name_or_path == str(base)
    with pytest.raises(unlid.InputError, match="next word, not a text classifier"):
        load_text_model(folder, ModelOptions())


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    """Serves tmp_path/org as the Hub, and lists the files that are fetched."""
    fetched = []

    def cached(name, file):
        path = tmp_path / "cache" / name / "c0ffee" / file
        return str(path) if path.exists() else None

    def download(name, allow_patterns, revision="c0ffee"):
        (folder := tmp_path / "cache" / name / revision).mkdir(parents=True, exist_ok=True)
        for file in {file for p in allow_patterns for file in (tmp_path / name).glob(p)}:
            if not (folder / file.name).exists():
                fetched.append(shutil.copy(file, folder / file.name).name)
        return folder

    monkeypatch.setattr(hub, "try_to_load_from_cache", cached)
    monkeypatch.setattr(hub, "snapshot_download", download)
    return fetched


def test_the_hub_is_asked_for_what_is_missing_and_no_more(tmp_path, downloads):
    original = save_text(Classifier(text_config()), folder := tmp_path / "org/both")
    shutil.copytree(folder, tmp_path / "org/old")
    as_bin(tmp_path / "org/old")
    shutil.copy(tmp_path / "org/old/pytorch_model.bin", folder)
    hub.snapshot_download("org/both", ["config.json", "model.safetensors"])
    assert assert_text("org/both", original).source.revision == "c0ffee"
    assert "pytorch_model.bin" not in downloads
    assert_text("org/old", original)

    adapted = lora(copy.deepcopy(original), target_modules=["q_lin"], task_type="SEQ_CLS")
    adapted.save_pretrained(folder := tmp_path / "org/tuned")
    settings = json.loads((folder / "adapter_config.json").read_text())
    settings["base_model_name_or_path"] = "org/both"
    (folder / "adapter_config.json").write_text(json.dumps(settings))
    assert assert_text("org/tuned", adapted).source.name == "org/tuned"


def test_a_bare_timm_name_means_its_default_weights(tmp_path, downloads):
    original = trained(timm.create_model("test_vit"))
    folder = tmp_path / original.pretrained_cfg["hf_hub_id"]
    timm.models.save_for_hf(original, folder, safe_serialization=True)
    runner = assert_picture("test_vit", original, timm_transform(original))
    assert (runner.source.name, runner.labels[0]) == ("timm/test_vit.r160_in1k", "tench")


@pytest.mark.parametrize(
    ("name", "task"),
    [
        ("Gemma3ForConditionalGeneration", "CausalLM"),
        ("Gemma3ForCausalLM", "CausalLM"),
        ("MllamaForConditionalGeneration", "CausalLM"),
        ("ReformerModelWithLMHead", "CausalLM"),
        ("LLaMAForCausalLM", "CausalLM"),
        ("FlaubertWithLMHeadModel", "MaskedLM"),
        ("DeiTForImageClassificationWithTeacher", "ImageClassification"),
        ("T5ForConditionalGeneration", None),
    ],
)
def test_tasks_are_those_of_transformers_auto_classes(name, task):
    tasks = ["ImageClassification", "SequenceClassification", "MaskedLM", "CausalLM"]
    assert [found for found in tasks if pretrained.is_for([name], found)] == [task] * bool(task)


def fitted(**settings):
    pipeline = make_pipeline(TfidfVectorizer(**settings), LogisticRegression())
    return pipeline.fit(["a dull film", "a fine film"], ["bad", "good"])


def assert_estimator(file, original, **options):
    outputs = load_text_model(file, ModelOptions(**options)).predict(TEXT).outputs[TEXT]
    np.testing.assert_allclose(np.exp(outputs), original.predict_proba([TEXT])[0])


def test_scikit_learns_files(tmp_path, monkeypatch):
    skops.io.dump(original := fitted(), safe := tmp_path / "safe.skops")
    assert_estimator(safe, original)
    original = fitted(preprocessor=string.capwords)
    skops.io.dump(original, tmp_path / "own.skops")
    joblib.dump(original, tmp_path / "own.joblib.gz")
    for name, message in [("own.skops", r"trust \(.*\)"), ("own.joblib.gz", "is a pickle")]:
        assert_estimator(tmp_path / name, original, trust_pickle=True)
        with pytest.raises(unlid.InputError, match=f"{message}.*--trust-pickle"):
            assert_estimator(tmp_path / name, original)
    monkeypatch.setitem(sys.modules, "skops", None)
    with pytest.raises(unlid.InputError, match=r"pip install 'unlid\[skops\]'"):
        assert_estimator(shutil.copy(safe, tmp_path / "new.skops"), original)


def test_scikit_learns_files_need_no_torch(tmp_path):
    skops.io.dump(fitted(), tmp_path / "a.skops")
    joblib.dump(fitted(), tmp_path / "a.pkl")
    code = (
        "import sys, unlid\n"
        "for name in ('a.skops', 'a.pkl'):\n"
        "    unlid.explain(text='dull film', model=name, trust_pickle=True, effort='quick')\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def exported(module, batch=2, **settings):
    return torch.export.export(module, (torch.zeros(batch, 3, 96, 96),), **settings)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("whole.pt", torch.save),
        ("inside.pkl", lambda module, file: torch.save({"model": nn.DataParallel(module)}, file)),
        ("script.pt", lambda module, file: torch.jit.script(module).save(file)),
        ("program.pt2", lambda module, file: torch.export.save(exported(module), file)),
    ],
)
def test_torchs_files_that_can_carry_code(tmp_path, name, save):
    save(original := small_net(), file := tmp_path / name)
    assert assert_picture(file, original, trust_pickle=True).source.name == name
    with pytest.raises(unlid.InputError, match=r"can run code.*--trust-pickle"):
        assert_picture(file, original)


def test_exported_programs():
    original = small_net()
    for batch in (1, 4):
        assert_picture(exported(original, batch), original, size=None)
    limited = ({0: torch.export.Dim("batch", min=4, max=5)},)
    assert_picture(exported(original, 4, dynamic_shapes=limited), original)
    result = unlid.explain(scene(), exported(original), effort="quick", **PLAIN)
    assert result.model.classes == 3
    with pytest.raises(unlid.InputError, match="training mode"):
        assert_picture(exported(original.train()), original)


def refuse(*_):
    raise AssertionError("It was compiled.")


def test_compiled_and_parallel_modules():
    original = trained(timm.create_model("test_resnet", num_classes=3))
    torch.distributed.init_process_group(
        "fake", torch.distributed.HashStore(), rank=0, world_size=1
    )
    try:
        distributed = nn.parallel.DistributedDataParallel(original, init_sync=False)
    finally:
        torch.distributed.destroy_process_group()
    for wrapped in (torch.compile(nn.DataParallel(original), backend=refuse), distributed):
        assert assert_picture(wrapped, original, timm_transform(original)).source.model is original

    given = copy.deepcopy(original := small_net())
    given[0] = inner = torch.compile(given[0], backend=refuse)
    given.compile(backend=refuse)
    assert_picture(given, original)
    assert given[0] is inner

    original = Classifier(text_config()).eval()
    assert_text((torch.compile(original, backend=refuse), tokenizer()), original)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("test_vit", {}),
        ("test_vit", {"img_size": 64, "dynamic_img_size": True}),
        ("test_efficientnet", {}),
    ],
)
def test_a_timm_module_gets_timms_own_preprocessing(name, settings):
    module = timm.create_model(name, **settings)
    frame = load_image_classifier(module, ModelOptions()).preprocessing.frame(scene())
    assert torch.equal(frame.inputs, timm_transform(module)(scene()))
