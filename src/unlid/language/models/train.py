"""`unlid.train_language_model`."""

import os
from pathlib import Path
from typing import Any, get_args

from unlid.errors import InputError, check_choice, checked_int, checked_seed
from unlid.files.destinations import check_destination
from unlid.language.choices import Activation, ModelKind, Tokens
from unlid.language.corpus.corpus import open_corpus
from unlid.language.models.model import LanguageModel
from unlid.language.models.ngram.estimation import estimate_kneser_ney
from unlid.language.models.ngram.trie import MAX_ORDER
from unlid.threads import thread_count

# The default. A larger vocabulary has fewer <unk> and a slower softmax.
_NETWORK_VOCAB_SIZE = 50_000


def train_language_model(
    corpus: Any,
    kind: ModelKind = "ngram",
    *,
    order: int | None = None,
    min_count: int = 1,
    max_words: int | None = None,
    tokens: Tokens | None = None,
    encoding: str | None = None,
    dim: int | None = None,
    hidden: int | None = None,
    activation: Activation | None = None,
    tied: bool | None = None,
    dropout: float | None = None,
    rate: float | None = None,
    epochs: int | None = None,
    minutes: float | None = None,
    vectors: Any = None,
    validation: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
    device: Any = None,
    seed: int = 0,
) -> LanguageModel:
    """Train a language model on a corpus, whose lines are its sentences or paragraphs.

    Args:
        corpus: As for `train_vectors`, and so are `tokens` and `encoding`. Punctuation is kept.
        kind: Kneser-Ney n-grams, Bengio's feed-forward network, a simple RNN, or an LSTM.
        order: The n of an n-gram or feed-forward model, whose context is n − 1 words. Default: 5.
        min_count: Words that occur less often become <unk>.
        max_words: The largest vocabulary size. For a network the default is 50,000.

    For a network:
        dim: The embedding dimension. The default is 256, or that of the `vectors`.
        hidden: The hidden size. The default is `dim`, or at least 256 with untied `vectors`.
        activation: An RNN's nonlinearity. The default is tanh.
        tied: Tie the input and output embeddings. The default for an RNN or an LSTM.
        dropout: The dropout rate on the embeddings and the hidden layer. The default is 0.25.
        rate: The initial learning rate, which decays linearly to 0.
        epochs: The most epochs to train for. The default is 12.
        minutes: The time limit. The default is 20.
        vectors: Pretrained word vectors, or their file, to initialise the embeddings.
        validation: The corpus for early stopping. The default is the last 5% of `corpus`.
        checkpoint: A file that is written every minute. The same call resumes from it.
        device: The default is a GPU where there is one.

    Raises:
        InputError: The corpus or an argument cannot be used, or training diverged.
    """
    check_choice("kind", kind, get_args(ModelKind))
    given = {
        "dim": dim,
        "hidden": hidden,
        "activation": activation,
        "tied": tied,
        "dropout": dropout,
        "rate": rate,
        "epochs": epochs,
        "minutes": minutes,
        "vectors": vectors,
        "validation": validation,
        "checkpoint": checkpoint,
        "device": device,
    }
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if kind == "ngram" and options:
        raise InputError(
            f"`{min(options)}` is for a network. Choose another `kind`, or leave it out."
        )
    if order is not None and kind in ("rnn", "lstm"):
        raise InputError("A recurrent network reads all the earlier words. Leave `order` out.")
    order = checked_int("order", 5 if order is None else order, 1 + (kind != "ngram"), MAX_ORDER)
    seed = checked_seed(seed)
    vocab_limit = max_words or (None if kind == "ngram" else _NETWORK_VOCAB_SIZE)
    if checkpoint:
        check_destination(Path(checkpoint).expanduser())
    with open_corpus(
        corpus,
        min_count=min_count,
        max_words=vocab_limit,
        tokens=tokens,
        encoding=encoding,
        keep_all=True,
        threads=thread_count(),
    ) as text:
        if kind == "ngram":
            model: LanguageModel = estimate_kneser_ney(text, order)
        else:
            from unlid.language.models.neural.train import NetworkOptions, train_network

            model = train_network(text, kind, order, NetworkOptions(**options), seed, encoding)
    assert model.training
    model.training.protect(*model.inputs)
    return model
