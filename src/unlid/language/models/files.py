"""Saving language models, and `unlid.load_language_model`."""

import os
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from unlid.errors import InputError, blamed_on
from unlid.files.arrays import (
    Arrays,
    holds_arrays,
    open_arrays,
    packed_words,
    unpacked_words,
    write_arrays,
)
from unlid.files.destinations import check_destination
from unlid.files.packing import check_packing, write_blocks
from unlid.files.saved import from_plain
from unlid.files.texts import printable
from unlid.language.corpus.tokens import Tokens
from unlid.language.models.model import LanguageModel, WordModel
from unlid.language.models.ngram.model import Level, NgramModel
from unlid.language.models.record import ModelTraining
from unlid.language.models.vocabulary import END_WORD, UNKNOWN_WORD, Vocabulary

KIND, FORMAT = "language-model", 1

_FIELDS: dict[str, Any] = {
    "starts": np.int32,
    "words": np.int32,
    "logs": np.float32,
    "backoffs": np.float32,
}


@dataclass(frozen=True)
class _About:
    tokens: Tokens
    order: int | None  # An n-gram model's.
    network: dict[str, Any] | None  # Its `Shape`.
    training: ModelTraining | None


def check_model_path(path: Path, is_ngram: bool, inputs: Iterable[Path]) -> bool:
    """Whether it is to be an ARPA file."""
    check_destination(path, inputs)
    is_arpa = ".arpa" in map(str.lower, path.suffixes[-2:])
    if is_arpa and not is_ngram:
        raise InputError(f"Only an n-gram model can be saved as ARPA. End {path} in .lm.")
    if path.suffix.lower() in (".html", ".json", ".txt"):
        raise InputError(f"{path} is to hold a model. End it in .lm or .arpa.")
    check_packing(path, is_arpa)
    return is_arpa


def save(model: LanguageModel, path: Path) -> Path:
    if not isinstance(model, WordModel):
        raise InputError("Only a model that unlid trained, or read from ARPA, can be saved.")
    is_arpa, order, shape = (
        check_model_path(path, isinstance(model, NgramModel), model.inputs),
        None,
        None,
    )
    arrays: dict[str, Any] = {"words": packed_words(model.words)}
    if not isinstance(model, NgramModel):
        network = model.network  # type: ignore[attr-defined]
        arrays |= {name: each.cpu().numpy() for name, each in network.state_dict().items()}
        shape = asdict(network.shape)
    elif is_arpa:
        from unlid.language.models.ngram.arpa import arpa_blocks

        write_blocks(path, arpa_blocks(model))
        return path
    else:
        order = model.order
        for number, level in enumerate(model.levels, 1):
            arrays |= {f"{number}.{name}": getattr(level, name) for name in _FIELDS}
    write_arrays(
        path, KIND, FORMAT, _About(model.vocabulary.tokens, order, shape, model.training), arrays
    )
    return path


def load_language_model(source: Any, *, device: Any = None) -> LanguageModel:
    """Open a language model.

    Args:
        source: A file that unlid saved; an ARPA file; or a transformers causal model, as its
            Hugging Face name, its folder, or a (model, tokenizer) pair.
        device: For a network. The default is a GPU where there is one.
    """
    if isinstance(source, LanguageModel):
        return source
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    if path and not path.exists() and re.search(r"(?i)\.(lm|arpa|gz|txt)$", path.name):
        raise InputError(f"{path} does not exist. Check the name.")
    if not path or not path.is_file():
        from unlid.language.models.causal import load_causal

        return load_causal(source, device)
    with blamed_on(f"Cannot read {path}"), path.open("rb") as file:
        head = file.read(16)
    if holds_arrays(head):
        model = _read(path, device)
    elif head.startswith(b"mmap lm"):
        raise InputError(
            f"{path} is in KenLM's binary format. Give the ARPA file that it was made from."
        )
    else:
        from unlid.language.models.ngram.arpa import read_arpa

        model = read_arpa(path)
    model.name, model.inputs = printable(path.name), (path.resolve(),)
    return model


def _read(path: Path, device: Any) -> WordModel:
    plain, arrays = open_arrays(path, KIND, FORMAT)
    with blamed_on(f"{path} is damaged", "Save or copy it again."):
        about = from_plain(plain, _About)
        vocabulary = Vocabulary(unpacked_words(arrays["words"]), about.tokens)
        if vocabulary.words[:2] != [END_WORD, UNKNOWN_WORD]:
            raise ValueError("its words are not a model's")
        if about.order:
            model: WordModel = NgramModel(
                vocabulary, _levels(arrays, about.order, len(vocabulary)), ""
            )
        else:
            from unlid.language.models.neural.model import NeuralModel

            weights = {name: each for name, each in arrays.items() if name != "words"}
            model = NeuralModel.restored(vocabulary, about.network, weights, device)
    model.training = about.training
    return model


def _levels(arrays: Arrays, order: int, words: int) -> list[Level]:
    levels = [
        Level(
            *(
                arrays[f"{n}.{name}"].astype(kind, casting="no", copy=False).ravel()
                for name, kind in _FIELDS.items()
            )
        )
        for n in range(1, order + 1)
    ]
    for below, each in zip([1, *(len(it.words) for it in levels)], levels, strict=False):
        sizes = len(each.starts) - 1, len(each.backoffs), len(each.logs), len(levels[0].words)
        if sizes != (below, below, len(each.words), words):
            raise ValueError("its arrays do not fit each other")
    return levels
