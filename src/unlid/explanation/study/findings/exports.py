"""The tables that a study leaves for other tools."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from unlid.explanation.study.findings.table import StudyTable
from unlid.explanation.study.items import Collection
from unlid.explanation.study.shards import FIGURES, parquet
from unlid.files.atomic import together, write_atomically
from unlid.files.destinations import check_destination
from unlid.files.tables.writing import unused_name, write_csv


def check_tables(folder: Path, collection: Collection) -> None:
    for name in ("predictions.parquet", "features.parquet", "skipped.csv"):
        check_destination(folder / name, collection.inputs)


def write_tables(table: StudyTable, is_binary: bool, skipped: list[tuple[str, str]]) -> None:
    folder, names = table.shards.folder, pa.array([item.name for item in table.items])
    predictions = _predictions(table, names, is_binary)
    with together():
        write_atomically(folder / "predictions.parquet", parquet(predictions))
        write_atomically(folder / "features.parquet", parquet(_features(table, names)))
        write_csv(folder / "skipped.csv", ["item", "reason"], skipped)


def _predictions(table: StudyTable, names: pa.Array, is_binary: bool) -> pa.Table:
    classes = pa.array([table.labels[at] for at in range(len(table.labels))])
    columns = {
        "item": names,
        "prediction": classes.take(table.answers),
        "probability": table.probability,
    }
    if is_binary:
        columns["score"] = np.where(table.answers == 1, table.probability, 1 - table.probability)
    if any(table.given):
        # A label that is none of the model's classes would pass in an audit for a negative outcome.
        columns["label"] = classes.take(pa.array(table.truth, mask=~table.is_labelled))
        columns["correct"] = pa.array(~table.is_wrong, mask=~table.is_labelled)
    columns["strongest"] = table.feature_names.take(table.strongest)
    for name, values in table.collection.groups.items():
        own = pa.array([values[at] for at in table.places], pa.string())
        columns[unused_name(name, [*columns])] = own
    return pa.table(columns)


def _features(table: StudyTable, names: pa.Array) -> pa.Table:
    is_text = table.collection.medium == "texts"
    figures = FIGURES if is_text else ("share", *FIGURES)
    return pa.table(
        {
            "item": names.take(table.group_ids),
            "rank": np.arange(len(table.group_ids)) - table.starts[table.group_ids] + 1,
            "word" if is_text else "concept": table.feature_names,
            **{
                name: pa.array(values := table.flat(name), mask=np.isnan(values))
                for name in figures
            },
        }
    )
