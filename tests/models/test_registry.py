"""What is kept between calls is bounded, is safe under threads, and belongs to the right model."""

import copy
import gc
import os
import re
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from PIL import Image
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from torch import nn
from torchvision import transforms

import unlid
from tests.models.test_text import small
from tests.planted import OPTIONS, PatchWatcher, scene
from tests.planted_study import reviews, scenes
from unlid.explanation.text.explain import DEFAULT_MODEL
from unlid.models import registry
from unlid.models.fingerprint import fingerprint
from unlid.models.pytorch import copies

QUICK = {"effort": "quick", "checks": False}


def global_state():
    seed = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()  # noqa: NPY002
    return [*warnings.filters], seed, torch.get_num_threads(), torch.get_default_dtype()


def saved_resnet(folder):
    module = timm.create_model("test_resnet", num_classes=3)
    timm.models.save_for_hf(module, folder, safe_serialization=True)
    return folder


def assert_threads_agree(explain, inputs):
    explain(inputs[0])  # Libraries add warnings filters of their own when they are imported.
    registry.loaded.values.clear()
    before = global_state()
    with ThreadPoolExecutor(4) as pool:
        threaded = [result.to_dict() for result in pool.map(explain, inputs)]
    assert threaded == [explain(given).to_dict() for given in inputs]
    assert global_state() == before


@pytest.mark.parametrize("by_name", [True, False])
def test_four_threads_give_the_serial_results_for_photos(by_name, tmp_path):
    model = (
        saved_resnet(tmp_path / "model") if by_name else timm.create_model("test_resnet").train()
    )
    files = sorted(scenes(tmp_path / "photos", 8).glob("*/*"))
    assert_threads_agree(lambda file: unlid.explain(file, model, size=64, **QUICK), files)
    assert by_name or all(part.training for part in model.modules())


def test_four_threads_give_the_serial_results_for_texts():
    model, tokenizer = small("bert", DEFAULT_MODEL, max_position_embeddings=24)
    model.train()
    assert_threads_agree(
        lambda text: unlid.explain(text=text, model=(model, tokenizer), **QUICK),
        reviews(8).review.tolist(),
    )


def test_a_default_dtype_of_float64_changes_nothing(tmp_path):
    module, folder = PatchWatcher(), saved_resnet(tmp_path)
    calls = [{"model": module, **OPTIONS}, {"model": folder, "size": 64}]
    expected = [unlid.explain(scene(), effort="quick", **call) for call in calls]
    registry.loaded.values.clear()
    torch.set_default_dtype(torch.float64)
    try:
        found = [unlid.explain(scene(), effort="quick", **call) for call in calls]
    finally:
        torch.set_default_dtype(torch.float32)
    assert found[0].to_dict() == expected[0].to_dict()
    assert found[1].probability == pytest.approx(expected[1].probability, rel=1e-4)


