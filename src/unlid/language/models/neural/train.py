"""From a corpus and the user's settings to a trained network."""

import hashlib
import math
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch

from unlid.errors import InputError, check_choice, whole_number
from unlid.files.destinations import check_destination
from unlid.language.choices import Activation, NetworkKind
from unlid.language.corpus.corpus import Corpus
from unlid.language.models.neural.batches import MOST_VALIDATED, Batches
from unlid.language.models.neural.model import NeuralModel, chosen_device
from unlid.language.models.neural.networks import Network, Shape, build
from unlid.language.models.neural.training import Schedule, fit
from unlid.language.models.record import ModelTraining
from unlid.language.models.texts import encode_held_out
from unlid.language.models.vocabulary import Vocabulary
from unlid.language.threads import ranges
from unlid.language.vectors.formats.reading import load_vectors
from unlid.language.vectors.vectors import Vectors
from unlid.models.pytorch.running import plain_torch

MAX_PARAMETERS = 1_000_000_000
DIM = 256
RATES = {"feedforward": 0.004, "rnn": 0.003, "lstm": 0.008}
DROPOUT = 0.25

_NAMES = {"feedforward": "feed-forward", "rnn": "RNN", "lstm": "LSTM"}
_ENDINGS = {
    "time": "Training stopped at its time limit. More minutes may give a better model.",
    "no gain": "Training stopped early, since the validation perplexity no longer fell.",
}


@dataclass(frozen=True)
class Options:
    """None is the default."""

    dim: int | None = None
    hidden: int | None = None
    activation: Activation | None = None
    tied: bool | None = None
    dropout: float | None = None
    rate: float | None = None
    epochs: int | None = None
    minutes: float | None = None
    vectors: Any = None
    validation: Any = None
    checkpoint: str | os.PathLike[str] | None = None
    device: Any = None


@plain_torch()
def train_network(
    corpus: Corpus, kind: NetworkKind, order: int, options: Options, seed: int, encoding: str | None
) -> NeuralModel:
    vocabulary, places = Vocabulary.of(corpus)
    given = options.vectors
    vectors = given if given is None or isinstance(given, Vectors) else load_vectors(given)
    shape, (schedule, dropout) = (
        _shape(kind, len(vocabulary), order, options, vectors),
        _schedule(kind, options, seed),
    )
    held, files = None, list[Path]()
    if options.validation is not None:
        held, files = encode_held_out(options.validation, vocabulary.encode, encoding)
        held = held[:MOST_VALIDATED]
    inputs = (*corpus.files, *files, *(vectors.inputs if vectors else ()))
    checkpoint = Path(options.checkpoint).expanduser() if options.checkpoint else None
    if checkpoint:
        check_destination(checkpoint, inputs)
    batches, notes = Batches(corpus, places, len(vocabulary), held), [*corpus.notes]
    device = chosen_device(options.device)
    with torch.random.fork_rng([device] * (device.type == "cuda")), torch.enable_grad():
        torch.manual_seed(seed)
        network = build(shape, dropout)
        notes += _start(network, batches, vocabulary, vectors)
        digest = hashlib.sha256(
            repr((shape, dropout, schedule.epochs, schedule.rate, seed)).encode()
        )
        digest.update(batches.validation.tobytes() + network.embeddings.detach().numpy().tobytes())
        for each in ranges(corpus.length, 2**20):
            digest.update(corpus.read(*each).data)
        position = fit(network.to(device), batches, schedule, digest.hexdigest(), checkpoint)
    model = NeuralModel(vocabulary, network, f"{_NAMES[kind]} model of {corpus.name}")
    unused = [
        "kind",
        "words",
        *["context"] * (kind != "feedforward"),
        *["activation"] * (kind != "rnn"),
    ]
    settings = {name: value for name, value in asdict(shape).items() if name not in unused}
    model.inputs, model.training = (
        inputs,
        ModelTraining(
            corpus.name,
            _NAMES[kind],
            corpus.tokens,
            len(vocabulary),
            corpus.total,
            sum(each.numel() for each in network.parameters()),
            settings | asdict(schedule) | {"dropout": dropout, "device": device.type},
            (),
            tuple(position.validations),
            (*notes, *filter(None, [_ENDINGS.get(str(position.ending))])),
        ),
    )
    return model


def _shape(
    kind: NetworkKind, words: int, order: int, options: Options, vectors: Vectors | None
) -> Shape:
    check_choice("activation", options.activation, [None, *get_args(Activation)])
    if options.activation and kind != "rnn":
        raise InputError("`activation` is for the `kind` rnn. Leave it out.")
    dim = whole_number("dim", _or(options.dim, vectors.dim if vectors else DIM), 1, 4096)
    if vectors and vectors.dim != dim:
        raise InputError(f"`vectors` have {vectors.dim} dimensions. Leave `dim` out.")
    hidden = whole_number(
        "hidden",
        _or(options.hidden, dim if options.tied else max(dim, DIM) if vectors else dim),
        1,
        4096,
    )
    if options.tied and hidden != dim:
        raise InputError("`tied` embeddings need `hidden` to equal `dim`.")
    if words * (dim + hidden) > MAX_PARAMETERS:
        raise InputError(
            f"The network would have over {MAX_PARAMETERS:,} parameters. Lower `max_words` or "
            "`dim`."
        )
    tied = _or(options.tied, kind != "feedforward" and hidden == dim)
    return Shape(kind, words, dim, hidden, order - 1, options.activation or "tanh", bool(tied))


def _schedule(kind: NetworkKind, options: Options, seed: int) -> tuple[Schedule, float]:
    epochs = whole_number("epochs", _or(options.epochs, 12), 1, 10_000)
    minutes, rate = _or(options.minutes, 20), _or(options.rate, RATES[kind])
    if not (
        0 < minutes < math.inf
        and 0 < rate < math.inf
        and 0 <= (dropout := _or(options.dropout, DROPOUT)) < 1
    ):
        raise InputError("`minutes` and `rate` must be above 0, and `dropout` from 0 to under 1.")
    return Schedule(epochs, minutes, rate, seed), dropout


def _or(given: Any, default: Any) -> Any:
    return default if given is None else given


@torch.no_grad()
def _start(
    network: Network, batches: Batches, vocabulary: Vocabulary, vectors: Vectors | None
) -> list[str]:
    """The bias starts as the words' frequencies, and the embeddings as the vectors."""
    if network.bias is not None:
        logs = np.log(batches.counts + 1)
        network.bias.copy_(torch.from_numpy(logs - logs.mean()))
    if vectors is None:
        return []
    known = {
        at: row
        for at, word in enumerate(vocabulary.words)
        if (row := vectors.get(word)) is not None
    }
    rows = np.array([*known.values()])
    if len(known) < 2 or not 0 < rows.std(0).sum() < math.inf:
        raise InputError(f"{vectors.name} has no usable vectors for the corpus's words.")
    rows -= rows.mean(0)
    network.embeddings[[*known]] = torch.from_numpy(rows * (0.1 / rows.std()))
    return [f"{len(known):,} of the {len(vocabulary):,} embeddings started from {vectors.name}."]
