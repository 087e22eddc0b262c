"""A trained network as a language model."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from unlid.estimates import Floats
from unlid.files.arrays import Arrays
from unlid.files.saved import from_plain
from unlid.language.corpus.splitting import Ids
from unlid.language.models.base import Follower
from unlid.language.models.neural.networks import Network, Shape, build
from unlid.language.models.saving import check_model_path, write_model
from unlid.language.models.vocabulary import END, Vocabulary
from unlid.language.models.word_model import WordModel
from unlid.language.vectors.vectors import Vectors
from unlid.models.options import ModelOptions
from unlid.models.pytorch.running import best_device, plain_torch

_LOGITS = 2**21  # At a time, so that they stay in the cache.
_STEPS = 2048


class NeuralModel(WordModel):
    """It reads a text as one stream, so a line's words bear on the next line."""

    def __init__(self, vocabulary: Vocabulary, network: Network, name: str) -> None:
        super().__init__(vocabulary, name)
        self.network = network.eval().requires_grad_(False)

    @classmethod
    def restored(
        cls, vocabulary: Vocabulary, shape: object, weights: Arrays, device: Any
    ) -> "NeuralModel":
        with torch.device("meta"):  # So that a damaged shape asks for no memory.
            network = build(from_plain(shape, Shape))
        network.load_state_dict(
            {name: torch.tensor(each) for name, each in weights.items()}, assign=True
        )
        if network.shape.words != len(vocabulary):
            raise ValueError("its words do not fit its weights")
        return cls(vocabulary, network.to(chosen_device(device)), "")

    def log_probabilities(self, ids: Ids) -> Floats:
        return np.asarray(along(self.network, self._column(ids))[:, 0].double().cpu())

    def follow(self, ids: Sequence[int]) -> Follower:
        column, state = self._column(ids), self.network.start(1)
        while True:
            hidden, state = self.network(column, state)
            logits = self.network.logits(hidden[-1, 0]).cpu().double()
            column = column.new_tensor([[(yield logits.log_softmax(0).numpy())]])

    def vectors(self) -> Vectors:
        matrix = self.network.embeddings.cpu().numpy().copy()
        return Vectors(self.words, matrix, name=self.name, inputs=self.inputs)

    def save(self, path: str | os.PathLike[str]) -> Path:
        path = Path(path).expanduser()
        check_model_path(path, False, self.inputs)
        weights = {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}
        write_model(path, self, weights, network=asdict(self.network.shape))
        return path

    def _column(self, ids: Sequence[int] | Ids) -> Tensor:
        stream = np.concatenate([[END], ids]).astype(np.int64)
        return torch.from_numpy(stream)[:, None].to(self.network.embeddings.device)


def chosen_device(device: Any) -> torch.device:
    return ModelOptions(device=device).torch_device or best_device(torch.device("cpu"))


@plain_torch()
@torch.no_grad()
def along(network: Network, ids: Tensor) -> Tensor:
    """The log-probability of each of time × batch tokens but the first."""
    found, state = torch.empty_like(ids[1:], dtype=torch.float32), network.start(ids.shape[1])
    steps, rows = max(1, _STEPS // ids.shape[1]), max(32, _LOGITS // network.shape.words)
    for at in range(0, len(found), steps):
        hidden, state = network(ids[:-1][at : at + steps], state)
        pairs = zip(
            hidden.flatten(0, 1).split(rows),
            ids[1:][at : at + steps].flatten().split(rows),
            strict=True,
        )
        own = [network.logits(a).log_softmax(1).gather(1, b[:, None]) for a, b in pairs]
        found[at : at + steps] = torch.cat(own).view(hidden.shape[:2])
    return found
