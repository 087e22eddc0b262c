"""Models of timm, transformers and torchvision, with the preprocessing and labels they carry."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from unlid.errors import InputError, suggest_names, wrap_errors
from unlid.models import pretrained, registry
from unlid.models.checkpoints import Checkpoint
from unlid.models.configuration import described
from unlid.models.folders import load_folder
from unlid.models.hub import MODEL_FORMS
from unlid.models.image.imagenet import imagenet_names
from unlid.models.image.preprocessing import Preprocessing
from unlid.models.labels import Labels
from unlid.models.places import Place, is_adapter
from unlid.models.pytorch.network import first_weight
from unlid.models.pytorch.running import evaluating
from unlid.models.source import Source
from unlid.models.weights import Weights, read_folder
from unlid.models.wrappers import ExportedModule

# timm and transformers take seconds to import, so each is imported only for its own models.

_TASK: pretrained.Task = "ImageClassification"
_TIMM_OVERRIDES = ("num_classes", "label_names", "label_descriptions")
_TIMM_SOURCES = {"url", "file", "state_dict", "hf_hub_id", "hf_hub_filename", "source"}


def from_place(place: Place, checkpoint: Checkpoint | None = None) -> Source:
    """A folder of timm or transformers. Only the second kind takes a `checkpoint` here."""
    if timm_config(place):
        config = pretrained.read_config(place.folder, place.name, _TASK)
        place.fetch(())
        with pretrained.loading_weights(place.name):
            module = build_timm(config, read_folder(place.folder, place.name))
    else:
        module = load_folder(place, _TASK, checkpoint)
    return replace(
        from_module(module, place), name=place.name, revision=place.revision, frozen=True
    )


def timm_config(place: Place) -> dict[str, Any] | None:
    if is_adapter(place.folder):
        return None
    config = pretrained.read_config(place.folder, place.name, None)
    return config if "architecture" in config else None


def build_timm(config: dict[str, Any], weights: Weights | None, **changes: Any) -> Any:
    """The model of a config.json. Without `weights`, its own are left uninitialised.

    timm is not given the folder: it would pick a file by its own rules, and some of its versions
    read the path as a URL, which ends at a #.
    """
    import timm

    saved = {"label_names": config.get("labels")} | config.get("pretrained_cfg", config)
    saved |= {key: config[key] for key in _TIMM_OVERRIDES if key in config}
    known = {field.name for field in fields(timm.models.PretrainedCfg)} - _TIMM_SOURCES
    settings = {key: value for key, value in saved.items() if key in known}
    if not timm.is_model(config["architecture"]):
        raise InputError(f"timm has no architecture {config['architecture']}. Update timm.")
    with _Uninitialised():
        module = timm.create_model(
            config["architecture"],
            pretrained=weights is not None,
            pretrained_cfg=settings | {"state_dict": weights},
            **(config.get("model_args") or {}) | changes,
        )
    module.pretrained_cfg.pop("state_dict", None)
    return module.float().eval()


def from_torchvision(name: str) -> Source:
    from torchvision import models

    short = name.removeprefix("torchvision/").lower()
    known = models.list_models(models)
    if short not in known:
        close = suggest_names(short, known)
        hint = f"Close torchvision names: {', '.join(close)}. " if close else ""
        raise InputError(f"There is no model called {name}. {hint}{MODEL_FORMS}")
    weights = models.get_model_weights(short).DEFAULT
    fix = f"On a connected machine, save {weights.url} in ~/.cache/torch/hub/checkpoints here."
    with wrap_errors(f"The weights of {name} could not be downloaded", fix):
        weights.get_state_dict(weights_only=True, check_hash=True)  # Proves it holds only tensors.
    with pretrained.keeping_seed():
        module = models.get_model(short, weights=weights).float().eval()
    return Source(
        module,
        f"torchvision/{short}",
        revision=weights.name,
        preprocessing=Preprocessing(weights.transforms()),
        labels=Labels.published(weights.meta["categories"]),
        outputs="logits",
        frozen=True,
    )


def from_module(module: nn.Module, place: Place | None = None) -> Source:
    """Any module. One from timm or transformers brings what its library knows about it."""
    if isinstance(module, ExportedModule):
        _, channels, height, width = module.shape
        size = (height, width) if height and width else None
        return Source(module, "ExportedProgram", size=size, grey=channels == 1)
    first = next((part for part in module.modules() if isinstance(part, nn.Conv2d)), None)
    source = Source(
        module, type(module).__name__, grey=first is not None and first.in_channels == 1
    )
    if hasattr(module, "pretrained_cfg"):
        return _describe_timm(source, module, place)
    if hasattr(getattr(module, "config", None), "id2label"):
        return _describe_transformer(source, module)
    return source


def saved_preprocessing(place: str | Path) -> Preprocessing | None:
    """The image processor that transformers saved in a folder or under a name, if any."""
    from transformers import AutoImageProcessor

    with pretrained.quiet_transformers():
        try:
            processor = AutoImageProcessor.from_pretrained(place, trust_remote_code=False)
        except (OSError, ValueError):
            return None
    return Preprocessing(processor)


class _Uninitialised(TorchFunctionMode):
    """Skips the random weights that saved ones are about to replace: seconds, in a large model."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.__name__ in ("uniform_", "normal_", "kaiming_uniform_", "kaiming_normal_"):
            return args[0] if args else kwargs["tensor"]
        return func(*args, **(kwargs or {}))


