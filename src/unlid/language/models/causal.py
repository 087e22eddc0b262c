"""A Hugging Face causal language model."""

import os
from collections.abc import Sequence
from functools import cached_property
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import torch

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.language.corpus.splitting import Ids
from unlid.language.models.base import Decoder
from unlid.language.models.model import LanguageModel
from unlid.language.models.vocabulary import Token
from unlid.language.vectors.vectors import Vectors
from unlid.models import pretrained
from unlid.models.configuration import name_of
from unlid.models.loading import local_files
from unlid.models.options import ModelOptions
from unlid.models.pytorch.running import evaluating, plain_torch
from unlid.models.text.loading import load_pretrained, load_tokenizer
from unlid.models.text.tokens import Tokens

_MAX_WINDOW = 1024  # Tokens in one forward pass. More give more context, at quadratic cost.
_OVERLAP = (
    0.25  # The fraction of a sliding window that is only context. More is slower and more exact.
)


class CausalModel(LanguageModel):
    """A transformers model with its tokenizer. Its `words` are subword tokens."""

    def __init__(self, module: Any, tokenizer: Any, name: str) -> None:
        self._module, self._tokenizer, self.name = module, tokenizer, name
        self._limit = min(_MAX_WINDOW, Tokens(tokenizer, module).limit)
        self.end = tokenizer.eos_token_id
        self._start = self.end if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        if self._start is None or not tokenizer.is_fast:
            raise InputError(
                f"{name} needs a fast tokenizer with a token that starts or ends a text."
            )
        count = min(len(tokenizer), module.get_input_embeddings().weight.shape[0])
        self.words = [token or "" for token in tokenizer.convert_ids_to_tokens(range(count))]

    @cached_property
    def display_words(self) -> list[str]:
        from unlid.language.vectors.formats.transformer import token_words

        return token_words(self._tokenizer)[: len(self.words)]

    def encode(self, text: str, *, strict: bool) -> Ids:
        return np.array([token_id for *_, token_id in self.token_spans(text)], np.int32)

    def token_spans(self, text: str, *, strict: bool = False) -> list[Token]:
        with pretrained.quiet_transformers():
            encoded = self._tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        return [
            (*span, token_id)
            for span, token_id in zip(encoded["offset_mapping"], encoded["input_ids"], strict=True)
        ]

    def context(self, text: str) -> list[int]:
        """Trailing spaces are dropped, since a tokenizer joins a space to the next word."""
        return super().context(text.rstrip(" "))

    def decode(self, prompt: str, ids: Sequence[int]) -> str:
        before = self.context(prompt)[-4:]
        start, whole = (
            self._tokenizer.decode(tokens, skip_special_tokens=True)
            for tokens in (before, [*before, *ids])
        )
        added = str(whole[len(start) :])
        return added.removeprefix(" ") if prompt.endswith(" ") else added

    def log_probabilities(self, ids: Ids) -> Floats:
        stream, windows, done = [self._start, *ids.tolist()], [np.zeros(0)], 0
        while done < len(ids):
            first = max(0, done - int(_OVERLAP * self._limit))
            window = stream[first : first + self._limit + 1]
            logits = self._run(window[:-1]).logits[0, done - first :, : len(self.words)].float()
            targets = torch.tensor(window[done - first + 1 :], device=logits.device)
            log_probs = logits.gather(1, targets[:, None])[:, 0] - logits.logsumexp(1)
            windows.append(log_probs.cpu().double().numpy())
            done += len(log_probs)
        return np.concatenate(windows)

    def start_decoding(self, ids: Sequence[int]) -> Decoder:
        history, cache = [self._start, *ids][-self._limit :], None
        # transformers renamed it in the course of version 5.
        cache_argument = (
            "cache" if "cache" in signature(self._module.forward).parameters else "past_key_values"
        )
        while True:
            output = self._run(
                history if cache is None else history[-1:],
                use_cache=True,
                **{cache_argument: cache},
            )
            logits = output.logits[0, -1, : len(self.words)].cpu().double()
            history.append((yield logits.log_softmax(0).numpy()))
            cache = output.get("cache") or output.get("past_key_values")
            if len(history) > self._limit:
                history, cache = history[-self._limit // 2 :], None

    def vectors(self) -> Vectors:
        matrix = self._module.get_input_embeddings().weight.detach().float().cpu().numpy()
        return Vectors(self.display_words, matrix[: len(self.words)].copy(), name=self.name)

    @plain_torch()
    @torch.no_grad()
    def _run(self, ids: list[int], **options: Any) -> Any:
        with evaluating(self._module), pretrained.quiet_transformers():
            return self._module(torch.tensor([ids], device=self._module.device), **options)


def load_causal(source: Any, device: Any) -> CausalModel:
    if isinstance(source, str | os.PathLike):
        loaded: Any = load_pretrained(
            os.fspath(source), "CausalLM", ModelOptions(device=device).torch_device
        )
        module, tokenizer, name = loaded.model, None, loaded.name
    else:
        module, tokenizer = source if isinstance(source, tuple) else (source, None)
        name = name_of(module)
        pretrained.check_task(name, [type(module).__name__], "CausalLM")
    tokenizer = load_tokenizer(module.name_or_path, name) if tokenizer is None else tokenizer
    model = CausalModel(module, tokenizer, name)
    model.inputs = tuple(local_files(Path(module.name_or_path))) if module.name_or_path else ()
    return model
