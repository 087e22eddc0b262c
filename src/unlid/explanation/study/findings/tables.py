"""The tables that a study leaves for other tools."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from unlid.explanation.study.findings.ledger import Ledger
from unlid.explanation.study.items import Collection
from unlid.explanation.study.shards import FIGURES, parquet
from unlid.files.atomic import together, write_atomically
from unlid.files.destinations import check_destination
from unlid.files.tables.writing import unused_name, write_csv


def check_tables(folder: Path, collection: Collection) -> None:
    for name in ("predictions.parquet", "features.parquet", "skipped.csv"):
        check_destination(folder / name, collection.inputs)


def write_tables(ledger: Ledger, is_binary: bool, skipped: list[tuple[str, str]]) -> None:
    folder, names = ledger.shards.folder, pa.array([each.name for each in ledger.items])
    predictions = _predictions(ledger, names, is_binary)
    with together():
        write_atomically(folder / "predictions.parquet", parquet(predictions))
        write_atomically(folder / "features.parquet", parquet(_features(ledger, names)))
        write_csv(folder / "skipped.csv", ["item", "reason"], skipped)


def _predictions(ledger: Ledger, names: pa.Array, is_binary: bool) -> pa.Table:
    classes = pa.array([ledger.labels[at] for at in range(len(ledger.labels))])
    columns = {
        "item": names,
        "prediction": classes.take(ledger.answers),
        "probability": ledger.probability,
    }
    if is_binary:
        columns["score"] = np.where(ledger.answers == 1, ledger.probability, 1 - ledger.probability)
    if any(ledger.given):
        # A label that is none of the model's classes would pass in an audit for a negative outcome.
        columns["label"] = classes.take(pa.array(ledger.truth, mask=~ledger.is_labelled))
        columns["correct"] = pa.array(~ledger.is_wrong, mask=~ledger.is_labelled)
    columns["strongest"] = ledger.feature_names.take(ledger.starts[:-1])
    for name, values in ledger.collection.groups.items():
        own = pa.array([values[at] for at in ledger.places], pa.string())
        columns[unused_name(name, [*columns])] = own
    return pa.table(columns)


def _features(ledger: Ledger, names: pa.Array) -> pa.Table:
    is_text = ledger.collection.medium == "texts"
    figures = FIGURES if is_text else ("share", *FIGURES)
    return pa.table(
        {
            "item": names.take(ledger.owners),
            "rank": np.arange(len(ledger.owners)) - ledger.starts[ledger.owners] + 1,
            "word" if is_text else "concept": ledger.feature_names,
            **{
                name: pa.array(values := ledger.flat(name), mask=np.isnan(values))
                for name in figures
            },
        }
    )
