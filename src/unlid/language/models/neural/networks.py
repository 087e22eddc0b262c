"""The networks. Each maps time × batch token ids and a state to hidden vectors and a new state."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from unlid.language.choices import Activation, NetworkKind
from unlid.language.models.vocabulary import END


@dataclass(frozen=True)
class Shape:
    """A network's architecture. Its `repr` is part of a checkpoint's signature.

    Attributes:
        kind: Feed-forward, RNN or LSTM.
        words: The vocabulary size.
        dim: The embedding dimension.
        hidden: The hidden size.
        context: The number of previous words that a feed-forward network reads.
        activation: An RNN's nonlinearity.
        tied: Whether the input and output embeddings are the same weights.
    """

    kind: NetworkKind
    words: int
    dim: int
    hidden: int
    context: int
    activation: Activation
    tied: bool


class Network(nn.Module):
    def __init__(self, shape: Shape, dropout: float = 0.0) -> None:
        super().__init__()
        self.shape, self.dropout = shape, dropout
        self.embeddings = nn.Parameter(torch.empty(shape.words, shape.dim).uniform_(-0.1, 0.1))
        self.untied = None
        if not shape.tied:
            self.untied = nn.Parameter(torch.empty(shape.words, shape.hidden).uniform_(-0.1, 0.1))
        self.bias = None if shape.kind == "feedforward" else nn.Parameter(torch.zeros(shape.words))

    @property
    def outputs(self) -> Tensor:
        return self.embeddings if self.untied is None else self.untied

    def logits(self, hidden: Tensor) -> Tensor:
        return nn.functional.linear(hidden, self.outputs, self.bias)

    def initial_state(self, batch: int) -> Tensor:
        raise NotImplementedError

    def _embedded(self, ids: Tensor) -> Tensor:
        return self._apply_dropout(nn.functional.embedding(ids, self.embeddings))

    def _apply_dropout(self, values: Tensor) -> Tensor:
        """Variational dropout: one mask for all the time steps of a sequence."""
        if not (self.training and self.dropout):
            return values
        return values * nn.functional.dropout(torch.ones_like(values[0]), self.dropout)


class FeedForward(Network):
    """Bengio et al.'s network: tanh(W x + b), where x concatenates the last words' embeddings."""

    def __init__(self, shape: Shape, dropout: float = 0.0) -> None:
        super().__init__(shape, dropout)
        self.layer = nn.Linear(shape.context * shape.dim, shape.hidden)

    def initial_state(self, batch: int) -> Tensor:
        return torch.full((self.shape.context - 1, batch), END, device=self.embeddings.device)

    def forward(self, ids: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        history = torch.cat([state, ids])
        embedded = self._embedded(history)
        windows = torch.cat(
            [embedded[shift : shift + len(ids)] for shift in range(self.shape.context)], 2
        )
        return self._apply_dropout(self.layer(windows).tanh()), history[len(ids) :]


class Recurrent(Network):
    """An Elman network: h becomes g(W h + U x + b), from h = 0."""

    def __init__(self, shape: Shape, dropout: float = 0.0) -> None:
        super().__init__(shape, dropout)
        self.layer = nn.Linear(shape.dim, shape.hidden)
        self.recurrence = nn.Parameter(
            nn.init.orthogonal_(torch.empty(shape.hidden, shape.hidden), 0.5)
        )

    def initial_state(self, batch: int) -> Tensor:
        return self.embeddings.new_zeros(batch, self.shape.hidden)

    def forward(self, ids: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        activation, weights, states = getattr(torch, self.shape.activation), self.recurrence.T, []
        for step in self.layer(self._embedded(ids)):
            states.append(state := activation(torch.addmm(step, state, weights)))
        return self._apply_dropout(torch.stack(states)), state


class Lstm(Network):
    def __init__(self, shape: Shape, dropout: float = 0.0) -> None:
        super().__init__(shape, dropout)
        self.layer = nn.LSTM(shape.dim, shape.hidden)

    def initial_state(self, batch: int) -> Tensor:
        return self.embeddings.new_zeros(2, 1, batch, self.shape.hidden)

    def forward(self, ids: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        hidden, last = self.layer(self._embedded(ids), tuple(state))
        return self._apply_dropout(hidden), torch.stack(last)


def build_network(shape: Shape, dropout: float = 0.0) -> Network:
    return {"feedforward": FeedForward, "rnn": Recurrent, "lstm": Lstm}[shape.kind](shape, dropout)
