"""Moving each candidate on its held-out photos, and recording what the model then says."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.explanation.study.items import Item, UnsteadyError
from unlid.explanation.study.result import Flip
from unlid.explanation.study.shortcuts.candidates import Candidate
from unlid.explanation.study.shortcuts.edits import as_picture, as_pixels
from unlid.explanation.study.shortcuts.measures import SMALLEST_SIDE, Pixels
from unlid.explanation.study.shortcuts.properties import PROPERTIES, Photo
from unlid.explanation.targets.classes import ClassTarget
from unlid.files.images import encode_image
from unlid.models.image.runner import ImageRunner
from unlid.models.labels import Labels

_EXAMPLES = 3
_THUMBNAIL = (224, 224)


class Outcome(NamedTuple):
    """Whether a photo flips when moved, and when changed harmlessly; and the moved measures."""

    place: int
    flips: bool
    harmless: bool
    measures: list[Floats]


@dataclass(eq=False)
class Direction:
    """One way to move a candidate: away from its answer's photos, or onto the others."""

    candidate: Candidate
    is_adding: bool
    outcomes: list[Outcome] = field(default_factory=list)
    examples: list[Flip] = field(default_factory=list)

    @property
    def places(self) -> list[int]:
        return self.candidate.others if self.is_adding else self.candidate.own

    @property
    def target(self) -> Floats:
        return self.candidate.usual if self.is_adding else self.candidate.elsewhere

    @property
    def sign(self) -> int:
        """1 if it raises the property's level, and −1 if it lowers it."""
        return 1 if self.is_adding == self.candidate.is_higher else -1

    def moved(self, photo: Photo) -> Photo:
        """A photo that is at the target or beyond it stays as it is."""
        axis, prop = self.candidate.axis, self.candidate.property
        is_short = self.sign * (self.target - prop.measure(photo)) @ axis > 0
        return prop.move(photo, axis, self.target) if is_short else photo


@dataclass(frozen=True)
class Trials:
    """Runs a model on edited photos. Only one photo is in memory at a time."""

    runner: ImageRunner
    items: Sequence[Item]
    labels: Labels

    def photo(self, place: int) -> Photo | None:
        """None if it is too small to measure, or can no longer be read."""
        frame = self.runner.preprocessing.frame
        try:
            original = self.items[place].photo()
            picture = frame(original).picture
        except UnsteadyError:
            raise
        except InputError:
            return None
        if min(*original.size, *picture.size) < SMALLEST_SIDE:
            return None
        return Photo(as_pixels(picture), original, lambda edited: frame(edited).picture)

    def run(self, place: int, directions: Sequence[Direction]) -> None:
        """Adds an outcome to each direction, unless the model fails on this photo's edits."""
        if (photo := self.photo(place)) is None:
            return
        moved = [direction.moved(photo) for direction in directions]
        controls = [direction.candidate.property.control(photo) for direction in directions]
        distinct = [*dict.fromkeys([photo, *moved, *controls])]
        try:
            outputs = dict(zip(distinct, self._outputs(distinct), strict=True))
        except InputError:
            return
        is_multi_label = self.runner.head.kind == "multi-label"
        for direction, own, control in zip(directions, moved, controls, strict=True):
            before, after, harmless = outputs[photo], outputs[own], outputs[control]
            target = ClassTarget(direction.candidate.answer, multi_label=is_multi_label)
            reached = target.holds(np.array([before, after, harmless])) == direction.is_adding
            flips, anyway = (reached[1:] & ~reached[0]).tolist()
            direction.outcomes.append(Outcome(place, flips, anyway, measure(own)))
            if flips and not anyway and len(direction.examples) < _EXAMPLES:
                old, new = np.exp([before[target.index], after[target.index]]).tolist()
                says = self.labels[int(before.argmax())], self.labels[int(after.argmax())]
                pictures = _thumbnail(photo.pixels), _thumbnail(own.pixels)
                direction.examples.append(Flip(self.items[place].name, *says, old, new, *pictures))

    def _outputs(self, photos: Sequence[Photo]) -> Floats:
        pictures = (as_picture(photo.pixels) for photo in photos)
        return self.runner.outputs(
            torch.stack([*map(self.runner.preprocessing.normalise, pictures)])
        )


def measure(photo: Photo) -> list[Floats]:
    return [prop.measure(photo) for prop in PROPERTIES]


def measure_tiles(photo: Photo) -> list[Floats]:
    return [prop.by_tile(photo.inside) if prop.by_tile else np.empty(0) for prop in PROPERTIES]


def _thumbnail(pixels: Pixels) -> bytes:
    picture = as_picture(pixels)
    picture.thumbnail(_THUMBNAIL)
    return encode_image(picture, "JPEG", quality=92, subsampling=0)
