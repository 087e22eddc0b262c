"""What a saved language model looks like from outside, since `load_vectors` opens one too."""

from unlid.errors import InputError

MODEL_KIND, MODEL_FORMAT = "language-model", 1


def no_embeddings(name: str) -> InputError:
    return InputError(f"{name} has no embeddings. Give a feed-forward, RNN or LSTM model.")
