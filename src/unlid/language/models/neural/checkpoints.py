"""All that a training needs in order to go on."""

from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from unlid.errors import InputError, blamed_on
from unlid.files.arrays import open_arrays, write_arrays
from unlid.files.saved import from_plain
from unlid.language.models.neural.networks import Network
from unlid.language.models.record import Validation

KIND, FORMAT = "training-checkpoint", 1


@dataclass
class Position:
    signature: str  # Of the corpus and the settings.
    step: int = 0
    seconds: float = 0
    validations: list[Validation] = field(default_factory=list)
    ending: str | None = None  # Why training stopped.


@dataclass(eq=False)
class Run:
    position: Position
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
        groups |= {str(at): each for at, each in self.optimiser.state_dict()["state"].items()}
        arrays = {
            f"{group}/{name}": each.detach().cpu().numpy()
            for group, tensors in groups.items()
            for name, each in tensors.items()
        }
        write_arrays(path, KIND, FORMAT, self.position, arrays)

    def restore(self, path: Path) -> None:
        about, arrays = open_arrays(path, KIND, FORMAT)
        with blamed_on(f"{path} is damaged", "Delete it to start afresh."):
            position = from_plain(about, Position)
            if position.signature != self.position.signature:
                raise InputError(
                    f"{path} is of a training with another corpus or other settings. Give those "
                    "to go on with it, or delete it to start afresh."
                )
            groups: dict[str, dict[str, Tensor]] = {"best": {}}
            for key, each in arrays.items():
                group, _, name = key.partition("/")
                groups.setdefault(group, {})[name] = torch.tensor(each)
            self.network.load_state_dict(groups["weights"])
            moments = {int(at): each for at, each in groups.items() if at.isdigit()}
            self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
            self.position, self.best = position, groups["best"]
            self.state = groups["own"]["state"].to(self.state.device)
