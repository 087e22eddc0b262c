"""A transformers model of the next token."""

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
from unlid.language.models.base import Follower
from unlid.language.models.model import LanguageModel
from unlid.language.models.vocabulary import Token
from unlid.language.vectors.vectors import Vectors
from unlid.models import pretrained
from unlid.models.loading import local_files
from unlid.models.options import ModelOptions
from unlid.models.pytorch.running import evaluating, plain_torch
from unlid.models.text.loading import load_pretrained, load_tokenizer
from unlid.models.text.tokens import Tokens

_LONGEST = 1024  # Tokens at a time.
_OVERLAP = 0.25  # The share of a window that only serves as context.


class CausalModel(LanguageModel):
    def __init__(self, module: Any, tokenizer: Any, name: str) -> None:
        self._module, self._tokenizer, self.name = module, tokenizer, name
        self._limit, self.end = (
            min(_LONGEST, Tokens(tokenizer, module).limit),
            tokenizer.eos_token_id,
        )
        self._start = self.end if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        if self._start is None or not tokenizer.is_fast:
            raise InputError(
                f"{name} needs a fast tokenizer with a token that starts or ends a text."
            )
        count = min(len(tokenizer), module.get_input_embeddings().weight.shape[0])
        self.words = [each or "" for each in tokenizer.convert_ids_to_tokens(range(count))]

    @cached_property
    def spellings(self) -> list[str]:
        from unlid.language.vectors.formats.transformer import token_words

        return token_words(self._tokenizer)[: len(self.words)]

    def encode(self, text: str, *, strict: bool) -> Ids:
        return np.array([each for *_, each in self.located(text)], np.int32)

    def located(self, text: str, *, strict: bool = False) -> list[Token]:
        with pretrained.quiet_transformers():
            found = self._tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        return [
            (*span, each)
            for span, each in zip(found["offset_mapping"], found["input_ids"], strict=True)
        ]

    def context(self, text: str) -> list[int]:
        """A space belongs to the word after it."""
        return super().context(text.rstrip(" "))

    def written(self, prompt: str, ids: Sequence[int]) -> str:
        before = self.context(prompt)[-4:]
        start, whole = (
            self._tokenizer.decode(each, skip_special_tokens=True)
            for each in (before, [*before, *ids])
        )
        added = str(whole[len(start) :])
        return added.removeprefix(" ") if prompt.endswith(" ") else added

    def log_probabilities(self, ids: Ids) -> Floats:
        stream, found, done = [self._start, *ids.tolist()], [np.zeros(0)], 0
        while done < len(ids):
            first = max(0, done - int(_OVERLAP * self._limit))
            window = stream[first : first + self._limit + 1]
            logits = self._run(window[:-1]).logits[0, done - first :, : len(self.words)].float()
            wanted = torch.tensor(window[done - first + 1 :], device=logits.device)
            own = logits.gather(1, wanted[:, None])[:, 0] - logits.logsumexp(1)
            found.append(own.cpu().double().numpy())
            done += len(own)
        return np.concatenate(found)

    def follow(self, ids: Sequence[int]) -> Follower:
        seen, cache = [self._start, *ids][-self._limit :], None
        # transformers renamed it in the course of version 5.
        name = (
            "cache" if "cache" in signature(self._module.forward).parameters else "past_key_values"
        )
        while True:
            output = self._run(
                seen if cache is None else seen[-1:], use_cache=True, **{name: cache}
            )
            logits = output.logits[0, -1, : len(self.words)].cpu().double()
            seen.append((yield logits.log_softmax(0).numpy()))
            cache = output.get("cache") or output.get("past_key_values")
            if len(seen) > self._limit:
                seen, cache = seen[-self._limit // 2 :], None

    def vectors(self) -> Vectors:
        matrix = self._module.get_input_embeddings().weight.detach().float().cpu().numpy()
        return Vectors(self.spellings, matrix[: len(self.words)].copy(), name=self.name)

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
        name = pretrained.name_of(module)
        pretrained.check_task(name, [type(module).__name__], "CausalLM")
    tokenizer = load_tokenizer(module.name_or_path, name) if tokenizer is None else tokenizer
    model = CausalModel(module, tokenizer, name)
    model.inputs = tuple(local_files(Path(module.name_or_path))) if module.name_or_path else ()
    return model
