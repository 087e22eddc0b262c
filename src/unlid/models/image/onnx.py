"""ONNX files, run by ONNX Runtime."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from unlid.errors import InputError, wrap_errors
from unlid.models.configuration import configured_head, configured_labels
from unlid.models.image.libraries import saved_preprocessing
from unlid.models.onnx_session import CUDA, open_session
from unlid.models.source import Source

_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}


def from_onnx(path: Path, device: torch.device | None) -> Source:
    """The file gives the input's layout; configuration files beside it may give the rest."""
    session = open_session(path, device)
    inputs = session.get_inputs()
    if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in _TYPES:
        raise InputError(f"{path} must have one input: a batch of pictures. Choose another model.")
    shape = [side if isinstance(side, int) else None for side in inputs[0].shape]
    channels_last = shape[3] in (1, 3) and shape[1] not in (1, 3)
    rows, channels, height, width = (
        shape[i] for i in ((0, 3, 1, 2) if channels_last else range(4))
    )
    names = [output.name for output in session.get_outputs()]

    takes_pixels = _TYPES[inputs[0].type] is np.uint8

    def run(batch: Tensor | NDArray[np.uint8]) -> dict[str, Any]:
        if takes_pixels and isinstance(batch, Tensor) and batch.dtype != torch.uint8:
            raise InputError(f"{path} takes pixels from 0 to 255. Leave out `mean` and `std`.")
        array = batch.permute(0, 2, 3, 1).numpy() if isinstance(batch, Tensor) else batch
        array = array if channels_last else array.transpose(0, 3, 1, 2)
        step = rows or len(array)  # An export without a dynamic axis takes one batch size only.
        padded = np.resize(array, (len(array) + -len(array) % step, *array.shape[1:]))
        parts = [
            session.run(None, {inputs[0].name: part.astype(_TYPES[inputs[0].type], order="C")})
            for part in np.split(padded, len(padded) // step)
        ]
        return {
            name: np.concatenate([np.atleast_1d(part[index]) for part in parts])[: len(array)]
            for index, name in enumerate(names)
        }

    config = _config_beside(path)
    return Source(
        run,
        path.name,
        preprocessing=saved_preprocessing(path.parent)
        if path.with_name("preprocessor_config.json").exists()
        else None,
        labels=configured_labels(config),
        head=configured_head(config),
        is_regressor=config.get("problem_type") == "regression",
        size=(height, width) if height and width else None,
        device="cuda" if CUDA in session.get_providers() else "cpu",
        grey=channels == 1,
        takes_pixels=takes_pixels,
    )


def _config_beside(path: Path) -> dict[str, Any]:
    config = path.with_name("config.json")
    with wrap_errors(f"Cannot read {config}", "Mend it, or move it away from the model."):
        return dict(json.loads(config.read_bytes())) if config.exists() else {}
