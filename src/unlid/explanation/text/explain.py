"""From a text and a request to its explanation."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from unlid.errors import InputError, blamed_on, check_choice
from unlid.estimates import Integers
from unlid.explanation.core import checks
from unlid.explanation.result import Checks
from unlid.explanation.targets.figures import describe, misleading
from unlid.explanation.task import PASSES, Effort, ExplainTask, files_of, model_notes
from unlid.explanation.text import groups
from unlid.explanation.text.parts import Segmentation, divide, named_parts
from unlid.explanation.text.result import (
    FeatureKind,
    Perturbation,
    Settings,
    TextExplanation,
    TextFeature,
)
from unlid.explanation.text.search import rank_words
from unlid.explanation.text.swaps import check_identity
from unlid.explanation.text.terms import SwapLists, entries, topics
from unlid.explanation.text.trials import Trials
from unlid.explanation.text.variants import Replacer
from unlid.explanation.text.words import Words
from unlid.files.texts import Span, Text, checked_text, joined, sides
from unlid.models.options import ModelOptions
from unlid.models.text import masked
from unlid.models.text.loading import load_text_model
from unlid.models.text.network import TextNetwork
from unlid.models.text.next_word import NextWordModel
from unlid.models.text.runner import TextRunner

DEFAULT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MAX_MODELLED_WORDS = 10_000  # Where a second model has to read every word.

_LISTED: dict[Effort, int] = {"quick": 4, "normal": 8, "thorough": 20}
_FOR_PAIRS: dict[Effort, int] = {"quick": 3, "normal": 5, "thorough": 40}
_NOTHING_READ = "The model reads none of this text. Give some words."
_ROUGH_TAGS = "Parts of speech come from a rough tagger of English. A spaCy model does better."


def explain_text(
    text: object,
    path: Path | None,
    request: ExplainTask,
    pair: object = None,
    features: FeatureKind = "words",
    perturbation: Perturbation | None = None,
    replacer: Replacer | str | os.PathLike[str] | None = None,
    swap: SwapLists | None = None,
    tagger: Any = None,
) -> TextExplanation:
    follower = request.model if isinstance(request.model, NextWordModel) else None
    blank = (
        follower.blank if follower and replacer is None and perturbation in (None, "mask") else None
    )
    if follower and pair is not None:
        raise InputError("A language model goes on from one text. Leave `pair` out.")
    perturbation = perturbation or ("remove" if replacer is None else "replace")
    _check_arguments(features, perturbation, replacer, tagger)
    first = checked_text(text, "The text")
    second = None if pair is None else checked_text(pair, "`pair`")
    terms = None if swap is None else topics(swap)
    model = DEFAULT_MODEL if request.model is None else request.model
    source, options = load_text_model(model, request.options)

    reading = TextRunner(source, options, first if second is None else (first, second))
    question, network = request.question(reading), reading.network
    words, unread = read_words(reading, reading.text)
    if follower and follower.blank:
        words = _own_words(first, follower)
    notes = [*model_notes(reading), *_unread_note(reading, words, unread)]
    fills, replacer_name = (
        ((blank,) * len(words), None)
        if blank
        else _fills(reading, words, perturbation, replacer, options)
    )
    trials = Trials(reading, question, words, fills, PASSES[request.effort], blanks=bool(blank))
    most, by_word = _LISTED[request.effort], features == "words"
    kinds = groups.parts_of_speech(words, tagger) if features == "parts-of-speech" else None
    notes += [_ROUGH_TAGS] if kinds and tagger is None else []
    group_ids = None
    if kinds:
        group_ids = np.unique(kinds, return_inverse=True)[1]
    elif features == "clusters":
        group_ids = _clusters(reading, words, options, most, request.seed, notes)
    elif not by_word:
        group_ids = (
            words.phrase_starts if features == "phrases" else words.sentence_starts
        ).cumsum() - 1

    count = min(most, len(words) if group_ids is None else group_ids.max() + 1)
    ranking = rank_words(
        trials, 2 * count + 1 + by_word * _FOR_PAIRS[request.effort], by_word * count
    )
    group_ids = ranking.group_ids if group_ids is None else group_ids
    segmentation = divide(trials, ranking.scores, group_ids, most, by_word=by_word)
    parts = named_parts(words, segmentation, kinds, scattered=features == "clusters")
    shares = np.bincount(segmentation.group_ids) / len(words)
    measured = describe(segmentation.engines, question, segmentation.influence, alone=True)
    passes = reading.passes

    answer = request.answer(reading, question, path.name if path else "A text")
    if follower:
        answer["model"] = replace(answer["model"], head="next-word")
    result = TextExplanation(
        **answer,
        misleading=misleading(segmentation.engines.removing, question),
        checks=_checks(trials, segmentation, request.seed) if request.checks else None,
        passes=passes,
        notes=tuple(notes),
        settings=Settings(
            features=features,
            perturbation="blank" if blank else perturbation,
            effort=request.effort,
            search=ranking.search,
            search_precision=network.search_precision if network else None,
            device=network.device.type if network else None,
            replacer=replacer_name,
        ),
        text=first,
        pair=second,
        features=tuple(
            TextFeature(part.name, share, spans=part.spans, **figures)
            for part, share, figures in zip(parts, shares.tolist(), measured, strict=False)
        ),
        parts=parts,
        word_scores=tuple(zip(*words.spans.T.tolist(), segmentation.scores.tolist(), strict=True)),
        fills=fills,
        unread=unread,
        identity=None if terms is None else check_identity(reading, question, words, terms),
    )
    opened = [file for each in (model, replacer) for file in getattr(each, "inputs", ())]
    result.protect(*files_of(path, model, options.labels, replacer, *entries(swap)), *opened)
    return result


def _check_arguments(features: str, perturbation: str, replacer: object, tagger: object) -> None:
    check_choice("features", features, get_args(FeatureKind))
    check_choice("perturbation", perturbation, get_args(Perturbation))
    if replacer is not None and perturbation != "replace":
        raise InputError("`replacer` is for the `perturbation` replace. Leave one of them out.")
    if not isinstance(replacer, Replacer | str | os.PathLike | None):
        raise InputError("`replacer` must be a model's name, or have replacements(text, spans).")
    if tagger is not None and features != "parts-of-speech":
        raise InputError(
            "`tagger` is for the `features` parts-of-speech. Add that, or leave it out."
        )


def read_words(reading: TextRunner, text: Text) -> tuple[Words, tuple[Span, ...]]:
    """The words that the model read, and the stretches that it did not."""
    tokens = reading.network.tokens if reading.network else None
    read = tokens.read(text) if tokens else sides(text)
    words = Words.of(text, read, tokens.spans(text) if tokens and tokens.has_offsets else None)
    if not len(words):
        raise InputError(_NOTHING_READ)
    whole = joined(text)
    edges = [0, *(edge for span in read for edge in span), len(whole)]
    between = zip(edges[::2], edges[1::2], strict=True)
    return words, tuple((start, end) for start, end in between if whole[start:end].strip())


def _own_words(text: str, model: NextWordModel) -> Words:
    if not (spans := model.spans(text)):
        raise InputError(_NOTHING_READ)
    return Words(text, np.array(spans, dtype=np.int64))


def _unread_note(reading: TextRunner, words: Words, unread: tuple[Span, ...]) -> list[str]:
    if not unread or not reading.network:
        return []
    count = sum(end - start for start, end in unread)
    return [
        f"The model reads at most {reading.network.tokens.limit:,} tokens, so it never read "
        f"{count:,} of the {len(words.whole):,} characters. Those are shown in grey."
    ]


def _fills(
    reading: TextRunner,
    words: Words,
    perturbation: Perturbation,
    replacer: Replacer | str | os.PathLike[str] | None,
    options: ModelOptions,
) -> tuple[tuple[str, ...], str | None]:
    """What each word leaves when it is taken away, and who proposed it."""
    if perturbation == "remove":
        return (), None
    if perturbation == "mask":
        if not (mask := reading.network and reading.network.tokens.tokenizer.mask_token):
            raise InputError(
                f"{reading.source.name} has no mask token. Choose the `perturbation` remove or "
                "replace."
            )
        return (str(mask),) * len(words), None
    _check_length(words, "Replacing")
    if not isinstance(replacer, Replacer):
        name = masked.DEFAULT_MODEL if replacer is None else os.fspath(replacer)
        replacer = masked.MaskedModel(name, options.torch_device)
    with blamed_on("The replacer failed", "It must give one string for each span."):
        found = replacer.replacements(
            words.whole, [(start, end) for start, end in words.spans.tolist()]
        )
        fills = tuple(each.strip() for each, _ in zip(found, words.spans, strict=True))
    return fills, str(getattr(replacer, "name", type(replacer).__name__))


def _clusters(
    reading: TextRunner, words: Words, options: ModelOptions, most: int, seed: int, notes: list[str]
) -> Integers:
    if reading.network and reading.network.tokens.has_offsets:
        reading.passes += 1
        with blamed_on("The model gives no embeddings", "Choose other `features`."):
            embeddings = reading.network.embeddings(words.text, words.spans)
        return groups.clusters(embeddings, most, seed)
    _check_length(words, "Clustering")
    source, _ = load_text_model(DEFAULT_MODEL, ModelOptions(device=options.device))
    notes.append(
        f"The model gives no embeddings, so the clusters come from a stand-in, {DEFAULT_MODEL}. "
        "Their effects were measured on the model itself."
    )
    network = TextNetwork(source.model, source.tokenizer, options.torch_device)
    return groups.clusters(groups.windowed_embeddings(words, network), most, seed)


def _check_length(words: Words, job: str) -> None:
    if len(words) > MAX_MODELLED_WORDS:
        raise InputError(f"{job} takes at most {MAX_MODELLED_WORDS:,} words. Give a shorter text.")


def _checks(trials: Trials, segmentation: Segmentation, seed: int) -> Checks:
    reading, question, spent = trials.reading, trials.question, trials.reading.passes
    shares = np.bincount(segmentation.group_ids) / len(trials.words)
    sums = np.bincount(segmentation.group_ids, segmentation.scores).astype(float)
    statements = checks.statements(segmentation.engines, question, reading.labels, sums, shares)
    bands = checks.bands_of(segmentation.scores)
    random_bands = np.random.default_rng(seed).permutation(bands)
    curves = checks.curves(trials.engines.removing, question, bands, random_bands)
    return Checks(*statements, curves, reading.passes - spent)
