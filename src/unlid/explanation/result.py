"""What every explanation of a class holds, whatever the input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from unlid.explanation.core.checks import Curves

Meaning = Literal["specific", "shared", "repeated", "mixed", "against", "neutral"]

_CLOSE = 0.5  # A runner-up with this share of the winner's probability makes a close call.


@dataclass(frozen=True)
class ClassScore:
    """A class's `index` and `name`, with the `probability` that the model gives it."""

    index: int
    name: str
    probability: float


@dataclass(frozen=True)
class ModelIdentity:
    """A model's `name` and `revision`, its `head`, the kind of its `outputs`, and its `classes`."""

    name: str
    revision: str | None
    head: str
    outputs: str
    classes: int


@dataclass(frozen=True, eq=False)
class Feature:
    """A part of the input, and what the model does without it.

    Attributes:
        name, share: What reports call it, and its share of the whole input.
        influence, meaning: Its attribution in log-odds, above 0 for the target; and that in a word.
        probability, rival_probability: The target's and the rival's, with this feature taken away.
        probability_alone: The target's, with every other feature taken away.
        ir, irp, npir, npirp: EBANO's indices. The last is None where there are two classes.
    """

    name: str
    share: float
    influence: float
    meaning: Meaning
    probability: float
    probability_alone: float | None
    rival_probability: float | None
    ir: float
    irp: float
    npir: float
    npirp: float | None


@dataclass(frozen=True)
class Statement:
    """What the model answered when some features were kept alone, or taken away.

    Attributes:
        features, share: Their places in the explanation's list, and their share of the input.
        probability, says: The target's probability then, and the most likely class.
    """

    features: tuple[int, ...]
    share: float
    probability: float
    says: ClassScore


@dataclass(frozen=True)
class Checks:
    """The explanation, tested on the model.

    Attributes:
        enough: Features that, kept alone, make the model say the target.
        decisive: Features that, taken away, change whether it says the target.
        curves, passes: Insertion and deletion; and the model passes that all three took.
    """

    enough: Statement | None
    decisive: Statement | None
    curves: Curves
    passes: int


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Why a model gave one class the probability that it did.

    Attributes:
        source, model, seed: The input's name, the model, and the seed.
        target, target_index, probability: The class that is explained.
        predicted: Whether the model's answer is, or includes, the target.
        against, top_classes: The class that it was compared with, and the likeliest ones.
        misleading: Places of the features that favour the model's answer over the target.
        checks, passes: The tests on the model, if any; and the passes without them.
        notes: What a reader must know.
    """

    source: str
    model: ModelIdentity
    seed: int
    target: str
    target_index: int
    probability: float
    predicted: bool
    against: ClassScore | None
    top_classes: tuple[ClassScore, ...]
    misleading: tuple[int, ...]
    checks: Checks | None
    passes: int
    notes: tuple[str, ...]

    @property
    def rival(self) -> ClassScore | None:
        """The class that the target is compared with: the one asked for, or else the winner."""
        lost = not self.predicted and self.model.head != "multi-label"
        return self.against or (self.top_classes[0] if lost else None)

    @property
    def contender(self) -> ClassScore | None:
        """The rival, or else a close runner-up."""
        others = [score for score in self.top_classes if score.index != self.target_index]
        if self.rival or self.model.head == "multi-label" or not others:
            return self.rival
        return others[0] if others[0].probability >= _CLOSE * self.probability else None

    def _cited(self) -> set[int]:
        """The places that a report looks up, which an edited file may no longer have."""
        statements = filter(None, [self.checks.enough, self.checks.decisive] if self.checks else [])
        return {0, *self.misleading}.union(*(statement.features for statement in statements))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.target!r} ({self.probability:.1%}): {self.source}>"


def leading(features: Sequence[Feature]) -> list[int]:
    """The places of the main evidence: that with at least half of the strongest influence."""
    half = features[0].influence / 2
    return [
        place
        for place, feature in enumerate(features)
        if feature.influence >= half > 0 and feature.meaning not in ("neutral", "against")
    ]
