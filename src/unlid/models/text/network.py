"""A transformers classifier as unlid runs it: its scores, gradients and embeddings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from unlid.errors import InputError
from unlid.estimates import Floats, Integers
from unlid.files.texts import Text
from unlid.models.heads import find_scores
from unlid.models.pytorch import copies
from unlid.models.pytorch.network import (
    Backward,
    Network,
    first_weight,
    gradient_seed,
    precision_of,
)
from unlid.models.tensors import to_array
from unlid.models.text.tokens import Tokens, word_ids

_EMBEDDING_LAYERS = 4


class TextNetwork(Network):
    """Runs the module where it lies, or a copy on another device or in low precision."""

    def __init__(
        self, module: Any, tokenizer: Any, device: torch.device | None, *, frozen: bool
    ) -> None:
        self.device = device or first_weight(module).device
        super().__init__(module, self.device, frozen=frozen)
        self.tokens = Tokens(tokenizer, module)
        # A decoder, as in BART, reads the words again where no gate is in its way.
        has_decoder = getattr(module.config, "is_encoder_decoder", False)
        self.has_gates = self.tokens.has_offsets and not has_decoder
        is_there = self.device == first_weight(module).device
        if (exact := module if is_there else self._copy(module, None, None)) is None:
            raise InputError(f"The model cannot be copied to {device}. Leave `device` out.")
        self._exact: nn.Module = exact
        is_float32 = first_weight(exact).dtype == torch.float32
        self.quick_dtype = copies.quick_precision(self.device) if is_float32 else None

    def precision(self, low_precision: bool) -> str:
        return precision_of(self._module(low_precision))

    def scores(self, texts: Sequence[Text], low_precision: bool) -> Floats:
        found: dict[int, Floats] = {}
        for rows, inputs in self.tokens.batches(texts):
            scores = find_scores(self._run(self._module(low_precision), inputs), len(rows))
            found.update(zip(rows, to_array(scores), strict=True))
        return np.array([found[row] for row in range(len(texts))])

    @torch.enable_grad()
    def gradients(
        self,
        text: Text,
        spans: Integers,
        levels: Sequence[float],
        backward: Backward,
        low_precision: bool,
    ) -> tuple[Floats, Floats]:
        """The scores at each level, and the levels × words gradients of a target.

        Each word has a gate that scales the attention paid to its tokens. A level is how far all
        the gates are open, and the gradient is for a gate's logarithm. Closing a gate is much like
        deleting the word, which shrinking its embedding is not.
        """
        module, (_, inputs) = self._module(low_precision), next(self.tokens.batches([text]))
        words = torch.from_numpy(word_ids(self.tokens.spans(text), spans))
        gates = torch.tensor(levels).float().log()[:, None].repeat(1, len(spans)).requires_grad_()
        bias = nn.functional.pad(gates, (0, 1))[:, words].to(first_weight(module).dtype)
        inputs = {key: values.expand(len(levels), -1) for key, values in inputs.items()}
        inputs["attention_mask"] = bias[:, None, None].expand(-1, 1, len(words), -1)
        scores = find_scores(self._run(module, inputs, gradients=True), len(levels))
        (gradient,) = torch.autograd.grad(scores, gates, gradient_seed(scores, backward))
        return to_array(scores), np.nan_to_num(to_array(gradient), posinf=0, neginf=0)

    def embeddings(self, text: Text, spans: Integers) -> Floats:
        """Words × features: the last layers side by side, with a word's pieces averaged."""
        _, inputs = next(self.tokens.batches([text]))
        output = self._run(self._exact, inputs, output_hidden_states=True)
        layers = output.get("hidden_states") or output["encoder_hidden_states"]
        pieces = torch.cat(layers[-_EMBEDDING_LAYERS:], -1)[0].cpu().double()
        words = torch.from_numpy(word_ids(self.tokens.spans(text), spans))
        sums = pieces.new_zeros(len(spans) + 1, pieces.shape[1]).index_add(0, words, pieces)
        return (sums / words.bincount(minlength=len(sums)).clamp(min=1)[:, None])[:-1].numpy()

    @staticmethod
    def agree(own: Floats, exact: Floats) -> bool:
        allowed = copies.LOW_PRECISION_TOLERANCE * max(1, np.abs(exact).max())
        return bool(np.abs(own - exact).max() <= allowed)

    def _module(self, low_precision: bool) -> nn.Module:
        quick = self._copy(self.original, self.quick_dtype, None) if low_precision else None
        return self._exact if quick is None else quick

    def _run(
        self, module: nn.Module, inputs: dict[str, Tensor], gradients: bool = False, **options: Any
    ) -> Any:
        inputs = {key: values.to(self.device) for key, values in inputs.items()}
        with self._running(module, gradients=gradients):
            return module(**inputs, **options)
