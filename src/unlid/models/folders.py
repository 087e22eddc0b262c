"""A transformers model from its folder: as it was saved, under an adapter, or from a checkpoint."""

from typing import Any

from unlid.errors import InputError
from unlid.models import pretrained
from unlid.models.adapters import load_adapted
from unlid.models.checkpoints import Checkpoint
from unlid.models.places import Place, is_adapter


def load_folder(place: Place, task: pretrained.Task, checkpoint: Checkpoint | None) -> Any:
    """In float32 and eval mode. With a checkpoint, the folder's own weights are not needed."""
    folder, name = place.folder, place.name
    if is_adapter(folder) and checkpoint:
        raise InputError(f"{name} is an adapter. With --checkpoint, give its base as --model.")
    if is_adapter(folder):
        return load_adapted(place, task).eval()
    if checkpoint and is_adapter(checkpoint.path):
        return load_adapted(Place(checkpoint.path, checkpoint.name), task, place).eval()
    pretrained.read_config(folder, name, None if checkpoint else task)
    place.fetch(pretrained.files_beside(task), weights=not checkpoint)
    with pretrained.loading_weights(name):
        if checkpoint:
            config = pretrained.transformer_config(folder, name, task)
            return pretrained.restore_transformer(config, name, task, checkpoint).eval()
        return pretrained.load_transformer(folder, name, task).eval()
