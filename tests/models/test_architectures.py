"""Every printed probability is that of the library's own single call, whatever the architecture."""

from itertools import cycle

import pytest

import unlid
from tests import architectures
from tests.architectures import TOKENIZERS, check_picture, check_text, is_dull, text_model

WITH_GRADIENTS = """albert bert bloom convbert deberta deberta-v2 distilbert electra falcon gemma2
gpt2 gpt_neox gptj llama longformer mistral mixtral modernbert mpnet mpt nystromformer opt phi3
qwen3 roberta xlm xlnet"""
WITHOUT_GRADIENTS = "bart fnet reformer t5"
TEXT = [*zip(f"{WITH_GRADIENTS} {WITHOUT_GRADIENTS}".split(), cycle(TOKENIZERS), strict=False)]

NARROW = {"embed_dim": 24, "depth": 3, "num_heads": 2}
TIMM = {
    "test_byobnet": {},
    "test_convnext2": {},
    "test_efficientnet_gn": {},
    "test_mambaout": {},
    "test_nfnet": {},
    "test_resnet": {},
    "test_vit3": {"depth": 3},
    "beit_base_patch16_224": NARROW,
    "cait_xxs24_224": NARROW,
    "edgenext_xx_small": {},
    "deit_tiny_distilled_patch16_224": NARROW,
    "eva02_tiny_patch14_224": NARROW | {"side": 84, "embed_dim": 32},
    "regnetx_002": {},
    "mobilenetv3_small_050": {},
    "starnet_s050": {},
    "xcit_nano_12_p16_224": NARROW | {"embed_dim": 32},
}
STAGES = {"depths": [1] * 4, "hidden_sizes": [8] * 4}
TRANSFORMERS = {
    "clip": {},
    "convnextv2": STAGES,
    "dinov2_with_registers": {},
    "focalnet": STAGES | {"embed_dim": 8, "hidden_sizes": [16, 32, 64, 64]},
    "mobilenet_v1": {"depth_multiplier": 0.1},
    "pvt_v2": STAGES | {"num_attention_heads": [1] * 4},
    "regnet": STAGES | {"groups_width": 4},
    "segformer": STAGES | {"num_attention_heads": [1] * 4},
    "siglip": {},
    "swinv2": {"depths": [2, 1], "num_heads": [1, 1], "embed_dim": 8, "window_size": 4},
    "vit": {},
}


@pytest.mark.parametrize(("family", "padding"), TEXT)
def test_text(family, padding):
    padding = "right" if family in ("bart", "t5") and "special" in padding else padding
    result = check_text(*text_model(family, padding))
    assert (result.settings.search == "gradients") == (family in WITH_GRADIENTS.split())
    assert not is_dull(result)


@pytest.mark.parametrize("name", [*TIMM, *TRANSFORMERS])
def test_pictures(name):
    build = architectures.timm_model if name in TIMM else architectures.transformers_model
    result = check_picture(*build(name, **(TIMM | TRANSFORMERS)[name]))
    assert (result.settings.search, result.settings.stand_in) == ("gradients", None)
    assert not is_dull(result)


@pytest.mark.parametrize("family", ["canine", "funnel"])
def test_a_model_that_cannot_read_a_short_text_is_refused(family):
    with pytest.raises(unlid.InputError, match="failed on a text of 2 tokens"):
        check_text(*text_model(family))
