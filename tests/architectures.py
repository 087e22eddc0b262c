"""Tiny, randomly initialised members of transformers' and timm's families of classifiers.

`python -m tests.architectures text|transformers|timm` explains one of every family in that list,
and compares each figure with the library's own single call.
"""

import re
import sys
import warnings
from collections import Counter
from contextlib import suppress
from functools import partial

import numpy as np
import timm
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from torch import nn
from transformers.models.auto import modeling_auto

import unlid
from tests.planted import assert_figures_replay, assert_statements_replay, scene
from tests.planted_text import assert_matches, called

TEXT = (
    "the soup was not warm but the bread and the cheese were quite good today . the bread was good "
    ", and the tea was not ."
)
WORDS = [*dict.fromkeys(["<s>", "<pad>", "</s>", "<unk>", *TEXT.split()])]
# The configuration's pad token is always <pad>.
TOKENIZERS = {
    "right": {},
    "left": {"padding_side": "left"},
    "mismatched": {"pad_token": "</s>"},
    "no pad token": {"pad_token": None},
    "no special tokens": {"template": "$A"},
}
LAYERS = r"num_(hidden_|decoder_|encoder_)?layers|n_layers?|(en|de)coder_layers"
SIZES = {
    r"(hidden|embedding|pooler_hidden|input_embedding|output_embedding|true_hidden)_size": 32,
    r"d_model|n_embd|dim|emb_dim|embed_dim|word_embed_proj_dim|intra_bottleneck_size": 32,
    r"(\w+_)?intermediate_size(_mlp)?|(\w+_)?ffn_(dim|hidden_size)|d_ff|dff|d_inner|hidden_dim": 24,
    r"feed_forward_size|projection_dim|hidden_size_per_layer_input": 24,
    LAYERS: 2,
    r"num_(attention_|key_value_|kv_)?heads|n_heads?|(en|de)coder_attention_heads": 2,
    r"(qk_rope_|qk_nope_|v_)?head_dim|d_kv|d_head|kv_channels|kv_lora_rank|q_lora_rank": 16,
    r"rotary_dim|sliding_window|attention_window": 8,
    r"num_(local_)?experts|n_routed_experts|num_latents|entity_vocab_size": 4,
    r"num_experts_per_tok": 2,
    r"n_group|topk_group|first_k_dense_replace": 1,
    r"(src_|tgt_)?vocab_size(_per_layer_input)?": 64,
    r"pad_(token_id|index)": 1,
    r"bos_(token_id|index)|decoder_start_token_id": 0,
    r"eos_(token_id|index)|sep_token_id": 2,
}
NEVER_NONE = "token_id|value_heads|vocab_size|^head_dim|per_tok"
SPECIAL = {  # What the table of sizes cannot know.
    "reformer": {"axial_pos_embds": False, "hash_seed": 0, "attention_head_size": 8},
    "gpt_neo": {"attention_types": [[["global", "local"], 1]], "window_size": 8},
    "funnel": {"block_sizes": [1, 1]},
    "t5": {"decoder_start_token_id": 0},
    "zamba2": {"layers_block_type": ["mamba", "hybrid"], "use_mamba_kernels": False},
    "mistral4": {"head_dim": 32},
    "xmod": {"default_language": "en_XX"},
    "lilt": {"hidden_size": 48, "channel_shrink_ratio": 2},
    "layoutlmv3": {"coordinate_size": 6, "shape_size": 4, "visual_embed": False},
    "esm": {"position_embedding_type": "rotary"},
    "perceiver": {"d_latents": 32, "num_self_attends_per_block": 2},
    "zamba": {"num_hidden_layers": 6, "attn_layer_period": 2, "attn_layer_offset": 0},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1, "use_mamba_kernels": False},
}
SPECIAL_PICTURES = {
    "efficientnet": {"width_coefficient": 0.25, "depth_coefficient": 0.25, "hidden_dim": 320},
    "perceiver": {
        "d_latents": 32,
        "num_self_attends_per_block": 2,
        "num_cross_attention_heads": 1,
        "d_model": 322,
    },
}
MOST_WEIGHTS = 9e7


def tokenizer(template="<s> $A </s>", pad_token="<pad>", **options):
    core = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    special = [("<s>", 0), ("</s>", 2)]
    core.post_processor = processors.TemplateProcessing(single=template, special_tokens=special)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token=pad_token, eos_token="</s>", **options
    )


