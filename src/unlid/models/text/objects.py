"""From a Python object that reads text, such as a pipeline or a function, to a `Source`."""

from dataclasses import replace
from typing import Any

from unlid.errors import InputError
from unlid.models import pipelines, pretrained
from unlid.models.configuration import described
from unlid.models.source import Source
from unlid.models.tensors import is_torch
from unlid.models.text.estimators import from_estimator, from_function, no_class_scores
from unlid.models.text.next_word import NextWordModel, from_next_word_model

TASK: pretrained.Task = "SequenceClassification"


def from_object(model: Any) -> Source:
    if isinstance(model, NextWordModel):
        return from_next_word_model(model)
    if isinstance(model, tuple) and len(model) == 2:
        return replace(from_object(model[0]), tokenizer=model[1])
    if pipelines.is_pipeline(model):
        source = from_transformer(model.model)
        if pipelines.is_customised(model):
            return Source(
                pipelines.AllClasses(model), source.name, is_regressor=source.is_regressor
            )
        return replace(
            source,
            tokenizer=model.tokenizer,
            pipeline=model,
            max_tokens=pipelines.max_tokens(model),
        )
    if hasattr(getattr(model, "config", None), "id2label"):
        return from_transformer(model)
    name = getattr(model, "__name__", type(model).__name__)
    parts = [*model.modules()] if is_torch(model, "Module") else []
    has_embeddings = any(is_torch(p, "Embedding") or is_torch(p, "EmbeddingBag") for p in parts)
    if any(is_torch(part, "Conv2d") for part in parts) and not has_embeddings:
        raise pretrained.wrong_kind(name, "ImageClassification", TASK)
    if hasattr(model, "predict_proba") or hasattr(model, "decision_function"):
        return from_estimator(model, name)
    if callable(model):
        return from_function(model, name)
    if hasattr(model, "predict"):
        raise no_class_scores(model)
    raise InputError(
        f"A {name} is not a model. Give a name, a transformers model, a scikit-learn pipeline, or "
        "a function from a list of strings to scores."
    )


def from_transformer(module: Any) -> Source:
    source = Source(module, **described(module))
    if type(module).__module__.startswith("transformers."):  # Not a class of the user's own.
        pretrained.check_task(source.name, [type(module).__name__], TASK)
    return source
