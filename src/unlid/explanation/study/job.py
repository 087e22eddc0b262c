"""One model and the settings that it is studied with, and where their results are kept."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import logit
from torch import nn

from unlid.explanation.image import explain as for_images
from unlid.explanation.study.explainer import Explainer
from unlid.explanation.study.folders import StudyFolder
from unlid.explanation.study.items import Item, Medium
from unlid.explanation.study.photos import PhotoExplainer
from unlid.explanation.study.shards import Shards
from unlid.explanation.study.texts import TextExplainer
from unlid.explanation.task import Effort, files_of
from unlid.explanation.text import explain as for_text
from unlid.explanation.text.terms import Topic
from unlid.files.atomic import write_atomically
from unlid.files.saved import to_json
from unlid.models.loading import load_image_classifier
from unlid.models.options import ModelOptions
from unlid.models.text.loading import load_text_model

FORMAT = 1  # Of the shards, and of the method that fills them.

_RECHECKED = 12


@dataclass(frozen=True)
class Job:
    medium: Medium
    model: Any
    options: ModelOptions
    effort: Effort
    seed: int
    topics: Sequence[Topic]

    def explainer(self) -> Explainer:
        if self.medium == "photos":
            model = for_images.DEFAULT_MODEL if self.model is None else self.model
            classifier = load_image_classifier(model, self.options)
            return PhotoExplainer(classifier, self.effort, self.seed)
        model = for_text.DEFAULT_MODEL if self.model is None else self.model
        return TextExplainer(*load_text_model(model, self.options), self.effort, self.topics)

    @property
    def files(self) -> list[Path]:
        return files_of(
            re.sub(r"(?<=\.py):\w+$", "", self.model) if isinstance(self.model, str) else self.model
        )

    def portable(self) -> "Job":
        """For a worker, which has another working folder."""
        if not (self.files and isinstance(self.model, str | os.PathLike)):
            return self
        return replace(self, model=str(Path(self.model).expanduser().absolute()))

    def settings(self, explainer: Explainer) -> dict[str, Any]:
        """All that the stored figures depend on. Class names and labels are added afterwards."""
        verdict, options = explainer.verdict, self.options
        digest = hashlib.sha256()
        if isinstance(module := verdict.source.model, nn.Module):
            for each in module.state_dict().values():
                if isinstance(each, torch.Tensor):
                    plain = each.dequantize() if each.is_quantized else each.detach()
                    digest.update(plain.cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
        else:
            for file in self.files:
                digest.update(file.read_bytes())
        return {
            "format": FORMAT,
            "medium": self.medium,
            "weights": digest.hexdigest(),
            "head": verdict.head,
            "size": options.height_and_width,
            "mean_and_std": options.mean_and_std,
            "effort": self.effort,
            "seed": self.seed,
            "swap": self.topics,
        }


def open_shards(folder: StudyFolder, job: Job, explainer: Explainer) -> Shards:
    """Those that this model made of these items with these settings, or else new ones."""
    settings, source = to_json(job.settings(explainer)), explainer.verdict.source
    name = re.sub(r"[^\w.]+", "-", source.name.rpartition("/")[2]).strip("-.")
    digest = hashlib.sha256(settings).hexdigest()[:8]
    stem = f"{name[:48] or 'model'}-{digest}"
    stored = sorted(folder.path.glob(f"{stem}*"))
    if hasattr(source.model, "name_or_path"):  # 0.1.0 could not name one from a path such as "a/".
        stored += sorted(folder.path.glob(f"model-{digest}*"))
    others = [place for place in stored if not folder.may_use(place)]
    for place in filter(folder.may_use, stored):
        shards = Shards(place, job.medium)
        if _are_its_own(shards, explainer, folder.collection.items):
            break
        others += [place] * bool(shards.paths)
    else:
        places = (folder.path / (stem + f"-{number}" * (number > 1)) for number in count(1))
        shards = Shards(next(place for place in places if place not in others), job.medium)
        write_atomically(shards.folder / "settings.json", settings)
    folder.claim(shards.folder)
    return shards


def _are_its_own(shards: Shards, explainer: Explainer, items: Sequence[Item]) -> bool:
    """A function, a tokenizer or a transform shows that it changed only by its answers."""
    known = [each for each in items if each.key in shards.paths]
    sample = known[:: 1 + len(known) // _RECHECKED]
    stored = shards.table([each.key for each in sample], ["answer", "probability"]).to_pylist()
    for item, row in zip(sample, stored, strict=True):
        now = np.exp(explainer.predict(item))[row["answer"] :][:1].sum()
        if np.ptp(logit([now, row["probability"]]).clip(-10, 10)) > 0.01:
            return False
    return bool(sample)
