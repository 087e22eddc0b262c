"""`unlid.explain` for pictures."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from PIL import Image

from unlid.errors import InputError
from unlid.explanation import features
from unlid.explanation.checks import statements
from unlid.explanation.image.curves import heatmap_curves
from unlid.explanation.image.layers import LayerChoice, region_maps
from unlid.explanation.image.perturbation import Perturber
from unlid.explanation.image.pictures import blur_radius
from unlid.explanation.image.ranking import rank_as_the_paper
from unlid.explanation.image.regions import shares
from unlid.explanation.image.result import ImageExplanation, Region, Settings
from unlid.explanation.image.search import PLANS, Effort, rank_by_search
from unlid.explanation.question import Question
from unlid.explanation.result import Checks, ClassScore, ModelIdentity
from unlid.files.images import ImageSource, read_image
from unlid.models.classifier import Sitting
from unlid.models.heads import HeadKind, OutputKind
from unlid.models.labels import LabelSource
from unlid.models.loading import Model, load_image_classifier, local_files
from unlid.models.options import ModelOptions, Numbers, Size, check_choice
from unlid.models.preprocessing import Transform

DEFAULT_MODEL = "timm/resnet50.a1_in1k"
MAX_REGIONS = 50

_PHOTO_SIDE = 760


@contextmanager
def _plain_torch() -> Iterator[None]:
    """The caller may have turned off gradients, or full precision, around the call."""
    with (
        torch.inference_mode(False),
        torch.autocast("cpu", enabled=False),
        torch.autocast("cuda", enabled=False),
    ):
        yield


@_plain_torch()
def explain(
    image: ImageSource,
    model: Model | None = None,
    *,
    target: str | int | None = None,
    against: str | int | None = None,
    effort: Effort = "normal",
    method: Literal["default", "paper"] = "default",
    regions: int | Literal["auto"] | None = None,
    layers: int | str | Sequence[str] | None = None,
    checks: bool = True,
    seed: int = 0,
    device: str | torch.device | None = None,
    labels: LabelSource | None = None,
    preprocess: Transform | None = None,
    size: Size | None = None,
    mean: Numbers | None = None,
    std: Numbers | None = None,
    head: HeadKind | None = None,
    outputs: OutputKind | None = None,
) -> ImageExplanation:
    """Show which parts of a picture made a classifier decide as it did.

    Args:
        image: A path, a PIL image, or an array of height × width × channels.
        model: A Hugging Face or torchvision name, a local folder, an ONNX file, "file.py:function",
            a torch module, or a function from a uint8 array of pictures × height × width × 3 to
            scores. The default is timm/resnet50.a1_in1k.
        target: The class to explain, by name or index. The default is the predicted class.
        against: Explain why the target and not this class.
        effort: At most 24, 64 or 500 model passes.
        method: "paper" is EBANO as published: it ranks regions by IR alone.
        regions: How many regions, or "auto".
        layers: The layers that regions are drawn from: their names, or how many of the last ones.
        checks: Test the explanation on the model, with two statements and two curves.
        seed: The same seed gives the same result.
        device: The default is a GPU where there is one.
        labels: Class names in the model's order, a mapping of them, or a file of them.
        preprocess: The model's transform from a PIL image to a tensor, in place of the next three.
        size: The input's side, (height, width), or (1, height, width) for a grey model. The whole
            photo is resized to it.
        mean: What is subtracted from pixels between 0 and 1.
        std: What they are then divided by.
        head: Whether classes exclude each other. The default is "softmax".
        outputs: What the model returns. The default is to tell from the values.

    Raises:
        InputError: The picture, the model or an argument cannot be used.
    """
    check_choice("effort", effort, list(PLANS))
    check_choice("method", method, ["default", "paper"])
    count = None if regions in (None, "auto") else _whole_number("regions", regions, 2, MAX_REGIONS)
    seed = _whole_number("seed", seed, 0, 2**53)
    generator = torch.Generator().manual_seed(seed)
    options = ModelOptions(labels, preprocess, size, mean, std, head, outputs, device)
    photo = read_image(image)
    classifier = load_image_classifier(DEFAULT_MODEL if model is None else model, options)

    choice = LayerChoice(layers, paper=method == "paper")
    sitting = Sitting(classifier, photo, choice)
    question = Question.asked(
        sitting.labels, sitting.original, target, against, sitting.head.kind == "multi-label"
    )
    maps, stand_in = region_maps(sitting, choice)
    perturber = Perturber(sitting)
    if sitting.frame.picture.getcolors(1):  # One plain colour has no parts to tell apart.
        regions = count = 1
    if choice.paper:
        counts = range(2, 11) if regions == "auto" else [count or 10]
        ranking = rank_as_the_paper(perturber, question, [*maps.values()], counts, generator)
    else:
        probed = choice.for_search(sitting.survey) if sitting.survey else []
        ranking = rank_by_search(
            perturber, question, [*maps.values()], probed, effort, count, generator
        )

    order = np.argsort(-ranking.influence, kind="stable")
    engines, influence = ranking.engines.reordered(order), ranking.influence[order]
    sizes, label_map = shares(ranking.labels).numpy()[order], ranking.labels.numpy()
    measured = features.describe(engines, question, influence, alone=not choice.paper)
    checked = None
    if checks:
        spent = ranking.engines.passes
        enough, decisive = statements(engines, question, sitting.labels, influence, sizes)
        tested, passes = heatmap_curves(perturber, question, ranking.heatmap, generator)
        checked = Checks(enough, decisive, tested, passes + ranking.engines.passes - spent)

    path = _path(getattr(image, "filename", image))
    result = ImageExplanation(
        source=_printable(path.name) if path else "A picture",
        model=_identity(sitting),
        seed=seed,
        target=sitting.labels[question.target],
        target_index=question.target,
        probability=_score(sitting, question.target).probability,
        predicted=bool(question.is_said(sitting.original)),
        against=None if question.against is None else _score(sitting, question.against),
        top_classes=_top_classes(sitting, question),
        misleading=features.misleading(engines.removing, question),
        checks=checked,
        passes=sitting.passes + ranking.passes,
        notes=_notes(sitting, photo, stand_in),
        settings=Settings(
            method=method,
            effort=None if choice.paper else effort,
            layers=tuple(maps),
            stand_in=stand_in,
            search=ranking.search,
            search_precision=ranking.search and sitting.search_precision,
            device=sitting.device.type,
            blur_radius=blur_radius(sitting.frame.picture),
            mean_colour=classifier.preprocessing.mean_colour,
        ),
        features=tuple(
            Region(
                f"region {place + 1}",
                float(sizes[place]),
                mask=label_map == label,
                **measured[place],
            )
            for place, label in enumerate(order)
        ),
        box=sitting.frame.box,
        image=sitting.frame.picture,
        photo=_scaled_down(photo),
        heatmap=ranking.heatmap.numpy(),
    )
    inputs = filter(None, map(_path, (path, model, classifier.options.labels)))
    result.protect(*(file for each in inputs for file in local_files(each)))
    return result


def _whole_number(name: str, value: object, low: int, high: int) -> int:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"`{name}` must be a whole number from {low} to {high}, not {value!r}.")
    return int(value)


def _path(given: object) -> Path | None:
    return Path(given).expanduser() if isinstance(given, str | os.PathLike) and given else None


def _identity(sitting: Sitting) -> ModelIdentity:
    source, head = sitting.classifier.source, sitting.head
    name = _printable(source.name)
    return ModelIdentity(name, source.revision, head.kind, head.outputs, len(sitting.labels))


def _printable(name: str) -> str:
    """A file's name may hold bytes that are not text."""
    return name.encode(errors="replace").decode()


