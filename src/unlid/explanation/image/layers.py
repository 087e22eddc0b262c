"""Which layers regions are drawn from, and the network that stands in where a model has none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral

from torch import Tensor

from unlid.errors import InputError
from unlid.explanation.image.grids import scaled_grid
from unlid.models.classifier import Sitting
from unlid.models.loading import load_image_classifier
from unlid.models.options import ModelOptions
from unlid.models.pytorch.layers import Layer, Survey

STAND_IN = "timm/resnet18.a1_in1k"
STAND_IN_NOTE = (
    "The model gives no feature maps that can be used, so the regions come from a stand-in, "
    f"{STAND_IN}. "
    "Their effects were measured on the model itself."
)


@dataclass(frozen=True)
class LayerChoice:
    asked: int | str | Sequence[str] | None
    paper: bool

    def __post_init__(self) -> None:
        if self.asked is not None and not (
            self.asked and isinstance(self.asked, Integral | Iterable)
        ):
            raise InputError("`layers` must be names of layers, or a number of them above 0.")

    def for_regions(self, survey: Survey) -> list[Layer]:
        asked = self.asked
        if not survey.layers:
            return []
        if isinstance(asked, Integral):
            return survey.last(int(asked))
        if isinstance(asked, Iterable):
            names = asked.split(",") if isinstance(asked, str) else asked
            return survey.named([str(name).strip() for name in names])
        # The paper's last ten convolutions span VGG's scales, but only a deep ResNet's coarsest.
        last_ten = survey.convolutions()[-10:]
        if self.paper and len({layer.grid for layer in last_ten}) >= 3:
            return last_ten
        return survey.stages(3)

    def for_search(self, survey: Survey) -> list[Layer]:
        return [] if self.paper else survey.stages(4)

    def __call__(self, survey: Survey) -> list[Layer]:
        return list(dict.fromkeys(self.for_regions(survey) + self.for_search(survey)))


def region_maps(sitting: Sitting, choice: LayerChoice) -> tuple[dict[str, Tensor], str | None]:
    """Feature maps by layer name, and the stand-in's name if they are not the model's own."""
    name = None
    if not sitting.maps:
        picture = sitting.frame.picture
        enlarged = (picture.height * 224, picture.width * 224)
        size = [min(max(side, 64), 1024) for side in scaled_grid(enlarged, 224)]
        name, sitting = STAND_IN, stand_in(sitting, choice, size)
    layers = choice.for_regions(sitting.survey) if sitting.survey else []
    return {layer.name: sitting.maps[layer].cpu() for layer in layers}, name


def stand_in(sitting: Sitting, choice: LayerChoice, size: Sequence[int]) -> Sitting:
    options = ModelOptions(size=size, device=sitting.classifier.options.device)
    try:
        classifier = load_image_classifier(STAND_IN, options)
    except InputError as error:
        raise InputError(
            f"The model gives no feature maps, so regions must come from {STAND_IN}, which could "
            "not be loaded. Run this once while connected, and it is kept for later."
        ) from error
    return Sitting(classifier, sitting.frame.picture, choice.for_regions)
