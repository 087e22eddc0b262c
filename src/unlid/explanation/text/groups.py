"""Features larger than a word: parts of speech, and clusters of words that a model reads alike."""

import warnings
from typing import Any

import numpy as np
import regex

from unlid.errors import InputError, blamed_on
from unlid.estimates import Floats, Integers
from unlid.explanation.text.words import Words
from unlid.models.text.network import TextNetwork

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
_RESTARTS = 5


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
    with warnings.catch_warnings(action="ignore"):  # It leaves its word lists open.
        from textblob.en import parser

        tagged = parser.find_tags([_CLITIC.sub("", each) for each in words.strings])
    return [tag[:2] for _, tag in tagged]


def _spacy_tags(words: Words, tagger: Any) -> list[str]:
    fix = "Install spaCy and the model: pip install spacy && python -m spacy download NAME."
    with blamed_on("Cannot use the tagger", fix):
        if not callable(tagger):
            import spacy

            tagger = spacy.load(tagger)
        starts, tags = zip(*((each.idx, each.pos_) for each in tagger(words.whole)), strict=True)
    if not any(tags):
        raise InputError("The tagger gives no parts of speech. Name a trained spaCy model.")
    return [tags[each] for each in np.searchsorted(starts, words.spans[:, 0], side="right") - 1]


def windowed_embeddings(words: Words, network: TextNetwork) -> Floats:
    """From a model that is not the one explained, and so may not read as far."""
    windows = np.split(words.spans, range(_WINDOW, len(words), _WINDOW))
    return np.concatenate(
        [
            network.embeddings(words.whole[each[0, 0] : each[-1, 1]], each - each[0, 0])
            for each in windows
        ]
    )


def clusters(embeddings: Floats, most: int, seed: int) -> Integers:
    """K-means on the words' directions from their mean, with about √words clusters."""
    from scipy.cluster.vq import kmeans2

    points = embeddings - embeddings.mean(0)
    points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-12
    count = min(most, round(len(points) ** 0.5) + 1, len(np.unique(points, axis=0)))
    if count < 2:
        return np.zeros(len(points), dtype=np.int64)
    generator = np.random.default_rng(seed)
    with warnings.catch_warnings(action="ignore"):  # An empty cluster does no harm.
        runs = [kmeans2(points, count, minit="++", rng=generator) for _ in range(_RESTARTS)]
    _, labels = min(runs, key=lambda run: np.square(points - run[0][run[1]]).sum())
    return np.unique(labels, return_inverse=True)[1]
