"""A back-off n-gram language model."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from unlid.errors import wrap_errors
from unlid.estimates import Floats
from unlid.files.compression import write_blocks
from unlid.kernels import kernel
from unlid.language.corpus.splitting import Ids
from unlid.language.models.base import Decoder
from unlid.language.models.ngram.trie import LOG10_ZERO, Level, levels_to_arrays
from unlid.language.models.saving import check_model_path, write_model
from unlid.language.models.vocabulary import END, UNKNOWN, Vocabulary
from unlid.language.models.word_model import WordModel
from unlid.language.vectors.subwords import Matrix
from unlid.threads import in_threads, thread_count

_TOKENS_PER_THREAD = 30_000  # With fewer, starting a thread costs more than it saves.


class NgramModel(WordModel):
    """An n-gram model. Context never crosses the end of a line.

    Attributes:
        order: The n of its longest n-grams.
        levels: The trie, with a level for each order.
    """

    def __init__(self, vocabulary: Vocabulary, levels: Sequence[Level], name: str) -> None:
        super().__init__(vocabulary, name)
        self.levels, self.order = levels, len(levels)
        self.is_closed_vocabulary = bool(levels[0].logs[UNKNOWN] / np.log(10) < LOG10_ZERO + 0.01)

    def log_probabilities(self, ids: Ids) -> Floats:
        ends = np.flatnonzero(ids == END) + 1
        threads = min(thread_count(), 1 + len(ids) // _TOKENS_PER_THREAD)
        if threads == 1 or not len(ends):
            return self._score_lines(ids)
        parts = np.split(ids, ends[np.arange(1, threads) * len(ends) // threads])
        return np.concatenate([*in_threads(self._score_lines, filter(len, parts), threads)])

    def _score_lines(self, ids: Ids) -> Floats:
        log_probs = self.levels[0].logs[ids].astype(float)
        for level, contexts, nodes in self._walk(ids):
            _back_off(log_probs, contexts, nodes, level.logs, level.backoffs)
        return log_probs

    def start_decoding(self, ids: Sequence[int]) -> Decoder:
        history = [END, *ids]
        while True:
            log_probs = self.levels[0].logs.astype(float)
            for length, level in enumerate(self.levels[1 : len(history) + 1], 1):
                if (context := self._find_ngram(history[-length:])) >= 0:
                    children = level.children(context)
                    log_probs += level.backoffs[context]
                    with wrap_errors(f"{self.name} is damaged", "Save or copy it again."):
                        log_probs[level.words[children]] = level.logs[children]
            history.append((yield log_probs))

    def save(self, path: str | os.PathLike[str]) -> Path:
        path = Path(path).expanduser()
        if check_model_path(path, True, self.inputs):
            from unlid.language.models.ngram.arpa import arpa_blocks  # It imports Numba.

            write_blocks(path, arpa_blocks(self.vocabulary, self.levels))
        else:
            write_model(path, self, levels_to_arrays(self.levels), order=self.order)
        return path

    def _find_ngram(self, words: list[int]) -> int:
        """The trie index of one n-gram, or −1. Loading a kernel would take longer than this."""
        node = words[0]
        for level, word in zip(self.levels[1:], words[1:], strict=False):
            children = level.children(node)
            node = children.start + int(np.searchsorted(level.words[children], word))
            if word == END or node >= children.stop or level.words[node] != word:
                return -1
        return node

    def _walk(self, ids: Ids) -> Iterator[tuple[Level, Ids, Ids]]:
        """For each order above 1: its level, and each token's context and n-gram in the trie."""
        contexts = np.concatenate([[END], ids[:-1]], dtype=np.int32)
        for level in self.levels[1:]:
            yield level, contexts, (nodes := level.find(contexts, ids))
            contexts = np.concatenate([[-1], np.where(ids == END, -1, nodes)[:-1]], dtype=np.int32)


@kernel
def _back_off(log_probs: Floats, contexts: Ids, nodes: Ids, logs: Matrix, backoffs: Matrix) -> None:
    """Take the n-gram's log-probability where it exists, or else add the context's back-off.

    It is branch-free, since the branches would be unpredictable.
    """
    for i in range(len(log_probs) * (len(logs) > 0)):
        lower = log_probs[i] + backoffs[max(contexts[i], 0)] * (contexts[i] >= 0)
        log_probs[i] = lower * (nodes[i] < 0) + logs[max(nodes[i], 0)] * (nodes[i] >= 0)
