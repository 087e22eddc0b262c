"""What a tokenizer makes of texts: batches for the model, and where each token came from."""

import threading
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from unlid.errors import InputError
from unlid.files.texts import Span, Text, sides

_BATCH_TOKENS = 2048
_NO_LIMIT = 8192  # For a model that states none: attention's cost grows with the square.

_lock = threading.Lock()  # A tokenizer keeps each call's truncation as its own state.


class Tokens:
    """A tokenizer, with the `limit` of tokens that its model reads."""

    def __init__(self, tokenizer: Any, module: Any) -> None:
        self.tokenizer = tokenizer
        self.has_offsets = bool(getattr(tokenizer, "is_fast", False))
        self._pads = tokenizer.pad_token_id is not None and (
            getattr(module.config, "pad_token_id", None) is not None
        )
        positions = getattr(module.config, "max_position_embeddings", 0)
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

    def batches(self, texts: Sequence[Text]) -> Iterator[tuple[list[int], dict[str, Tensor]]]:
        """Texts of like lengths together, with their places in `texts`."""
        encoded = self.encode(texts, return_attention_mask=True)
        lengths = [len(ids) for ids in encoded["input_ids"]]
        groups: list[list[int]] = []
        for row in sorted(range(len(texts)), key=lengths.__getitem__):
            last = groups[-1] if groups and self._pads else []
            fits = (len(last) + 1) * lengths[row] <= _BATCH_TOKENS
            if last and fits and lengths[row] <= 1.3 * lengths[last[0]] + 6:
                last.append(row)
            else:
                groups.append([row])
        for rows in groups:
            width = max(1, lengths[rows[-1]])  # An empty text may have no tokens at all.
            yield rows, {key: self._padded(key, encoded[key], rows, width) for key in encoded}

    def _padded(self, key: str, lists: list[list[int]], rows: list[int], width: int) -> Tensor:
        special = (self.tokenizer.pad_token_id, self.tokenizer.eos_token_id, 0)
        fill = next(token for token in special if token is not None) if key == "input_ids" else 0
        return torch.tensor([lists[row] + [fill] * (width - len(lists[row])) for row in rows])

    def spans(self, text: Text) -> NDArray[np.int64]:
        """Tokens × 2 offsets into the joined text. A token that the tokenizer added is empty."""
        encoded = self.encode([text], return_offsets_mapping=True)
        spans = np.array(encoded["offset_mapping"][0], dtype=np.int64).reshape(-1, 2)
        if not isinstance(text, str):
            spans[[sequence == 1 for sequence in encoded.sequence_ids()]] += len(text[0]) + 1
        return spans

    def read(self, text: Text) -> list[Span]:
        """For each text of a pair, or the one text, the stretch that fits in the model."""
        if self._count(text) <= self.limit:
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


def word_ids(tokens: NDArray[np.int64], words: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each token, the word that holds its last character; or else the number of words."""
    found = np.searchsorted(words[:, 0], tokens[:, 1] - 1, side="right") - 1
    inside = (found >= 0) & (tokens[:, 1] > tokens[:, 0]) & (tokens[:, 0] < words[found, 1])
    return np.where(inside, found, len(words))
