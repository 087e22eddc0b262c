"""Folders that transformers or timm saved: what they hold, and loading them safely."""

import copy
import json
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Literal

from unlid.errors import InputError, wrap_errors
from unlid.models import hub
from unlid.models.checkpoints import Checkpoint, check_fit
from unlid.models.weights import Weights, read_folder, weight_files
from unlid.overrides import shared_by_threads

Task = Literal["ImageClassification", "SequenceClassification", "MaskedLM", "CausalLM"]
Report = dict[str, Any]  # Its missing, unexpected and mismatched keys.

_TASKS: dict[Task, str] = {
    "ImageClassification": "an image classifier",
    "SequenceClassification": "a text classifier",
    "MaskedLM": "a masked language model",
    "CausalLM": "a model of the next word",
}
_MAPPINGS: dict[Task, str] = {
    "ImageClassification": "MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES",
    "SequenceClassification": "MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES",
    "MaskedLM": "MODEL_FOR_MASKED_LM_MAPPING_NAMES",
    "CausalLM": "MODEL_FOR_CAUSAL_LM_MAPPING_NAMES",
}
_ODD_COUNT = 7919  # A number of classes that no hidden layer has as its width.
# What published models hold beside the weights that a task uses. None plays a part in its answer.
_HARMLESS = re.compile(
    "|".join(
        [
            # Heads of pretraining and of reward training.
            r"^(cls|lm_head|lm_loss|pred_layer|predictions|sop_classifier|multiple_choice_head)\.",
            r"^(vocab_\w+|generator_\w+|\w+_predictions|v_head|value_head)\.|^decoder\.\w+$",
            r"(^|\.)(pooler|contact_head|mtp|mask_token)(\.|$)",
            # Constants that earlier versions saved, and the state of a loss.
            r"(position_ids|token_type_ids|inv_freq|masked_bias|causal_mask|attn_mask)$",
            r"(num_batches_tracked|relative_position_index|relative_coords_table|_idxs)$",
            r"(att(n|ention)\.bias|_float_tensor|_extra_state|\._weight|version|^config)$",
            r"^(deberta|esm)\.embeddings\.position_embeddings\.|^(loss|criterion|class_weight)",
        ]
    )
)
# A model that also reads pictures or sound is loaded for its text.
_OTHER_MEDIA = re.compile(r"(^|[._])(vision|visual|audio|multi_modal|mm_projector)")


def wrong_kind(name: str, found: Task, wanted: Task) -> InputError:
    fix = {
        "ImageClassification": "Give it `text`, or choose a model of pictures.",
        "SequenceClassification": "Give it a picture, or choose a model of text.",
    }.get(wanted, "Choose another model.")
    return InputError(f"{name} is {_TASKS[found]}, not {_TASKS[wanted]}. {fix}")


def is_for(architectures: list[str], task: Task) -> bool:
    """Whether transformers' auto class for the task loads models of these classes."""
    if not architectures:
        return True
    from transformers.models.auto import modeling_auto

    by_type = _classes(task)
    entries = [*by_type.values()]
    if task == "CausalLM":  # Those that also read pictures are loaded for their text.
        readers = modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
        entries += [entry for model_type, entry in readers.items() if model_type in by_type]
    known = {name for entry in entries for name in ([entry] if isinstance(entry, str) else entry)}
    # A configuration may have a class's earlier spelling, such as LLaMAForCausalLM.
    return all(name in known or name.endswith(f"For{task}") for name in architectures)


def _classes(task: Task) -> dict[str, Any]:
    from transformers.models.auto import modeling_auto

    return dict(getattr(modeling_auto, _MAPPINGS[task]))


def check_task(name: str, architectures: list[str], wanted: Task) -> None:
    if is_for(architectures, wanted):
        return
    for found in ("ImageClassification", "SequenceClassification"):
        if is_for(architectures[:1], found):
            raise wrong_kind(name, found, wanted)
    what = " and ".join(architectures)
    fix = "Choose another model"
    if wanted.endswith("Classification"):
        fix += ", or give the weights that you trained on it as --checkpoint"
    subject = f"A {what} is" if name == what else f"{name} is a {what},"
    raise InputError(f"{subject} not {_TASKS[wanted]}. {fix}.")


def read_config(folder: Path, name: str, task: Task | None) -> dict[str, Any]:
    """Refuses a model that was made for another task."""
    fix = "Give a model that timm or transformers saved, or use file.py:function."
    with wrap_errors(f"{name} has no readable config.json", fix):
        config = dict(json.loads((folder / "config.json").read_bytes()))
    if task and config.get("num_classes") == 0:
        raise InputError(
            f"{name} is a backbone with no head, not {_TASKS[task]}. Choose another model, or "
            "give the weights that you trained on it as --checkpoint."
        )
    if task and config.get("architectures"):
        check_task(name, config["architectures"], task)
    elif task not in (None, "ImageClassification") and "architecture" in config:  # timm's.
        raise wrong_kind(name, "ImageClassification", task or "CausalLM")
    return config


