"""Models of timm, transformers and torchvision, with the preprocessing and labels they carry."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn
from torch.overrides import TorchFunctionMode

from unlid.errors import InputError, suggest_names, wrap_errors
from unlid.models import pretrained
from unlid.models.configuration import described
from unlid.models.hub import MODEL_FORMS, fetch
from unlid.models.image.preprocessing import Preprocessing
from unlid.models.labels import Labels
from unlid.models.source import Source

# timm and transformers take seconds to import, so each is imported only for its own models.

_TASK: pretrained.Task = "ImageClassification"


def from_hub(name: str) -> Source:
    config = pretrained.read_config(fetch(name, "config.json", ["config.json"]), name, _TASK)
    folder = fetch(name, "model.safetensors", ["*.json", "model*.safetensors"])
    if "architecture" not in config:
        fetch(name, "preprocessor_config.json", ["*.json"])
    return replace(from_folder(folder, name), revision=folder.name)


def from_folder(folder: Path, name: str) -> Source:
    config = pretrained.read_config(folder, name, _TASK)
    with pretrained.loading_weights(folder, name):
        if "architecture" in config:
            module = _load_timm(folder)
        else:
            module = pretrained.load_transformer(folder, name, _TASK)
    return replace(from_module(module.eval()), name=name, frozen=True)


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


def from_module(module: nn.Module) -> Source:
    """Any module. One from timm or transformers brings what its library knows about it."""
    first = next((part for part in module.modules() if isinstance(part, nn.Conv2d)), None)
    source = Source(
        module, type(module).__name__, grey=first is not None and first.in_channels == 1
    )
    if hasattr(module, "pretrained_cfg"):
        return _describe_timm(source, module)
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


def _load_timm(folder: Path) -> Any:
    import timm

    with _Uninitialised():
        return timm.create_model(f"local-dir:{folder}", pretrained=True).float()


class _Uninitialised(TorchFunctionMode):
    """Skips the random weights that saved ones are about to replace: seconds, in a large model."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.__name__ in ("uniform_", "normal_", "kaiming_uniform_", "kaiming_normal_"):
            return args[0] if args else kwargs["tensor"]
        return func(*args, **(kwargs or {}))


def _describe_timm(source: Source, module: Any) -> Source:
    from timm import data

    config = module.pretrained_cfg
    if hasattr(module, "get_classifier") and isinstance(module.get_classifier(), nn.Identity):
        raise InputError(f"{config.get('architecture')} has no head. Give it a trained one.")
    settings = data.resolve_model_data_config(module)
    if size := getattr(getattr(module, "patch_embed", None), "img_size", None):
        settings["input_size"] = (settings["input_size"][0], *size)
    # The configuration describes the published weights. The user may have changed the ends since.
    fits = source.grey == (len(settings["mean"]) == 1)
    names = config.get("label_names")
    if descriptions := config.get("label_descriptions"):
        names = [descriptions.get(name, name) for name in names] if names else None
    elif not names and (subset := data.infer_imagenet_subset(module)):
        info = data.ImageNetInfo(subset)
        names = [info.index_to_description(index) for index in range(info.num_classes())]
    return replace(
        source,
        name=".".join(filter(None, [config.get("architecture"), config.get("tag")])) or source.name,
        preprocessing=Preprocessing(data.create_transform(**settings), grey=source.grey)
        if fits
        else None,
        labels=Labels.published(names) if names else None,
    )


def _describe_transformer(source: Source, module: Any) -> Source:
    if getattr(module, "main_input_name", "pixel_values") != "pixel_values":
        pretrained.check_task(source.name, [type(module).__name__], _TASK)
    place = getattr(module, "name_or_path", "")
    preprocessing = saved_preprocessing(place) if place else None
    return replace(source, preprocessing=preprocessing, **described(module))
