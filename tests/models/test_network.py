import copy
import gc
import threading
import weakref

import pytest
import timm
import torch
from torch import nn

import unlid
from tests.planted import OPTIONS, PatchWatcher, assert_figures_replay, predictor, scene
from unlid.models.pytorch import copies
from unlid.models.pytorch.copies import fold_batch_norm, private_copy


def trained_norms(module):
    torch.manual_seed(0)
    for norm in module.modules():
        if isinstance(norm, nn.BatchNorm2d):
            for values in (norm.running_mean, norm.running_var, norm.weight.data, norm.bias.data):
                values.uniform_(0.5, 1.5)
    return module.eval()


class Branching(nn.Module):
    """The convolution feeds more than its norm, so that folding would change the function."""

    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.head = nn.Conv2d(3, 8, 5, 4), nn.BatchNorm2d(8), nn.Linear(8, 3)

    def forward(self, batch):
        raw = self.conv(batch)
        return self.head((self.norm(raw) + raw).relu().mean((2, 3)))


@pytest.mark.parametrize("name", ["test_resnet", "test_efficientnet"])
def test_folding_removes_every_norm_and_keeps_the_function(name):
    module, batch = trained_norms(timm.create_model(name)), torch.randn(2, 3, 64, 64)
    private = private_copy(module, torch.device("cpu"), None)
    fold_batch_norm(private, lambda: private(batch))
    assert not any(isinstance(each, nn.BatchNorm2d) for each in private.modules())
    torch.testing.assert_close(private(batch), module(batch), rtol=1e-3, atol=1e-3)


def test_a_copy_that_disagrees_is_not_used():
    module = trained_norms(Branching())
    assert_figures_replay(unlid.explain(scene(), module, **OPTIONS), predictor(module))


def test_a_module_that_cannot_be_copied_is_run_as_it_is():
    module = PatchWatcher()
    module.lock = threading.Lock()
    result = unlid.explain(scene(), module, **OPTIONS)
    assert_figures_replay(result, predictor(module))
    assert (result.settings.search, module.features[0].weight.grad) == ("gradients", None)


@pytest.mark.parametrize("copyable", [True, False])
def test_a_second_call_makes_no_copy(monkeypatch, copyable):
    module, made = PatchWatcher(), []
    module.lock = None if copyable else threading.Lock()
    unlid.explain(scene(), module, **OPTIONS)
    monkeypatch.setattr(copies, "private_copy", lambda *arguments: made.append(arguments))
    unlid.explain(scene(bars=0.2), module, **OPTIONS)
    assert made == []


def test_a_model_that_changed_between_calls_is_copied_again():
    module = trained_norms(timm.create_model("test_resnet", num_classes=3))
    unlid.explain(scene(), module, **OPTIONS)
    module.conv1[0].weight.data *= 1.02
    assert_figures_replay(unlid.explain(scene(), module, **OPTIONS), predictor(module))


def test_a_retrained_head_is_searched_afresh():
    module = trained_norms(timm.create_model("test_resnet", num_classes=3))
    unlid.explain(scene(), module, **OPTIONS)
    module.fc.weight.data.neg_()
    again, fresh = (
        unlid.explain(scene(), each, **OPTIONS) for each in (module, copy.deepcopy(module))
    )
    assert again.to_dict() == fresh.to_dict()


def test_a_layer_that_merges_weights_in_eval_mode_leaves_the_users_alone():
    class Merging(PatchWatcher):
        def train(self, mode=True):
            self.features[0].weight.data += 0.1
            return super().train(mode)

    module = Merging()
    unlid.explain(scene(), module, **OPTIONS)
    assert torch.equal(module.features[0].weight, PatchWatcher().features[0].weight)


def test_unlid_does_not_keep_a_users_model_alive():
    module = PatchWatcher()
    unlid.explain(scene(), module, **OPTIONS)
    reference = weakref.ref(module)
    del module
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("dtype", [None, torch.bfloat16])
def test_printed_figures_do_not_depend_on_the_searchs_precision(monkeypatch, dtype):
    monkeypatch.setattr(copies, "quick_precision", lambda device: dtype)
    result = unlid.explain(scene(), PatchWatcher(), **OPTIONS)
    assert result.settings.search_precision == ("bfloat16" if dtype else "float32")
    assert_figures_replay(result, predictor(PatchWatcher()))


def test_torch_still_has_the_private_test_for_bfloat16():
    assert copies.quick_precision(torch.device("cpu")) in (None, torch.bfloat16)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_cuda_gives_the_same_figures_and_leaves_the_model_where_it_was():
    module = trained_norms(timm.create_model("test_resnet", num_classes=3))
    result = unlid.explain(scene(), module, **OPTIONS)
    assert (result.settings.device, next(module.parameters()).device.type) == ("cuda", "cpu")
    assert_figures_replay(result, predictor(module))
