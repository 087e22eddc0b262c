"""Replacement words from a language model, for counterfactual texts."""

from collections.abc import Sequence

import numpy as np

from unlid.files.texts import Span
from unlid.files.words import other_word
from unlid.language.models.base import TokenModel
from unlid.language.models.vocabulary import END_WORD

# More context and more candidates give better-fitting words. Each candidate costs a forward pass.
_CONTEXT_CHARACTERS = 200
_LEFT_TOKENS, _RIGHT_TOKENS = 8, 3  # Around a candidate, when it is rescored.
_SHORTLIST, _CANDIDATES = 200, 8  # Next words that are looked at, and those that are rescored.


def replacements(model: TokenModel, text: str, spans: Sequence[Span]) -> list[str]:
    """For each span, rerank the likeliest next words by the likelihood of what follows."""
    return [_replacement(model, text, start, end) for start, end in spans]


def _replacement(model: TokenModel, text: str, start: int, end: int) -> str:
    word, names = text[start:end], model.whole_words
    # A subword tokenizer joins the space to the word that follows it.
    before = model.context(text[max(0, start - _CONTEXT_CHARACTERS) : start].rstrip(" "))
    after = model.context(text[end : end + _CONTEXT_CHARACTERS])[:_RIGHT_TOKENS]
    log_probs = next(model.start_decoding(before))
    ranked = np.argsort(-log_probs, kind="stable")
    candidates = [
        word_id
        for word_id in ranked[:_SHORTLIST].tolist()
        if word_id not in (model.unknown, model.end)
        and names[word_id] != END_WORD
        and other_word(word, [names[word_id]])
    ][:_CANDIDATES]
    scores = []
    for word_id in candidates:
        ids = np.array([*before[-_LEFT_TOKENS:], word_id, *after], np.int32)
        own, *following = model.log_probabilities(ids)[-len(after) - 1 :]
        scores.append((own if before else log_probs[word_id]) + sum(following))
    return other_word(word, [names[candidates[i]] for i in np.argsort(scores)[::-1]])
