"""From a picture and a task to its explanation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from unlid.errors import check_choice, checked_int
from unlid.explanation.core.engine import Engine, Steps, run
from unlid.explanation.image.checks import check, other_names
from unlid.explanation.image.cues import measure_cues
from unlid.explanation.image.layers import STAND_IN, STAND_IN_NOTE, LayerChoice, stand_in
from unlid.explanation.image.paper import ebano
from unlid.explanation.image.perturbation import Perturber
from unlid.explanation.image.pictures import blur_radius
from unlid.explanation.image.result import Cue, ImageExplanation, Region, Settings
from unlid.explanation.image.search import ImageSearch
from unlid.explanation.image.variants import Variants
from unlid.explanation.result import ClassScore, Explanation
from unlid.explanation.targets import figures
from unlid.explanation.task import PASSES, ExplainTask
from unlid.models.image.loading import load_image_classifier
from unlid.models.image.preprocessing import Frame

DEFAULT_MODEL = "timm/resnet50.a1_in1k"
MAX_REGIONS = 50

_PHOTO_SIDE = 760


def explain_image(
    explainer: "ImageExplainer", photo: Image.Image, name: str, notes: Sequence[str] = ()
) -> ImageExplanation:
    """`notes` say how the photo was read."""
    frame = explainer.runner.preprocessing.frame(photo)
    result, _ = run(explainer.explain(photo, frame, name))
    return replace(result, notes=(*notes, *result.notes))


class ImageExplainer:
    """One model and its settings, for any number of photos."""

    def __init__(
        self,
        task: ExplainTask,
        method: Literal["default", "paper"] = "default",
        regions: int | Literal["auto"] | None = None,
        layers: int | str | Sequence[str] | None = None,
    ) -> None:
        check_choice("method", method, ["default", "paper"])
        is_given = regions not in (None, "auto")
        self._count = checked_int("regions", regions, 2, MAX_REGIONS) if is_given else None
        self._paper_counts = range(2, 11) if regions == "auto" else [self._count or 10]
        self._task, self._method = task, method
        self._choice = LayerChoice(layers, paper=method == "paper")
        model = DEFAULT_MODEL if task.model is None else task.model
        self.runner = load_image_classifier(model, task.options)

    def explain(
        self, photo: Image.Image, frame: Frame, name: str
    ) -> Steps[tuple[ImageExplanation, list[Tensor]]]:
        """With the feature maps that its regions were drawn from."""
        task, runner, choice, picture = self._task, self.runner, self._choice, frame.picture
        prediction = runner.predict(frame, choice)
        target = task.class_target(runner, prediction.outputs)
        mapped = prediction if prediction.maps else stand_in(picture, choice, runner.options.device)
        layers = choice.for_regions(mapped.layer_index)
        maps = [mapped.maps[layer].cpu() for layer in layers]

        engine = Engine(prediction.outputs, prediction.passes, PASSES[task.effort])
        perturber, generator = Perturber(runner, frame), torch.Generator().manual_seed(task.seed)
        is_plain = bool(picture.getcolors(1))  # One colour has no parts to tell apart.
        if choice.paper:
            counts = [1] if is_plain else self._paper_counts
            found = yield from ebano(perturber, engine, target, maps, counts, generator)
        else:
            probed = {
                own: prediction.maps[own] for own in choice.for_search(prediction.layer_index)
            }
            search = ImageSearch(perturber, engine, target, maps, probed, task.effort, generator)
            is_contest = target.against is not None or not target.holds(prediction.outputs)
            found = yield from search.run(1 if is_plain else self._count, two_sided=is_contest)

        regions, passes, checks = found.evaluator, engine.passes, None
        rows, misleading = yield from figures.describe(found, target, alone=not choice.paper)
        fields = task.fields(runner, prediction.outputs, name)
        named, cues = dict[int, ClassScore](), tuple[Cue, ...]()
        if task.checks:
            rival = Explanation(**fields, misleading=(), checks=None, passes=0, notes=()).contender
            variants = Variants(regions, target, runner.labels, rival.index if rival else None)
            meanings = [row["meaning"] for row in rows]
            checks = yield from check(variants, meanings, generator)
            cues = yield from measure_cues(variants, checks, meanings)
            named = yield from other_names(variants)
            checks = replace(checks, passes=engine.passes - passes)
        notes = [*runner.notes, *[STAND_IN_NOTE] * (mapped is not prediction)]
        if runner.takes_pixels and runner.options.size is None and picture.size != photo.size:
            notes += [
                f"The model was given the photo at {picture.width} × {picture.height} pixels."
            ]
        ranks = regions.group_ids[regions.features.labels]
        result = ImageExplanation(
            **fields,
            misleading=misleading,
            checks=checks,
            passes=passes,
            notes=tuple(notes),
            settings=Settings(
                method=self._method,
                effort=None if choice.paper else task.effort,
                layers=tuple(layer.name for layer in layers),
                stand_in=None if mapped is prediction else STAND_IN,
                search=found.search,
                search_precision=found.search and runner.search_precision(frame),
                device=runner.device(frame).type,
                blur_radius=blur_radius(picture),
                mean_colour=runner.preprocessing.mean_colour,
            ),
            features=tuple(
                Region(f"region {rank + 1}", mask=ranks == rank, says_alone=named.get(rank), **row)
                for rank, row in enumerate(rows)
            ),
            box=frame.box,
            image=picture,
            photo=photo.reduce(max(1, max(photo.size) // _PHOTO_SIDE)),  # A whole factor is quick.
            cues=cues,
            heatmap=found.scores.astype(np.float32),
        )
        return result, maps