def shrunk(config, sizes):
    """The arguments that make this configuration, and those inside it, small."""
    found = {}
    for name, value in vars(config).items():
        if name == "layer_types" and value and LAYERS in sizes:  # One layer of each kind.
            found[name] = ([*dict.fromkeys(value)] * 2)[:2]
        if isinstance(value, transformers.PreTrainedConfig):
            inner = shrunk(value, sizes)
            found[name] = inner | ({"model_type": value.model_type} if value.model_type else {})
        for pattern, size in sizes.items():
            is_number = type(value) is int or (value is None and re.search(NEVER_NONE, name))
            if re.fullmatch(pattern, name) and is_number:
                found[name] = size
    return found


def built(auto_class, family, sizes, **settings):
    default = transformers.AutoConfig.for_model(family)
    config = type(default)(**shrunk(default, sizes) | settings | {"num_labels": 3})
    return small(partial(auto_class.from_config, config, dtype=torch.float32)).eval()


def small(create):
    with suppress(NotImplementedError, RuntimeError), torch.device("meta"):  # Some read a value.
        count = sum(weight.numel() for weight in create().parameters())
        assert count < MOST_WEIGHTS, f"{count:,} weights"
    torch.manual_seed(0)
    return create()


@torch.no_grad()
def enliven(module, run):
    """Fresh weights give nearly one answer to all inputs, which would hide any mistake."""
    torch.manual_seed(0)
    for weight in module.parameters():
        if weight.squeeze().ndim <= 1 and weight.abs().max() < 0.01:
            weight.normal_(0, 0.1)
        elif weight.squeeze().ndim > 1 and weight.std() < 0.5 * weight[0].numel() ** -0.5:
            weight.normal_(0, 0.7 * weight[0].numel() ** -0.5)
    norms = [part for part in module.modules() if isinstance(part, nn.modules.batchnorm._BatchNorm)]
    for norm in norms:
        norm.train().momentum = 1.0
    run()
    for norm in norms:
        norm.eval().running_var.add_(0.2 * norm.running_var.mean())
    heads = [part for part in module.modules() if isinstance(part, nn.Linear | nn.Conv2d)]
    logits = run()
    centre, spread = logits.mean(0), logits.std(0).mean().clamp(min=1e-3)
    for head in (part for part in heads if len(part.weight) == 3):
        if head.bias is None:
            head.weight /= max(spread, centre.std() / 2)
        else:
            head.weight /= spread
            head.bias.sub_(centre).div_(spread)
    return module


def text_model(family, padding="right", **settings):
    tokens = tokenizer(**TOKENIZERS[padding])
    auto_class = transformers.AutoModelForSequenceClassification
    settings = {"pad_token_id": 1} | SPECIAL.get(family, {}) | settings
    module = built(auto_class, family, SIZES, **settings)
    texts = [tokens(TEXT[start:], return_tensors="pt") for start in (0, 9, 44, 75)]
    return enliven(module, lambda: torch.cat([module(**text).logits for text in texts])), tokens


def check_text(module, tokens):
    result = unlid.explain(text=TEXT, model=module, tokenizer=tokens, effort="quick")
    empty, curves = "" if tokens("")["input_ids"] else "</s>", result.checks.curves

    def call(text):
        return called(module, tokens)(text or empty)

    assert_matches(result, call)
    np.testing.assert_allclose(curves.insertion[0], call("")[result.target_index], rtol=1e-3)
    return result


def _pictures(side):
    """Of every scale of detail. Norms calibrated on fewer kinds amplify rounding on the others."""
    generator = torch.Generator().manual_seed(0)
    coarse = [torch.randn(2, 3, cells, cells, generator=generator) for cells in (1, 6, 16, 48)]
    return torch.cat([nn.functional.interpolate(part, side, mode="bicubic") for part in coarse])


def timm_model(name, side=64, **settings):
    """With its own transform, as timm builds it."""
    overlay = {"input_size": (3, side, side)} if side else {}
    if side and timm.get_pretrained_cfg(name).fixed_input_size:
        settings["img_size"] = side
    create = partial(timm.create_model, name, num_classes=3, pretrained_cfg_overlay=overlay)
    module = small(partial(create, **settings))
    config = timm.data.resolve_model_data_config(module.eval())
    batch = _pictures(config["input_size"][1:])
    whole = timm.data.create_transform(**config)
    framed = timm.data.create_transform(**config | {"crop_pct": 1.0, "crop_mode": "squash"})
    enliven(module, lambda: module(batch))
    return {"model": module}, lambda picture, is_framed: module(
        (framed if is_framed else whole)(picture)[None]
    )


