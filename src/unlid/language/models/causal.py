"""A Hugging Face causal language model."""

import copy
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from unlid.errors import InputError, wrap_errors
from unlid.estimates import Floats
from unlid.language.corpus.splitting import Ids
from unlid.language.models.base import Decoder
from unlid.language.models.model import LanguageModel
from unlid.language.models.vocabulary import Token
from unlid.language.token_names import raw_tokens, token_names, token_texts
from unlid.language.vectors.vectors import Vectors
from unlid.models import pretrained
from unlid.models.configuration import name_of
from unlid.models.loading import local_files
from unlid.models.options import ModelOptions
from unlid.models.pytorch.network import is_16_bit
from unlid.models.pytorch.running import evaluating, plain_torch, repeatable
from unlid.models.tensors import argument_names
from unlid.models.text.loading import load_pretrained, load_tokenizer
from unlid.models.text.tokens import Tokens

_MAX_WINDOW = 4096  # Tokens scored in one pass. More give more context, and take more memory.
_OVERLAP = 0.25  # The fraction of a sliding window that is only context. More is slower.
_LOGIT_ROWS = 256  # Normalised at a time, so that a window's logits are never in memory twice.
_CACHE_NAMES = ("cache", "past_key_values", "cache_params", "state")  # By version and family.
_CACHE_TOLERANCE = 1e-3  # In nats. Rounding stays far below it.


