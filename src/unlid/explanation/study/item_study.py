"""A study of photos or texts: lists the items, explains those not stored, and sums up."""

import heapq
import os
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from unlid import progress
from unlid.errors import InputError, checked_int
from unlid.explanation.study import resuming
from unlid.explanation.study.answers import class_names, model_notes, unanswered
from unlid.explanation.study.findings.comparison import compare
from unlid.explanation.study.findings.exports import check_tables
from unlid.explanation.study.findings.summary import summarise
from unlid.explanation.study.findings.table import StudyTable
from unlid.explanation.study.folders import StudyFolder
from unlid.explanation.study.items import Collection
from unlid.explanation.study.job import FORMAT, Job, fingerprint_of
from unlid.explanation.study.result import ModelFindings, Study
from unlid.explanation.study.running import fill
from unlid.explanation.study.sources.collect import collect
from unlid.explanation.study.sources.request import Columns, Request
from unlid.explanation.task import Effort, ExplainTask, identity_of
from unlid.explanation.text.terms import SwapLists, entries, topics
from unlid.files.destinations import check_destination
from unlid.files.intensity import IntensityRange, checked_range
from unlid.files.tables.arguments import Names, several
from unlid.files.tables.options import Reading
from unlid.files.tables.writing import unused_name
from unlid.files.texts import without_folders
from unlid.models.loading import files_of
from unlid.models.options import ModelOptions

MAX_MODELS = 6

_LISTED_SKIPS = 50
_SAMPLED = 16
_UNTRIED = "It was not tried."
_OLD_METHOD = (
    "These explanations were stored by {}, whose method was weaker. Give a new folder to explain "
    "the items again."
)


