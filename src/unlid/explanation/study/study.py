"""`unlid.study`: its arguments, and whether they ask for a study of items or of rows."""

import os
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np

from unlid.errors import InputError
from unlid.explanation.study.result import Study
from unlid.explanation.task import Effort
from unlid.explanation.text.terms import SwapLists
from unlid.files.inputs import is_frame
from unlid.files.intensity import IntensityRange
from unlid.files.tables.arguments import Names
from unlid.files.tables.options import Reading
from unlid.models.heads import HeadKind, OutputKind
from unlid.models.labels import LabelSource
from unlid.models.options import Device, Numbers, Size, Transform
from unlid.models.pytorch.running import plain_torch

if TYPE_CHECKING:
    from unlid.explanation.table.study_result import TableStudy

_FOR_ROWS = ("rows", "threshold", "inputs", "drop")


@plain_torch()
def study(
    source: Any,
    model: Any = None,
    *,
    text: str | None = None,
    path: str | None = None,
    label: str | None = None,
    group: Names | None = None,
    show: Names | None = None,
    swap: SwapLists | None = None,
    effort: Effort | None = None,
    intensity_range: IntensityRange | None = None,
    folder: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    seed: int = 0,
    device: Device = None,
    labels: LabelSource | None = None,
    head: HeadKind | Literal["value"] | None = None,
    outputs: OutputKind | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    trust_pickle: bool = False,
    preprocess: Transform | None = None,
    size: Size | None = None,
    mean: Numbers | None = None,
    std: Numbers | None = None,
    tokenizer: Any = None,
    rows: bool = False,
    threshold: float | str | None = None,
    inputs: Names | None = None,
    drop: Names | None = None,
    **reading: Unpack[Reading],
) -> "Study | TableStudy":
    """Explain every item of a data set, and say what the model relies on in general.

    The same call goes on where an earlier one stopped.

    Args:
        source: A folder of pictures or .txt files, whose sub-folders are the true labels; a
            pattern or a list of such files; a table or data frame of texts or paths; a list of
            texts, of pictures or of (item, label) pairs; or a map-style torch data set.
        model: Whatever `explain` takes, or a list of up to six models to compare.
        text: The table's column of texts. The default is to tell from the table.
        path: Its column of paths, which count from the table's folder.
        label: Its column of true labels. The default is one with a name such as "label".
        group: Its columns to carry into the table of predictions, for `audit`.
        show: The classes that the report shows in full. The default is the six largest.
        swap: Exchange identity terms in every text, as `explain` does.
        effort: As for `explain`. The default is "quick" for photos, and "normal" for texts.
        intensity_range: As for `explain`. The default is each file's window, or else one range
            that holds the values of all the pictures.
        folder: Where the explanations are kept. The default is NAME.study in the working folder.
        workers: How many processes, or Ray workers, each with its own copy of the model.
        ray: A Ray cluster's address, or "local" to start one on this machine.
        rows: The model is a function of the table's rows. Other models of tables need not say so.
            Such a study gives a `TableStudy`, and stores nothing.
        threshold, inputs, drop: For rows, as for `explain`.

    The other arguments describe the model as for `explain`, and the table as for `audit`.

    Raises:
        InputError: The data, a model or an argument cannot be used.
    """
    arguments = dict(locals())
    first = model[0] if isinstance(model, list) and model else model
    may_be_rows = first is not None and not (text or path) and _may_be_table(source)
    is_asked = rows or any(own is not None for own in (inputs, drop, threshold))
    is_script = isinstance(first, str) and ".py:" in first
    if not (is_asked or (may_be_rows and not is_script and _takes_rows(first, trust_pickle))):
        try:
            from unlid.explanation.study.item_study import study_items

            return study_items(
                **{name: value for name, value in arguments.items() if name not in _FOR_ROWS}
            )
        except InputError:  # A script is asked only now, so that a large model is not loaded twice.
            if not (may_be_rows and is_script and _takes_rows(first, trust_pickle)):
                raise
    from unlid.explanation.table.study import study_table

    return study_table(arguments)


def _may_be_table(source: Any) -> bool:
    first = source[0] if isinstance(source, list | tuple) and source else source
    is_file = isinstance(first, str | os.PathLike) and not os.path.isdir(first)  # noqa: PTH112
    return is_file or is_frame(source) or (isinstance(source, np.ndarray) and source.ndim == 2)


def _takes_rows(model: Any, trusted: bool) -> bool:
    from unlid.models.table.loading import is_for_tables

    return is_for_tables(model, trusted)
