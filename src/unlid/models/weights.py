"""Making sure that the files a library will load from a model's folder are safetensors."""

import json
from pathlib import Path

from unlid.errors import InputError

_SINGLE, _INDEX = "model.safetensors", "model.safetensors.index.json"
_TIMM_SUFFIXES = (".safetensors", ".bin", ".pth", ".tar")  # What timm falls back on.


def check_weights(folder: Path, name: str) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    files = _for_timm(folder) if "architecture" in config else _for_transformers(folder, config)
    if not files or not all(file.endswith(".safetensors") for file in files):
        raise InputError(
            f"{name} has no model.safetensors with its weights, and unlid opens no pickled "
            "weights. Save it as safetensors, or load it yourself and pass the module."
        )


def _for_timm(folder: Path) -> list[str]:
    """timm takes model.safetensors, and else picks one of the others, pickles first."""
    if (folder / _SINGLE).is_file():
        return [_SINGLE]
    return [file.name for file in folder.iterdir() if file.suffix in _TIMM_SUFFIXES]


def _for_transformers(folder: Path, config: dict[str, str]) -> list[str]:
    """The configuration or an index may name any file, and an adapter brings its own."""
    first = config.get("transformers_weights") or (
        _SINGLE if (folder / _SINGLE).is_file() else _INDEX
    )
    if not (folder / first).is_file():
        return []
    files = [first]
    if first.endswith(".index.json"):
        files = [*json.loads((folder / first).read_bytes())["weight_map"].values()]
    if not (folder / "adapter_model.safetensors").is_file():
        files += [file.name for file in folder.glob("adapter_model.bin")]
    return files
