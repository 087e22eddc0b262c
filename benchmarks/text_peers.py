"""Word scores from the shap and lime packages at their defaults, as (start, end, score)."""

import re

import numpy as np
import shap
from lime.lime_text import LimeTextExplainer

from benchmarks.text_measure import stock


def shap_scores(predict, text, target, *, batched=True):
    """Its docs give it the pipeline. A batched function gives the same values sooner."""
    explainer = shap.Explainer(*((predict, stock().tokenizer) if batched else (stock(),)), seed=0)
    values = explainer([text], silent=True).values[0][:, target]
    spans = stock().tokenizer(text, return_offsets_mapping=True)["offset_mapping"]
    return [(*span, value) for span, value in zip(spans, values, strict=True) if span[1]]


def lime_scores(predict, text, target):
    """It is asked for every word's weight, where its default of ten would leave some unranked."""
    found = LimeTextExplainer(random_state=0).explain_instance(
        text, predict, labels=[target], num_features=len(text)
    )
    weights = dict(found.as_list(target))
    return [(*each.span(), weights[each[0]]) for each in re.finditer(r"\w+", text)]


def leave_one_out_scores(predict, text, target):
    spans = [each.span() for each in re.finditer(r"\S+", text)]
    after = predict([text[:start] + text[end:] for start, end in spans])[:, target]
    return [(*span, fall) for span, fall in zip(spans, np.negative(after), strict=True)]


PEERS = {"Leave one out": leave_one_out_scores, "SHAP": shap_scores, "LIME": lime_scores}
