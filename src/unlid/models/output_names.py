"""What the name of a model's output says about its numbers."""

import re

_SCORES = re.compile(r"classifier|logit|prob|score|softmax", re.IGNORECASE)
_OTHERS = re.compile(
    r"attention|attn|aux|embed|feature|hidden|loss|keypoint|landmark|latent|pooler|pooled"
    r"|(?<![a-z])(b?box(es)?|coord(inate)?s|embs?|feats?|vectors?)(?![a-z])",
    re.IGNORECASE,
)
_VALUES = re.compile(
    r"(?<![a-z])(age|cosine|count|distance|price|rating|regression|reward|similarity|stars|sts|value)"
    r"(?![a-z])",
    re.IGNORECASE,
)
_DEGREES = re.compile(r"(degree|grade|level|score|sentiment|[ae]nce|ity|ness)$", re.IGNORECASE)


def is_logits(name: str) -> bool:
    return "logit" in name.lower() and not is_probabilities(name)


def is_probabilities(name: str) -> bool:
    return "prob" in name.lower() and not re.search(r"log_?prob|problem", name.lower())


def is_other(name: str) -> bool:
    """Whether it is what a model may return beside its class scores."""
    return bool(_OTHERS.search(name))


def is_no_scores(name: str) -> bool:
    """An only output called “aux_logits” still holds class scores; “embeddings” does not."""
    return is_other(name) and not _SCORES.search(name)


def is_value(name: str) -> bool:
    """Whether it names a quantity, as a regressor predicts."""
    return bool(_VALUES.search(name)) and not is_probabilities(name)


def is_degree(label: str) -> bool:
    """Whether a label says how much of something there is: “fluency score”, not “fluent”."""
    return is_value(label) or bool(_DEGREES.search(label))
