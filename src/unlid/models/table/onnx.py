"""ONNX models of tables, which take one matrix or an input for each column."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from unlid.errors import InputError
from unlid.models.onnx_session import open_session
from unlid.models.table.model import Field, TableModel, field_of_scaler, fields_of_splits

_TYPES = {
    "tensor(float)": np.float32,
    "tensor(double)": np.float64,
    "tensor(int32)": np.int32,
    "tensor(int64)": np.int64,
    "tensor(bool)": np.bool_,
    "tensor(string)": object,
}


def reads_tables(session: Any) -> bool:
    inputs = session.get_inputs()
    is_for_tokens = any(own.name == "input_ids" for own in inputs)
    return not is_for_tokens and all(len(own.shape) <= 2 and own.type in _TYPES for own in inputs)


def from_onnx(path: Path) -> TableModel:
    session = open_session(path, None)
    inputs, outputs = session.get_inputs(), session.get_outputs()
    is_matrix = len(inputs) == 1 and inputs[0].shape[1:] not in ([], [1])
    if not reads_tables(session) or not (
        is_matrix or all(o.shape[1:] in ([], [1]) for o in inputs)
    ):
        raise InputError(f"{path.name} must take one matrix, or one input for each column.")
    # A classifier gives its labels first, and then its scores.
    scores = next(
        (own for own in outputs if "float" in own.type or "double" in own.type), outputs[0]
    )

    def run_once(table: Any) -> Any:
        columns = [table] if is_matrix else [table[own.name] for own in inputs]
        feed = {own.name: _typed(cells, own) for own, cells in zip(inputs, columns, strict=True)}
        return session.run([scores.name], feed)[0]

    def run(table: Any) -> Any:
        if inputs[0].shape[0] != 1:
            return run_once(table)
        return [row for at in range(len(table)) for row in run_once(table[at : at + 1])]

    model = TableModel(path.name, run)
    if is_matrix:
        width = inputs[0].shape[1] if isinstance(inputs[0].shape[1], int) else None
        field, shown = _field_of(inputs[0]), _first_fields(path, inputs[0].name)
        fields = {at: shown.get(at, field) for at in range(width or 0)}
        return replace(model, width=width, fields=fields)
    labels = tuple(own.name for own in inputs)
    return replace(
        model, labels=labels, width=len(labels), fields=dict(enumerate(map(_field_of, inputs)))
    )


def _first_fields(path: Path, matrix: str) -> dict[int, Field]:
    """What a scaler or the trees that take the matrix show of its columns."""
    if not find_spec("onnx"):
        return {}
    import onnx

    for node in onnx.load(path, load_external_data=False).graph.node:
        own = {field.name: field for field in node.attribute} if matrix in node.input else {}
        if node.op_type == "Scaler" and "offset" in own and any(own["offset"].floats):
            return dict(enumerate(map(field_of_scaler, own["offset"].floats)))
        if "nodes_values" in own:
            is_split = np.array(own["nodes_modes"].strings) != b"LEAF"
            columns = np.array(own["nodes_featureids"].ints)[is_split]
            return fields_of_splits(columns, np.array(own["nodes_values"].floats)[is_split])
    return {}


def _field_of(described: Any) -> Field:
    is_text = _TYPES[described.type] is object
    return Field(is_numeric=not is_text, is_categorical=is_text)


def _typed(cells: Any, described: Any) -> Any:
    array, kind = np.asarray(cells), _TYPES[described.type]
    if kind is object:
        array = np.where(array == array, array, "").astype(str)
    elif np.issubdtype(kind, np.integer) and (array.astype(float) % 1 != 0).any():
        raise ValueError(f"it takes only whole numbers in {described.name}")
    return array.astype(kind).reshape(len(array), *[-1] * (len(described.shape) - 1))
