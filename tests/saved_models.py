"""Tiny models to save and load, and the check that unlid's answer is their own."""

import numpy as np
import timm
import torch
import transformers
from torch import nn

from tests.planted import as_tensor, scene
from unlid.models.image.loading import load_image_classifier
from unlid.models.options import ModelOptions
from unlid.models.text.loading import load_text_model

TEXT = "a dull film"
PLAIN = {"size": 96, "mean": 0.5, "std": 0.25}
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *TEXT.split(), *"bcdefghijk"]


def trained(module, seed=0):
    """Weights that no initialisation gives, so that a part left unloaded shows."""
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for key, value in module.state_dict().items():
            if value.is_floating_point() and "running_var" not in key:
                value.add_(torch.randn(value.shape, generator=generator) * 0.02)
    return module.eval()


def small_net(classes=3, seed=0):
    layers = [nn.Conv2d(3, 4, 3, 4), nn.BatchNorm2d(4), nn.ReLU(), nn.AdaptiveAvgPool2d(2)]
    return trained(nn.Sequential(*layers, nn.Flatten(), nn.Linear(16, classes)), seed)


def timm_transform(module):
    return timm.data.create_transform(**timm.data.resolve_model_data_config(module))


def tokenizer():
    return transformers.BertTokenizer(vocab={word: index for index, word in enumerate(WORDS)})


def text_config(**settings):
    sizes = {"dim": 8, "hidden_dim": 8, "n_layers": 1, "n_heads": 1, "initializer_range": 0.3}
    return transformers.DistilBertConfig(vocab_size=len(WORDS), **sizes, **settings)


def vit(**settings):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "image_size": 32}
    config = transformers.ViTConfig(
        num_attention_heads=1, initializer_range=0.3, **sizes, **settings
    )
    return transformers.ViTForImageClassification(config).eval()


def save_vit(folder, **settings):
    """Returns the transform of the processor beside it."""
    vit(**settings).save_pretrained(folder)
    processor = transformers.ViTImageProcessor(size={"height": 32, "width": 32})
    processor.save_pretrained(folder)
    return lambda photo: processor(photo, return_tensors="pt")["pixel_values"][0]


def _assert_same(outputs, own):
    expected = getattr(own, "logits", own)[0].double().softmax(0).numpy()
    np.testing.assert_allclose(np.exp(outputs), expected, rtol=1e-4)


def assert_picture(model, original, transform=None, **options):
    """The probabilities are the original's, alone and in a batch."""
    runner = load_image_classifier(model, ModelOptions(**({} if transform else PLAIN) | options))
    frame = runner.preprocessing.frame(scene())
    with torch.no_grad():
        own = original(transform(scene())[None] if transform else as_tensor(scene()))
    _assert_same(runner.predict(frame).outputs, own)
    _assert_same(runner.outputs(frame.inputs.expand(3, -1, -1, -1))[2], own)
    return runner


def assert_text(model, original, **options):
    runner = load_text_model(model, ModelOptions(**options))
    encoded = tokenizer()(TEXT, return_tensors="pt", return_token_type_ids=False)
    with torch.no_grad():
        _assert_same(runner.predict(TEXT).outputs[TEXT], original(**encoded))
    return runner
