"""Checkpoints, from which training resumes exactly."""

from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from unlid.errors import InputError, wrap_errors
from unlid.files.arrays import open_arrays, write_arrays
from unlid.files.saved import from_builtins
from unlid.language.models.neural.networks import Network
from unlid.language.models.record import ValidationScore

KIND, FORMAT = "training-checkpoint", 1


@dataclass
class TrainingState:
    """How far training has come.

    Attributes:
        signature: A digest of the corpus and the settings, which a resumed run must match.
        step: The number of updates so far.
        seconds: The training time so far.
        validations: The validation perplexities so far.
        ending: Why training stopped, or None while it runs.
    """

    signature: str
    step: int = 0
    seconds: float = 0
    validations: list[ValidationScore] = field(default_factory=list)
    ending: str | None = None


@dataclass(eq=False)
class TrainingRun:
    """A training run.

    Attributes:
        position: Its progress.
        network: The network, with its current weights.
        optimiser: The optimiser, with its moments.
        state: The recurrent state that is carried from batch to batch.
        best: The weights with the lowest validation perplexity.
    """

    position: TrainingState
    network: Network
    optimiser: torch.optim.Optimizer
    state: Tensor
    best: dict[str, Tensor]

    def save(self, path: Path) -> None:
        groups = {
            "weights": self.network.state_dict(),
            "best": self.best,
            "own": {"state": self.state},
        }
        groups |= {
            str(index): moments for index, moments in self.optimiser.state_dict()["state"].items()
        }
        arrays = {
            f"{group}/{name}": tensor.detach().cpu().numpy()
            for group, tensors in groups.items()
            for name, tensor in tensors.items()
        }
        write_arrays(path, KIND, FORMAT, self.position, arrays)

    def restore(self, path: Path) -> None:
        metadata, arrays = open_arrays(path, KIND, FORMAT)
        with wrap_errors(f"{path} is damaged", "Delete it to start afresh."):
            position = from_builtins(metadata, TrainingState)
            if position.signature != self.position.signature:
                raise InputError(
                    f"{path} is of a training with another corpus or other settings. Give those "
                    "to go on with it, or delete it to start afresh."
                )
            groups: dict[str, dict[str, Tensor]] = {"best": {}}
            for key, array in arrays.items():
                group, _, name = key.partition("/")
                groups.setdefault(group, {})[name] = torch.tensor(array)
            self.network.load_state_dict(groups["weights"])
            moments = {int(index): tensors for index, tensors in groups.items() if index.isdigit()}
            self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
            self.position, self.best = position, groups["best"]
            self.state = groups["own"]["state"].to(self.state.device)
