"""The result of explaining a picture."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from unlid.explanation.result import Explanation, Feature
from unlid.report.blocks import Report
from unlid.report.result import Result


@dataclass(frozen=True, eq=False)
class Region(Feature):
    mask: NDArray[np.bool_]  # Of the height and width of the explanation's `image`.

    def __repr__(self) -> str:
        return (
            f"<{self.name}: {self.share:.0%} of the picture, {self.meaning}, "
            f"influence {self.influence:+.2f}, IR {self.ir:.3g}, IRP {self.irp:.3g}>"
        )


@dataclass(frozen=True)
class Settings:
    method: str
    effort: str | None  # The paper's method has no budget.
    layers: tuple[str, ...]
    stand_in: str | None  # The network that gave the regions, where the model could not.
    search: str | None  # "gradients" or "regions"
    search_precision: str | None
    device: str
    blur_radius: float  # Of Pillow's Gaussian blur, which takes a region away.
    mean_colour: tuple[int, int, int]  # The ground on which a region is shown alone.


@dataclass(frozen=True, eq=False, repr=False)
class ImageExplanation(Explanation, Result):
    kind: ClassVar[str] = "image-explanation"
    format: ClassVar[int] = 1
    has_slide: ClassVar[bool] = True

    settings: Settings
    features: tuple[Region, ...]  # The strongest evidence for the target first.
    box: tuple[float, float, float, float]  # Where `image` lies in `photo`, in shares of its sides.
    image: Image.Image  # The picture as the model saw it.
    photo: Image.Image  # The whole photo, scaled down.
    heatmap: NDArray[np.float32]  # Of the height and width of `image`.

    def __post_init__(self) -> None:
        """A saved result may have been edited."""
        statements = filter(None, [self.checks.enough, self.checks.decisive] if self.checks else [])
        cited = {0, *self.misleading}.union(*(each.features for each in statements))
        shapes = {self.heatmap.shape, *(each.mask.shape for each in self.features)}
        if not cited <= set(range(len(self.features))) or shapes != {self.image.size[::-1]}:
            raise ValueError("its regions do not fit the rest")

    def report(self) -> Report:
        from unlid.explanation.image.view import report

        return report(self)
