"""What is being explained: one class, or one class against another."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from unlid.errors import InputError
from unlid.estimates import Flags, Floats
from unlid.explanation.core.engine import Engines
from unlid.models.labels import Labels


@dataclass(frozen=True)
class ClassTarget:
    target: int
    against: int | None = None
    multi_label: bool = False

    @classmethod
    def asked(
        cls,
        labels: Labels,
        original: Floats,
        target: str | int | None,
        against: str | int | None,
        multi_label: bool,
    ) -> "ClassTarget":
        index = int(original.argmax()) if target is None else labels.find(target)
        rival = None if against is None else labels.find(against)
        if rival == index:
            raise InputError(
                f"{labels[index]} is the class being explained. Give another class as `against`."
            )
        return cls(index, rival, multi_label)

    def differentiable_log_odds(self, log_probabilities: Tensor) -> Tensor:
        """Of the target, against the rival or else against everything that is not the target.

        A sure model's probability barely moves when evidence goes. Its log-odds still do.
        """
        own = log_probabilities[..., self.target]
        if self.against is not None:
            return own - log_probabilities[..., self.against]
        return own - (-own.clamp(max=-1e-300).expm1()).log()

    def log_odds(self, log_probabilities: Floats) -> Floats:
        return self.differentiable_log_odds(torch.from_numpy(log_probabilities)).numpy()

    def is_said(self, log_probabilities: Floats) -> Flags:
        """Whether the model's answer is the target, or for a multi-label head includes it."""
        own = log_probabilities[..., self.target]
        return np.asarray(own >= (np.log(0.5) if self.multi_label else log_probabilities.max(-1)))

    def influence(self, engines: Engines) -> Floats:
        """The mean of what each feature adds to the log-odds when it comes last and when first.

        Taking one feature away shows nothing where others repeat its evidence. Keeping it does.
        """
        removing, keeping = engines.removing, engines.keeping
        return self.worth(
            removing.original, removing.without_each(), keeping.each_alone(), keeping.with_none()
        )

    def worth(self, original: Floats, without: Floats, alone: Floats, nothing: Floats) -> Floats:
        """`influence`, from log-probabilities that are already known."""
        last = self.log_odds(original) - self.log_odds(without)
        first = self.log_odds(alone) - self.log_odds(nothing)
        return (last + first) / 2

    def flips(self, before: Floats, after: Floats) -> bool:
        """Whether the answer is another one."""
        if self.multi_label:
            return bool(self.is_said(after) != self.is_said(before))
        return bool(after.argmax() != before.argmax())
