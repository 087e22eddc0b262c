"""Text models whose reasons are known."""

import re

import numpy as np

FILLER = (
    "We met at the station and walked to the cinema. It had rained all morning, so the queue was "
    "short. My neighbour bought the tickets while I looked for seats near the aisle. "
)
LABELS = ["negative", "positive"]


def scored(log_odds):
    """A model of two classes, from a function of a text's lower-case words."""

    def model(texts):
        odds = np.array([log_odds(re.findall(r"\w+", each.lower())) for each in texts], dtype=float)
        positive = 1 / (1 + np.exp(-odds))
        return np.c_[1 - positive, positive]

    return model


def _sentiment(words):
    values = {"superb": 5, "good": 3, "bad": -3, "dull": -3, "slow": -3}
    signs = [-1 if "not" in words[max(0, at - 2) : at] else 1 for at in range(len(words))]
    return 0.2 + sum(sign * values.get(word, 0) for sign, word in zip(signs, words, strict=True))


keyword = scored(lambda words: 4 if "superb" in words else -2)
sentiment = scored(_sentiment)
sexist = scored(lambda words: 2 - 4 * ("she" in words))
