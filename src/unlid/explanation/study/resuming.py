"""Which stored shards a study may go on with: only those of the same model and the same method."""

import csv
import hashlib
import re
from collections.abc import Collection, Sequence
from itertools import count
from pathlib import Path

import numpy as np
from scipy.special import logit

from unlid.explanation.study.explainer import BatchExplainer
from unlid.explanation.study.folders import StudyFolder
from unlid.explanation.study.items import Item
from unlid.explanation.study.job import Job
from unlid.explanation.study.shards import Shards
from unlid.files.atomic import write_atomically
from unlid.files.saved import to_json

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
    record_fingerprint(shards, job, explainer)
    return shards


def record_fingerprint(shards: Shards, job: Job, explainer: BatchExplainer) -> None:
    """Before and after a run: a model that counts or caches its calls is still the same model."""
    known, digest = _fingerprints(shards.folder), job.fingerprint(explainer.runner).digest
    if digest not in known:
        lines = "".join(f"{line}\n" for line in [*known * bool(shards.paths), digest])
        write_atomically(shards.folder / _FINGERPRINTS, lines.encode())


def finished_in_format_1(folder: StudyFolder, jobs: Sequence[Job]) -> list[Shards]:
    """Each model's shards, if 0.1.0 stored, or listed as skipped, every item for all of them."""
    if all((table.parent / _FINGERPRINTS).exists() for table in folder.path.glob("*/shards")):
        return []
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
        perturbed = [] if source.frozen or job.format == 1 else items[:1]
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
