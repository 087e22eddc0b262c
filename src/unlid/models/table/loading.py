"""From whatever the user calls a model of tables to a `TableModel`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from unlid.errors import InputError
from unlid.files.texts import printable
from unlid.models.model_files import is_model_file, open_model_file
from unlid.models.onnx_session import open_session
from unlid.models.scripts import from_script
from unlid.models.table.estimators import MODEL_FORMS, from_object
from unlid.models.table.model import TableModel
from unlid.models.table.onnx import from_onnx, reads_tables
from unlid.models.table.pipelines import unwrapped
from unlid.models.trees.loading import as_trees, is_tree_file, open_tree_file


def load_table_model(model: Any, trusted: bool) -> TableModel:
    """A file that can carry code is opened only if it is `trusted`."""
    if model is None:
        raise InputError(f"A table needs a `model`. {MODEL_FORMS}")
    if not isinstance(model, str | os.PathLike):
        return from_object(model)
    path = Path(model).expanduser()
    if path.suffix.lower() == ".onnx" and path.is_file():
        return from_onnx(path)
    return replace(from_object(_opened(os.fspath(model), trusted)), name=printable(path.name))


def _opened(name: str, trusted: bool) -> Any:
    path, (file, _, function) = Path(name).expanduser(), name.rpartition(":")
    if file.endswith(".py"):
        return from_script(Path(file).expanduser(), function)
    if not os.path.isfile(path):  # noqa: PTH113 (a name may be too long for pathlib)
        raise InputError(f"{name} is no file. {MODEL_FORMS}")
    if is_tree_file(path):
        return open_tree_file(path)
    if is_model_file(path):
        return open_model_file(name, trusted)
    if path.suffix == ".py":
        raise InputError(f"Say which function of {name} gives the model: {name}:function.")
    raise InputError(f"{name} is not a model that unlid knows. {MODEL_FORMS}")


def _is_script(model: object) -> bool:
    return isinstance(model, str) and model.rpartition(":")[0].endswith(".py")


def is_for_tables(model: Any, trusted: bool) -> bool:
    """Whether it says that it takes columns. A plain function does not say."""
    if isinstance(model, str | os.PathLike):
        path = Path(model).expanduser()
        if not _is_script(model) and not os.path.isfile(path):  # noqa: PTH113
            return False
        if path.suffix.lower() == ".onnx":
            return reads_tables(open_session(path, None))
        is_estimator = is_model_file(path) and path.suffix.lower() not in (".pt", ".pth", ".pt2")
        if is_tree_file(path) or not (_is_script(model) or is_estimator):
            return is_tree_file(path)
        model = _opened(os.fspath(model), trusted)
    steps, last = unwrapped(getattr(model, "__self__", model))
    first = [*steps, last][0]
    return bool(getattr(first, "n_features_in_", 0)) or (not steps and as_trees(last) is not None)