class CausalModel(LanguageModel):
    """A transformers model with its tokenizer. Its `words` are subword tokens.

    Each text is run alone and unpadded, with the tensors that `tokenizer(text)` gives.
    """

    reads_lines = False

    def __init__(self, module: Any, tokenizer: Any, name: str) -> None:
        if not tokenizer.is_fast:
            raise InputError(f"{name} needs a fast tokenizer, which says where its tokens lie.")
        self._module, self._tokenizer, self.name = module, tokenizer, name
        self._tokens, self.end = Tokens(tokenizer, module), tokenizer.eos_token_id
        self._limit = self._tokens.limit
        embedded = module.get_input_embeddings().weight.shape[0]
        outputs = getattr(module.get_output_embeddings(), "out_features", embedded)
        self.words = raw_tokens(tokenizer)[: min(embedded, outputs)]
        self.has_spare_outputs = outputs > len(self.words)

        probe = self._encode("a 1.")
        ids, is_added = probe["input_ids"][0], [owner is None for owner in probe.sequence_ids()]
        if all(is_added):
            raise InputError(f"The tokenizer of {name} makes no tokens. Give the model's own.")
        first, last = is_added.index(False), len(ids) - is_added[::-1].index(False)
        self._prefix, self._suffix = ids[:first], ids[last:]
        self.scores_first_token = bool(self._prefix)
        self._parameters = argument_names(module)
        self._constant_inputs = {  # The attention mask and the token types.
            key: rows[0][first]
            for key, rows in probe.items()
            if key != "input_ids" and key in self._parameters
        }
        self._cache_name = next((key for key in _CACHE_NAMES if key in self._parameters), None)

    @cached_property
    def _texts(self) -> list[str]:
        return token_texts(self._tokenizer)[: len(self.words)]

    @cached_property
    def display_words(self) -> list[str]:
        return token_names(self.words, self._texts, "…")

    @cached_property
    def spellings(self) -> list[tuple[str, ...]]:
        return [*zip(self.display_words, self._texts, self.words, strict=True)]

    @cached_property
    def whole_words(self) -> list[str]:
        special = set(self._tokenizer.all_special_tokens)
        return [
            name if name == text.strip() and name not in special and "\\x" not in name else ""
            for name, text in zip(self.display_words, self._texts, strict=True)
        ]

    def encode(self, text: str, *, strict: bool) -> Ids:
        ids = self.context(text)
        return np.array(ids and ids + self._suffix, np.int32)

    def token_spans(self, text: str, *, strict: bool = False) -> list[Token]:
        encoded = self._encode(text, add_special_tokens=False, return_offsets_mapping=True)
        ids = encoded["input_ids"][0]
        if max(ids, default=0) >= len(self.words):
            token = self._tokenizer.convert_ids_to_tokens(max(ids))
            raise InputError(f"{self.name} lacks the token “{token}”. Give it its own tokenizer.")
        return [(*span, i) for span, i in zip(encoded["offset_mapping"][0], ids, strict=True)]

    def decode(self, prompt: str, ids: Sequence[int]) -> str:
        before = self.context(prompt)[-4:]
        start, whole = (
            self._tokenizer.decode(tokens, skip_special_tokens=True)
            for tokens in (before, [*before, *ids])
        )
        return str(whole[len(start) :])

    def log_probabilities(self, ids: Ids) -> Floats:
        size = min(_MAX_WINDOW, self._limit) - len(self._prefix)
        log_probs, done = np.zeros(len(ids)), int(not self.scores_first_token)
        while done < len(ids):
            first = max(0, done - max(1, int(_OVERLAP * size)))
            stop = min(len(ids), first + size)
            window, count = self._prefix + ids[first:stop].tolist(), stop - done
            logits = self._run(window).logits[0, -count - 1 : -1].float()
            targets = torch.tensor(window[-count:], device=logits.device)
            totals = torch.cat([rows.logsumexp(1) for rows in logits.split(_LOGIT_ROWS)])
            log_probs[done:stop] = (logits.gather(1, targets[:, None])[:, 0] - totals).cpu().numpy()
            done = stop
        return log_probs

    def start_decoding(self, ids: Sequence[int]) -> Decoder:
        size = self._limit - len(self._prefix)
        history = self._prefix + list(ids)[-size:] or [self._start_token()]
        log_probs, cache = self._next(history)[0], None
        while True:
            history.append((yield log_probs))
            if len(history) > self._limit:
                history, cache = self._prefix + history[-size // 2 :], None
            if self._cache_agrees:
                log_probs, cache = self._next(history, cache, use_cache=True)
            else:
                log_probs = self._next(history)[0]

    def vectors(self) -> Vectors:
        matrix = self._module.get_input_embeddings().weight.detach().cpu().float().numpy()
        words = token_names(self.words, self._texts, "##")
        return Vectors(words, matrix[: len(words)].copy(), name=self.name, inputs=self.inputs)

    def _start_token(self) -> int:
        """What stands for a text of no tokens, as in transformers' `generate`."""
        sources = getattr(self._module, "generation_config", None), self._tokenizer
        for token in (*(getattr(source, "bos_token_id", None) for source in sources), self.end):
            if token is not None and token < len(self.words):
                return int(token)
        raise InputError(
            f"{self.name} cannot go on from an empty text, as it has no token that starts or ends "
            "one. Give its tokenizer a `bos_token`."
        )

    @cached_property
    def _cache_agrees(self) -> bool:
        """Whether decoding from a cache gives what a whole pass gives."""
        ids = (self._prefix + self.context("It is 1, or it is 2.") * 4)[: min(8, self._limit)]
        with suppress(InputError):
            cache = None
            for length in range(len(ids) - 2, len(ids) + 1):
                log_probs, cache = self._next(ids[:length], cache, use_cache=True)
            return bool(np.allclose(log_probs, self._next(ids)[0], rtol=0, atol=_CACHE_TOLERANCE))
        return False

    def _next(self, ids: list[int], cache: Any = None, **options: Any) -> tuple[Floats, Any]:
        """The next token's log-probabilities, and the new cache. `cache` lacks only the last id."""
        if "logits_to_keep" in self._parameters:
            options["logits_to_keep"] = 1
        if cache is not None and self._cache_name:
            options[self._cache_name] = cache
        output = self._run(ids, 0 if cache is None else len(ids) - 1, **options)
        log_probs = output.logits[0, -1].cpu().double().log_softmax(0).numpy()
        return log_probs[: len(self.words)], output.get(self._cache_name)

    def _encode(self, text: str, **options: Any) -> Any:
        with pretrained.quiet_transformers():
            return self._tokens.encode([text], truncation=False, max_length=None, **options)

    @plain_torch(no_grad=True)
    def _run(self, ids: list[int], cached: int = 0, **options: Any) -> Any:
        device, rows = self._module.device, {"input_ids": ids[cached:]}
        for key, value in self._constant_inputs.items():
            rows[key] = [value] * (len(ids) - cached * (key != "attention_mask"))
        inputs = {key: torch.tensor([row], device=device) for key, row in rows.items()}
        with (
            wrap_errors(f"{self.name} failed on the text", "Check that the tokenizer is its own."),
            evaluating(self._module),
            repeatable(device),
            pretrained.quiet_transformers(),
        ):
            return self._module(**inputs, **options, return_dict=True)


def load_causal(source: Any, device: Any) -> CausalModel:
    device = ModelOptions(device=device).torch_device
    module, tokenizer = source if isinstance(source, tuple) else (source, None)
    if isinstance(module, str | os.PathLike):
        loaded: Any = load_pretrained(os.fspath(module), "CausalLM", device)
        module, name = loaded.model, loaded.name
    else:
        name = name_of(module)
        pretrained.check_task(name, [type(module).__name__], "CausalLM")
        module = _in_float32(module, name, device)
    if isinstance(tokenizer, str | os.PathLike | None):
        tokenizer = load_tokenizer(os.fspath(tokenizer or module.name_or_path), name)
    model = CausalModel(module, tokenizer, name)
    model.inputs = tuple(local_files(Path(module.name_or_path))) if module.name_or_path else ()
    return model


def _in_float32(module: Any, name: str, device: torch.device | None) -> Any:
    """The user's module, or a copy if it has 16-bit weights or lies on another kind of device."""
    is_elsewhere = device is not None and device.type != module.device.type
    if getattr(module, "is_quantized", False) or not (is_16_bit(module) or is_elsewhere):
        return module
    with wrap_errors(f"Cannot copy {name} in float32", "Choose a `device` with more memory."):
        # Seeding the memo converts each weight as it is copied, and keeps tied weights tied.
        memo = {
            id(p): torch.nn.Parameter(p.detach().to(device, torch.float32), requires_grad=False)
            for p in module.parameters()
        }
        private = copy.deepcopy(module, memo).to(device=device, dtype=torch.float32)
    private.config.dtype = torch.float32
    return private
