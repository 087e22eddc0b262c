"""A masked language model that proposes other words for those of a text."""

from collections.abc import Sequence
from typing import Any

import torch

from unlid.files.texts import Span
from unlid.files.words import other_word
from unlid.models.loading import load_once
from unlid.models.text.loading import load_pretrained, load_tokenizer
from unlid.models.text.tokens import Tokens

DEFAULT_MODEL = "distilbert/distilbert-base-uncased"

_WINDOW = 48  # Words that are read together.
_STRIDE = 8  # One word in so many is masked at a time, so that each keeps its context.
_CANDIDATES = 50


class MaskedModel:
    """A `Replacer` that asks a masked language model."""

    def __init__(self, name: str, device: torch.device | None) -> None:
        self._module, self._tokens, self.name = load_once(_load, name, device)

    def replacements(self, text: str, spans: Sequence[Span]) -> list[str]:
        """For each span, the likeliest other word. Punctuation stays punctuation."""
        found = [""] * len(spans)
        for first in range(0, len(spans), _WINDOW):
            last = min(first + _WINDOW, len(spans))
            start, end = (
                spans[max(0, first - _STRIDE)][0],
                spans[min(last + _STRIDE, len(spans)) - 1][1],
            )
            for offset in range(min(_STRIDE, last - first)):
                chosen = range(first + offset, last, _STRIDE)
                guesses = self._guesses(text, (start, end), [spans[index] for index in chosen])
                for index, candidates in zip(chosen, guesses, strict=False):
                    found[index] = other_word(text[slice(*spans[index])], candidates)
        return found

    @torch.no_grad()
    def _guesses(self, text: str, window: Span, masked: list[Span]) -> list[list[str]]:
        tokenizer = self._tokens.tokenizer
        edges = [window[0], *(edge for span in masked for edge in span), window[1]]
        between = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        mask = tokenizer.mask_token
        inputs = self._tokens.batch([mask.join(piece.replace(mask, "") for piece in between)])
        inputs = {key: values.to(self._module.device) for key, values in inputs.items()}
        logits = self._module(**inputs).logits[inputs["input_ids"] == tokenizer.mask_token_id]
        return [
            [tokenizer.decode([token], skip_special_tokens=True).strip() for token in row]
            for row in logits.topk(min(_CANDIDATES, logits.shape[1])).indices.tolist()
        ]


def _load(name: str, device: torch.device | None) -> tuple[Any, Tokens, str]:
    source: Any = load_pretrained(name, "MaskedLM", device)
    tokenizer = load_tokenizer(source.model.name_or_path, source.name)
    return source.model, Tokens(tokenizer, source.model), source.name
