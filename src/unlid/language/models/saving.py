"""Writing a language model in unlid's format."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unlid.errors import InputError
from unlid.files.arrays import (
    Arrays,
    encode_words,
    write_arrays,
)
from unlid.files.compression import check_compression
from unlid.files.destinations import check_destination
from unlid.language.choices import Tokens
from unlid.language.model_format import MODEL_FORMAT, MODEL_KIND
from unlid.language.models.record import ModelTraining
from unlid.language.models.word_model import WordModel


@dataclass(frozen=True)
class Metadata:
    """The JSON in a saved model's header.

    Attributes:
        tokens: How text is tokenized.
        order: An n-gram model's order, or None.
        network: A network's `Shape`, or None.
        training: The record of its training, if unlid trained it.
    """

    tokens: Tokens
    order: int | None
    network: dict[str, Any] | None
    training: ModelTraining | None


def check_model_path(path: Path, is_ngram: bool, inputs: Iterable[Path]) -> bool:
    """Refuse a path that cannot hold this kind of model. Returns whether it names an ARPA file."""
    check_destination(path, inputs)
    is_arpa = ".arpa" in map(str.lower, path.suffixes[-2:])
    if is_arpa and not is_ngram:
        raise InputError(f"Only an n-gram model can be saved as ARPA. End {path} in .lm.")
    if path.suffix.lower() in (".html", ".json", ".txt"):
        raise InputError(f"{path} is to hold a model. End it in .lm or .arpa.")
    check_compression(path, is_arpa)
    return is_arpa


def write_model(
    path: Path,
    model: WordModel,
    arrays: Arrays,
    *,
    order: int | None = None,
    network: dict[str, Any] | None = None,
) -> None:
    metadata = Metadata(model.vocabulary.tokens, order, network, model.training)
    write_arrays(
        path, MODEL_KIND, MODEL_FORMAT, metadata, {"words": encode_words(model.words), **arrays}
    )
