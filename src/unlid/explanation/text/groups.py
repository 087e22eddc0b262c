"""Features larger than a word, such as parts of speech or clusters, and what parts are called."""

from typing import Any

import numpy as np
import regex

from unlid.errors import InputError, wrap_errors
from unlid.estimates import Floats, Integers
from unlid.explanation.clustering import kmeans
from unlid.explanation.text.result import FeatureKind, Part
from unlid.explanation.text.words import Words
from unlid.models.text.runner import TextRunner
from unlid.overrides import ignoring_warnings

# Universal tags are matched whole, and those of the Penn Treebank by their first two letters.
_PARTS_OF_SPEECH = {
    "adjectives": "ADJ JJ",
    "adverbs": "ADV RB WR",
    "conjunctions and prepositions": "ADP CCONJ SCONJ CC IN TO",
    "determiners": "DET DT PD WD",
    "nouns": "NOUN PROPN NN",
    "numbers": "NUM CD",
    "pronouns": "PRON PR WP EX",
    "verbs": "AUX VERB MD VB",
}
_BY_TAG = {tag: name for name, tags in _PARTS_OF_SPEECH.items() for tag in tags.split()}
_CLITIC = regex.compile(r"(?i)(?<=\w)(?:n['’]t|['’](?:s|re|ve|ll|d|m))$")
_WINDOW = 128  # Words that a stand-in reads together.
_TOO_LONG = regex.compile(r"^(?=.{49})(.{24,44}(?= )|.{44}).*")
_NAMED_WORDS = 4


def parts_of_speech(words: Words, tagger: Any) -> list[str]:
    """For each word, the plural name of its kind."""
    tags = _english_tags(words) if tagger is None else _spacy_tags(words, tagger)
    return [
        "marks and symbols" if is_mark else _BY_TAG.get(tag, "other words")
        for tag, is_mark in zip(tags, words.marks, strict=True)
    ]


def _english_tags(words: Words) -> list[str]:
    letters = regex.findall(r"\p{L}", "".join(words.strings))
    if len(regex.findall(r"\p{Latin}", "".join(letters))) < len(letters) / 2:
        raise InputError(
            "The built-in parts of speech are English. Name a spaCy model as `tagger`."
        )
    with ignoring_warnings():  # It leaves its word lists open.
        from textblob.en import parser

        tagged = parser.find_tags([_CLITIC.sub("", word) for word in words.strings])
    return [tag[:2] for _, tag in tagged]


def _spacy_tags(words: Words, tagger: Any) -> list[str]:
    fix = "Install spaCy and the model: pip install spacy && python -m spacy download NAME."
    with wrap_errors("Cannot use the tagger", fix):
        if not callable(tagger):
            import spacy

            tagger = spacy.load(tagger)
        starts, tags = zip(*((token.idx, token.pos_) for token in tagger(words.whole)), strict=True)
    if not any(tags):
        raise InputError("The tagger gives no parts of speech. Name a trained spaCy model.")
    return [tags[index] for index in np.searchsorted(starts, words.spans[:, 0], side="right") - 1]


def clusters(words: Words, runner: TextRunner, is_stand_in: bool, most: int, seed: int) -> Integers:
    """k-means on the embeddings' directions from their mean, with about √words clusters."""
    windows = [(words.text, words.spans)]
    if is_stand_in:  # It may not read as far as the model that is explained.
        pieces = np.split(words.spans, range(_WINDOW, len(words), _WINDOW))
        windows = [(words.whole[own[0, 0] : own[-1, 1]], own - own[0, 0]) for own in pieces]
    with wrap_errors("The model gives no embeddings", "Choose other `features`."):
        points = np.concatenate([runner.embeddings(*window) for window in windows])
    points -= points.mean(0)
    points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-12
    labels = kmeans(points, min(most, round(len(points) ** 0.5) + 1), seed).labels_
    return np.unique(labels, return_inverse=True)[1]


def named_parts(
    words: Words,
    group_ids: Integers,
    scores: Floats,
    kinds: list[str] | None,
    features: FeatureKind,
) -> tuple[Part, ...]:
    """A part is named by its kind, by its strongest words if it is scattered, or by its text."""
    parts, ends = [], np.bincount(group_ids).cumsum()
    for places in np.split(np.argsort(group_ids, kind="stable"), ends[:-1]):
        spans = words.stretches(places)
        if kinds:
            name = kinds[places[0]]
        elif features == "clusters":
            strongest = places[np.argsort(-np.abs(scores[places]), kind="stable")]
            distinct = list(dict.fromkeys(words.strings[place] for place in strongest))
            name = " ".join(distinct[:_NAMED_WORDS]) + " …" * (len(distinct) > _NAMED_WORDS)
        elif features == "words" and len({words.folded[place] for place in places}) == 1:
            name = words.strings[places[0]]
        else:
            name = " … ".join(words.whole[start:end] for start, end in spans)
        parts.append(Part(_TOO_LONG.sub(r"\1 …", " ".join(name.split())), spans))
    return tuple(parts)
