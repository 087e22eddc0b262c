"""The one interface through which explanations reach a text classifier."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from unlid.errors import InputError, wrap_errors
from unlid.estimates import Floats, Integers
from unlid.files.texts import Text, from_sides, joined
from unlid.models import pipelines, registry, selfcheck
from unlid.models.classifier import Classifier, Probes
from unlid.models.head_inference import is_softmax
from unlid.models.options import ModelOptions
from unlid.models.pytorch.running import evaluating, plain_torch
from unlid.models.source import Source
from unlid.models.tensors import is_torch
from unlid.models.text.probes import unlike_texts
from unlid.models.text.way import Way

if TYPE_CHECKING:
    from unlid.models.text.network import TextNetwork

_FUNCTION_BATCH = 32
# A model is checked again on a text this many times as long, since some treat long ones apart.
_RECHECK_RATIO, _SHORT_TEXT = 4, 250
_SAMPLE = "A text."
_FILLER = " We met at the station, and then we all walked home."


@dataclass(frozen=True)
class TextPrediction:
    """A text's raw `scores`, and the log-probabilities of it and of any other text that was run."""

    scores: Floats
    outputs: dict[Text, Floats]
    passes: int
    low_precision: bool  # Whether a 16-bit copy is quicker here, and agrees on this text.


