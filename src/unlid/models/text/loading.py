"""From whatever the user calls a model of text to a `Source`."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from unlid.errors import InputError, wrap_errors
from unlid.models import pretrained
from unlid.models.adapters import adapter_task
from unlid.models.checkpoints import Checkpoint
from unlid.models.folders import load_folder
from unlid.models.hub import TOKENIZER_FILES
from unlid.models.loading import find_model, with_checkpoint
from unlid.models.options import ModelOptions
from unlid.models.places import Place, is_adapter
from unlid.models.pytorch.running import best_device
from unlid.models.source import Source
from unlid.models.tensors import argument_names, is_torch
from unlid.models.text.objects import TASK, from_object, from_transformer
from unlid.models.text.runner import TextRunner


def load_text_model(model: object, options: ModelOptions) -> TextRunner:
    source, options = find_model(model, options, from_object, _from_name, _from_checkpoint)
    tokenizer = source.tokenizer if options.tokenizer is None else options.tokenizer
    is_module = is_torch(source.model, "Module")
    if not is_module or not _reads_tokens(source.model):
        if is_module and tokenizer is not None:
            raise InputError(
                f"{source.name} has no argument `input_ids` for the tokenizer's output. Call its "
                "arguments `input_ids` and `attention_mask`, or give a function from a list of "
                "strings to scores, and no tokenizer."
            )
        return TextRunner(replace(source, tokenizer=None), options)
    if tokenizer is None:
        tokenizer = getattr(source.model, "name_or_path", "")
    if isinstance(tokenizer, str | os.PathLike):
        tokenizer = load_tokenizer(os.fspath(tokenizer), source.name)
    return TextRunner(replace(source, tokenizer=tokenizer), options)


def load_pretrained(name: str, task: pretrained.Task, device: Any) -> Source:
    """A transformers model or a PEFT adapter, in a folder or on the Hub. It runs in float32."""
    return _loaded(Place.of(name), task, device, None)


def model_folder(name: str, task: pretrained.Task | None) -> tuple[Path, str, str | None]:
    """With the model's name and revision. One for another task is refused before it downloads."""
    place = Place.of(name)
    if task and not is_adapter(place.folder):
        pretrained.read_config(place.folder, place.name, task)
    place.fetch(TOKENIZER_FILES)
    return place.folder, place.name, place.revision


def is_causal(model: object) -> bool:
    """Whether it is a transformers model of the next token: a name, a folder or a module."""
    module: Any = model[0] if isinstance(model, tuple) and model else model
    architectures = []
    if is_torch(module, "Module"):
        from unlid.models.wrappers import innermost

        kind = type(innermost(module))
        architectures = [kind.__name__] * kind.__module__.startswith("transformers.")
    elif isinstance(model, str | os.PathLike):
        with suppress(InputError, OSError, ValueError):  # Loading it will say what is wrong.
            name = os.fspath(model)
            if ".py:" in name or Path(name).expanduser().is_file() or _is_torchvision(name):
                return False
            place = Place.of(name)
            if is_adapter(place.folder):
                return adapter_task(place.folder, name) == "CausalLM"
            config = pretrained.read_config(place.folder, name, None)
            architectures = config.get("architectures") or []
    return bool(architectures) and pretrained.is_for(architectures, "CausalLM")


def load_tokenizer(place: str, name: str) -> Any:
    from transformers import AutoTokenizer

    problem, fix = f"{name} has no tokenizer", "Save it beside the model, or pass `tokenizer`."
    if place:
        with wrap_errors(problem, fix), pretrained.quiet_transformers():
            tokenizer = AutoTokenizer.from_pretrained(place, trust_remote_code=False)
        if len(tokenizer) > 2 * len(tokenizer.all_special_ids):  # Missing files give an empty one.
            return tokenizer
    raise InputError(f"{problem}. {fix}")


def _reads_tokens(module: Any) -> bool:
    return hasattr(module, "config") or "input_ids" in argument_names(module)


def _loaded(
    place: Place, task: pretrained.Task, device: Any, checkpoint: Checkpoint | None
) -> Source:
    import torch

    module = load_folder(place, task, checkpoint)
    module.requires_grad_(False).to(device or best_device(torch.device("cpu")))
    return Source(module, place.name, place.revision, frozen=True)


def _from_checkpoint(name: str, checkpoint: Checkpoint, options: ModelOptions) -> Source:
    return with_checkpoint(_from_name(name, options.torch_device, checkpoint), checkpoint)


def _from_name(name: str, device: Any, checkpoint: Checkpoint | None = None) -> Source:
    if name.lower().endswith(".onnx"):
        raise InputError(
            "unlid runs ONNX files on pictures only. For text, write a function from a list of "
            "strings to scores, and give that as file.py:function."
        )
    if _is_torchvision(name):
        raise pretrained.wrong_kind(name, "ImageClassification", TASK)
    loaded: Any = _loaded(Place.of(name), TASK, device, checkpoint)
    source = replace(from_transformer(loaded.model), name=loaded.name, revision=loaded.revision)
    try:
        tokenizer = load_tokenizer(loaded.model.name_or_path, loaded.name)
    except InputError:  # The user may yet give one.
        tokenizer = None
    return replace(source, tokenizer=tokenizer, frozen=True)


def _is_torchvision(name: str) -> bool:
    if "/" in name or Path(name).is_dir():
        return name.startswith("torchvision/")
    from torchvision import models

    return name.lower().partition(".")[0] in models.list_models(models)
