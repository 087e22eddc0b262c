"""Which end of a score is the positive one."""

from typing import Literal

from unlid.errors import InputError
from unlid.estimates import Estimate

Direction = Literal["higher", "lower"]

_SURE = 2  # Times the reach of its interval that an AUC has to lie from 0.5: about four errors.


def shown_by(auc: Estimate) -> Direction | None:
    """The end that goes with the positive class, where that is beyond doubt."""
    if auc.value is None or auc.low is None or auc.high is None:
        return None
    if auc.value - _SURE * (auc.value - auc.low) > 0.5:
        return "higher"
    return "lower" if auc.value + _SURE * (auc.high - auc.value) < 0.5 else None


def settled(given: Direction | None, auc: Estimate, score: str, outcome: str) -> Direction:
    """Higher, unless the outcomes contradict that. Then only the user knows what was meant."""
    if given is None and shown_by(auc) == "lower":
        raise InputError(
            f"Higher values of “{score}” go with the negative outcome in “{outcome}”. If a low "
            "score stands for a positive decision, give `direction` lower. If a high one does, "
            f"name the outcome that it predicts, as `positive` '{outcome}=VALUE'."
        )
    return given or "higher"


def sign(direction: Direction) -> int:
    """Scores times this are higher where they are more positive."""
    return 1 if direction == "higher" else -1


def beyond(direction: Direction) -> str:
    """What follows a threshold, in words."""
    return "or more" if direction == "higher" else "or less"