def test_a_hundred_shapes_share_the_copies_and_keep_no_more_memory():
    def kept_bytes():
        gc.collect()
        tensors = [found for found in gc.get_objects() if issubclass(type(found), torch.Tensor)]
        return sum(tensor.numel() * tensor.element_size() for tensor in tensors)

    module = nn.Sequential(
        nn.Conv2d(3, 8, 3, 2),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(8, 20_000),
        nn.Linear(20_000, 2),
    )
    sizes = []
    for number in range(100):
        photo = scene().resize((24 + number % 10, 24 + number // 10))
        unlid.explain(photo, module, preprocess=transforms.ToTensor(), regions=2, **QUICK)
        sizes += [kept_bytes()] if number in (29, 99) else []
    cache = registry.cache_of(module, frozen=False)
    assert len(cache.copies) <= 2 and len(cache.shapes.values) == registry.MAX_SHAPES
    assert sizes[1] - sizes[0] < module[3].weight.nbytes  # Less than one copy, for 70 more shapes.


def test_only_a_few_modules_keep_their_copies():
    modules = [PatchWatcher() for _ in range(registry.MAX_MODELS + 1)]
    for module in modules:
        unlid.explain(scene(), module, **QUICK, **OPTIONS)
    kept = [bool(registry.cache_of(module, frozen=False).copies) for module in modules[::-1]]
    assert kept == [True] * registry.MAX_MODELS + [False]


def test_an_edit_that_a_sure_softmax_hides_gets_a_new_copy():
    module = nn.Sequential(PatchWatcher(), nn.Linear(3, 2), nn.Softmax(1))
    module[1].weight.data = torch.tensor([[0.0, 0, 0], [0, 9, 0]])
    unlid.explain(scene(), module, **QUICK, **OPTIONS | {"labels": None})
    module[1].bias.data[1] -= 5
    again, fresh = (
        unlid.explain(scene(), own, **QUICK, **OPTIONS | {"labels": None})
        for own in (module, copy.deepcopy(module))
    )
    assert again.probability == 1 and again.to_dict() == fresh.to_dict()


def test_a_text_models_copy_follows_an_edit_deep_in_a_tensor(monkeypatch):
    monkeypatch.setattr(copies, "quick_precision", lambda device: torch.bfloat16)
    model, tokenizer = small("bert", DEFAULT_MODEL, initializer_range=0.1)
    options = {"text": "a good film with a dull end", "tokenizer": tokenizer}
    unlid.explain(model=model, **options)
    model.get_input_embeddings().weight.data[tokenizer.vocab["dull"]] *= -1
    again, fresh = (unlid.explain(model=own, **options) for own in (model, copy.deepcopy(model)))
    assert again.settings.search_precision == "bfloat16" and again.to_dict() == fresh.to_dict()


def test_a_folder_that_is_rewritten_with_its_old_times_is_loaded_again(tmp_path):
    first = unlid.explain(scene(), saved_resnet(tmp_path), size=64, **QUICK)
    stats = {file: file.stat() for file in tmp_path.iterdir()}
    saved_resnet(tmp_path)
    for file, stat in stats.items():
        os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert unlid.explain(scene(), tmp_path, size=64, **QUICK).probability != first.probability


def closure(value):
    return lambda inputs: value


def with_attribute(value):
    module = PatchWatcher()
    module.setting = value
    return module


@pytest.mark.parametrize("holder", [closure, with_attribute, lambda value: closure([{1: value}])])
@pytest.mark.parametrize(
    "make",
    [
        float,
        lambda number: np.r_[np.zeros(999), number],
        lambda number: torch.arange(4.0).roll(number),
        lambda number: {"training": number},
        lambda number: {"a", str(number)},
        lambda number: re.compile(str(number)),
        lambda number: eval(f"lambda x: x + {number}"),
        lambda number: eval("lambda x: x + limit", {"limit": number, "__name__": "script"}),
        lambda number: Image.new("L", (1, 1), number),
    ],
)
def test_a_fingerprint_covers_whatever_a_model_refers_to(holder, make):
    first, same, other = (fingerprint(holder(make(number))) for number in (1, 1, 2))
    assert first == same and first.digest != other.digest and first.is_complete


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("wrap", [torch.jit.script, nn.utils.parametrizations.weight_norm])
def test_a_fingerprint_follows_a_module_that_refuses_to_be_pickled(wrap):
    module = nn.Sequential(wrap(nn.Linear(2, 2)))
    before = fingerprint(module)
    assert fingerprint(module) == before
    next(module.parameters()).data += 1
    assert fingerprint(module).digest != before.digest


def test_a_fingerprint_says_when_it_cannot_see_everything():
    assert not fingerprint(closure(threading.Lock())).is_complete


TREE = """
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from unlid.models.fingerprint import fingerprint
words = {"good", "fine", "nice"}
tree = make_pipeline(CountVectorizer(), DecisionTreeClassifier(random_state=0))
tree.fit(["good one", "bad one"], [1, 0])
print(fingerprint(lambda texts: tree.predict_proba([t for t in texts if t not in words])))
"""


def test_a_fingerprint_is_the_same_in_another_process():
    first, second = (subprocess.check_output([sys.executable, "-c", TREE]) for _ in range(2))
    assert first == second and b"is_complete=True" in first


def test_pipelines_that_agree_on_every_item_keep_their_own_explanations(tmp_path):
    texts = [f"{words} {number}" for number in range(10, 16) for words in ("sunny warm", "grey")]
    pipelines = [
        make_pipeline(CountVectorizer(), DecisionTreeClassifier()).fit(
            [word, "grey", "no"], [1, 0, 0]
        )
        for word in ("sunny", "warm")
    ]
    table = pd.DataFrame({"text": texts})
    apart = [unlid.study(table, pipeline, folder=tmp_path) for pipeline in pipelines]
    together = unlid.study(table, pipelines, folder=tmp_path)
    assert together.folders == [study.folders[0] for study in apart]
    assert [pd.read_parquet(study.predictions).strongest[0] for study in apart] == ["sunny", "warm"]
