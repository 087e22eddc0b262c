"""transformers' pipelines, whose own answer decides how their model's scores are read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.files.texts import Text, joined
from unlid.models.empty_text import empty_text_token
from unlid.models.heads import Head, HeadKind
from unlid.models.pretrained import quiet_transformers
from unlid.models.source import Source


def is_pipeline(model: Any) -> bool:
    """Refuses a zero-shot one: its model's own classes are not those that it answers with."""
    if any(base.__name__.startswith("ZeroShot") for base in type(model).__mro__):
        raise InputError(
            "unlid does not explain zero-shot pipelines, whose classes are given with each call. "
            "Give a function that calls it with your candidate labels on a list of inputs."
        )
    return hasattr(model, "task") and hasattr(model, "model")


def is_customised(pipeline: Any) -> bool:
    """A subclass may change any input, so no one comparison shows that it is the plain model."""
    return not type(pipeline).__module__.startswith("transformers.")


def max_tokens(pipeline: Any) -> int | None:
    """Nothing public gives the tokenizer's settings. tests/models/test_self_check.py pins this."""
    settings = getattr(pipeline, "_preprocess_params", {})
    return settings.get("max_length") if settings.get("truncation", True) else None


def as_it_reads(texts: list[Text], run: Callable[[list[Text]], Floats]) -> Floats:
    """The texts' scores, where a pair with an empty second text is a single text."""
    given = [text if isinstance(text, str) or text[1] else text[0] for text in texts]
    found: dict[Text, Floats] = {}
    for kind in (str, tuple):
        if same := [text for text in given if isinstance(text, kind)]:
            found |= zip(same, run(same), strict=True)
    return np.array([found[text] for text in given])


@dataclass(frozen=True)
class AllClasses:
    """A pipeline as a function of a batch, which gives the score of every class."""

    pipeline: Any

    def __call__(self, inputs: list[Any]) -> Any:
        with quiet_transformers():  # It advises a data set in place of repeated calls.
            return [*map(self._answer, inputs)]

    def _answer(self, row: Any) -> Any:
        run = partial(self.pipeline, top_k=self.pipeline.model.config.num_labels)
        is_pair, tokenizer = isinstance(row, tuple), self.pipeline.tokenizer
        try:
            return run([dict(zip(("text", "text_pair"), row, strict=True)) if is_pair else row])[0]
        except Exception:  # Without special tokens, it fails on a text that makes no token.
            if not (is_pair or isinstance(row, str)) or tokenizer.tokenize(joined(row).strip()):
                raise
        return run([tokenizer.convert_ids_to_tokens(empty_text_token(tokenizer))])[0]


def matching(source: Source, scores: Floats, answer: list[dict[str, Any]]) -> Source | None:
    """The source with the head that turns these logits into the pipeline's answer, if one does."""
    expected = np.sort([entry["score"] for entry in answer])
    kinds: list[HeadKind] = [source.head or "softmax", "multi-label", "softmax"]
    for kind in kinds:
        found = np.exp(Head(kind, "logits").log_probabilities(scores))
        if _close(found, expected):
            return replace(source, head=source.head if scores.shape[1] == 1 else kind)
    return source if _close(scores, expected) else None


def _close(scores: Floats, expected: Floats) -> bool:
    return scores.size == len(expected) and np.allclose(np.sort(scores[0]), expected, 5e-4, 1e-9)
