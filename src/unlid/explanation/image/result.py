"""The result of explaining a picture."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from unlid.explanation.result import Explanation, Feature
from unlid.report.result import Result


@dataclass(frozen=True, eq=False)
class Region(Feature):
    """A `Feature` with a `mask`, of the height and width of the explanation's `image`."""

    mask: NDArray[np.bool_]

    def __repr__(self) -> str:
        return (
            f"<{self.name}: {self.share:.0%} of the picture, {self.meaning}, "
            f"influence {self.influence:+.2f}, IR {self.ir:.3g}, IRP {self.irp:.3g}>"
        )


@dataclass(frozen=True)
class Settings:
    """How a picture was explained.

    Attributes:
        method, effort, device: As they were asked for. The paper's method has no effort.
        layers, stand_in: What gave the regions; and their network, if it is not the model.
        search, search_precision: "gradients" or "regions", and the type of number that it used.
        blur_radius: Of Pillow's Gaussian blur, which takes a region away.
        mean_colour: The background on which a region is shown alone.
    """

    method: str
    effort: str | None
    layers: tuple[str, ...]
    stand_in: str | None
    search: str | None
    search_precision: str | None
    device: str
    blur_radius: float
    mean_colour: tuple[int, int, int]


@dataclass(frozen=True, eq=False, repr=False)
class ImageExplanation(Explanation, Result):
    """An `Explanation` of a picture.

    Attributes:
        features: The regions, with the strongest evidence for the target first.
        image, heatmap: The picture as the model saw it, and the attribution of each of its pixels.
        photo, box: The whole photo, scaled down; and where `image` lies, in shares of its sides.
        settings: How it was made.
    """

    kind: ClassVar[str] = "image-explanation"
    format: ClassVar[int] = 1
    has_slide: ClassVar[bool] = True

    settings: Settings
    features: tuple[Region, ...]
    box: tuple[float, float, float, float]
    image: Image.Image
    photo: Image.Image
    heatmap: NDArray[np.float32]

    def __post_init__(self) -> None:
        """A saved result may have been edited."""
        shapes = {self.heatmap.shape, *(region.mask.shape for region in self.features)}
        if not self._cited() <= set(range(len(self.features))) or shapes != {self.image.size[::-1]}:
            raise ValueError("its regions do not fit the rest")
