"""What every explanation holds, whatever it explains."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from unlid.estimates import Floats

Meaning = Literal["specific", "shared", "repeated", "mixed", "against", "neutral"]

NOTICEABLE_RATIO = 1.1  # An index within this factor of 1 counts as 1.
_CHANCE_MARGIN = 0.1


@dataclass(frozen=True)
class ClassScore:
    index: int
    name: str
    probability: float

    @classmethod
    def of(cls, index: int, name: str, log_probabilities: Floats) -> "ClassScore":
        return cls(index, name, float(np.exp(log_probabilities[index])))


@dataclass(frozen=True)
class ModelIdentity:
    name: str
    revision: str | None
    head: str
    outputs: str
    classes: int


@dataclass(frozen=True, eq=False)
class Feature:
    """A part of the input, and what the model does without it."""

    name: str
    share: float  # Of the whole input.
    influence: float  # What features are ranked by; above 0 for evidence for the target.
    meaning: Meaning
    probability: float  # The target's, with this feature taken away.
    probability_alone: float | None  # The target's, with every other feature taken away.
    rival_probability: float | None  # The rival's, with this feature taken away.
    ir: float
    irp: float
    npir: float
    npirp: float | None  # It says nothing where there are two classes.


@dataclass(frozen=True)
class Statement:
    """What the model answered when some features were kept alone, or taken away."""

    features: tuple[int, ...]  # Places in the explanation's list of features.
    share: float
    probability: float  # The target's.
    says: ClassScore  # The most likely class.


@dataclass(frozen=True)
class Curves:
    """The target's probability as the top shares of the input are kept alone, or taken away."""

    shares: tuple[float, ...]
    insertion: tuple[float, ...]
    deletion: tuple[float, ...]
    random_insertion: tuple[float, ...]
    random_deletion: tuple[float, ...]

    @property
    def gap(self) -> float:
        """The area under the insertion curve less that under the deletion curve."""
        return float(np.trapezoid(np.subtract(self.insertion, self.deletion), self.shares))

    @property
    def random_gap(self) -> float:
        difference = np.subtract(self.random_insertion, self.random_deletion)
        return float(np.trapezoid(difference, self.shares))

    @property
    def beats_chance(self) -> bool:
        """Chance has a gap of 0 on average, and the random order shows how far it may stray."""
        height = max(*self.insertion, *self.deletion)
        return self.gap > max(abs(self.random_gap), _CHANCE_MARGIN * height)


@dataclass(frozen=True)
class Checks:
    enough: Statement | None  # Kept alone, these features make the model say the target.
    decisive: Statement | None  # Taken away, these change whether the model says the target.
    curves: Curves
    passes: int


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    source: str
    model: ModelIdentity
    seed: int
    target: str
    target_index: int
    probability: float
    predicted: bool  # Whether the model's answer is, or includes, the target.
    against: ClassScore | None
    top_classes: tuple[ClassScore, ...]
    misleading: tuple[int, ...]  # Features that favour the model's answer over the target.
    checks: Checks | None
    passes: int  # Spent on the ranking. Those of the checks are counted apart.
    notes: tuple[str, ...]

    @property
    def rival(self) -> ClassScore | None:
        """The class that the target is compared with: the one asked for, or else the winner."""
        lost = not self.predicted and self.model.head != "multi-label"
        return self.against or (self.top_classes[0] if lost else None)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.target!r} ({self.probability:.1%}): {self.source}>"
