"""Whether a timm model without class names has ImageNet's classes.

Every timm module carries the settings of published weights, even one that never had them, so
neither those nor its number of classes shows that.
"""

import re
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import errors, try_to_load_from_cache

from unlid.errors import InputError
from unlid.models.places import Place
from unlid.models.weights import read_state_dict

_ROUNDING = 1e-2  # Of a weight that was cast to 16 bits.


def imagenet_names(module: Any, place: Place | None) -> list[str]:
    """None of them, unless it is a model that timm published, or has the head of one."""
    from timm import data

    subset = data.infer_imagenet_subset(module)
    if not subset or module.num_classes != module.pretrained_cfg.get("num_classes"):
        return []
    if not ((place and _is_published(place)) or _has_published_head(module)):
        return []
    info = data.ImageNetInfo(subset)
    return [info.index_to_description(index) for index in range(info.num_classes())]


def _is_published(place: Place) -> bool:
    """Under timm's name on the Hub, or beside a model card that lists ImageNet as its data."""
    if place.revision and place.name.startswith("timm/"):
        return True
    card = place.folder / "README.md"
    text = card.read_text("utf-8", "replace") if card.is_file() else ""
    listed = re.search(r"^datasets:\s*\n\s*- *(\S+)", text, re.MULTILINE)
    return bool(listed and listed[1].lower().rpartition("/")[2].startswith("imagenet"))


def _has_published_head(module: Any) -> bool:
    """Compared with the file in the Hub's cache, where `pretrained=True` leaves it."""
    config = module.pretrained_cfg
    name = config.get("hf_hub_id") or f"timm/{config.get('architecture')}.{config.get('tag')}"
    heads = [w for w in module.parameters() if w.ndim > 1 and len(w) == module.num_classes]
    if not heads or not name.startswith("timm/"):
        return False
    own = heads[-1].detach().cpu().float().flatten(1)
    return any(
        torch.allclose(own, saved.float().flatten(1), _ROUNDING, 1e-6)
        for saved in _cached_weights(name)
        if saved.ndim > 1 and len(saved) == len(own) and saved.numel() == own.numel()
    )


def _cached_weights(name: str) -> list[torch.Tensor]:
    try:
        for file in ("model.safetensors", "pytorch_model.bin"):
            if isinstance(cached := try_to_load_from_cache(name, file), str):
                return [*read_state_dict(Path(cached)).values()]
    except (InputError, errors.HFValidationError):  # They are only evidence.
        pass
    return []
