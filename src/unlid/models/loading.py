"""From whatever the user calls a model to a `Source`, and the files that it is read from."""

import glob
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

from unlid.errors import InputError
from unlid.models import registry
from unlid.models.hub import MODEL_FORMS
from unlid.models.options import ModelOptions
from unlid.models.scripts import from_script
from unlid.models.source import Source

T = TypeVar("T")

_WEIGHT_FILES = (".pt", ".pth", ".bin", ".ckpt", ".pkl", ".safetensors", ".h5", ".keras")


def find_model(
    model: object,
    options: ModelOptions,
    from_object: Callable[[Any], Source],
    from_name: Callable[[str, Any], Source],
) -> tuple[Source, ModelOptions]:
    """The model, and the options with those that its script returned."""
    if not isinstance(model, str | os.PathLike):
        return from_object(model), options
    text = os.fspath(model)
    file, _, function = text.rpartition(":")
    if not file.endswith(".py"):
        return load_once(from_name, text, options.torch_device), options
    found = from_script(Path(file).expanduser(), function)
    if isinstance(found, Mapping):
        options = _merged(found, options, text)
        found = found.get("model")
    return replace(from_object(found), name=Path(text).name), options


def load_once(load: Callable[[str, Any], T], name: str, device: object) -> T:
    """From the registry, unless a file of it was written since. No copy keeps a file's ctime."""
    stats = {file.resolve(): file.stat() for file in local_files(Path(name).expanduser())}
    stamp = [
        (file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file, stat in stats.items()
    ]
    return registry.loaded.get((load, name, device, *stamp), lambda: load(name, device))


def published_name(name: str) -> str:
    """Refuses a name that was meant as a path."""
    path = Path(name).expanduser()
    suffix = path.suffix.lower()
    if suffix == ".py":
        raise InputError(f"Say which function of {name} gives the model: {name}:function.")
    if suffix in _WEIGHT_FILES or path.is_file():
        raise InputError(
            f"{name} does not describe a model. Give the folder that holds its config.json, or "
            "write a function that builds and loads it, and give that as file.py:function."
        )
    if suffix == ".onnx" or path.is_absolute() or name.startswith("."):
        raise InputError(f"{name} does not exist. {MODEL_FORMS}")
    return name.removeprefix("hf-hub:").removeprefix("hf_hub:")


def local_files(path: Path) -> list[Path]:
    """The files that a model at this path is read from."""
    if not os.path.exists(path):  # noqa: PTH110 (a name may be too long for pathlib)
        return []
    beside = [path.parent / name for name in ("config.json", "preprocessor_config.json")]
    beside += sorted(path.parent.glob(f"{glob.escape(path.name)}?data"))  # ONNX's large weights.
    files = sorted(path.iterdir()) if path.is_dir() else [path, *beside]
    return [file for file in files if file.is_file()]


def as_path(given: object) -> Path | None:
    return Path(given).expanduser() if isinstance(given, str | os.PathLike) and given else None


def files_of(*arguments: object) -> list[Path]:
    """The files that these arguments name, as paths or as file.py:function."""
    names = (re.sub(r"(?<=\.py):\w+$", "", a) if isinstance(a, str) else a for a in arguments)
    return [file for path in filter(None, map(as_path, names)) for file in local_files(path)]


def _merged(returned: Mapping[str, Any], options: ModelOptions, name: str) -> ModelOptions:
    known = [field.name for field in fields(options)]
    if unknown := set(returned) - {"model", *known}:
        raise InputError(
            f"{name} returned the unknown key {min(unknown)!r}. Use: model, {', '.join(known)}."
        )
    given = {key: value for key in known if (value := getattr(options, key)) is not None}
    return ModelOptions(**{key: returned[key] for key in known if key in returned} | given)
