"""One contract, over every kind of model. Each case gives arguments and a plain twin."""

import copy

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers
from torch import nn

import unlid
from tests.planted import (
    LABELS,
    OPTIONS,
    PatchWatcher,
    as_tensor,
    assert_figures_replay,
    assert_statements_replay,
    predictor,
    scene,
)

IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def timm_case(name, **settings):
    def build(folder):
        module = timm.create_model(name, num_classes=5, **settings).eval()
        config = module.pretrained_cfg
        return {"model": module}, predictor(module, config["mean"], config["std"])

    CASES[f"timm {name}"] = build


def torchvision_case(name, build_module):
    def build(folder):
        module = build_module().eval()
        nn.init.normal_(
            [each for each in module.modules() if isinstance(each, nn.Linear)][-1].weight
        )
        return {"model": module, **OPTIONS}, predictor(module)

    CASES[f"torchvision {name}"] = build


def transformers_case(name, **settings):
    def build(folder):
        config = transformers.AutoConfig.for_model(
            name, id2label=dict(enumerate(LABELS)), **settings
        )
        module = transformers.AutoModelForImageClassification.from_config(config).eval()
        module.save_pretrained(folder)
        transformers.ViTImageProcessor(size=96, image_mean=0.5, image_std=0.25).save_pretrained(
            folder
        )
        return {"model": folder}, predictor(module)

    CASES[f"transformers {name}"] = build


timm_case("test_efficientnet")
timm_case("test_vit", img_size=96)
timm_case("test_convnext")
timm_case("swin_tiny_patch4_window7_224", embed_dim=12, depths=(1, 1, 1, 1))
torchvision_case("resnet", lambda: torchvision.models.resnet18(num_classes=3))
torchvision_case(
    "vit", lambda: torchvision.models.VisionTransformer(96, 16, 3, 2, 16, 32, num_classes=3)
)
torchvision_case(
    "swin",
    lambda: torchvision.models.SwinTransformer(
        [4, 4], 8, [1, 1, 1], [1, 1, 1], [3, 3], num_classes=3
    ),
)
torchvision_case(
    "convnext",
    lambda: torchvision.models.ConvNeXt(
        [torchvision.models.convnext.CNBlockConfig(8, out, 1) for out in (8, 8, None)],
        num_classes=3,
    ),
)
transformers_case("vit", image_size=96, hidden_size=24, intermediate_size=24, num_hidden_layers=4)
transformers_case(
    "swin", image_size=96, embed_dim=12, depths=[1, 1, 1], num_heads=[1, 1, 1], window_size=3
)
transformers_case("convnext", hidden_sizes=[8] * 4, depths=[1] * 4)
transformers_case("resnet", embedding_size=16, hidden_sizes=[16] * 4, depths=[1] * 4)


@case
def timm_folder(folder):
    module = timm.create_model("test_resnet", num_classes=3).eval()
    timm.models.save_for_hf(module, folder, {"label_names": LABELS}, safe_serialization=True)
    return {"model": str(folder)}, predictor(
        module, module.pretrained_cfg["mean"], module.pretrained_cfg["std"]
    )


@case
def timm_from_the_hub(folder):
    module = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    return {"model": "timm/resnet18.a1_in1k"}, predictor(module, **IMAGENET)


@case
def transformers_from_the_hub(folder):
    module = transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    return {"model": module}, predictor(module, **IMAGENET)


@case
def torchvision_name(folder):
    module = torchvision.models.shufflenet_v2_x0_5().eval()
    url = torchvision.models.ShuffleNet_V2_X0_5_Weights.DEFAULT.url
    (folder / "hub" / "checkpoints").mkdir(parents=True)
    torch.save(module.state_dict(), folder / "hub" / "checkpoints" / url.rpartition("/")[2])
    return {"model": "shufflenet_v2_x0_5"}, predictor(module, **IMAGENET)


@case
def own_module_with_a_transform(folder):
    steps = torchvision.transforms
    transform = steps.Compose(
        [steps.Resize(110), steps.CenterCrop(96), steps.ToTensor(), steps.Normalize(0.5, 0.25)]
    )
    return {"model": PatchWatcher(), "preprocess": transform}, predictor(PatchWatcher())


@case
def grey_and_not_square(folder):
    module = nn.Sequential(
        nn.Conv2d(1, 4, 3, 2), nn.ReLU(), nn.Flatten(), nn.Linear(4 * 19 * 29, 3)
    )
    predict = predictor(lambda batch: module(batch[:, :1]))
    return {"model": module, **OPTIONS, "size": (40, 60)}, predict


@case
def no_feature_maps(folder):
    module = nn.Sequential(nn.Flatten(), nn.Linear(28 * 28, 3))
    return {"model": module, **OPTIONS, "size": "1x28x28"}, predictor(
        lambda batch: module(batch[:, :1])
    )


@case
def timm_with_a_new_head(folder):
    module = timm.create_model("resnet10t").eval()
    module.fc = nn.Linear(module.fc.in_features, 2)
    return {"model": module}, predictor(module, **IMAGENET)


@case
def torchscript(folder):
    traced = torch.jit.trace(PatchWatcher(), as_tensor(scene()))
    return {"model": traced, **OPTIONS}, predictor(PatchWatcher())


@case
def double_precision(folder):
    return {"model": PatchWatcher().double(), **OPTIONS}, predictor(PatchWatcher())


class Headed(PatchWatcher):
    def __init__(self, head):
        super().__init__()
        self.head = head

    def forward(self, batch):
        return self.head(super().forward(batch))


