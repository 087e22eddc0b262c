"""The texts, the model and the measure that text explanations are judged by."""

import re
from functools import cache

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from transformers import pipeline

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SHARES = (0.05, 0.1, 0.2, 0.3, 0.5)


def labelled(path, *, tuning=False):
    """The method was tuned on the rows at even places, and is measured on the others."""
    rows = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()[1:]]
    return [(text.strip(), int(label)) for text, label in rows[int(not tuning) :: 2]]


def documents(rows, count, words=400):
    """Sentences strung together at random, about three in four of them of one label."""
    for seed in range(count):
        chances = np.array([3.0 if label == seed % 2 else 1.0 for _, label in rows])
        order = np.random.default_rng(seed).choice(len(rows), 80, False, chances / chances.sum())
        yield " ".join(" ".join(rows[each][0] for each in order).split()[:words])


@cache
def stock():
    return pipeline("text-classification", MODEL, top_k=None, device="cpu")


@torch.no_grad()
def distilbert(texts):
    """Probabilities. Like lengths share a batch, and no text is run twice."""
    texts = [str(each) for each in texts]
    distinct = sorted(set(texts), key=lambda text: (len(text.split()), text))
    size = max(1, 1000 // (len(distinct[-1].split()) + 2))
    known = {}
    for start in range(0, len(distinct), size):
        batch = distinct[start : start + size]
        inputs = stock().tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
        known.update(zip(batch, stock().model(**inputs).logits.double().softmax(1), strict=True))
    return torch.stack([known[each] for each in texts]).numpy()


def tfidf(rows):
    """A function that costs next to nothing, so that SHAP can be run on many documents."""
    steps = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LogisticRegression(C=1000)
    fitted = make_pipeline(*steps).fit(*zip(*rows, strict=True))
    return lambda texts: fitted.predict_proba([*map(str, texts)])


def by_word(text, scored_spans):
    """Every method is judged on the same words: whatever stands between spaces."""
    words = [each.span() for each in re.finditer(r"\S+", text)]
    return np.array(
        [
            sum(score for start, end, score in scored_spans if start < right and end > left)
            for left, right in words
        ]
    )


def score(predict, text, scores):
    """The mean fall in the predicted class's probability without the top words, and with them."""
    words = np.array(text.split())
    places = np.argsort(np.argsort(-scores, kind="stable"))
    tops = [places < max(1, round(share * len(words))) for share in SHARES]
    variants = [" ".join(words[kept]) for kept in (*np.logical_not(tops), *tops)]
    before, *after = predict([text, *variants])
    falls = (before - after)[:, before.argmax()].reshape(2, -1).mean(1)
    return {"comprehensiveness": falls[0], "sufficiency": falls[1]}
