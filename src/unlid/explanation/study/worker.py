"""What another process or machine runs: a batch in, a shard out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from unlid.errors import InputError
from unlid.explanation.study.explainer import Explained, Explainer
from unlid.explanation.study.items import Item
from unlid.explanation.study.job import Job


@dataclass(eq=False)
class Worker:
    job: Job
    settings: dict[str, Any]  # As the study's own process found them.

    @cached_property
    def _explainer(self) -> Explainer:
        explainer = self.job.explainer()
        if self.job.settings(explainer) != self.settings:
            raise InputError(
                "A worker loaded other weights than the study did. Give every machine the same "
                "model and the same version of unlid."
            )
        return explainer

    def __call__(self, batch: Sequence[Item]) -> Explained:
        (explained,) = self._explainer.explain([batch])
        return explained
