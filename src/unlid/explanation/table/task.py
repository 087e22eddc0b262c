"""A table and its model, read and joined: where every job on rows starts."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, get_args

from unlid import progress
from unlid.errors import InputError, check_choice, checked_seed
from unlid.files.tables.arguments import Names, several
from unlid.files.tables.dataset import Dataset
from unlid.files.tables.log import ReadingLog
from unlid.files.tables.options import Reading
from unlid.files.tables.origin import Origin, open_origin
from unlid.models.labels import LabelSource
from unlid.models.table.loading import load_table_model
from unlid.models.table.matching import matched
from unlid.models.table.model import TableModel
from unlid.models.table.outputs import Given, Head
from unlid.models.table.predictor import Predictor
from unlid.models.table.spellings import respelt

Effort = Literal["quick", "normal", "thorough"]

_SCALES: dict[Effort, float] = {"quick": 0.2, "normal": 1, "thorough": 10}


@dataclass(frozen=True)
class RowOptions:
    """What a user may say about a table's model, and about the table."""

    inputs: Names | None = None
    drop: Names | None = None
    labels: LabelSource | None = None
    head: Head | None = None
    outputs: Given | None = None
    trust_pickle: bool = False
    effort: Effort = "normal"
    seed: int = 0
    reading: Reading = field(default_factory=Reading)

    def __post_init__(self) -> None:
        check_choice("head", self.head, (None, *get_args(Head)))
        check_choice("outputs", self.outputs, (None, *get_args(Given)))
        check_choice("effort", self.effort, [*_SCALES])
        object.__setattr__(self, "seed", checked_seed(self.seed))

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "RowOptions":
        """From a call's arguments, which may hold others, and the `reading` ones in a mapping."""
        given = {name: value for name, value in flattened(arguments).items() if value is not None}
        reading: Any = {name: given[name] for name in Reading.__annotations__ if name in given}
        own = {own.name: given[own.name] for own in fields(cls) if own.name in given}
        return cls(**own, reading=reading)

    @property
    def scale(self) -> float:
        """What the limits on time and on model calls are multiplied by."""
        return _SCALES[self.effort]


def flattened(arguments: Mapping[str, Any]) -> dict[str, Any]:
    reading = arguments.get("reading") or {}
    if unknown := reading.keys() - Reading.__annotations__.keys():
        raise TypeError(f"Unexpected keyword argument {min(unknown)!r}")
    return {name: value for name, value in {**arguments, **reading}.items() if name != "reading"}


def refuse_others(arguments: Mapping[str, Any], known: Sequence[str], job: str) -> None:
    """Refuses whatever was given that is neither `known` nor one of the `RowOptions`."""
    usable = {*known, *(own.name for own in fields(RowOptions)), *Reading.__annotations__}
    for name, value in flattened(arguments).items():
        if name not in usable and value is not None and value is not False:
            raise InputError(f"`{name}` is not for {job}. Leave it out.")


@dataclass(frozen=True, eq=False)
class TableTask:
    """Attributes:
    origin, data: The table as it came, and as the model gets it.
    background: The rows that others are compared with: another table's, or else `data`.
    predictor, options, log: The model; the user's options; and how the table was read.
    files: All that was read.
    has_own_background: Whether the user named the background, even if it is the same table.
    """

    origin: Origin
    data: Dataset
    background: Dataset
    predictor: Predictor
    options: RowOptions
    log: ReadingLog
    files: list[Path]
    has_own_background: bool


def column_names(given: Names | None, origin: Origin) -> list[str]:
    """As the table spells them. One text may hold several, with commas between."""
    names = several(given)
    parts = (
        own for name in names for own in ([name] if origin.header.places(name) else name.split(","))
    )
    found = (
        name if origin.library != "numpy" or not name.isdecimal() else f"column {name}"
        for name in parts
    )
    return [origin.names[origin.header.place(name.strip())] for name in found]


@contextmanager
def open_task(
    source: Any,
    model: Any,
    options: RowOptions,
    *,
    background: Any = None,
    withheld: Sequence[str] = (),
    groups: Sequence[str] = (),
) -> Iterator[TableTask]:
    """A model without names is not given the `withheld` columns, and `groups` only if they fit."""
    progress.step("Loading the model")
    found, log = load_table_model(model, options.trust_pickle), ReadingLog()
    labels = [*map(str, found.labels or ())]
    as_text = [label for at, label in enumerate(labels) if found.field(at).is_categorical]
    wanted = [*withheld, *groups, *labels]
    with open_origin(source, wanted, as_text, options.reading, log) as origin:
        data = every = _matched(origin, found, options, withheld, groups, log)
        files = [*origin.paths, *_files(model, options.labels)]
        name, start = data.name, 0
        if background is not None and background is not source:
            with open_origin(background, labels, as_text, options.reading, log) as second:
                others = _matched(second, found, options, withheld, groups, log, data.names)
                files += second.paths
            every, name, start = _joined(data, others), others.name, len(data)
        progress.step("Checking the model")
        described = origin.library, options.labels, options.head, options.outputs
        try:
            predictor = Predictor(found, every, *described)
        except InputError:  # A file does not say whether the model takes its dates as text.
            if not origin.paths or (dated := every.with_dates()) is None:
                raise
            predictor = Predictor(found, every := dated, *described)
        if origin.paths:
            predictor = predictor.for_table(every := respelt(predictor, log))
        log.assume(*filter(None, [predictor.assumed]))
        data, others = every[: len(data)], replace(every[start:], name=name)
        yield TableTask(
            origin, data, others, predictor, options, log, files, background is not None
        )


def _files(*arguments: object) -> list[Path]:
    names = (os.fspath(own) for own in arguments if isinstance(own, str | os.PathLike))
    return [Path(re.sub(r"(?<=\.py):\w+$", "", name)).expanduser() for name in names]


def _matched(
    origin: Origin,
    model: TableModel,
    options: RowOptions,
    withheld: Sequence[str],
    groups: Sequence[str],
    log: ReadingLog,
    same_as: Sequence[str] = (),
) -> Dataset:
    if same_as and not model.labels:
        by_name = all(map(origin.header.places, same_as))
        return matched(origin, model, same_as if by_name else (), (), log)
    dropped = [] if same_as else [*column_names(options.drop, origin), *withheld]
    if model.width and len(origin.names) - len({*dropped}) > model.width:
        dropped += groups
    return matched(origin, model, column_names(options.inputs, origin), dropped, log)


def _joined(data: Dataset, background: Dataset) -> Dataset:
    kinds = [[own.levels is None for own in table.columns] for table in (data, background)]
    if kinds[0] != kinds[1]:
        raise InputError(
            "The `background` must have the same columns, with the same kinds of value."
        )
    return data.followed_by(background)
