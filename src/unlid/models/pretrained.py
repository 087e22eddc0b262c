"""Folders that transformers or timm saved: what they hold, and loading them safely."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Literal

from unlid.errors import InputError, wrap_errors
from unlid.models.weights import check_weights
from unlid.overrides import shared_by_threads

Task = Literal["ImageClassification", "SequenceClassification", "MaskedLM", "CausalLM"]

_TASKS: dict[Task, str] = {
    "ImageClassification": "an image classifier",
    "SequenceClassification": "a text classifier",
    "MaskedLM": "a masked language model",
    "CausalLM": "a model of the next word",
}


def wrong_kind(name: str, found: Task, wanted: Task) -> InputError:
    fix = {
        "ImageClassification": "Give it `text`, or choose a model of pictures.",
        "SequenceClassification": "Give it a picture, or choose a model of text.",
    }.get(wanted, "Choose another model.")
    return InputError(f"{name} is {_TASKS[found]}, not {_TASKS[wanted]}. {fix}")


def is_for(architectures: list[str], task: Task) -> bool:
    forms = [f"For{task}", *["LMHeadModel"] * (task == "CausalLM")]
    return all(any(form in architecture for form in forms) for architecture in architectures)


def check_task(name: str, architectures: list[str], wanted: Task) -> None:
    if is_for(architectures, wanted):
        return
    for found in ("ImageClassification", "SequenceClassification"):
        if f"For{found}" in architectures[0]:
            raise wrong_kind(name, found, wanted)
    what = " and ".join(architectures)
    raise InputError(f"{name} is a {what}, not {_TASKS[wanted]}. Choose another model.")


def read_config(folder: Path, name: str, task: Task) -> dict[str, Any]:
    """Refuses a model that was made for another task."""
    fix = "Give a model that timm or transformers saved, or use file.py:function."
    with wrap_errors(f"{name} has no readable config.json", fix):
        config = dict(json.loads((folder / "config.json").read_bytes()))
    if config.get("num_classes") == 0:
        check_task(name, ["backbone with no head"], task)
    from_timm = ["ForImageClassification"] if "architecture" in config else []
    check_task(name, config.get("architectures") or from_timm, task)
    return config


@contextmanager
def loading_weights(folder: Path, name: str) -> Iterator[None]:
    with wrap_errors(f"Cannot load {name}", "Check that its files are whole."), keeping_seed():
        check_weights(folder, name)
        yield


@shared_by_threads
def keeping_seed() -> AbstractContextManager[object]:
    """Building a model draws random weights from the user's global generator."""
    import torch

    return torch.random.fork_rng(devices=[])


def load_transformer(folder: Path, name: str, task: Task) -> Any:
    import transformers

    with quiet_transformers():
        module, report = getattr(transformers, f"AutoModelFor{task}").from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{name} has no weights for {missing[0]}. Choose a trained model.")
    return module


@shared_by_threads
@contextmanager
def quiet_transformers() -> Iterator[None]:
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
