"""From whatever the user calls a model to a `Source`, and the files that it is read from."""

import copy
import glob
import os
from collections.abc import Callable, Hashable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

from unlid.errors import InputError
from unlid.models import registry
from unlid.models.checkpoints import Checkpoint, split_part
from unlid.models.model_files import is_model_file, open_model_file
from unlid.models.options import ModelOptions
from unlid.models.places import base_of, is_adapter
from unlid.models.scripts import from_script
from unlid.models.source import Source
from unlid.models.tensors import is_torch

T = TypeVar("T")


def find_model(
    model: object,
    options: ModelOptions,
    from_object: Callable[[Any], Source],
    from_name: Callable[[str, Any], Source],
    from_checkpoint: Callable[[str, Checkpoint, ModelOptions], Source],
) -> tuple[Source, ModelOptions]:
    """The model, and the options with those that its script returned."""
    if not isinstance(model, str | os.PathLike):
        return _from_object(model, None, options, from_object), options
    text = os.fspath(model)
    file, _, function = text.rpartition(":")
    if file.endswith(".py"):
        found = from_script(Path(file).expanduser(), function)
    elif is_model_file(path := Path(text).expanduser()) and path.is_file():
        found = load_once(open_model_file, text, bool(options.trust_pickle))
    elif checkpoint := _checkpoint(options):
        settings = options.torch_device, options.height_and_width, checkpoint.trusted
        key = (from_checkpoint, text, *settings, checkpoint.name, *_stamp(text, checkpoint.path))
        return registry.loaded.get(key, lambda: from_checkpoint(text, checkpoint, options)), options
    else:
        return load_once(from_name, text, options.torch_device), options
    if isinstance(found, Mapping):
        options = _merged(found, options, text)
        found = found.get("model")
    return _from_object(found, Path(text).name, options, from_object), options


def load_once(load: Callable[[str, Any], T], name: str, setting: Hashable) -> T:
    """From the registry, unless a file of it was written since. `setting` is often a device."""
    return registry.loaded.get((load, name, setting, *_stamp(name)), lambda: load(name, setting))


def with_checkpoint(source: Source, checkpoint: Checkpoint) -> Source:
    """The architecture's revision and class names are not those of other weights."""
    labels = source.labels if is_adapter(checkpoint.path) else checkpoint.labels
    return replace(
        source,
        name=f"{source.name} ({checkpoint.name})",
        revision=None,
        labels=labels,
        saved_preprocessing="" if checkpoint.path.is_dir() else checkpoint.preprocessing,
    )


def _stamp(*names: str | Path) -> list[Hashable]:
    """Changes whenever one of their files is written. No copy keeps a file's ctime."""
    files = [file for name in names for file in local_files(Path(name).expanduser())]
    stats = {file.resolve(): file.stat() for file in files}
    return [(file, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for file, s in stats.items()]


def _checkpoint(options: ModelOptions) -> Checkpoint | None:
    if options.checkpoint is None:
        return None
    if not isinstance(options.checkpoint, str | os.PathLike) or not options.checkpoint:
        raise InputError("`checkpoint` must be the path of a file of weights.")
    path, part = split_part(options.checkpoint)
    if not os.path.exists(path):  # noqa: PTH110
        raise InputError(f"The checkpoint {path} does not exist.")
    return Checkpoint(path, part, bool(options.trust_pickle))


def _from_object(
    model: object, name: str | None, options: ModelOptions, from_object: Callable[[Any], Source]
) -> Source:
    checkpoint = _checkpoint(options)
    source = from_object(_prepared(model, checkpoint))
    source = replace(source, name=name or source.name)
    return with_checkpoint(source, checkpoint) if checkpoint else source


def _prepared(model: Any, checkpoint: Checkpoint | None) -> Any:
    """With its module unwrapped, or a copy of that restored. The user's objects never change."""
    if isinstance(model, tuple) and len(model) == 2:  # With its tokenizer.
        return _prepared(model[0], checkpoint), model[1]
    if is_torch(model, "Module") or is_torch(model, "ExportedProgram"):
        from unlid.models import restoring, wrappers  # Which import torch.

        module = wrappers.unwrapped(model)
        return restoring.restored_copy(module, checkpoint) if checkpoint else module
    if hasattr(model, "task") and is_torch(getattr(model, "model", None), "Module"):  # A pipeline.
        if (module := _prepared(model.model, checkpoint)) is not model.model:
            model = copy.copy(model)
            model.model = module
    elif checkpoint:
        raise InputError(
            f"A checkpoint needs a torch module to go into, not a {type(model).__name__}. "
            "Give the module, or leave `checkpoint` out."
        )
    return model


def local_files(path: Path) -> list[Path]:
    """The files that a model at this path is read from."""
    if not os.path.exists(path):  # noqa: PTH110 (a name may be too long for pathlib)
        return []
    beside = [path.parent / name for name in ("config.json", "preprocessor_config.json")]
    beside += sorted(path.parent.glob(f"{glob.escape(path.name)}?data"))  # ONNX's large weights.
    files = sorted(path.iterdir()) if path.is_dir() else [path, *beside]
    if path.is_dir() and is_adapter(path) and os.path.isdir(base := base_of(path)):  # noqa: PTH112
        files += sorted({*Path(base).iterdir()} - {*files})
    return [file for file in files if file.is_file()]


def as_path(given: object) -> Path | None:
    return Path(given).expanduser() if isinstance(given, str | os.PathLike) and given else None


def files_of(*arguments: object) -> list[Path]:
    """The files that these arguments name, as paths, file.py:function or last.ckpt:key."""
    paths = filter(None, map(as_path, arguments))
    return [file for path in paths for file in local_files(split_part(path)[0])]


def _merged(returned: Mapping[str, Any], options: ModelOptions, name: str) -> ModelOptions:
    known = [field.name for field in fields(options)]
    if unknown := set(returned) - {"model", *known}:
        raise InputError(
            f"{name} returned the unknown key {min(unknown)!r}. Use: model, {', '.join(known)}."
        )
    given = {key: value for key in known if (value := getattr(options, key)) is not None}
    return ModelOptions(**{key: returned[key] for key in known if key in returned} | given)
