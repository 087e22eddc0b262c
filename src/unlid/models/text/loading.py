"""From whatever the user calls a model of text to a `Source`."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from unlid.errors import InputError, wrap_errors
from unlid.models import pretrained
from unlid.models.hub import fetch
from unlid.models.loading import find_model, published_name
from unlid.models.options import ModelOptions
from unlid.models.pytorch.running import best_device
from unlid.models.source import Source
from unlid.models.tensors import is_torch
from unlid.models.text.objects import TASK, from_object, from_transformer
from unlid.models.text.runner import TextRunner

_TOKENIZER_FILES = ["*.json", "*.txt", "*.model", "*.codes"]


def load_text_model(model: object, options: ModelOptions) -> TextRunner:
    source, options = find_model(model, options, from_object, _from_name)
    if not is_torch(source.model, "Module") or not hasattr(source.model, "config"):
        return TextRunner(source, options)
    tokenizer = source.tokenizer if options.tokenizer is None else options.tokenizer
    if tokenizer is None:
        tokenizer = getattr(source.model, "name_or_path", "")
    if isinstance(tokenizer, str | os.PathLike):
        tokenizer = load_tokenizer(os.fspath(tokenizer), source.name)
    return TextRunner(replace(source, tokenizer=tokenizer), options)


def load_pretrained(name: str, task: pretrained.Task, device: Any) -> Source:
    """A transformers model in a folder or on the Hub."""
    import torch

    folder, name, revision = model_folder(name, task)
    with pretrained.loading_weights(folder, name):
        module = pretrained.load_transformer(folder, name, task)
    module.eval().requires_grad_(False).to(device or best_device(torch.device("cpu")))
    return Source(module, name, revision, frozen=True)


def model_folder(name: str, task: pretrained.Task | None) -> tuple[Path, str, str | None]:
    """With the model's name and revision. One for another task is refused before it downloads."""
    folder = Path(name).expanduser()
    is_local = bool(name) and folder.is_dir()
    name = folder.resolve().name if is_local else published_name(name)
    if task:
        config = folder if is_local else fetch(name, "config.json", ["config.json"])
        pretrained.read_config(config, name, task)
    if not is_local:
        folder = fetch(name, "model.safetensors", [*_TOKENIZER_FILES, "model*.safetensors"])
    return folder, name, None if is_local else folder.name


def is_causal(model: object) -> bool:
    """Whether it is a transformers model of the next token: a name, a folder or a module."""
    module = model[0] if isinstance(model, tuple) and model else model
    architectures = [type(module).__name__] * type(module).__module__.startswith("transformers.")
    if isinstance(model, str | os.PathLike):
        with suppress(InputError, OSError, ValueError):  # Loading it will say what is wrong.
            folder, name = Path(model).expanduser(), os.fspath(model)
            if not folder.is_dir() and ".py:" not in name and not _is_torchvision(name):
                folder = fetch(published_name(name), "config.json", ["config.json"])
            architectures = (
                dict(json.loads((folder / "config.json").read_bytes())).get("architectures") or []
            )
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


def _from_name(name: str, device: Any) -> Source:
    if name.lower().endswith(".onnx"):
        raise InputError(
            "unlid runs ONNX files on pictures only. For text, write a function from a list of "
            "strings to scores, and give that as file.py:function."
        )
    if _is_torchvision(name):
        raise pretrained.wrong_kind(name, "ImageClassification", TASK)
    loaded: Any = load_pretrained(name, TASK, device)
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
