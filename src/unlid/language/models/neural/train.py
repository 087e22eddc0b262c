"""From a corpus and the user's settings to a trained network."""

import hashlib
import math
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch

from unlid.errors import InputError, check_choice, checked_int
from unlid.files.destinations import check_destination
from unlid.language.choices import Activation, NetworkKind
from unlid.language.corpus.corpus import Corpus
from unlid.language.models.neural.batches import MAX_VALIDATION_TOKENS, Batches
from unlid.language.models.neural.model import NeuralModel, chosen_device
from unlid.language.models.neural.networks import Network, Shape, build_network
from unlid.language.models.neural.training import Schedule, fit
from unlid.language.models.record import ModelTraining
from unlid.language.models.texts import encode_held_out
from unlid.language.models.vocabulary import Vocabulary
from unlid.language.vectors.formats.reading import load_vectors
from unlid.language.vectors.vectors import Vectors
from unlid.models.pytorch.running import plain_torch
from unlid.threads import block_ranges

MAX_PARAMETERS = 1_000_000_000
DIM = 256
# Initial learning rates. Higher ones converge sooner, until training diverges.
RATES = {"feedforward": 0.004, "rnn": 0.003, "lstm": 0.008}
DROPOUT = 0.25  # More overfits less on a small corpus, and learns more slowly.

_NAMES = {"feedforward": "feed-forward", "rnn": "RNN", "lstm": "LSTM"}
_ENDINGS = {
    "time": "Training stopped at its time limit. More minutes may give a better model.",
    "no gain": "Training stopped early, since the validation perplexity no longer fell.",
}


@dataclass(frozen=True)
class NetworkOptions:
    """The options of `train_language_model` that only networks take. None is the default."""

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
    corpus: Corpus,
    kind: NetworkKind,
    order: int,
    options: NetworkOptions,
    seed: int,
    encoding: str | None,
) -> NeuralModel:
    vocabulary, id_map = Vocabulary.from_corpus(corpus)
    given = options.vectors
    vectors = given if given is None or isinstance(given, Vectors) else load_vectors(given)
    shape = _shape(kind, len(vocabulary), order, options, vectors)
    schedule, dropout = _schedule(kind, options, seed)
    held_out, files = None, list[Path]()
    if options.validation is not None:
        held_out, files = encode_held_out(options.validation, vocabulary.encode, encoding)
        held_out = held_out[:MAX_VALIDATION_TOKENS]
    inputs = (*corpus.files, *files, *(vectors.inputs if vectors else ()))
    checkpoint = Path(options.checkpoint).expanduser() if options.checkpoint else None
    if checkpoint:
        check_destination(checkpoint, inputs)
    batches, notes = Batches(corpus, id_map, len(vocabulary), held_out), [*corpus.notes]
    device = chosen_device(options.device)
    with torch.random.fork_rng([device] * (device.type == "cuda")), torch.enable_grad():
        torch.manual_seed(seed)
        network = build_network(shape, dropout)
        notes += _initialise(network, batches, vocabulary, vectors)
        digest = hashlib.sha256(
            repr((shape, dropout, schedule.epochs, schedule.rate, seed)).encode()
        )
        digest.update(batches.validation.tobytes() + network.embeddings.detach().numpy().tobytes())
        for block in block_ranges(corpus.length, 2**20):
            digest.update(corpus.read(*block).data)
        state = fit(network.to(device), batches, schedule, digest.hexdigest(), checkpoint)
    model = NeuralModel(vocabulary, network, f"{_NAMES[kind]} model of {corpus.name}")
    unused = [
        "kind",
        "words",
        *["context"] * (kind != "feedforward"),
        *["activation"] * (kind != "rnn"),
    ]
    settings = {name: value for name, value in asdict(shape).items() if name not in unused}
    model.inputs = inputs
    model.training = ModelTraining(
        source=corpus.name,
        model=_NAMES[kind],
        tokens=corpus.tokens,
        words=len(vocabulary),
        total=corpus.total,
        parameters=sum(parameter.numel() for parameter in network.parameters()),
        settings=settings | asdict(schedule) | {"dropout": dropout, "device": device.type},
        orders=(),
        validations=tuple(state.validations),
        notes=(*notes, *filter(None, [_ENDINGS.get(str(state.ending))])),
    )
    return model


def _shape(
    kind: NetworkKind, words: int, order: int, options: NetworkOptions, vectors: Vectors | None
) -> Shape:
    check_choice("activation", options.activation, [None, *get_args(Activation)])
    if options.activation and kind != "rnn":
        raise InputError("`activation` is for the `kind` rnn. Leave it out.")
    dim = checked_int("dim", _or_default(options.dim, vectors.dim if vectors else DIM), 1, 4096)
    if vectors and vectors.dim != dim:
        raise InputError(f"`vectors` have {vectors.dim} dimensions. Leave `dim` out.")
    hidden = checked_int(
        "hidden",
        _or_default(options.hidden, dim if options.tied else max(dim, DIM) if vectors else dim),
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
    tied = _or_default(options.tied, kind != "feedforward" and hidden == dim)
    return Shape(kind, words, dim, hidden, order - 1, options.activation or "tanh", bool(tied))


def _schedule(kind: NetworkKind, options: NetworkOptions, seed: int) -> tuple[Schedule, float]:
    epochs = checked_int("epochs", _or_default(options.epochs, 12), 1, 10_000)
    minutes, rate = _or_default(options.minutes, 20), _or_default(options.rate, RATES[kind])
    if not (
        0 < minutes < math.inf
        and 0 < rate < math.inf
        and 0 <= (dropout := _or_default(options.dropout, DROPOUT)) < 1
    ):
        raise InputError("`minutes` and `rate` must be above 0, and `dropout` from 0 to under 1.")
    return Schedule(epochs, minutes, rate, seed), dropout


def _or_default(given: Any, default: Any) -> Any:
    return default if given is None else given


@torch.no_grad()
def _initialise(
    network: Network, batches: Batches, vocabulary: Vocabulary, vectors: Vectors | None
) -> list[str]:
    """Initialise the output bias to the log unigram counts, and the embeddings to `vectors`."""
    if network.bias is not None:
        log_counts = np.log(batches.counts + 1)
        network.bias.copy_(torch.from_numpy(log_counts - log_counts.mean()))
    if vectors is None:
        return []
    known = {
        word_id: row
        for word_id, word in enumerate(vocabulary.words)
        if (row := vectors.get(word)) is not None
    }
    rows = np.array([*known.values()])
    if len(known) < 2 or not 0 < rows.std(0).sum() < math.inf:
        raise InputError(f"{vectors.name} has no usable vectors for the corpus's words.")
    rows -= rows.mean(0)
    network.embeddings[[*known]] = torch.from_numpy(rows * (0.1 / rows.std()))
    return [f"{len(known):,} of the {len(vocabulary):,} embeddings started from {vectors.name}."]
