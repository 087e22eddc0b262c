"""From whatever the user calls a model of text to a `Source`."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from unlid.errors import InputError, wrap_errors
from unlid.models import pretrained
from unlid.models.hub import fetch
from unlid.models.labels import Labels
from unlid.models.loading import find_model, published_name
from unlid.models.options import ModelOptions
from unlid.models.pytorch.running import best_device
from unlid.models.source import Source
from unlid.models.tensors import is_torch
from unlid.models.text.next_word import NextWordModel, from_next_word_model
from unlid.models.text.runner import TextRunner

_TASK: pretrained.Task = "SequenceClassification"
_TOKENIZER_FILES = ["*.json", "*.txt", "*.model", "*.codes"]
_SQUASHED = "The model gives scores, not probabilities. Those shown are its scores' {}."


def load_text_model(model: object, options: ModelOptions) -> TextRunner:
    source, options = find_model(model, options, _from_object, _from_name)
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
        raise pretrained.wrong_kind(name, "ImageClassification", _TASK)
    loaded: Any = load_pretrained(name, _TASK, device)
    source = replace(_from_transformer(loaded.model), name=loaded.name, revision=loaded.revision)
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


def _from_object(model: Any) -> Source:
    if isinstance(model, NextWordModel):
        return from_next_word_model(model)
    if isinstance(model, tuple) and len(model) == 2:
        return replace(_from_object(model[0]), tokenizer=model[1])
    if hasattr(model, "task") and hasattr(model, "model"):  # A transformers pipeline.
        return replace(_from_transformer(model.model), tokenizer=model.tokenizer)
    if hasattr(getattr(model, "config", None), "id2label"):
        return _from_transformer(model)
    name = getattr(model, "__name__", type(model).__name__)
    parts = [*model.modules()] if is_torch(model, "Module") else []
    has_embeddings = any(is_torch(p, "Embedding") or is_torch(p, "EmbeddingBag") for p in parts)
    if any(is_torch(part, "Conv2d") for part in parts) and not has_embeddings:
        raise pretrained.wrong_kind(name, "ImageClassification", _TASK)
    if hasattr(model, "predict_proba") or hasattr(model, "decision_function"):
        return _from_estimator(model, name)
    if callable(model):
        return Source(model, name)
    raise InputError(
        f"A {name} is not a model. Give a name, a transformers model, a scikit-learn pipeline, or "
        "a function from a list of strings to scores."
    )


def _from_transformer(module: Any) -> Source:
    source = Source(module, **pretrained.described(module))
    if type(module).__module__.startswith("transformers."):  # Not a class of the user's own.
        pretrained.check_task(source.name, [type(module).__name__], _TASK)
    if module.config.problem_type == "regression":
        return replace(source, head="multi-label", notes=(_SQUASHED.format("sigmoid"),))
    return source


def _from_estimator(estimator: Any, name: str) -> Source:
    classes = getattr(estimator, "classes_", None)
    labels = Labels.given(classes) if isinstance(classes, np.ndarray) else None
    if not hasattr(estimator, "predict_proba"):
        notes = (_SQUASHED.format("softmax"),)
        scorer = estimator.decision_function
        return Source(scorer, name, labels=labels, outputs="logits", notes=notes)

    scorer = partial(_probabilities, estimator)
    return Source(scorer, name, labels=labels, outputs="probabilities")


def _probabilities(estimator: Any, texts: list[Any]) -> Any:
    found = estimator.predict_proba(texts)  # One of several outputs gives an array for each.
    return np.stack([output[:, -1] for output in found], 1) if isinstance(found, list) else found
