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
from unlid.files.saved import from_builtins
from unlid.language.corpus.splitting import Ids
from unlid.language.models.base import Decoder
from unlid.language.models.neural.networks import Network, Shape, build_network
from unlid.language.models.saving import check_model_path, write_model
from unlid.language.models.vocabulary import END, Vocabulary
from unlid.language.models.word_model import WordModel
from unlid.language.vectors.vectors import Vectors
from unlid.models.options import ModelOptions
from unlid.models.pytorch.running import best_device, plain_torch

_LOGITS_PER_CHUNK = 2**21  # More make larger matrix products, but fall out of the CPU cache.
_TOKENS_PER_PASS = 2048  # In one forward pass when scoring. More take more memory.


class NeuralModel(WordModel):
    """A neural language model. It reads a text as one stream, so context crosses line ends.

    Attributes:
        network: The PyTorch module.
    """

    def __init__(self, vocabulary: Vocabulary, network: Network, name: str) -> None:
        super().__init__(vocabulary, name)
        self.network = network.eval().requires_grad_(False)

    @classmethod
    def from_weights(
        cls, vocabulary: Vocabulary, shape: object, weights: Arrays, device: Any
    ) -> "NeuralModel":
        with torch.device("meta"):  # So that a damaged shape allocates nothing.
            network = build_network(from_builtins(shape, Shape))
        network.load_state_dict(
            {name: torch.tensor(array) for name, array in weights.items()}, assign=True
        )
        if network.shape.words != len(vocabulary):
            raise ValueError("its words do not fit its weights")
        return cls(vocabulary, network.to(chosen_device(device)), "")

    def log_probabilities(self, ids: Ids) -> Floats:
        return np.asarray(sequence_log_probs(self.network, self._column(ids))[:, 0].cpu().double())

    def start_decoding(self, ids: Sequence[int]) -> Decoder:
        column, state = self._column(ids), self.network.initial_state(1)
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
def sequence_log_probs(network: Network, ids: Tensor) -> Tensor:
    """The log-probability of every token but the first, for `ids` of time × batch."""
    log_probs = torch.empty_like(ids[1:], dtype=torch.float32)
    state = network.initial_state(ids.shape[1])
    steps = max(1, _TOKENS_PER_PASS // ids.shape[1])
    rows = max(32, _LOGITS_PER_CHUNK // network.shape.words)
    for start in range(0, len(log_probs), steps):
        hidden, state = network(ids[:-1][start : start + steps], state)
        pairs = zip(
            hidden.flatten(0, 1).split(rows),
            ids[1:][start : start + steps].flatten().split(rows),
            strict=True,
        )
        chunks = [
            network.logits(states).log_softmax(1).gather(1, targets[:, None])
            for states, targets in pairs
        ]
        log_probs[start : start + steps] = torch.cat(chunks).view(hidden.shape[:2])
    return log_probs
