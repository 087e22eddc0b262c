"""The rates of a confusion matrix, and the criteria that ask for them to be equal."""

from unlid.estimates import Integers, Share, tally

# Groups × decision (0, 1) × outcome (0, 1, unknown).
Confusion = Integers

CALIBRATIONS = ("calibration", "calibration_low", "calibration_high")


def confusion(
    owners: Integers, decision: Integers, outcome: Integers, people: Integers, groups: int
) -> Confusion:
    """An outcome of −1 is unknown."""
    return tally(owners * 6 + decision * 3 + outcome % 3, people, groups * 6).reshape(groups, 2, 3)


def shares(confusion: Confusion, *, outcomes: bool) -> dict[str, Share]:
    selection = Share(confusion[:, 1].sum(1), confusion.sum((1, 2)))
    if not outcomes:
        return {"selection": selection}
    (tn, fn), (fp, tp) = confusion[:, :, :2].transpose(1, 2, 0)
    return {
        "selection": selection,
        "base": Share(tp + fn, tp + fn + fp + tn),
        "true_positive": Share(tp, tp + fn),
        "false_positive": Share(fp, fp + tn),
        "false_negative": Share(fn, tp + fn),
        "precision": Share(tp, tp + fp),
        "false_omission": Share(fn, fn + tn),
        "accuracy": Share(tp + tn, tp + fn + fp + tn),
    }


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
