"""Which layers regions are drawn from, and the network that stands in where a model has none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral

from PIL import Image

from unlid.errors import InputError
from unlid.explanation.image.grids import scaled_grid
from unlid.models.image.layers import Layer, LayerIndex
from unlid.models.image.loading import load_image_classifier
from unlid.models.image.runner import ImagePrediction
from unlid.models.options import Device, ModelOptions

STAND_IN = "timm/resnet18.a1_in1k"
STAND_IN_NOTE = (
    "The model gives no feature maps that can be used, so the regions come from a stand-in, "
    f"{STAND_IN}. "
    "Their effects were measured on the model itself."
)


@dataclass(frozen=True)
class LayerChoice:
    """The layers that the user `asked` for, or the defaults of the paper's method or the search."""

    asked: int | str | Sequence[str] | None
    paper: bool

    def __post_init__(self) -> None:
        if self.asked is not None and not (
            self.asked and isinstance(self.asked, Integral | Iterable)
        ):
            raise InputError("`layers` must be names of layers, or a number of them above 0.")

    def for_regions(self, layer_index: LayerIndex | None) -> list[Layer]:
        asked = self.asked
        if not layer_index or not layer_index.layers:
            return []
        if isinstance(asked, Integral):
            return layer_index.last(int(asked))
        if isinstance(asked, Iterable):
            names = asked.split(",") if isinstance(asked, str) else asked
            return layer_index.named([str(name).strip() for name in names])
        # The paper's last ten convolutions span VGG's scales, but only a deep ResNet's coarsest.
        last_ten = layer_index.convolutions()[-10:]
        if self.paper and len({layer.grid for layer in last_ten}) >= 3:
            return last_ten
        return layer_index.stages(3)

    def for_search(self, layer_index: LayerIndex | None) -> list[Layer]:
        return [] if self.paper or not layer_index else layer_index.stages(4)

    def __call__(self, layer_index: LayerIndex) -> list[Layer]:
        return list(dict.fromkeys(self.for_regions(layer_index) + self.for_search(layer_index)))


def stand_in(picture: Image.Image, choice: LayerChoice, device: Device) -> ImagePrediction:
    """The stand-in's feature maps, for a picture with about as many pixels as it was trained on."""
    enlarged = (picture.height * 224, picture.width * 224)
    size = [min(max(side, 64), 1024) for side in scaled_grid(enlarged, 224)]
    try:
        runner = load_image_classifier(STAND_IN, ModelOptions(size=size, device=device))
    except InputError as error:
        raise InputError(
            f"The model gives no feature maps, so regions must come from {STAND_IN}, which could "
            "not be loaded. Run this once while connected, and it is kept for later."
        ) from error
    return runner.predict(runner.preprocessing.frame(picture), choice.for_regions)
