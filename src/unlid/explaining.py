"""`unlid.explain`: checks what was asked, and hands it to the explainer of pictures or of text.

It stands above the subjects, since it hands language models to the explainer.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, TypedDict, Unpack, overload

from unlid.errors import InputError
from unlid.explanation.image.result import ImageExplanation
from unlid.explanation.task import Effort, ExplainTask
from unlid.explanation.text.perturbations import Perturbation, PerturbationName, Replacer
from unlid.explanation.text.result import FeatureKind, TextExplanation
from unlid.explanation.text.terms import SwapLists
from unlid.files.images import ImageSource
from unlid.files.texts import is_text_file, read_text
from unlid.models.heads import HeadKind, OutputKind
from unlid.models.labels import LabelSource
from unlid.models.loading import as_path
from unlid.models.options import Device, ModelOptions, Numbers, Size, Transform
from unlid.models.pytorch.running import plain_torch


class _Options(TypedDict, total=False):
    target: str | int | None
    against: str | int | None
    effort: Effort
    checks: bool
    seed: int
    device: Device
    labels: LabelSource | None
    head: HeadKind | None
    outputs: OutputKind | None
    checkpoint: str | os.PathLike[str] | None
    trust_pickle: bool


class _ImageOptions(_Options, total=False):
    method: Literal["default", "paper"] | None
    regions: int | Literal["auto"] | None
    layers: int | str | Sequence[str] | None
    preprocess: Transform | None
    size: Size | None
    mean: Numbers | None
    std: Numbers | None


class _TextOptions(_Options, total=False):
    pair: str | None
    features: FeatureKind | None
    perturbation: PerturbationName | Perturbation | None
    replacer: Replacer | str | os.PathLike[str] | None
    swap: SwapLists | None
    tagger: Any
    tokenizer: Any
    encoding: str | None


@overload
def explain(
    source: None = None, model: Any = None, *, text: str, **options: Unpack[_TextOptions]
) -> TextExplanation: ...
@overload
def explain(
    source: ImageSource, model: Any = None, **options: Unpack[_ImageOptions]
) -> ImageExplanation: ...
@overload
def explain(
    source: str | os.PathLike[str], model: Any = None, **options: Unpack[_TextOptions]
) -> TextExplanation: ...
@plain_torch()
def explain(
    source: ImageSource | None = None,
    model: Any = None,
    *,
    text: str | None = None,
    target: str | int | None = None,
    against: str | int | None = None,
    effort: Effort = "normal",
    checks: bool = True,
    seed: int = 0,
    device: Device = None,
    labels: LabelSource | None = None,
    head: HeadKind | None = None,
    outputs: OutputKind | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    trust_pickle: bool = False,
    method: Literal["default", "paper"] | None = None,
    regions: int | Literal["auto"] | None = None,
    layers: int | str | Sequence[str] | None = None,
    preprocess: Transform | None = None,
    size: Size | None = None,
    mean: Numbers | None = None,
    std: Numbers | None = None,
    pair: str | None = None,
    features: FeatureKind | None = None,
    perturbation: PerturbationName | Perturbation | None = None,
    replacer: Replacer | str | os.PathLike[str] | None = None,
    swap: SwapLists | None = None,
    tagger: Any = None,
    tokenizer: Any = None,
    encoding: str | None = None,
) -> ImageExplanation | TextExplanation:
    """Show which parts of a picture or a text made a classifier decide as it did.

    Args:
        source: A picture (a path, a PIL image, or an array of height × width × channels), or the
            path of a text file.
        model: A Hugging Face name, a local folder, "file.py:function", or a transformers model or
            pipeline. For pictures also a torchvision name, an ONNX file, a torch module, or a
            function from a uint8 array of pictures × height × width × 3 to scores. For text also a
            scikit-learn pipeline, a function from a list of strings to scores, or a language model,
            whose next word is explained. The defaults are
            timm/resnet50.a1_in1k and distilbert/distilbert-base-uncased-finetuned-sst-2-english.
        text: A text to explain, in place of `source`.
        target: The class to explain, by name or index. The default is the predicted class.
        against: Explain why the target and not this class.
        effort: At most 24, 64 or 500 model passes.
        checks: Test the explanation on the model, with two statements and two curves.
        seed: The same seed gives the same result.
        device: The default is a GPU where there is one.
        labels: Class names in the model's order, a mapping of them, or a file of them.
        head: Whether classes exclude each other. The default is "softmax".
        outputs: What the model returns. The default is to tell from the values.
        checkpoint: A file of weights for the architecture that `model` names.
        trust_pickle: Open a model file that can carry code, such as a whole .pt or a .joblib.

    For pictures:
        method: "paper" is EBANO as published: it ranks regions by IR alone.
        regions: How many regions, or "auto".
        layers: The layers that regions are drawn from: their names, or how many of the last ones.
        preprocess: The model's transform from a PIL image to a tensor, in place of the next three.
        size: The input's side, (height, width), or (1, height, width) for a grey model. The whole
            photo is resized to it.
        mean: What is subtracted from pixels between 0 and 1.
        std: What they are then divided by.

    For text:
        pair: The second text, for a model of sentence pairs.
        features: "words" (the default), "phrases", "sentences", "parts-of-speech" or "clusters".
        perturbation: How words are taken away: "remove" (the default), "mask" or "replace".
        replacer: What proposes the replacements: a masked or causal language model, word vectors,
            or an object with `replacements(text, spans)`.
        swap: Exchange identity terms, and report how far the prediction moves. True for all the
            built-in lists; "gender", "names" or "groups"; or your own sets of terms.
        tagger: A spaCy pipeline, or its name, for parts of speech.
        tokenizer: For a transformers model that does not name its own.
        encoding: The text file's. The default is UTF-8.

    Returns:
        An `ImageExplanation` or a `TextExplanation`. A type checker takes a path for a picture's,
        unless an option for text, such as `encoding`, comes with it.

    Raises:
        InputError: The input, the model or an argument cannot be used.
    """
    if (source is None) == (text is None):
        raise InputError("Give one thing to explain: a picture, a text file, or `text`.")
    options = ModelOptions(
        labels,
        preprocess,
        size,
        mean,
        std,
        head,
        outputs,
        device,
        tokenizer,
        checkpoint,
        trust_pickle,
    )
    task = ExplainTask(model, options, effort, seed, checks, target, against)
    for_pictures = _given(method=method, regions=regions, layers=layers)
    for_text = _given(
        pair=pair,
        features=features,
        perturbation=perturbation,
        replacer=replacer,
        swap=swap or None,
        tagger=tagger,
    )
    path = as_path(source)
    if path and is_text_file(path):
        text = read_text(path, encoding)
    elif source is not None:
        _refuse(for_text | _given(tokenizer=tokenizer, encoding=encoding), "text", "a picture")
        from unlid.explanation.image.explain import explain_image

        return explain_image(source, task, **for_pictures)
    others = _given(preprocess=preprocess, size=size, mean=mean, std=std)
    _refuse(for_pictures | others, "pictures", "text")
    from unlid.explanation.text.explain import explain_text
    from unlid.language.serving import as_classifier, as_replacer

    task = replace(task, model=as_classifier(model, device))
    for_text |= _given(replacer=as_replacer(replacer, device))
    return explain_text(text, path, task, **for_text)


def _given(**arguments: Any) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}


def _refuse(arguments: dict[str, Any], meant: str, given: str) -> None:
    if arguments:
        raise InputError(f"`{min(arguments)}` is for {meant}, and this is {given}. Leave it out.")
