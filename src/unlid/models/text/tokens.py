"""What a tokenizer makes of texts: batches for the model, and where each token came from."""

import threading
from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from unlid.errors import InputError
from unlid.files.texts import Span, Text, sides
from unlid.models.empty_text import empty_text_token
from unlid.models.text.way import Batching

_BATCH_TOKENS = 2048
_NO_LIMIT = 8192  # For a model that states none: attention's cost grows with the square.

_lock = threading.Lock()  # A tokenizer keeps each call's truncation as its own state.


class Tokens:
    """A tokenizer, with the `limit` of tokens that its model reads."""

    def __init__(self, tokenizer: Any, module: Any) -> None:
        self.tokenizer = tokenizer
        self.has_offsets = bool(getattr(tokenizer, "is_fast", False))
        self.padding = tokenizer.pad_token_id, tokenizer.padding_side, *tokenizer.model_input_names
        positions = getattr(getattr(module, "config", None), "max_position_embeddings", 0) or 0
        embeddings = getattr(getattr(module, "base_model", None), "embeddings", None)
        padding = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
        if padding is not None:  # RoBERTa counts its positions from there.
            positions -= padding + 1
        self.limit = min(tokenizer.model_max_length, positions if positions > 0 else _NO_LIMIT)

    def encode(self, texts: Sequence[Text], **options: Any) -> Any:
        lists = [texts] if isinstance(texts[0], str) else zip(*texts, strict=True)
        with _lock:
            return self.tokenizer(
                *map(list, lists), **{"truncation": True, "max_length": self.limit} | options
            )

    def batch(self, texts: Sequence[Text]) -> dict[str, Tensor]:
        return self.padded(self.encode(texts), range(len(texts)))

    def padded(self, encoded: Any, rows: Sequence[int]) -> dict[str, Tensor]:
        """Those rows as the model's arguments, padded as the tokenizer does it."""
        tokenizer, chosen = (
            self.tokenizer,
            {key: [encoded[key][row] for row in rows] for key in encoded},
        )
        lengths = {*map(len, chosen["input_ids"])}
        if lengths == {0}:
            fills = {"input_ids": empty_text_token(tokenizer), "attention_mask": 1}
            chosen = {key: [[fills.get(key, 0)]] * len(rows) for key in chosen}
        elif len(lengths) > 1:
            chosen = tokenizer.pad(chosen)
        return {key: torch.tensor(values) for key, values in chosen.items()}

    def is_cut(self, text: Text) -> bool:
        return self._count(text) > self.limit

    def spans(self, text: Text) -> NDArray[np.int64]:
        """Tokens × 2 offsets into the joined text. A token that the tokenizer added is empty."""
        encoded = self.encode([text], return_offsets_mapping=True)
        spans = np.array(encoded["offset_mapping"][0], dtype=np.int64).reshape(-1, 2)
        if not isinstance(text, str):
            spans[[sequence == 1 for sequence in encoded.sequence_ids()]] += len(text[0]) + 1
        return spans

    def read(self, text: Text) -> list[Span]:
        """For each text of a pair, or the one text, the stretch that fits in the model."""
        if not self.is_cut(text):
            return sides(text)
        if self.has_offsets:
            spans = self.spans(text)
            spans = spans[spans[:, 1] > spans[:, 0]]
            inside = [
                spans[(spans[:, 0] >= start) & (spans[:, 1] <= end)] for start, end in sides(text)
            ]
            return [(int(own.min()), int(own.max())) for own in inside if len(own)]
        if not isinstance(text, str) or self.tokenizer.truncation_side == "left":
            raise InputError(f"The model reads at most {self.limit} tokens. Give a shorter text.")
        fitting = bisect_right(range(len(text)), self.limit, key=lambda n: self._count(text[:n]))
        return [(0, fitting - 1)]

    def _count(self, text: Text) -> int:
        whole = self.encode([text], truncation=False, max_length=None, verbose=False)
        return len(whole["input_ids"][0])


def batches(lengths: Sequence[int], batching: Batching) -> list[list[int]]:
    """The places of texts of like lengths, which may share a batch."""
    groups: list[list[int]] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        last = groups[-1] if groups and batching != "alone" else []
        shortest = lengths[last[0]] if last else 0
        longest = 1.3 * shortest + 6 if batching == "padded" else shortest
        if shortest and lengths[row] <= min(longest, _BATCH_TOKENS / (len(last) + 1)):
            last.append(row)
        else:
            groups.append([row])
    return groups


def word_ids(tokens: NDArray[np.int64], words: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each token, the word that holds its last character; or else the number of words."""
    found = np.searchsorted(words[:, 0], tokens[:, 1] - 1, side="right") - 1
    inside = (found >= 0) & (tokens[:, 1] > tokens[:, 0]) & (tokens[:, 0] < words[found, 1])
    return np.where(inside, found, len(words))
