"""One model and the settings that it is studied with, in this process or in a worker."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from unlid.errors import InputError
from unlid.explanation.study.explainer import BatchExplainer, Explained
from unlid.explanation.study.items import Item, Medium
from unlid.explanation.study.texts import TextBatches
from unlid.explanation.task import ExplainTask
from unlid.explanation.text.terms import Topic
from unlid.files.intensity import Range
from unlid.models.classifier import Classifier
from unlid.models.fingerprint import Fingerprint, fingerprint
from unlid.models.loading import as_path, files_of
from unlid.models.tensors import is_torch, tensor_bytes

FORMAT = 3  # Of the shards, and of the method that fills them: each format has its own figures.


def fingerprint_of(task: ExplainTask) -> Fingerprint:
    model, options = None if as_path(task.model) else task.model, task.options
    return fingerprint([model, options.preprocess, options.tokenizer])


def _absolute(given: Any) -> Any:
    is_file = isinstance(given, str | os.PathLike) and files_of(given)
    return str(Path(given).expanduser().absolute()) if is_file else given


@dataclass(frozen=True)
class Job:
    """What a worker needs in order to explain items as the study's own process would."""

    medium: Medium
    task: ExplainTask
    topics: Sequence[Topic]
    given: Fingerprint  # Of what the user passed, taken before unlid ran any of it.
    format: int = FORMAT
    intensity_range: Range | None = None  # As the user gave it. Each item carries its own.
    photo_size: tuple[int, int] | None = None  # For a transform that does not resize.
    sample: Sequence[str] = ()  # Some texts, on which every worker reads the outputs alike.

    def explainer(self) -> BatchExplainer:
        if self.medium == "texts":
            return TextBatches(self.task, self.topics, self.sample)
        from unlid.explanation.study.photos import PhotoBatches  # Which imports torch.

        return PhotoBatches(self.task, self.photo_size)

    @property
    def files(self) -> list[Path]:
        return files_of(self.task.model)

    def portable(self) -> "Job":
        """For a worker, which has another working folder."""
        task, options = self.task, self.task.options
        names = ("checkpoint", "labels", "tokenizer")
        options = replace(options, **{name: _absolute(getattr(options, name)) for name in names})
        return replace(self, task=replace(task, model=_absolute(task.model), options=options))

    def settings(self, runner: Classifier) -> dict[str, Any]:
        """What names a model's folder. Class names and labels are added to the figures later."""
        digest = hashlib.sha256()
        module: Any = runner.source.model
        if is_torch(module, "Module"):
            for value in module.state_dict().values():
                digest.update(tensor_bytes(value) if is_torch(value, "Tensor") else b"")
        else:
            for file in [*self.files, *files_of(self.task.options.checkpoint)]:
                digest.update(file.read_bytes())
        return {
            "format": self.format,
            "medium": self.medium,
            "weights": digest.hexdigest(),
            "head": {"kind": runner.head.kind, "outputs": runner.head.outputs},
            "size": self.task.options.height_and_width,
            "mean_and_std": self.task.options.mean_and_std,
            "effort": self.task.effort,
            "seed": self.task.seed,
            "swap": self.topics,
            **({"intensity_range": self.intensity_range} if self.intensity_range else {}),
        }

    def fingerprint(self, runner: Classifier) -> Fingerprint:
        """All of the model's content. `settings` has the weights of one that unlid loaded."""
        source, options = runner.source, runner.options
        loaded = [source.model, source.tokenizer, options.preprocess]
        if source.frozen:
            small = [file for file in self.files if file.suffix in (".json", ".txt", ".model")]
            loaded = [source.revision, *map(Path.read_bytes, small)]
        if not as_path(self.task.model):
            loaded = []
        found = fingerprint([self.given.digest, loaded, options.grey, options.mean_and_std])
        return Fingerprint(found.digest, found.is_complete and self.given.is_complete)


@dataclass(eq=False)
class Worker:
    """What another process or machine runs: a batch in, a shard out."""

    job: Job
    settings: dict[str, Any]  # As the study's own process found them.

    @cached_property
    def _explainer(self) -> BatchExplainer:
        explainer = self.job.explainer()
        if self.job.settings(explainer.runner) != self.settings:
            raise InputError(
                "A worker loaded other weights than the study did. Give every machine the same "
                "model and the same version of unlid."
            )
        return explainer

    def __call__(self, batch: Sequence[Item]) -> Explained:
        (explained,) = self._explainer.explain([batch])
        return explained
