"""`unlid explain`."""

import os
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

import unlid
from unlid.cli import models
from unlid.cli.output import Json, Out, destinations, show, working
from unlid.errors import InputError

_METHOD = Parameter(group=Group("Method", sort_key=2))
_PICTURES = Parameter(group=Group("For pictures", sort_key=3))
_TEXT = Parameter(group=Group("For text", sort_key=4))
_TYPED = Parameter(allow_leading_hyphen=True)


def explain(
    file: Path | None = None,
    /,
    *,
    text: Annotated[str | None, _TYPED] = None,
    model: str | None = None,
    target: str | None = None,
    against: str | None = None,
    effort: models.Effort = None,
    out: Out = None,
    json: Json = False,
    checks: Annotated[bool, _METHOD, Parameter(negative="--no-checks")] = True,
    seed: Annotated[models.Seed, _METHOD] = 0,
    device: Annotated[models.Device, _METHOD] = None,
    method: Annotated[Literal["default", "paper"] | None, _PICTURES] = None,
    regions: Annotated[str | None, _PICTURES] = None,
    layers: Annotated[str | None, _PICTURES] = None,
    features: Annotated[
        Literal["words", "phrases", "sentences", "parts-of-speech", "clusters"] | None, _TEXT
    ] = None,
    perturbation: Annotated[Literal["remove", "mask", "replace"] | None, _TEXT] = None,
    replacer: Annotated[str | None, _TEXT] = None,
    swap: Annotated[models.Swap, _TEXT] = None,
    pair: Annotated[str | None, _TEXT, _TYPED] = None,
    tagger: Annotated[str | None, _TEXT] = None,
    encoding: Annotated[str | None, _TEXT] = None,
    described: models.Described | None = None,
) -> None:
    """Show which parts of a photo or a text made a classifier decide as it did.

    Example: unlid explain photo.jpg --target tabby --against lynx --out report.html

    Example: unlid explain --text "She was not bad, but the film is dull." --swap

    Parameters
    ----------
    file
        A picture (JPEG, PNG, WebP, TIFF, BMP, GIF or HEIC), or a text (.txt or .md).
    text
        A text to explain, in place of a file.
    model
        A Hugging Face or torchvision name, a local folder, an ONNX file, or file.py:function.
        With a language model, the text's next word is explained.
        Default: timm/resnet50.a1_in1k for pictures, and DistilBERT trained on SST-2 for text.
    target
        The class to explain, by name or index. The default is the predicted class.
    against
        Explain why the target and not this class.
    method
        "paper" is EBANO as published: it ranks regions by IR alone.
    regions
        How many regions, or "auto".
    layers
        The layers that give the regions, as layer3,layer4 or as how many of the last ones.
    features
        The parts that are measured. The default is words.
    perturbation
        How words are taken away. The default is to remove them.
    replacer
        The language model or word vectors that propose them. Default: distilbert-base-uncased.
    pair
        The second text, for a model of sentence pairs.
    tagger
        A spaCy model, for parts of speech.
    encoding
        The text file's, such as cp1252. The default is UTF-8.
    checks
        Test the explanation on the model, with two statements and two curves.
    """
    described = described or models.Described()
    origin = [part for part in (file, text, pair) if part]
    others = [*models.inputs([model], described, swap), replacer]
    outputs = destinations(out, json, file.stem if file else "text", origin, others, slide=True)
    _check_input(file, text, encoding)
    models.quiet_downloads()
    with working("Explaining"):
        run: Callable[..., Any] = unlid.explain  # Which overload is only known from the file.
        result = run(
            file,
            text=text,
            model=model,
            target=target,
            against=against,
            effort=effort or "normal",
            method=method,
            regions=_count_or(regions),
            layers=_count_or(layers),
            features=features,
            perturbation=perturbation,
            replacer=replacer,
            swap=models.swap_lists(swap),
            pair=pair,
            tagger=tagger,
            encoding=encoding,
            checks=checks,
            seed=seed,
            device=device,
            **asdict(described),
        )
    show(result, outputs, json)


def _check_input(file: Path | None, text: str | None, encoding: str | None) -> None:
    """A slip should not have to wait for torch."""
    from unlid.files.images import check_image
    from unlid.files.texts import checked_text, is_text_file, read_text

    if (file is None) == (text is None):
        raise InputError("Give one thing to explain: a picture, a text file, or `text`.")
    if file is None:
        if os.path.isfile(checked_text(text, "The text")) and Path(str(text)).suffix:  # noqa: PTH113
            raise InputError(f"{text} is a file. To explain what it holds, leave out `text`.")
    elif is_text_file(file):
        read_text(file.expanduser(), encoding)
    else:
        check_image(file)


def _count_or(text: str | None) -> Any:
    return int(text) if text and text.isdecimal() else text
