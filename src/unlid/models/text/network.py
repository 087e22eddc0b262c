"""A transformers classifier as unlid runs it: its scores, gradients and embeddings."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from unlid.files.texts import Text
from unlid.models.heads import find_scores
from unlid.models.pytorch.copies import ROUGH_TOLERANCE, private_copy, quick_precision
from unlid.models.pytorch.running import evaluating, first_weight
from unlid.models.text.tokens import Tokens, group_ids

_EMBEDDING_LAYERS = 4

_copies: WeakKeyDictionary[nn.Module, tuple[object, dict[object, nn.Module]]] = WeakKeyDictionary()


class TextNetwork:
    def __init__(self, module: Any, tokenizer: Any, device: torch.device | None) -> None:
        self.tokens = Tokens(tokenizer, module)
        self.device = device or first_weight(module).device
        self._stock = module
        is_there = self.device == first_weight(module).device
        self._exact = self._rough = module if is_there else self._copy(None)

    @property
    def has_gates(self) -> bool:
        """A decoder, as in BART, reads the words again where no gate is in its way."""
        return self.tokens.has_offsets and not getattr(
            self._stock.config, "is_encoder_decoder", False
        )

    @property
    def rounds(self) -> bool:
        return self._rough is not self._exact

    @property
    def search_precision(self) -> str:
        return str(first_weight(self._rough).dtype).removeprefix("torch.")

    def try_rounding(self, text: Text, scores: Tensor) -> bool:
        """Search with a 16-bit copy if it is quicker here, and agrees. True if that took a pass."""
        dtype = quick_precision(self.device)
        if dtype is None or first_weight(self._exact).dtype != torch.float32:
            return False
        with suppress(Exception):  # Any module may resist copying; the stock model always works.
            self._rough = self._copy(dtype)
            if agree(self.scores([text], rough=True), scores):
                return True
        self._rough = self._exact
        return True

    def scores(self, texts: Sequence[Text], *, rough: bool = False) -> Tensor:
        """Rows × classes. Rough scores may guide a search, and are never to be shown."""
        found: dict[int, Tensor] = {}
        with torch.no_grad():
            for rows, inputs in self.tokens.batches(texts):
                output = self._run(self._rough if rough else self._exact, inputs)
                found.update(zip(rows, find_scores(output, len(rows)).float().cpu(), strict=True))
        return torch.stack([found[row] for row in range(len(texts))])

    def gradients(
        self,
        text: Text,
        words: NDArray[np.int64],
        levels: Sequence[float],
        goal: Callable[[Tensor], Tensor],
    ) -> tuple[Tensor, NDArray[np.float64]]:
        """The rough scores at each level, and levels × words gradients of their `goal`.

        Each word has a gate that scales the attention paid to its tokens. A level is how far all
        the gates are open, and the gradient is for a gate's logarithm. Closing a gate is much like
        deleting the word, which shrinking its embedding is not.
        """
        _, inputs = next(self.tokens.batches([text]))
        owner = torch.from_numpy(group_ids(self.tokens.spans(text), words))
        with torch.enable_grad():
            gates = torch.tensor(levels).log()[:, None].repeat(1, len(words)).requires_grad_()
            bias = nn.functional.pad(gates, (0, 1))[:, owner].to(first_weight(self._rough).dtype)
            inputs = {key: each.expand(len(levels), -1) for key, each in inputs.items()}
            inputs["attention_mask"] = bias[:, None, None].expand(-1, 1, len(owner), -1)
            scores = find_scores(self._run(self._rough, inputs), len(levels))
            (gradient,) = torch.autograd.grad(goal(scores).sum(), gates)
        return scores.detach().float().cpu(), gradient.double().numpy()

    @torch.no_grad()
    def embeddings(self, text: Text, words: NDArray[np.int64]) -> NDArray[np.float64]:
        """Words × features: the last layers side by side, with a word's pieces averaged."""
        _, inputs = next(self.tokens.batches([text]))
        output = self._run(self._exact, inputs, output_hidden_states=True)
        layers = output.get("hidden_states") or output["encoder_hidden_states"]
        pieces = torch.cat(layers[-_EMBEDDING_LAYERS:], -1)[0].cpu().double()
        owner = torch.from_numpy(group_ids(self.tokens.spans(text), words))
        sums = pieces.new_zeros(len(words) + 1, pieces.shape[1]).index_add(0, owner, pieces)
        return (sums / owner.bincount(minlength=len(sums)).clamp(min=1)[:, None])[:-1].numpy()

    def _run(self, module: nn.Module, inputs: dict[str, Tensor], **options: Any) -> Any:
        with evaluating(module):
            return module(**{key: each.to(self.device) for key, each in inputs.items()}, **options)

    def _copy(self, dtype: torch.dtype | None) -> nn.Module:
        """Kept for as long as the module lives and its weights stay as they are."""
        state = [
            (each.data_ptr(), each.flatten()[:64].tolist()) for each in self._stock.parameters()
        ]
        known, copies = _copies.get(self._stock, (None, {}))
        if known != state:
            _copies[self._stock] = state, (copies := {})
        if (self.device, dtype) not in copies:
            copies[self.device, dtype] = private_copy(self._stock, self.device, dtype)
        return copies[self.device, dtype]


def agree(rough: Tensor, exact: Tensor) -> bool:
    return bool((rough - exact).abs().max() <= ROUGH_TOLERANCE * exact.abs().max().clamp(min=1))