def _score(sitting: Sitting, index: int) -> ClassScore:
    return ClassScore.of(index, sitting.labels[index], sitting.original)


def _top_classes(sitting: Sitting, question: Question) -> tuple[ClassScore, ...]:
    """The five likeliest, and those that were asked about."""
    order = np.argsort(-sitting.original, kind="stable").tolist()
    shown = {*order[:5], question.target, question.against}
    return tuple(_score(sitting, index) for index in order if index in shown)


def _notes(sitting: Sitting, photo: Image.Image, stand_in: str | None) -> tuple[str, ...]:
    classifier, picture = sitting.classifier, sitting.frame.picture
    notes = []
    if stand_in:
        notes.append(
            f"The model gives no feature maps, so the regions come from a stand-in, {stand_in}. "
            "Their effects were measured on the model itself."
        )
    if not sitting.has_labels:
        notes.append("The model came without class names, so its classes are numbered.")
    if classifier.takes_pixels and classifier.options.size is None and picture.size != photo.size:
        notes.append(f"The model was given the photo at {picture.width} × {picture.height} pixels.")
    return tuple(notes)


def _scaled_down(photo: Image.Image) -> Image.Image:
    """By a whole factor, which is quick, to between one and two times the report's size."""
    return photo.reduce(max(1, max(photo.size) // _PHOTO_SIDE))
