"""Which stored shards a study may go on with: only those of the same model and the same method."""

import csv
import hashlib
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
from scipy.special import logit

from unlid.errors import InputError
from unlid.explanation.study.explainer import BatchExplainer
from unlid.explanation.study.folders import StudyFolder
from unlid.explanation.study.items import Item
from unlid.explanation.study.job import FORMAT, Job, fingerprint_of
from unlid.explanation.study.shards import Shards
from unlid.explanation.task import Effort
from unlid.files.atomic import write_atomically
from unlid.files.saved import read_json, to_json

_RECHECKED = 12  # Items, where the fingerprint covers all of the model. Otherwise, every one.
_FINGERPRINTS = "fingerprints.txt"


def open_shards(
    folder: StudyFolder, job: Job, explainer: BatchExplainer, taken: Collection[Path] = ()
) -> Shards:
    """Those that this model made of these items with these settings, or else new ones."""
    settings = to_json(job.settings(explainer.runner))
    shards, stem, others = _find(folder, job, explainer, settings, taken)
    if shards is None:
        places = (folder.path / (stem + f"-{number}" * (number > 1)) for number in count(1))
        shards = Shards(next(place for place in places if place not in others), job.medium)
        write_atomically(shards.folder / "settings.json", settings)
    _record_fingerprint(shards, job, explainer)
    return shards


@contextmanager
def fingerprint_kept(shards: Shards, job: Job, explainer: BatchExplainer) -> Iterator[None]:
    """Around running a model: one that counts or caches its calls is still the same model."""
    try:
        yield
    finally:
        with suppress(InputError):  # A full disk has its own message.
            _record_fingerprint(shards, replace(job, given=fingerprint_of(job.task)), explainer)


def _record_fingerprint(shards: Shards, job: Job, explainer: BatchExplainer) -> None:
    known, digest = _fingerprints(shards.folder), job.fingerprint(explainer.runner).digest
    if digest not in known:
        lines = "".join(f"{line}\n" for line in [*known * bool(shards.paths), digest])
        write_atomically(shards.folder / _FINGERPRINTS, lines.encode())


def finished_earlier(
    folder: StudyFolder, jobs: Sequence[Job], effort: Effort | None
) -> tuple[list[Job], list[Shards]]:
    """The jobs and shards of an earlier format's study, if it is whole and the latest there is.

    Otherwise the jobs as they are, and no shards. `effort` is as the user gave it.
    """
    stored = {_format(shards.parent) for shards in folder.path.glob("*/shards")}
    if not stored & {*range(1, FORMAT)}:
        return [*jobs], []
    for version in sorted(stored & {*range(1, FORMAT + 1)}, reverse=True):
        own = [replace(job, format=version) for job in jobs]
        if version == 1:  # Whose default effort was another.
            own = [replace(job, task=replace(job.task, effort=effort or "normal")) for job in own]
        if shards := _finished(folder, own):
            return own, shards * (version < FORMAT)
    return [*jobs], []


def _format(place: Path) -> int:
    """0 if it cannot be read."""
    with suppress(InputError, KeyError, TypeError, ValueError):
        return int(read_json(place / "settings.json")["format"])
    return 0


def _finished(folder: StudyFolder, jobs: Sequence[Job]) -> list[Shards]:
    """Each model's shards, if every item is stored, or listed as skipped, for all of them."""
    found: list[Shards] = []
    for job in jobs:
        explainer, taken = job.explainer(), [shards.folder for shards in found]
        shards, *_ = _find(folder, job, explainer, to_json(job.settings(explainer.runner)), taken)
        if shards is None:
            return []
        missing = {item.name for item in folder.collection.items if item.key not in shards.paths}
        if missing - skipped_before(shards).keys():
            return []
        found.append(shards)
    return found


def skipped_before(shards: Shards) -> dict[str, str]:
    """The reasons that the last finished run gave, by the items' names."""
    if not (path := shards.folder / "skipped.csv").exists():
        return {}
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return {row[0]: row[-1] for row in csv.reader(file) if row}


def _find(
    folder: StudyFolder,
    job: Job,
    explainer: BatchExplainer,
    settings: bytes,
    taken: Collection[Path],
) -> tuple[Shards | None, str, list[Path]]:
    """The model's own shards if any, the stem of their folder's name, and others' folders."""
    source, digest = explainer.runner.source, hashlib.sha256(settings).hexdigest()[:8]
    name = re.sub(r"[^\w.]+", "-", source.name.rpartition("/")[2]).strip("-.")
    stem, content = f"{name[:48] or 'model'}-{digest}", job.fingerprint(explainer.runner)
    stored = sorted(folder.path.glob(f"{stem}*"))
    if hasattr(source.model, "name_or_path"):  # 0.1.0 could not name one from a path such as "a/".
        stored += sorted(folder.path.glob(f"model-{digest}*"))
    others = [place for place in stored if place in taken or not folder.may_use(place)]
    for place in (place for place in stored if place not in others):
        shards, known = Shards(place, job.medium), _fingerprints(place)
        items = [item for item in folder.collection.items if item.key in shards.paths]
        if source.frozen or (known and content.is_complete):
            items = items[:: 1 + len(items) // _RECHECKED]
        # Two models may agree on whole inputs, and differ once parts are taken away.
        perturbed = [] if source.frozen or job.format < FORMAT else items[:1]
        if (
            (content.digest in known or not known)
            and _repeats(explainer, shards, items)
            and all(explainer.repeats_removal(item, shards) for item in perturbed)
        ):
            return shards, stem, others
        others += [place] * bool(shards.paths)
    return None, stem, others


def _fingerprints(place: Path) -> list[str]:
    return (place / _FINGERPRINTS).read_text().split() if (place / _FINGERPRINTS).exists() else []


def _repeats(explainer: BatchExplainer, shards: Shards, items: Sequence[Item]) -> bool:
    """A model behind a file or a server shows that it changed only by its answers."""
    stored = shards.table([item.key for item in items], ["answer", "probability"]).to_pylist()
    for item, row in zip(items, stored, strict=True):
        now = np.exp(explainer.predict(item))[row["answer"] :][:1].sum()
        if np.ptp(logit([now, row["probability"]]).clip(-10, 10)) > 0.01:
            return False
    return bool(items)
