"""Putting a checkpoint's weights into a torch module: all of them, or none."""

import copy

import torch
from torch import nn

from unlid.models import pretrained
from unlid.models.checkpoints import Checkpoint, MisfitError, check_fit
from unlid.models.pytorch.network import first_weight
from unlid.models.weights import Weights
from unlid.models.wrappers import copied


def restored_copy(module: nn.Module, checkpoint: Checkpoint) -> nn.Module:
    private, name = copied(module), type(module).__name__
    try:
        restore(private, checkpoint, name)
    except MisfitError:
        if not (task := _stock_task(module)):
            raise
        # transformers saves some weights under other names than they have in memory.
        config = copy.deepcopy(module.config)
        with pretrained.keeping_seed():
            private = pretrained.restore_transformer(config, name, task, checkpoint)
        if _kinds(private) != _kinds(module):  # The user has changed its layers.
            raise
        first = first_weight(module)
        private.to(first.device, first.dtype)
    return private


def _stock_task(module: nn.Module) -> pretrained.Task | None:
    if type(module).__module__.startswith("transformers."):
        for task in ("ImageClassification", "SequenceClassification"):
            if pretrained.is_for([type(module).__name__], task):
                return task
    return None


def _kinds(module: nn.Module) -> list[type]:
    return [*map(type, module.modules())]


def restore(module: nn.Module, checkpoint: Checkpoint, name: str) -> None:
    """Changes the module, and gives its head the checkpoint's number of classes."""
    own = module.state_dict(keep_vars=True)
    weights = checkpoint.weights_for(own, name)
    for key, _ in module.named_buffers():
        if key not in own:  # A constant that an older version of the library saved.
            weights.pop(key, None)
    _resize_head(module, weights)
    own = module.state_dict(keep_vars=True)
    filled = {id(own[key]) for key in weights if key in own}  # safetensors keeps tied ones once.
    tensors = {key: value for key, value in own.items() if torch.is_tensor(value)}
    check_fit(
        checkpoint.name,
        name,
        [
            key
            for key, value in tensors.items()
            if id(value) not in filled and not key.endswith("num_batches_tracked")
        ],
        weights.keys() - own.keys(),
        [
            (key, weights[key].shape, value.shape)
            for key, value in tensors.items()
            if key in weights and not nn.parameter.is_lazy(value)
            if weights[key].shape != value.shape
        ],
    )
    own.update(weights)  # It carries the versions of the layers, which some ask for.
    module.load_state_dict(own)


def _resize_head(module: nn.Module, weights: Weights) -> None:
    """A layer that differs in its outputs alone is a head: else the next one would not fit."""
    for name, layer in module.named_modules():
        saved = weights.get(f"{name}.weight".removeprefix("."))
        if saved is None or not isinstance(layer, nn.Linear | nn.Conv2d):
            continue
        if nn.parameter.is_lazy(layer.weight) or saved.shape[1:] != layer.weight.shape[1:]:
            continue
        if len(saved) == (before := len(layer.weight)):
            continue
        layer.weight = nn.Parameter(layer.weight.new_empty(saved.shape))
        if layer.bias is not None:
            layer.bias = nn.Parameter(layer.bias.new_empty(len(saved)))
        counts: list[tuple[object, str]] = [(layer, "out_features"), (layer, "out_channels")]
        counts += [(module, "num_classes"), (module, "num_labels")]
        for owner, count in [*counts, (getattr(module, "config", None), "num_labels")]:
            if getattr(owner, count, None) == before:
                setattr(owner, count, len(saved))