def _describe_timm(source: Source, module: Any, place: Place | None) -> Source:
    from timm import data

    config = module.pretrained_cfg
    if hasattr(module, "get_classifier") and isinstance(module.get_classifier(), nn.Identity):
        raise InputError(f"{config.get('architecture')} has no head. Give it a trained one.")
    settings = data.resolve_model_data_config(module)
    size = getattr(getattr(module, "patch_embed", None), "img_size", None)
    channels, *own_size = settings["input_size"]
    if isinstance(size, tuple) and [*size] != own_size and not _takes(module, channels, *own_size):
        settings["input_size"] = (channels, *size)  # It was built for another size.
    # The configuration describes the published weights. The user may have changed the ends since.
    fits = source.grey == (len(settings["mean"]) == 1)
    names = _timm_labels(module, place)
    return replace(
        source,
        name=".".join(filter(None, [config.get("architecture"), config.get("tag")])) or source.name,
        preprocessing=Preprocessing(data.create_transform(**settings), grey=source.grey)
        if fits
        else None,
        labels=Labels.published(names) if names else None,
    )


def _takes(module: Any, *shape: int) -> bool:
    with suppress(Exception), registry.lock_of(module), evaluating(module), torch.no_grad():
        module(first_weight(module).new_zeros(1, *shape))
        return True
    return False


def _timm_labels(module: Any, place: Place | None) -> list[str]:
    """`label_names` is a list, or a mapping from indices that may have gaps."""
    config, count = module.pretrained_cfg, getattr(module, "num_classes", 0)
    descriptions = {str(k): text for k, text in (config.get("label_descriptions") or {}).items()}
    names = config.get("label_names") or {k: k for k in descriptions if k.isdecimal()}
    if isinstance(names, Mapping) and names:
        if not all(str(index).isdecimal() for index in names):  # From each name to its index.
            names = {index: name for name, index in names.items()}
        by_index = {int(index): name for index, name in names.items()}
        length = max(count, max(by_index) + 1) if count == config.get("num_classes") else len(names)
        names = [by_index.get(index, f"class {index}") for index in range(length)]
    if names or descriptions:
        return [descriptions.get(str(name), str(name)) for name in names]
    return imagenet_names(module, place)


def _describe_transformer(source: Source, module: Any) -> Source:
    if getattr(module, "main_input_name", "pixel_values") != "pixel_values":
        pretrained.check_task(source.name, [type(module).__name__], _TASK)
    place = getattr(module, "name_or_path", "")
    preprocessing = saved_preprocessing(place) if place else None
    return replace(source, preprocessing=preprocessing, **described(module))