class TextRunner(Classifier):
    """Runs a transformers model or a function on texts. Only the first needs torch."""

    def __init__(self, source: Source, options: ModelOptions) -> None:
        super().__init__(source, options)
        self.network: TextNetwork | None = None
        self.way = Way()
        if source.tokenizer is not None:
            from unlid.models.text import network

            self.network = network.TextNetwork(
                source.model,
                source.tokenizer,
                options.torch_device,
                self._reader.finder,
                frozen=source.frozen,
            )
            tokens = self.network.tokens
            tokens.limit = min(tokens.limit, source.max_tokens or tokens.limit)

    def settle_head(self, others: Sequence[Text]) -> None:
        """On a fixed sample, and on the `others` if that could be logits or probabilities.

        The self-check waits for a real text, unless it decides the head.
        """
        own = self._self_check(_SAMPLE) if self.source.pipeline else None
        scores = self._scores([_SAMPLE]) if own is None else own
        is_open = not (self.options.outputs or self.source.outputs or is_softmax(scores))
        probes = ["", *others] if is_open else [""]

        def plain() -> Floats:
            return np.concatenate([self._scores([text]) for text in probes])

        self._read(scores, self._probes(plain, [_SAMPLE, *others]))

    def predict(self, text: Text) -> TextPrediction:
        own, empty = self._self_check(text), "" if isinstance(text, str) else ("", "")
        scores = {text: self._scores([text]) if own is None else own}
        probe = cache(partial(self._scores, [empty]))
        self._read(scores[text], self._probes(probe, [text]))
        if self.head.outputs == "probabilities":  # Likewise for every text, first or not.
            scores[empty] = probe()
        passes, agrees = len(scores), False
        if self.network and self.network.quick_dtype and self.way.low_precision:
            passes += 1
            with suppress(Exception):  # A copy may fail in any way.
                agrees = selfcheck.agree_roughly(self._scores([text], True), scores[text])
        outputs = {key: self.head.log_probabilities(row)[0] for key, row in scores.items()}
        if self.source.check_answer and self.head.kind != "multi-label":
            with wrap_errors("The model failed on the text"):
                self.source.check_answer(text, outputs[text])
        return TextPrediction(scores[text], outputs, passes, agrees)

    def outputs(self, texts: Sequence[Text], low_precision: bool = False) -> Floats:
        """Log-probabilities. The texts of a study share many variants, which are run once."""
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        outputs = self.head.log_probabilities(self._scores([*rows], low_precision))
        return outputs[[rows[text] for text in texts]]

    def low_precision_outputs(self, texts: Sequence[Text]) -> Floats:
        return self.outputs(texts, low_precision=True)

    def gradients(
        self,
        text: Text,
        spans: Integers,
        levels: Sequence[float],
        gradient: Callable[[Floats], Floats],
        low_precision: bool,
    ) -> tuple[Floats, Floats]:
        """As `TextNetwork.gradients`, given a target's `gradient` for the log-probabilities."""
        assert self.network
        backward = partial(self.head.backward, gradient=gradient)
        return self.network.gradients(text, spans, levels, backward, self._way(low_precision))

    def embeddings(self, text: Text, spans: Integers) -> Floats:
        assert self.network
        return self.network.embeddings(text, spans, self._way(False))

    def placement(self, low_precision: bool) -> tuple[str | None, str | None]:
        """The precision and the device of the search. Those of a function are not known."""
        return self.network.placement(self._way(low_precision)) if self.network else (None, None)

    def _probes(self, plain: Callable[[], Floats], texts: Sequence[Text]) -> Probes:
        unlike = (self._scores([text]) for text in unlike_texts(texts))
        watched = partial(self.network.watch, texts[0]) if self.network else None
        return Probes(plain, unlike, watched=watched)

    def _self_check(self, text: Text) -> Floats | None:
        """Settles how the model is run, unless that is known. Returns the text's scores, if run."""
        network, length = self.network, max(len(joined(text)), _SHORT_TEXT)
        key = network.key if network else None
        checked_length, self.way = self.source.checked.get(key, (0, self.way))
        if length <= _RECHECK_RATIO * checked_length:
            return None
        if network and self.way.on_device and not network.device_agrees(_start(text)):
            self.way = self.way._replace(on_device=False)
        scores = self._scores([text])
        if self.source.pipeline and not self._follows_pipeline(text, scores):
            return self._self_check(text)
        self.way = self._network_way(text, scores) if network else self._function_way(text, scores)
        self.source.checked[key] = length, self.way
        return scores

    def _network_way(self, text: Text, scores: Floats) -> Way:
        assert self.network
        long = text if len(joined(text)) >= len(_FILLER) // 2 else _lengthened(text, 1)
        alone = [scores if long is text else self._scores([long]), self._scores([_start(long)])]
        return self.network.fastest_way(self.way, long, _start(long), np.concatenate(alone))

    def _function_way(self, text: Text, scores: Floats) -> Way:
        """One text is run again behind a longer, unlike one. Each pass may be paid for."""
        length = len(joined(text))
        if length <= _SHORT_TEXT and not selfcheck.is_saturated(scores):
            batch = [_lengthened(_start(text), 1 + length // len(_FILLER)), text]
        else:
            batch, scores = [text, _start(text)], self._scores([_start(text)])
        size = selfcheck.fastest(
            [2], lambda size: self._call(batch, size)[1:], partial(self._call, batch[1:], 1), scores
        )
        return self.way if size else self.way._replace(batching="alone")

    def _follows_pipeline(self, text: Text, scores: Floats) -> bool:
        """If its model alone does not give the pipeline's answer, the pipeline itself is run."""
        assert self.network
        source, function = self.source, pipelines.AllClasses(self.source.pipeline)
        try:
            (answer,) = function([text])
        except Exception:  # A pipeline that does not truncate fails on a long text.
            if self.network.tokens.is_cut(text):
                return True
            answer = []
        if found := pipelines.matching(source, scores, answer):
            self.source = found
            return True
        if hasattr(self, "head"):
            raise InputError(
                "The pipeline reads this text otherwise than its model does. "
                "Give it as a function: lambda texts: pipeline(texts, top_k=None)."
            )
        self.source, self.network = Source(function, source.name), None
        return False

    def _scores(self, texts: list[Text], low_precision: bool = False) -> Floats:
        if not self.network:
            return self._call(texts, 1 if self.way.batching == "alone" else _FUNCTION_BATCH)
        run = partial(self.network.scores, way=self._way(low_precision))
        return pipelines.as_it_reads(texts, run) if self.source.pipeline else run(texts)

    def _way(self, low_precision: bool) -> Way:
        return self.way._replace(low_precision=low_precision)

    def _call(self, texts: list[Text], batch_size: int) -> Floats:
        model = self.source.model
        given = "strings" if isinstance(texts[0], str) else "pairs of strings"
        fix = "A model of text must take such a list, in which a string may be empty."

        def call(batch: list[Text]) -> Floats:
            return self._reader.read(model(batch), len(batch))

        with wrap_errors(f"The model failed on a list of {given}", fix), ExitStack() as modes:
            modes.enter_context(plain_torch(no_grad=True))
            if is_torch(model, "Module"):
                modes.enter_context(registry.lock_of(model))
                modes.enter_context(evaluating(model))
            return np.concatenate(selfcheck.in_parts(call, texts, batch_size))


def _start(text: Text) -> Text:
    """About the first two fifths, of each text of a pair."""
    starts = [
        part[: 1 + 2 * len(part) // 5] for part in ([text] if isinstance(text, str) else text)
    ]
    return from_sides([start.rpartition(" ")[0] or start for start in starts])


def _lengthened(text: Text, times: int) -> Text:
    return text + _FILLER * times if isinstance(text, str) else (text[0], text[1] + _FILLER * times)
