"""Words that a language model would put in the place of others."""

from collections.abc import Sequence

import numpy as np

from unlid.files.texts import Span
from unlid.files.words import other_word
from unlid.language.models.base import TokenModel

_BEFORE, _AFTER = 200, 3  # Characters, and tokens.
_CANDIDATES = 8


def replacements(model: TokenModel, text: str, spans: Sequence[Span]) -> list[str]:
    """The likeliest next words are tried, and the one that best leads on to the text is taken."""
    found = []
    for start, end in spans:
        word, before = text[start:end], model.context(text[max(0, start - _BEFORE) : start])
        after = model.context(text[end : end + _BEFORE])[:_AFTER]
        likely = np.argsort(-next(model.follow(before)), kind="stable")[:200].tolist()
        fitting = [
            at
            for at in likely
            if at not in (model.unknown, model.end) and other_word(word, [model.spellings[at]])
        ]
        fitting = [at for at in fitting if model.spellings[at] != "</s>"][:_CANDIDATES]
        tried = [np.array([*before[-8:], each, *after], np.int32) for each in fitting]
        fits = [model.log_probabilities(each)[-len(after) - 1 :].sum() for each in tried]
        found.append(
            other_word(word, [model.spellings[fitting[at]] for at in np.argsort(fits)[::-1]])
        )
    return found
