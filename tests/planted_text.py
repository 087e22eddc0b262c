"""Text models whose reasons are known."""

import re

import numpy as np
import pytest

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
# Like a transformer, it goes by the mean mood, is soon sure, and misses no single word.
saturating = scored(
    lambda words: 9 * np.tanh(20 * (_sentiment(words) - 0.19) / (len(words) + 8) ** 0.9)
)
sexist = scored(lambda words: 2 - 4 * ("she" in words))


def called(model, tokenizer):
    import torch  # Some tests of this file's models show that torch is never imported.

    @torch.no_grad()
    def call(text):
        texts = [[each] for each in ([text] if isinstance(text, str) else text)]
        logits = model(**tokenizer(*texts, truncation=True, return_tensors="pt")).logits[0].double()
        if len(logits) == 1:
            return [1 - logits.sigmoid().item(), logits.sigmoid().item()]
        is_multi_label = model.config.problem_type == "multi_label_classification"
        return (logits.sigmoid() if is_multi_label else logits.softmax(0)).tolist()

    return call


def assert_matches(result, call):
    def check(probability, text, index=result.target_index):
        assert probability == pytest.approx(call(text)[index], rel=5e-4, abs=1e-7)

    for each in result.top_classes:
        check(each.probability, result.input, each.index)
    for each in result.features:
        check(each.probability, result.without(each.spans))
        check(each.probability_alone, result.alone(each.spans))
    checks = result.checks
    for statement, vary in ((checks.enough, result.alone), (checks.decisive, result.without)):
        if statement and statement.features:
            text = vary([span for each in statement.features for span in result.parts[each].spans])
            check(statement.probability, text)
            check(statement.says.probability, text, statement.says.index)
    for each in result.identity.swaps if result.identity else ():
        check(each.probability, result.swapped(each))
    assert result.passes <= 64
