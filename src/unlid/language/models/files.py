"""`unlid.load_language_model`."""

import os
import re
from pathlib import Path
from typing import Any

from unlid.errors import InputError, wrap_errors
from unlid.files.arrays import (
    decode_words,
    is_safetensors,
    open_arrays,
)
from unlid.files.saved import from_builtins
from unlid.files.texts import printable
from unlid.language.model_format import MODEL_FORMAT, MODEL_KIND
from unlid.language.models.model import LanguageModel, as_model
from unlid.language.models.ngram.model import NgramModel
from unlid.language.models.ngram.trie import levels_from_arrays
from unlid.language.models.saving import Metadata
from unlid.language.models.vocabulary import END_WORD, UNKNOWN_WORD, Vocabulary
from unlid.language.models.word_model import WordModel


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
    with wrap_errors(f"Cannot read {path}"), path.open("rb") as file:
        head = file.read(16)
    if is_safetensors(head):
        model = _read(path, device)
    elif head.startswith(b"mmap lm"):
        raise InputError(
            f"{path} is in KenLM's binary format. Give the ARPA file that it was made from."
        )
    else:
        from unlid.language.models.ngram.arpa import read_arpa

        model = NgramModel(*read_arpa(path), path.name)
    model.name, model.inputs = printable(path.name), (path.resolve(),)
    return model


as_model.register(object, load_language_model)


def _read(path: Path, device: Any) -> WordModel:
    plain, arrays = open_arrays(path, MODEL_KIND, MODEL_FORMAT)
    with wrap_errors(f"{path} is damaged", "Save or copy it again."):
        metadata = from_builtins(plain, Metadata)
        vocabulary = Vocabulary(decode_words(arrays["words"]), metadata.tokens)
        if vocabulary.words[:2] != [END_WORD, UNKNOWN_WORD]:
            raise ValueError("its words are not a model's")
        if metadata.order:
            levels = levels_from_arrays(arrays, metadata.order, len(vocabulary))
            model: WordModel = NgramModel(vocabulary, levels, "")
        else:
            from unlid.language.models.neural.model import NeuralModel

            weights = {name: array for name, array in arrays.items() if name != "words"}
            model = NeuralModel.from_weights(vocabulary, metadata.network, weights, device)
    model.training = metadata.training
    return model
