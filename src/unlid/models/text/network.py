"""A transformers classifier as unlid runs it: its scores, gradients and embeddings."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from unlid.errors import InputError, wrap_errors
from unlid.estimates import Floats, Integers
from unlid.files.texts import Text
from unlid.models.pytorch import copies
from unlid.models.pytorch.network import (
    Backward,
    Network,
    first_weight,
    gradient_seed,
    is_16_bit,
    precision_of,
)
from unlid.models.pytorch.running import repeatable
from unlid.models.pytorch.watching import Watched, watch
from unlid.models.score_finder import ScoreFinder
from unlid.models.selfcheck import agree_roughly, fastest, first_agreeing, in_parts
from unlid.models.tensors import argument_names, to_array
from unlid.models.text.gates import AttentionGates
from unlid.models.text.tokens import Tokens, batches, word_ids
from unlid.models.text.way import Batching, Way

_EMBEDDING_LAYERS = 4


class TextNetwork(Network):
    """Runs the module where it lies, or a copy on another device or in low precision."""

    def __init__(
        self,
        module: Any,
        tokenizer: Any,
        device: torch.device | None,
        finder: ScoreFinder | None = None,
        *,
        frozen: bool,
    ) -> None:
        super().__init__(module, device or first_weight(module).device, frozen=frozen)
        self.tokens, self._config = Tokens(tokenizer, module), getattr(module, "config", None)
        self._arguments, self._find_scores = argument_names(module), finder or ScoreFinder()
        # An encoder-decoder, such as BART, reads the words again where no gate is in its way.
        has_decoder = getattr(self._config, "is_encoder_decoder", False)
        self.has_gates = self.tokens.has_offsets and not has_decoder
        is_float32 = first_weight(module).dtype == torch.float32
        self.quick_dtype = copies.quick_precision(self._device) if is_float32 else None
        self.key = self._device, self.tokens.padding  # What a self-check's outcome depends on.

    def placement(self, way: Way) -> tuple[str, str]:
        module = self._module(way)
        return precision_of(module), first_weight(module).device.type

    def watch(self, text: Text) -> Watched:
        with self.lock:
            return watch(self.original, partial(self.scores, [text], Way("alone", False, False)))

    def device_agrees(self, text: Text) -> bool:
        """Whether a copy on the chosen device, where one is needed, gives the original's scores."""
        there, here = (Way("alone", on_device, False) for on_device in (True, False))
        run = partial(self.scores, [text])
        return self._module(there) is self.original or bool(first_agreeing([there], run, run(here)))

    def fastest_way(self, way: Way, long: Text, short: Text, expected: Floats) -> Way:
        """No faster than `way`. The `expected` scores are those of the two texts alone."""
        if self.quick_dtype and way.low_precision:
            quick = first_agreeing(
                [way], partial(self.scores, [short]), expected[1:], agree_roughly
            )
            way = way._replace(low_precision=bool(quick))
        module = self._module(way._replace(low_precision=False))

        def run(batching: Batching) -> Floats:
            if batching == "padded":
                return self._scores(module, self.tokens.batch([long, short]))
            if batching == "alone":
                return self.scores([long, short], Way("alone", way.on_device, low_precision=False))
            # Each text follows a row of its length that repeats one of its tokens.
            pairs = [
                {key: values.repeat(2, 1) for key, values in self.tokens.batch([text]).items()}
                for text in (long, short)
            ]
            for ids in (inputs["input_ids"] for inputs in pairs):
                ids[0, 1:-1] = int(ids[0, len(ids[0]) // 3])
            return np.array([self._scores(module, inputs)[1] for inputs in pairs])

        order: list[Batching] = ["padded", "equal lengths", "alone"]
        faster = [] if is_16_bit(module) else order[order.index(way.batching) : -1]
        found = fastest(faster, run, partial(run, "alone"), expected)
        return way._replace(batching=found or "alone")

    def scores(self, texts: Sequence[Text], way: Way) -> Floats:
        module, found = self._module(way), dict[int, Floats]()

        def run(rows: list[int]) -> Floats:
            inputs = self.tokens.padded(encoded, rows)
            length = inputs["input_ids"].shape[1]
            fix = "Check that the tokenizer is its own. It must also take texts of a few words."
            with wrap_errors(f"The model failed on a text of {length} tokens", fix):
                return self._scores(module, inputs)

        with wrap_errors("The tokenizer failed on the text"):
            encoded = self.tokens.encode(texts)
        for rows in batches([*map(len, encoded["input_ids"])], way.batching):
            found.update(zip(rows, np.concatenate(in_parts(run, rows, len(rows))), strict=True))
        return np.array([found[row] for row in range(len(texts))])

    @torch.enable_grad()
    def gradients(
        self, text: Text, spans: Integers, levels: Sequence[float], backward: Backward, way: Way
    ) -> tuple[Floats, Floats]:
        """The scores at each level, and the levels × words gradients of a target.

        Each word has a gate that scales the attention paid to its tokens. A level is how far all
        the gates are open, and the gradient is for a gate's logarithm. Closing a gate is much like
        deleting the word, which shrinking its embedding is not.
        """
        module, inputs = self._module(way), self.tokens.batch([text])
        words = torch.from_numpy(word_ids(self.tokens.spans(text), spans))
        window = getattr(self._config, "attention_window", None)

        def run(part: Sequence[float]) -> tuple[Floats, Floats]:
            gates = torch.tensor(part).float().log()[:, None].repeat(1, len(spans)).requires_grad_()
            bias = nn.functional.pad(gates, (0, 1))[:, words].to(first_weight(module).device)
            rows = {key: values.repeat(len(part), 1) for key, values in inputs.items()}
            with AttentionGates(bias, int(np.max(window)) if window else None):
                output = self._run(module, rows, gradients=True)
            scores = self._find_scores(output, len(part))
            with repeatable(scores.device):
                (gradient,) = torch.autograd.grad(scores, gates, gradient_seed(scores, backward))
            return to_array(scores), np.nan_to_num(to_array(gradient), posinf=0, neginf=0)

        parts = in_parts(run, levels, 1 if way.batching == "alone" else len(levels))
        scores, gradients = map(np.concatenate, zip(*parts, strict=True))
        return scores, gradients

    def embeddings(self, text: Text, spans: Integers, way: Way) -> Floats:
        """Words × features: the last layers side by side, with a word's pieces averaged."""
        output = self._run(self._module(way), self.tokens.batch([text]), output_hidden_states=True)
        layers = output.get("hidden_states") or output["encoder_hidden_states"]
        pieces = torch.cat(layers[-_EMBEDDING_LAYERS:], -1)[0].cpu().double()
        words = torch.from_numpy(word_ids(self.tokens.spans(text), spans))
        sums = pieces.new_zeros(len(spans) + 1, pieces.shape[1]).index_add(0, words, pieces)
        return (sums / words.bincount(minlength=len(sums)).clamp(min=1)[:, None])[:-1].numpy()

    def _module(self, way: Way) -> nn.Module:
        dtype = self.quick_dtype if way.low_precision else None
        is_there = self._device == first_weight(self.original).device
        if not way.on_device or (is_there and not dtype):
            return self.original
        private = self._copy(self.original, dtype, None)
        if private is None and not dtype:
            raise InputError(f"The model cannot be copied to {self._device}. Leave `device` out.")
        return self._module(way._replace(low_precision=False)) if private is None else private

    def _scores(self, module: nn.Module, inputs: dict[str, Tensor]) -> Floats:
        output, rows = self._run(module, inputs), len(inputs["input_ids"])
        return to_array(self._find_scores(output, rows))

    def _run(
        self, module: nn.Module, inputs: dict[str, Tensor], gradients: bool = False, **options: Any
    ) -> Any:
        inputs = {key: values.to(first_weight(module).device) for key, values in inputs.items()}
        if self._arguments and "**" not in self._arguments:
            inputs = {key: values for key, values in inputs.items() if key in self._arguments}
        with self._running(module, gradients=gradients):
            return module(**inputs, **options)
