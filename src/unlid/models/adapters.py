"""PEFT adapters, put onto the transformers model that they were trained on."""

import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from unlid.errors import InputError, wrap_errors
from unlid.models import hub, pretrained
from unlid.models.checkpoints import check_fit
from unlid.models.places import Place, base_of
from unlid.models.weights import Weights, read_state_dict
from unlid.overrides import ignoring_warnings

_TASKS: dict[str, pretrained.Task] = {"SEQ_CLS": "SequenceClassification", "CAUSAL_LM": "CausalLM"}
_FIX = "Check that it was trained on that model, with its head among `modules_to_save`."


def adapter_task(folder: Path, name: str) -> pretrained.Task | None:
    with wrap_errors(f"{name} has no readable {hub.ADAPTER_CONFIG}"):
        return _TASKS.get(json.loads((folder / hub.ADAPTER_CONFIG).read_bytes()).get("task_type"))


def load_adapted(adapter: Place, task: pretrained.Task, base: Place | None = None) -> Any:
    """The base model with the adapter merged in, where that kind of adapter can be."""
    if (found := adapter_task(adapter.folder, adapter.name)) not in (None, task):
        raise pretrained.wrong_kind(adapter.name, found or task, task)
    try:
        import peft
    except ImportError as error:
        raise InputError(f"{adapter.name} is a PEFT adapter: pip install 'unlid[peft]'") from error
    base, beside = base or _base(adapter), pretrained.files_beside(task)
    config = pretrained.transformer_config(base.folder, base.name, task)
    adapter.fetch(())
    base.fetch(beside)
    with pretrained.loading_weights(adapter.name), ignoring_warnings():
        settings = peft.PeftConfig.from_pretrained(str(adapter.folder))
        if getattr(settings, "megatron_config", None) or settings.peft_type == "XLORA":
            raise InputError(f"{adapter.name} names other code or files to load. Pass the module.")
        weights = _read(adapter)
        replaced = {_plain(key): value for key, value in weights.items()}
        if pretrained.fit_head(config, task, replaced):
            _take_labels(config, adapter.folder)
        module, report = pretrained.build_transformer(base.folder, base.name, task, config)
        untrained = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
        check_fit(adapter.name, base.name, untrained - replaced.keys(), fix=_FIX)
        settings.inference_mode = True
        adapted = peft.get_peft_model(module, settings)
        _restore(adapted, weights, adapter.name, base.name)
        module = _merged(adapted)
    place = adapter.folder if hub.holds(adapter.folder, beside) else base.folder
    inner = getattr(module, "get_base_model", lambda: module)()
    inner.name_or_path = inner.config.name_or_path = str(place)  # Where its tokenizer is.
    return module


def _base(adapter: Place) -> Place:
    fix = f"Name its base model yourself: --model BASE --checkpoint {adapter.name}"
    if not (name := base_of(adapter.folder)):
        raise InputError(f"The adapter {adapter.name} names no base model. {fix}")
    try:
        return Place.of(name)
    except InputError as error:
        raise InputError(
            f"{adapter.name} was trained on {name}, which is not here. {fix}"
        ) from error


def _read(adapter: Place) -> Weights:
    for file in hub.ADAPTER_FILES:
        if (adapter.folder / file).is_file():
            return read_state_dict(adapter.folder / file)
    raise InputError(f"{adapter.name} has no {' or '.join(hub.ADAPTER_FILES)}.")


def _plain(key: str) -> str:
    """The base model's name for a weight that the adapter saved whole."""
    return re.sub(r"^base_model\.(model\.)?|(?<=\.)base_layer\.", "", key)


def _take_labels(config: Any, folder: Path) -> None:
    """A config.json beside the adapter is the trained model's, with its owner's class names."""
    if (file := folder / "config.json").is_file():
        saved = json.loads(file.read_bytes())
        if len(names := saved.get("id2label") or {}) == config.num_labels:
            config.id2label = {int(index): name for index, name in names.items()}
        config.problem_type = saved.get("problem_type")


def _restore(adapted: Any, weights: Weights, name: str, base: str) -> None:
    import peft

    own = peft.get_peft_model_state_dict(adapted, save_embedding_layers=False)
    shapes = [
        (key, weights[key].shape, value.shape)
        for key, value in own.items()
        if key in weights and weights[key].shape != value.shape
        if not getattr(adapted.active_peft_config, "rank_pattern", None)  # AdaLoRA prunes ranks.
    ]
    check_fit(name, base, own.keys() - weights.keys(), shapes=shapes, fix=_FIX)
    unexpected: Collection[str] = peft.set_peft_model_state_dict(adapted, weights).unexpected_keys
    if adapted.active_peft_config.is_prompt_learning:
        unexpected = [key for key in unexpected if key != "prompt_embeddings"]
    check_fit(name, base, unexpected=unexpected, fix=_FIX)


def _merged(adapted: Any) -> Any:
    """Merged LoRA weights run as fast as the base. Tied embeddings would both be changed."""
    from unlid.models.wrappers import unwrapped  # Which imports torch.

    settings, module = adapted.active_peft_config, unwrapped(adapted.eval())
    if module is adapted or settings.peft_type != "LORA":
        return module
    is_tied = any(
        hasattr(layer, "base_layer") or hasattr(layer, "token_adapter")
        for name, layer in module.named_modules()
        if "embed" in name or name.endswith(("wte", "lm_head"))
    )
    return module if is_tied else adapted.merge_and_unload()
