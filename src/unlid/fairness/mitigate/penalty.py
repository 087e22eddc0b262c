"""The regulariser as a PyTorch loss."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from unlid.errors import InputError
from unlid.fairness.mitigate.criteria import STRATA, criterion_named
from unlid.fairness.mitigate.regulariser import SHARPNESSES


class FairnessPenalty(nn.Module):
    """Add it to a binary classifier's loss. It is the penalty of `FairLogisticRegression`.

    The rates come from one batch, so a batch needs some dozens of each group.
    """

    def __init__(
        self,
        criterion: str = "demographic_parity",
        strength: float = 1.0,
        sharpness: float = SHARPNESSES[-1],
    ) -> None:
        super().__init__()
        self.criterion, self.strength, self.sharpness = (
            criterion_named(criterion),
            strength,
            sharpness,
        )

    def forward(self, logits: Tensor, groups: Any, outcomes: Any = None) -> Tensor:
        """One logit, group and outcome (0 or 1) for each row. Two logits are two classes."""
        if not isinstance(groups, Tensor):
            groups = torch.from_numpy(np.unique(np.asarray(groups, str), return_inverse=True)[1])
        if outcomes is not None and not isinstance(outcomes, Tensor):
            outcomes = torch.tensor(np.asarray(outcomes, float))
        if logits.ndim == 2 and logits.shape[1] == 2:
            logits = logits[:, 1] - logits[:, 0]
        if (
            not logits.numel()
            == groups.numel()
            == (groups if outcomes is None else outcomes).numel()
        ):
            raise InputError("Give one logit, one group and one outcome for each row.")
        soft = (self.sharpness * logits.flatten()).sigmoid()
        # Codes and flags go to the device, since MPS has no float64.
        groups = groups.flatten().unique(return_inverse=True)[1].to(soft.device)
        total = 0 * soft.sum()
        for outcome in STRATA[self.criterion]:
            counted = torch.ones_like(groups, dtype=torch.bool)
            if outcome is not None:
                if outcomes is None:
                    raise InputError(f"{self.criterion} needs the outcomes.")
                counted = (outcomes.flatten() == outcome).to(soft.device)
            _, places, sizes = groups[counted].unique(return_inverse=True, return_counts=True)
            if len(sizes) > 1:
                rates = soft.new_zeros(len(sizes)).index_add(0, places, soft[counted]) / sizes
                total = total + 2 * rates.var()  # The mean squared difference of two of them.
        return self.strength * total