def study_items(
    source: Any,
    model: Any,
    text: str | None,
    path: str | None,
    label: str | None,
    group: Names | None,
    show: Names | None,
    swap: SwapLists | None,
    effort: Effort | None,
    intensity_range: IntensityRange | None,
    folder: str | os.PathLike[str] | None,
    workers: int | None,
    ray: str | None,
    seed: int,
    reading: Reading,
    **described: Any,
) -> Study:
    options, checkpoint = ModelOptions(**described), described["checkpoint"]
    workers = None if workers is None else checked_int("workers", workers, 1, 10_000)
    models = model if isinstance(model, list) else [model]
    if not 0 < len(models) <= MAX_MODELS:
        raise InputError(f"Give from 1 to {MAX_MODELS} models.")
    if checkpoint is not None and len(models) > 1:
        raise InputError(
            "One `checkpoint` cannot hold the weights of several models. Study each by itself, or "
            "load each in a function, and give those as file.py:function."
        )
    task = ExplainTask(None, options, effort or "normal", seed)
    given = None if folder is None else Path(folder).expanduser()
    if given:
        _check_folder(given)
    ends = checked_range(intensity_range)
    columns = Columns(text, path, label, several(group))
    collection = collect(source, Request(columns, reading, ends, options))
    _check_medium(collection, options, swap, ends)
    task = replace(
        task, options=replace(options, preprocess=collection.preprocess or options.preprocess)
    )
    home = StudyFolder.find(given, collection)
    _check_folder(home.path)
    is_new = not home.path.exists()
    swapped = topics(swap) if swap else ()
    usual: Effort = "quick" if collection.medium == "photos" else "normal"
    tasks = [replace(task, model=own, effort=effort or usual) for own in models]
    photo_size = _photo_size(collection) if task.options.preprocess else None
    sample = _sample(collection)
    jobs = [
        Job(collection.medium, own, swapped, fingerprint_of(own), FORMAT, ends, photo_size, sample)
        for own in tasks
    ]
    progress.step("Loading the model")
    jobs, old = resuming.finished_earlier(home, jobs, effort)
    for job in jobs[1:]:  # A slip in the last name should not wait for the first model's hours.
        job.explainer()

    tables: list[StudyTable] = []
    found: list[ModelFindings] = []
    writer = "unlid 0.1.0" if jobs[0].format == 1 else "an earlier unlid"
    notes = [*[_OLD_METHOD.format(writer)] * bool(old), *collection.assumed]
    skipped: dict[tuple[str, str], None] = {}
    skipped_places: set[int] = set()
    for job in jobs:
        progress.step("Loading the model")
        explainer = job.explainer()
        runner = explainer.runner
        classes = class_names(runner, collection)
        shown = [*map(classes.find, several(show))]
        if is_new and not found:  # Another study may have begun while the model loaded.
            home = StudyFolder.find(given, collection)
        taken = [table.shards.folder for table in tables]
        shards = old[len(taken)] if old else resuming.open_shards(home, job, explainer, taken)
        home.claim(shards.folder)
        check_tables(shards.folder, collection)
        if old:  # Shards of two methods are never mixed.
            reasons = resuming.skipped_before(shards)
            problems = {item.key: reasons.get(item.name, _UNTRIED) for item in collection.items}
        else:
            with resuming.fingerprint_kept(shards, job, explainer):
                problems = fill(shards, collection, job, explainer, workers, ray)
        unlabelled = unanswered(runner, shards, collection)
        problems, explained = problems | unlabelled, shards.paths.keys() - unlabelled.keys()
        left = {at: item for at, item in enumerate(collection.items) if item.key not in explained}
        own = [
            (item.name, without_folders(item.problem or problems.get(item.key, _UNTRIED)))
            for item in left.values()
        ]
        if len(own) == len(collection.items):
            raise InputError(f"No item could be explained. The first is {own[0][0]}: {own[0][1]}")
        progress.step("Summing up")
        tables.append(table := StudyTable(collection, shards, classes, left))
        identity = identity_of(runner)
        name = unused_name(identity.name.rpartition("/")[2], [findings.name for findings in found])
        letter = ascii_uppercase[len(found)] * (len(jobs) > 1)
        summed = summarise(table, name, identity, own, shown, bool(swap), task.seed, letter)
        is_kept = not old and collection.medium == "photos"
        with resuming.fingerprint_kept(shards, job, explainer) if is_kept else nullcontext():
            tested = explainer.shortcuts(table, shown)
        found.append(replace(summed, **tested._asdict()))
        skipped |= dict.fromkeys(own)
        skipped_places |= left.keys()
        about = [*model_notes(runner, table), *explainer.notes, *table.notes]
        notes += [f"{name}: {note}" if len(jobs) > 1 else note for note in about]

    result = Study(
        source=collection.name,
        medium=collection.medium,
        count=len(collection.items),
        effort=jobs[0].task.effort,
        seed=task.seed,
        models=tuple(found),
        comparisons=tuple(compare(*a, *b) for a, b in combinations(enumerate(tables), 2)),
        skipped_count=len(skipped_places),
        skipped=tuple(skipped)[:_LISTED_SKIPS],
        notes=tuple(notes),
        reading=tuple(collection.notes),
    )
    result.keep_in(home.path)
    named = files_of(options.labels, checkpoint, *entries(swap))
    result.protect(*collection.inputs, *named, *(f for job in jobs for f in job.files))
    return result


def _photo_size(collection: Collection) -> tuple[int, int] | None:
    """The first photo's. A model of MNIST or CIFAR takes no other, and has no resizing step."""
    for item in collection.items:
        with suppress(InputError):
            return item.photo().size
    return None


def _sample(collection: Collection) -> list[str]:
    """Texts from all over the data set, whatever its order."""
    texts = {item.key: item.content for item in collection.items if not item.problem}
    return [texts[key] for key in heapq.nsmallest(_SAMPLED, texts)] * (collection.medium == "texts")


def _check_folder(folder: Path) -> None:
    if os.path.isfile(folder):  # noqa: PTH113 (a name may be too long for pathlib)
        raise InputError(f"{folder} is a file. Give a folder as `folder`.")
    check_destination(folder / "settings.json")


def _check_medium(
    collection: Collection, options: ModelOptions, swap: object, ends: object
) -> None:
    unfit = {
        "photos": {"swap": swap or None, "tokenizer": options.tokenizer},
        "texts": {
            "preprocess": options.preprocess,
            "size": options.size,
            "mean": options.mean,
            "intensity_range": ends,
        },
    }
    for name, value in unfit[collection.medium].items():
        if value is not None:
            raise InputError(f"`{name}` is not for {collection.medium}. Leave it out.")
