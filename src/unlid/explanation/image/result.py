"""The result of explaining a picture."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from unlid.explanation.image.changes import Change
from unlid.explanation.result import Checks, ClassScore, Explanation, Feature, Statement
from unlid.report.result import Result

CueName = Literal["colour", "texture", "shape", "brightness"]
Where = Literal["picture", "evidence", "surroundings"]


@dataclass(frozen=True, eq=False)
class Region(Feature):
    """A `Feature` of a picture.

    Attributes:
        mask: Of the height and width of the explanation's `image`.
        says_alone: Another class that the checks found the model sure of, for this region alone.
    """

    mask: NDArray[np.bool_]
    says_alone: ClassScore | None = None

    def __repr__(self) -> str:
        return (
            f"<{self.name}: {self.share:.0%} of the picture, {self.meaning}, "
            f"influence {self.influence:+.2f}, IR {self.ir:.3g}, IRP {self.irp:.3g}>"
        )


@dataclass(frozen=True)
class Outcome:
    """The model's answer to one variant of the picture.

    Attributes:
        change: The fill, or the change of a cue.
        probability, rival_probability: The target's; and its rival's or a close runner-up's.
        says: The most likely class.
    """

    change: Change
    probability: float
    says: ClassScore
    rival_probability: float | None


@dataclass(frozen=True)
class ImageStatement(Statement):
    """A `Statement` on a picture.

    Attributes:
        outcomes: On every fill. A result of format 1 has none.
        narrowed: The same statement for only some pieces of these regions, where those will do.
        mask: Those pieces, in a narrowed statement.
    """

    outcomes: tuple[Outcome, ...] = ()
    narrowed: "ImageStatement | None" = None
    mask: NDArray[np.bool_] | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class ImageChecks(Checks):
    """The `Checks` of a picture.

    Attributes:
        alternatives: Regions that are each enough alone, where there are several.
        contrast: Regions without which the target and its rival, or a close runner-up, swap places.
        fragile: Whether taking away the weakest regions changes the answer, as `decisive` does.
    """

    enough: ImageStatement | None
    decisive: ImageStatement | None
    alternatives: tuple[ImageStatement, ...] = ()
    contrast: ImageStatement | None = None
    fragile: bool = False

    def narrowest(self) -> "ImageChecks":
        """With the `narrowed` form of each statement that has one, as the report shows them."""
        enough, decisive, contrast = (
            part and (part.narrowed or part) for part in (self.enough, self.decisive, self.contrast)
        )
        each = tuple(part.narrowed or part for part in self.alternatives)
        return replace(self, enough=enough, decisive=decisive, contrast=contrast, alternatives=each)


@dataclass(frozen=True)
class Cue(Outcome):
    """The `Outcome` with one property changed in the whole picture.

    Attributes:
        name: "colour", "texture" or "shape"; or "brightness", which is listed only if it matters.
        control: The outcome of a harmless change of like size.
        matters: Whether the change overturns the answer, and the control is far from doing so.
        where: "evidence" or "surroundings" if a change of only that part does it; else "picture".
        features, local: That part's regions, and the outcome of changing only that part.
        mask: The part, where it is only some pieces of those regions.
    """

    name: CueName
    control: Outcome
    matters: bool
    where: Where = "picture"
    features: tuple[int, ...] = ()
    local: Outcome | None = None
    mask: NDArray[np.bool_] | None = field(default=None, compare=False, repr=False)


Part = Iterable[int] | ImageStatement | Cue  # The first is places in `features`.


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
        features: The regions, with the densest evidence for the target first.
        cues: What colour, texture and shape do. They are measured with the checks.
        image, heatmap: The picture as the model saw it, and the attribution of each of its pixels.
        photo, box: The whole photo, scaled down; and where `image` lies, in shares of its sides.
        settings: How it was made.
    """

    kind: ClassVar[str] = "image-explanation"
    format: ClassVar[int] = 2
    has_slide: ClassVar[bool] = True

    checks: ImageChecks | None
    settings: Settings
    features: tuple[Region, ...]
    box: tuple[float, float, float, float]
    image: Image.Image
    photo: Image.Image
    heatmap: NDArray[np.float32]
    cues: tuple[Cue, ...] = ()

    def mask_of(self, part: Part) -> NDArray[np.bool_]:
        """The pixels of a statement, of a cue's part, or of the regions at those places."""
        if isinstance(part, ImageStatement | Cue):
            return self.mask_of(part.features) if part.mask is None else part.mask
        nothing = np.zeros(self.heatmap.shape, bool)
        return np.asarray(np.any([nothing, *(self.features[at].mask for at in part)], 0))

    def _parts(self) -> list[ImageStatement | Cue]:
        both = [self.checks, self.checks.narrowest()] if self.checks else []
        statements = (
            part
            for own in both
            for part in (own.enough, own.decisive, own.contrast, *own.alternatives)
        )
        return [*filter(None, statements), *self.cues]

    def _cited(self) -> set[int]:
        return super()._cited().union(*(part.features for part in self._parts()))

    def __post_init__(self) -> None:
        """A saved result may have been edited."""
        masks = [*(region.mask for region in self.features), *(part.mask for part in self._parts())]
        shapes = {self.heatmap.shape, *(mask.shape for mask in masks if mask is not None)}
        if not self._cited() <= set(range(len(self.features))) or shapes != {self.image.size[::-1]}:
            raise ValueError("its regions do not fit the rest")