def transformers_model(family, side=64, **settings):
    """With an image processor."""
    default = transformers.AutoConfig.for_model(family)
    is_staged = any(
        isinstance(value, list | tuple) and not re.search("stage_names|out_|pool_scales", name)
        for name, value in vars(default).items()
    )
    sizes = {} if is_staged else {key: size for key, size in SIZES.items() if "n_embd" not in key}
    if hasattr(default, "depths"):
        settings = {"depths": [min(2, depth) for depth in default.depths]} | settings
    names = modeling_auto.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES[family]
    settings = (
        SPECIAL_PICTURES.get(family, {}) | settings | {"architectures": [np.ravel(names)[-1]]}
    )
    auto_class = transformers.AutoModelForImageClassification
    module = built(auto_class, family, sizes | {"image_size": side}, **settings)
    if family in ("imagegpt", "siglip2"):  # They read no grid of pixels.
        name = {"imagegpt": "ImageGPT", "siglip2": "Siglip2"}[family]
        clusters = {"clusters": np.eye(3)} if family == "imagegpt" else {}
        processor = getattr(transformers, f"{name}ImageProcessor")(**clusters)
        return {"model": module, "preprocess": processor}, None
    processor = transformers.ViTImageProcessor(size=side, image_mean=0.45, image_std=0.25)
    enliven(module, lambda: module(_pictures(side))[0])
    return {"model": module, "preprocess": processor}, lambda picture, _: module(
        processor(picture, return_tensors="pt")["pixel_values"]
    )[0]


def check_picture(arguments, call):
    @torch.no_grad()
    def predict(picture, is_framed=True):
        return call(picture, is_framed)[0].double().softmax(0).numpy()

    photo = scene().resize((150, 110))
    result = unlid.explain(photo, effort="quick", **arguments)
    np.testing.assert_allclose(result.probability, predict(photo, False).max(), rtol=1e-3)
    assert_figures_replay(result, predict)
    assert_statements_replay(result, predict)
    return result


def is_dull(result):
    """Whether the model's answers differ too little to show a mistake."""
    return bool(np.ptp(result.checks.curves.insertion) < 2e-3)


def _smallest_first(names):
    words = r"test_|atto|zepto|femto|pico|nano|xx|tiny|_ti|xs|small|mini|_t\b|_s\b|[a-z_]0|base"
    order = words.split("|")

    def rank(name):
        place = next((at for at, word in enumerate(order) if re.search(word, name)), len(order))
        return place, [*map(int, re.findall(r"\d+", name)[:1])], len(name)

    return sorted(names, key=rank)


def _builders(kind):
    """For each family, ways to build a member. The first that works is used."""
    if kind == "text":
        for at, family in enumerate(modeling_auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES):
            paddings = [*TOKENIZERS][at % len(TOKENIZERS)], "right"
            yield family, [(text_model, family, padding) for padding in paddings]
    elif kind == "transformers":
        for family in modeling_auto.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES:
            yield family, [(transformers_model, family, side) for side in (64, 224, 256)]
    else:
        for family in timm.list_modules():
            names = _smallest_first(timm.list_models(module=family))[:2]
            builds = [partial(timm_model, depth=3), timm_model, partial(timm_model, depth=1)]
            builds += [partial(timm_model, mlp_ratio=0.05)]  # VGG
            sides = 64, 84, 128, None
            yield (
                family,
                [(build, name, side) for name in names for side in sides for build in builds],
            )


def sweep(kind, only):
    counts = Counter()
    for family, builders in _builders(kind):
        if only and family not in only:
            continue
        outcome, detail, case = "not built", "", None
        for build, *arguments in builders:
            try:
                case, detail = build(*arguments), arguments
                break
            except Exception as error:
                detail = repr(error)
        if case:
            try:
                result = (check_text if kind == "text" else check_picture)(*case)
                stands_in = getattr(result.settings, "stand_in", None)
                outcome = f"right, by {result.settings.search}" + " of a stand-in" * bool(stands_in)
                outcome += ", but dull" * is_dull(result)
            except Exception as error:
                outcome = "refused" if isinstance(error, unlid.InputError) else "WRONG"
                detail = f"{detail} {error!r}"
        counts[outcome] += 1
        print(f"{family}: {outcome}: {str(detail)[:330]}", flush=True)
    print(dict(counts))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    with suppress(KeyboardInterrupt):
        sweep(sys.argv[1], sys.argv[2:])