def head_case(name, last_step, probabilities=lambda logits: logits.softmax(1), **arguments):
    def predict(picture):
        return probabilities(PatchWatcher()(as_tensor(picture)).detach().double())[0].numpy()

    CASES[name] = lambda folder: ({"model": Headed(last_step), **OPTIONS, **arguments}, predict)


head_case("tuple", lambda z: (z.repeat(1, 4), z))
head_case("list", lambda z: [z, z.softmax(1)])
head_case("dict", lambda z: {"embedding": z * 0, "logits": z})
head_case("probabilities", lambda z: z.softmax(1))
head_case("log-probabilities", lambda z: z.log_softmax(1))
head_case("no derivative", lambda z: z.detach())
head_case("multi-label", lambda z: z - 3, lambda z: (z - 3).sigmoid(), head="multi-label")
head_case("multi-label probabilities", lambda z: (z - 3).sigmoid(), lambda z: (z - 3).sigmoid())
head_case("one logit", lambda z: z[:, 1] - 2, lambda z: z[:, :2].softmax(1), labels=["striped"])
head_case(
    "one probability",
    lambda z: (z[:, 1:2] - 2).sigmoid(),
    lambda z: z[:, :2].softmax(1),
    labels=None,
)


@case
def plain_function(folder):
    predict = predictor(PatchWatcher())
    return {"model": lambda pictures: [predict(each) for each in pictures], "size": 96}, predict


@case
def function_of_tensors(folder):
    return {"model": PatchWatcher().forward, **OPTIONS}, predictor(PatchWatcher())


@case
def script(folder):
    (folder / "neighbour_of_script.py").write_text("from tests.planted import *")
    (folder / "mine.py").write_text(
        "from neighbour_of_script import OPTIONS, PatchWatcher\n"
        "def build():\n    return {'model': PatchWatcher(), **OPTIONS}\n"
    )
    return {"model": f"{folder}/mine.py:build"}, predictor(PatchWatcher())


class ChannelsLast(PatchWatcher):
    def forward(self, batch):
        return super().forward(batch.permute(0, 3, 1, 2))


@case
def onnx_with_a_fixed_batch(folder):
    example = as_tensor(scene()).permute(0, 2, 3, 1).repeat(2, 1, 1, 1).contiguous()
    torch.onnx.export(ChannelsLast().eval(), (example,), folder / "a.onnx", verbose=False)
    return {"model": folder / "a.onnx", "mean": 0.5, "std": 0.25}, predictor(PatchWatcher())


class TakesBytes(PatchWatcher):
    def forward(self, batch):
        return super().forward((batch.float() / 255 - 0.5) / 0.25)


@case
def onnx_of_bytes(folder):
    example = torch.zeros(1, 3, 96, 96, dtype=torch.uint8)
    torch.onnx.export(TakesBytes().eval(), (example,), folder / "a.onnx", verbose=False)
    return {"model": folder / "a.onnx"}, predictor(PatchWatcher())


@case
def onnx_with_its_configuration(folder):
    example, batch = as_tensor(scene()).repeat(2, 1, 1, 1), {0: torch.export.Dim("batch")}
    torch.onnx.export(
        PatchWatcher().eval(), (example,), folder / "a.onnx", dynamic_shapes=[batch], verbose=False
    )
    transformers.ViTImageProcessor(size=96, image_mean=0.5, image_std=0.25).save_pretrained(folder)
    transformers.ViTConfig(id2label=dict(enumerate(LABELS))).save_pretrained(folder)
    return {"model": folder / "a.onnx"}, predictor(PatchWatcher())


WITHOUT_MAPS = ("no_feature_maps", "torchscript", "plain_function", "function_of_tensors", "onnx")


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("name", CASES)
def test_contract(name, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    torch.manual_seed(0)
    arguments, predict = CASES[name](tmp_path)
    result = unlid.explain(scene(), effort="quick", **arguments)

    assert_figures_replay(result, predict)
    if result.model.head != "multi-label":
        assert_statements_replay(result, predict)
    assert result.passes <= 24
    assert result.heatmap.shape == result.image.size[::-1]
    assert np.isfinite(result.heatmap).all()
    assert (np.sum([each.mask for each in result.features], 0) == 1).all()
    assert len(result.features) > 1
    heat = [result.heatmap[region.mask].mean() for region in result.features]
    assert (np.diff(heat) <= 1e-6).all()
    assert (result.features[0].npirp is None) == (result.model.classes == 2)
    stands_in = name.startswith(WITHOUT_MAPS)
    assert ("stand-in" in " ".join(result.report().notes)) == stands_in
    assert result.settings.search == (
        "regions" if stands_in or name == "no derivative" else "gradients"
    )


def test_the_users_model_comes_back_untouched():
    module = torchvision.models.resnet18(num_classes=3).train()
    module.layer1.eval().requires_grad_(False)
    twin, random_state = copy.deepcopy(module), torch.get_rng_state()
    with torch.inference_mode(), torch.autocast("cpu"):
        result = unlid.explain(scene(), module, effort="quick", **OPTIONS)

    assert torch.equal(torch.get_rng_state(), random_state)
    for ours, theirs in zip(module.modules(), twin.modules(), strict=True):
        assert (type(ours), ours.training, ours._forward_hooks) == (
            type(theirs),
            theirs.training,
            {},
        )
    torch.testing.assert_close(
        module.state_dict(), twin.state_dict(), rtol=0, atol=0, check_stride=True
    )
    for ours, theirs in zip(module.parameters(), twin.parameters(), strict=True):
        assert (ours.requires_grad, ours.grad) == (theirs.requires_grad, None)
    assert result.settings.search == "gradients"
    assert_figures_replay(result, predictor(twin.eval()))
