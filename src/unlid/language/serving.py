"""Adapters through which `unlid.explain` uses language models and word vectors."""

import os
from pathlib import Path
from typing import Any

from unlid.files.arrays import is_safetensors, kind_of
from unlid.language.model_format import MODEL_KIND
from unlid.models.text.loading import is_causal


def as_classifier(model: Any, device: Any, tokenizer: Any = None) -> Any:
    """Wrap a language model as a next-word classifier. Any other model is returned as it is."""
    if not _is_language_model(model):
        return model
    from unlid.language.models.files import load_language_model
    from unlid.language.models.next_word import NextWordClassifier

    if tokenizer is not None and is_causal(model):
        model = (model[0] if isinstance(model, tuple) else model, tokenizer)
    return NextWordClassifier(load_language_model(model, device=device))


def as_replacer(replacer: Any, device: Any) -> Any:
    """Load a language model or a file of vectors. Anything else is returned as it is."""
    if _is_language_model(replacer):
        from unlid.language.models.files import load_language_model

        return load_language_model(replacer, device=device)
    if (path := _path(replacer)) and path.is_file():
        from unlid.language.vectors.formats.reading import load_vectors

        return load_vectors(path)
    return replacer


def _path(given: object) -> Path | None:
    is_name = isinstance(given, str | os.PathLike) and len(os.fspath(given)) < 255
    return Path(given).expanduser() if is_name else None  # type: ignore[arg-type]


def _is_language_model(given: Any) -> bool:
    if (path := _path(given)) and {".lm", ".arpa"} & {
        suffix.lower() for suffix in path.suffixes[-2:]
    }:
        return True
    if path and path.is_file():
        with path.open("rb") as file:
            return is_safetensors(file.read(16)) and kind_of(path) == MODEL_KIND
    return hasattr(given, "start_decoding") or is_causal(given)
