"""From a text and a task to its explanation."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from unlid.errors import InputError, check_choice
from unlid.estimates import Integers
from unlid.explanation.core.checks import CURVE_SHARES, curves
from unlid.explanation.core.engine import Engine, Steps, run
from unlid.explanation.core.evaluator import Evaluator
from unlid.explanation.targets import figures
from unlid.explanation.task import PASSES, ExplainTask
from unlid.explanation.text import groups
from unlid.explanation.text.gradients import WordGradients
from unlid.explanation.text.perturbations import (
    Perturbation,
    PerturbationName,
    Replacer,
    check_perturbation,
    checked_fills,
    find_perturbation,
)
from unlid.explanation.text.result import FeatureKind, Settings, TextExplanation, TextFeature
from unlid.explanation.text.search import LISTED, search_text
from unlid.explanation.text.swaps import check_identity
from unlid.explanation.text.terms import Topic
from unlid.explanation.text.variants import Variants
from unlid.explanation.text.words import Words
from unlid.files.texts import Span, Text, joined, sides
from unlid.models.options import ModelOptions
from unlid.models.text.loading import load_text_model
from unlid.models.text.next_word import NextWordModel

DEFAULT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

_ROUGH_TAGS = "Parts of speech come from a rough tagger of English. A spaCy model does better."
_STAND_IN_NOTE = (
    f"The model gives no embeddings, so the clusters come from a stand-in, {DEFAULT_MODEL}. "
    "Their effects were measured on the model itself."
)


def explain_text(explainer: "TextExplainer", text: Text, name: str) -> TextExplanation:
    return run(explainer.explain(text, name))


class TextExplainer:
    """One model and its settings, for any number of texts."""

    def __init__(
        self,
        task: ExplainTask,
        swapped: Sequence[Topic] | None = None,
        features: FeatureKind = "words",
        perturbation: PerturbationName | Perturbation | None = None,
        replacer: Replacer | str | os.PathLike[str] | None = None,
        tagger: Any = None,
    ) -> None:
        check_choice("features", features, get_args(FeatureKind))
        check_perturbation(perturbation, replacer)
        if tagger is not None and features != "parts-of-speech":
            raise InputError(
                "`tagger` is for the `features` parts-of-speech. Add that, or leave it out."
            )
        self._task, self._swapped, self._features, self._tagger = task, swapped, features, tagger
        model = DEFAULT_MODEL if task.model is None else task.model
        self.runner = load_text_model(model, task.options)
        self._perturbation = find_perturbation(perturbation, replacer, self.runner, model)

    def explain(self, text: Text, name: str) -> Steps[TextExplanation]:
        task, runner = self._task, self.runner
        prediction = runner.predict(text)
        engine = Engine(prediction.outputs[text], prediction.passes, PASSES[task.effort])
        engine.remember(runner.outputs, prediction.outputs.items())
        target, notes = task.class_target(runner, engine.original), [*runner.notes]
        words, unread = self.read_words(text, notes)
        fills = checked_fills(self._perturbation, words)
        variants = Variants(words, fills, keeps_places=self._perturbation.name == "blank")
        quick = runner.low_precision_outputs if prediction.low_precision else None
        evaluator = Evaluator(engine, target, variants, runner.outputs, quick)

        group_ids, kinds = self._groups(words, engine, notes)
        gradients = WordGradients(runner, prediction, evaluator)
        found = yield from search_text(evaluator, task.effort, gradients, group_ids)
        (empty,) = yield from evaluator.outputs(np.zeros((1, len(words)), bool), "background")
        rows, misleading = yield from figures.describe(
            found, target, empty=target.score(empty).item()
        )
        grouped, passes, checks, identity = found.evaluator, engine.passes, None, None
        if task.checks:
            ranks = np.argsort(np.argsort(-found.scores, kind="stable"))
            bands = np.searchsorted(CURVE_SHARES, (ranks + 0.5) / len(words))
            random_bands = np.random.default_rng(task.seed).permutation(bands)
            tested = curves(evaluator, "removal", bands, random_bands)
            totals = np.bincount(grouped.group_ids, found.scores).astype(float)
            meanings = [row["meaning"] for row in rows]
            checks = yield from figures.check(
                grouped, totals, target.index, runner.labels, tested, meanings
            )
        if self._swapped is not None:
            identity = yield from check_identity(evaluator, target, runner.labels, self._swapped)

        fields = task.fields(runner, engine.original, name)
        if isinstance(task.model, NextWordModel):
            fields["model"] = replace(fields["model"], head="next-word")
        precision, device = runner.placement(prediction.low_precision)
        parts = groups.named_parts(words, grouped.group_ids, found.scores, kinds, self._features)
        return TextExplanation(
            **fields,
            misleading=misleading,
            checks=checks,
            passes=passes,
            notes=tuple(notes),
            settings=Settings(
                features=self._features,
                perturbation=self._perturbation.name,
                effort=task.effort,
                search=str(found.search),
                search_precision=precision,
                device=device,
                replacer=getattr(self._perturbation, "replacer", None),
            ),
            text=text if isinstance(text, str) else text[0],
            pair=None if isinstance(text, str) else text[1],
            features=tuple(
                TextFeature(part.name, spans=part.spans, **row)
                for part, row in zip(parts, rows, strict=False)
            ),
            parts=parts,
            word_scores=tuple(zip(*words.spans.T.tolist(), found.scores.tolist(), strict=True)),
            fills=fills,
            unread=unread,
            identity=identity,
            probability_empty=float(np.exp(empty[target.index])),
        )

    def read_words(self, text: Text, notes: list[str]) -> tuple[Words, tuple[Span, ...]]:
        """The words that the model read, and the stretches that it did not."""
        model, whole = self._task.model, joined(text)
        tokens = self.runner.network.tokens if self.runner.network else None
        read = tokens.read(text) if tokens else sides(text)
        words = Words.of(text, read, tokens.spans(text) if tokens and tokens.has_offsets else None)
        if isinstance(model, NextWordModel) and model.blank:
            words = Words(text, np.array(model.spans(whole), dtype=np.int64))
        if not len(words):
            raise InputError("The model reads none of this text. Give some words.")
        edges = [0, *(edge for span in read for edge in span), len(whole)]
        between = zip(edges[::2], edges[1::2], strict=True)
        unread = tuple((start, end) for start, end in between if whole[start:end].strip())
        if tokens and (count := sum(end - start for start, end in unread)):
            notes.append(
                f"The model reads at most {tokens.limit:,} tokens, so it never read "
                f"{count:,} of the {len(whole):,} characters. Those are shown in grey."
            )
        return words, unread

    def _groups(
        self, words: Words, engine: Engine, notes: list[str]
    ) -> tuple[Integers | None, list[str] | None]:
        """Each word's group, unless words are the features; and any parts of speech."""
        if self._features == "words":
            return None, None
        if self._features == "parts-of-speech":
            kinds = groups.parts_of_speech(words, self._tagger)
            notes += [_ROUGH_TAGS] * (self._tagger is None)
            return np.unique(kinds, return_inverse=True)[1], kinds
        if self._features != "clusters":
            starts = words.phrase_starts if self._features == "phrases" else words.sentence_starts
            return starts.cumsum() - 1, None
        runner, most = self.runner, LISTED[self._task.effort]
        if runner.network and runner.network.tokens.has_offsets:
            engine.passes += 1
        else:
            words.check_length("Clustering")
            runner = load_text_model(DEFAULT_MODEL, ModelOptions(device=runner.options.device))
            notes.append(_STAND_IN_NOTE)
        return groups.clusters(
            words, runner, runner is not self.runner, most, self._task.seed
        ), None