def files_beside(task: Task) -> tuple[str, ...]:
    """A folder has one of these if it has the task's tokenizer or image processor."""
    return hub.PROCESSOR_FILES if task == "ImageClassification" else hub.TOKENIZER_FILES


@contextmanager
def loading_weights(name: str) -> Iterator[None]:
    with wrap_errors(f"Cannot load {name}", "Check that its files are whole."), keeping_seed():
        yield


@shared_by_threads
def keeping_seed() -> AbstractContextManager[object]:
    """Building a model draws random weights from the user's global generator."""
    import torch

    return torch.random.fork_rng(devices=[])


def load_transformer(folder: Path, name: str, task: Task) -> Any:
    """In float32, whatever type it was saved in."""
    module, report = build_transformer(folder, name, task, transformer_config(folder, name, task))
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{name} has no weights for {missing[0]}. Choose a trained model.")
    shapes = report["mismatched_keys"]
    check_fit(name, "its config.json", shapes=shapes, fix="Save the model again.")
    unused = [
        key
        for key in report["unexpected_keys"]
        if not _HARMLESS.search(key) and not (task == "CausalLM" and _OTHER_MEDIA.search(key))
    ]
    fix = (
        "Without them its answers may differ. Load it with its own class, or with transformers if "
        "they play no part, and give that module in Python or as file.py:function."
    )
    check_fit(name, "its config.json", unexpected=unused, fix=fix)
    return module


def restore_transformer(config: Any, name: str, task: Task, checkpoint: Checkpoint) -> Any:
    """The architecture with a head for the task, and the checkpoint's weights."""
    weights = checkpoint.weights_for(_skeleton(config, task), name)
    fit_head(config, task, weights)
    module, report = _from_weights(config, task, weights)
    faults = (report[f"{kind}_keys"] for kind in ("missing", "unexpected", "mismatched"))
    check_fit(checkpoint.name, name, *faults)
    return module


def transformer_config(folder: Path, name: str, task: Task) -> Any:
    """The configuration of a model that has a class for the task, whichever it was saved from."""
    import transformers

    if "model_type" not in read_config(folder, name, None):
        raise InputError(f"{name} is no model of transformers, so it cannot be {_TASKS[task]}.")
    fix = "Update transformers, or use file.py:function: unlid runs no code from a model's folder."
    with wrap_errors(f"Cannot load {name}", fix), quiet_transformers():
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if config.model_type not in _classes(task):
        raise InputError(f"{name} is a {config.model_type} model, which cannot be {_TASKS[task]}.")
    return config


def fit_head(config: Any, task: Task, weights: Weights) -> bool:
    """If the weights bring a head, gives the configuration its size and forgets the class names."""
    if not task.endswith("Classification"):
        return False
    trial = copy.deepcopy(config)
    trial.num_labels = _ODD_COUNT
    heads = [key for key, shape in _skeleton(trial, task).items() if shape[:1] == (_ODD_COUNT,)]
    if not (counts := [len(weights[key]) for key in heads if key in weights]):
        return False
    if counts[0] != config.num_labels:
        config.problem_type = None
    config.id2label = {index: f"LABEL_{index}" for index in range(counts[0])}
    config.label2id = {name: index for index, name in config.id2label.items()}
    config.num_labels = counts[0]
    return True


def build_transformer(folder: Path, name: str, task: Task, config: Any) -> tuple[Any, Report]:
    """The module, and transformers' report on its keys, which the caller must check."""
    import transformers

    suffixes = {file.suffix for file in weight_files(folder)}
    # transformers is left to open safetensors alone, and to put on no adapter.
    if suffixes == {".safetensors"} and not (folder / hub.ADAPTER_CONFIG).exists():
        return _from_pretrained(getattr(transformers, f"AutoModelFor{task}"), folder, config=config)
    module, report = _from_weights(config, task, read_folder(folder, name))
    if (folder / "generation_config.json").is_file():
        with quiet_transformers():
            module.generation_config = transformers.GenerationConfig.from_pretrained(folder)
    return module, report


def _from_weights(config: Any, task: Task, weights: Weights) -> tuple[Any, Report]:
    empty = _empty(config, task)  # For its class: the auto class loads from folders only.
    module, report = _from_pretrained(type(empty), None, config=empty.config, state_dict=weights)
    module.name_or_path = module.config.name_or_path = config.name_or_path
    return module, report


def _from_pretrained(kind: Any, folder: Path | None, **given: Any) -> tuple[Any, Report]:
    import torch

    with quiet_transformers():
        module, report = kind.from_pretrained(
            folder,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
            **given,
        )
    return module, report


def _empty(config: Any, task: Task) -> Any:
    import torch
    import transformers

    with torch.device("meta"), quiet_transformers():
        kind = getattr(transformers, f"AutoModelFor{task}")
        return kind.from_config(copy.deepcopy(config), trust_remote_code=False, dtype=torch.float32)


def _skeleton(config: Any, task: Task) -> dict[str, tuple[int, ...]]:
    """The shape of each weight."""
    return {key: tuple(value.shape) for key, value in _empty(config, task).state_dict().items()}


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
