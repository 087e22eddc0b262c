"""From a picture and a request to its explanation."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from PIL import Image

from unlid.errors import check_choice, whole_number
from unlid.explanation.core.checks import statements
from unlid.explanation.image.curves import heatmap_curves
from unlid.explanation.image.layers import STAND_IN_NOTE, LayerChoice, region_maps
from unlid.explanation.image.paper import rank_as_the_paper
from unlid.explanation.image.perturbation import Perturber
from unlid.explanation.image.pictures import blur_radius
from unlid.explanation.image.regions import shares
from unlid.explanation.image.result import ImageExplanation, Region, Settings
from unlid.explanation.image.search import rank_by_search
from unlid.explanation.result import Checks
from unlid.explanation.targets import figures as features
from unlid.explanation.task import ExplainTask, as_path, files_of, model_notes
from unlid.files.images import ImageSource, read_image
from unlid.models.image.runner import ImageRunner
from unlid.models.loading import load_image_classifier

DEFAULT_MODEL = "timm/resnet50.a1_in1k"
MAX_REGIONS = 50

_PHOTO_SIDE = 760


def explain_image(
    image: ImageSource,
    request: ExplainTask,
    method: Literal["default", "paper"] = "default",
    regions: int | Literal["auto"] | None = None,
    layers: int | str | Sequence[str] | None = None,
) -> ImageExplanation:
    check_choice("method", method, ["default", "paper"])
    count = None if regions in (None, "auto") else whole_number("regions", regions, 2, MAX_REGIONS)
    generator = torch.Generator().manual_seed(request.seed)
    model, effort = request.model, request.effort
    photo = read_image(image)
    classifier = load_image_classifier(DEFAULT_MODEL if model is None else model, request.options)

    choice = LayerChoice(layers, paper=method == "paper")
    sitting = ImageRunner(classifier, photo, choice)
    question = request.question(sitting)
    maps, stand_in = region_maps(sitting, choice)
    perturber = Perturber(sitting)
    if sitting.frame.picture.getcolors(1):  # One plain colour has no parts to tell apart.
        regions = count = 1
    if choice.paper:
        counts = range(2, 11) if regions == "auto" else [count or 10]
        ranking = rank_as_the_paper(perturber, question, [*maps.values()], counts, generator)
    else:
        probed = choice.for_search(sitting.layer_index) if sitting.layer_index else []
        ranking = rank_by_search(
            perturber, question, [*maps.values()], probed, effort, count, generator
        )

    order = np.argsort(-ranking.influence, kind="stable")
    engines, influence = ranking.engines.reordered(order), ranking.influence[order]
    sizes, label_map = shares(ranking.labels).numpy()[order], ranking.labels.numpy()
    measured = features.describe(engines, question, influence, alone=not choice.paper)
    checked = None
    if request.checks:
        spent = ranking.engines.passes
        enough, decisive = statements(engines, question, sitting.labels, influence, sizes)
        tested, passes = heatmap_curves(perturber, question, ranking.heatmap, generator)
        checked = Checks(enough, decisive, tested, passes + ranking.engines.passes - spent)

    path = as_path(getattr(image, "filename", image))
    result = ImageExplanation(
        **request.answer(sitting, question, path.name if path else "A picture"),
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
    result.protect(*files_of(path, model, classifier.options.labels))
    return result


def _notes(sitting: ImageRunner, photo: Image.Image, stand_in: str | None) -> tuple[str, ...]:
    classifier, picture = sitting.classifier, sitting.frame.picture
    notes = model_notes(sitting)
    if stand_in:
        notes.append(STAND_IN_NOTE)
    if classifier.takes_pixels and classifier.options.size is None and picture.size != photo.size:
        notes.append(f"The model was given the photo at {picture.width} × {picture.height} pixels.")
    return tuple(notes)


def _scaled_down(photo: Image.Image) -> Image.Image:
    """By a whole factor, which is quick, to between one and two times the report's size."""
    return photo.reduce(max(1, max(photo.size) // _PHOTO_SIDE))
