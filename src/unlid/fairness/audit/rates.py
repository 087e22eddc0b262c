"""The rates of a confusion matrix, and the criteria that ask for them to be equal."""

import numpy as np

from unlid.estimates import Flags, Integers, Proportion, tally

# Groups × decision (0, 1) × outcome (0, 1, unknown).
Confusion = Integers

CALIBRATIONS = ("calibration", "calibration_low", "calibration_high")

# Outcomes that are known less than this often after one decision as after the other are one-sided.
_ONE_SIDED = 0.75
_BOTH_SIDES = ("base", "true_positive", "false_positive", "false_negative", "accuracy")


def confusion(
    group_ids: Integers, decision: Integers, outcome: Integers, people: Integers, groups: int
) -> Confusion:
    """An outcome of −1 is unknown."""
    return tally(group_ids * 6 + decision * 3 + outcome % 3, people, groups * 6).reshape(
        groups, 2, 3
    )


def shares(confusion: Confusion, *, outcomes: bool) -> dict[str, Proportion]:
    selection = Proportion(confusion[:, 1].sum(1), confusion.sum((1, 2)))
    if not outcomes:
        return {"selection": selection}
    (tn, fn), (fp, tp) = confusion[:, :, :2].transpose(1, 2, 0)
    return {
        "selection": selection,
        "base": Proportion(tp + fn, tp + fn + fp + tn),
        "true_positive": Proportion(tp, tp + fn),
        "false_positive": Proportion(fp, fp + tn),
        "false_negative": Proportion(fn, tp + fn),
        "precision": Proportion(tp, tp + fp),
        "false_omission": Proportion(fn, fn + tn),
        "accuracy": Proportion(tp + tn, tp + fn + fp + tn),
    }


def unknowable(confusion: Confusion, is_judged: Flags) -> dict[str, Flags]:
    """The rates that cannot be known, where the decision hides the outcome, and in which rows.

    Only those who got a loan can repay it. The last row of `confusion` is everyone.
    """
    if not confusion[:, :, 2].any():
        return {}
    rows = np.concatenate([confusion, [confusion[:-1][is_judged].sum(0)]])
    declined, selected = (
        Proportion(rows[:, side, :2].sum(1), rows[:, side].sum(1)) for side in (0, 1)
    )
    is_sure = declined.differs_from(selected) < 0.01 / (1 + is_judged.sum())
    sides = []
    for one, other in ((declined, selected), (selected, declined)):
        is_hidden = is_sure & (one.interval[0] < _ONE_SIDED * other.interval[0])
        is_hidden[-1] |= one.whole[-1] > 0 and one.part[-1] == 0 and other.part[-1] > 0
        sides.append(is_hidden[:-1] | is_hidden[-1])
    hidden = dict.fromkeys(_BOTH_SIDES, sides[0] | sides[1])
    hidden |= {"false_omission": sides[0], "precision": sides[1]}
    return {name: flags for name, flags in hidden.items() if flags.any()}


def criteria(*, outcomes: bool, scores: bool) -> dict[str, tuple[str, ...]]:
    """The measures of each criterion. A bare decision is a score with two values."""
    parity: dict[str, tuple[str, ...]] = {"demographic_parity": ("selection",)}
    if not outcomes:
        return parity
    return parity | {
        "equal_opportunity": ("true_positive",),
        "equalized_odds": ("false_positive", "false_negative"),
        "predictive_parity": ("precision",),
        "calibration": CALIBRATIONS if scores else ("precision", "false_omission"),
    }
