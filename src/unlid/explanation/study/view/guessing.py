"""Whether a model's answers are worth explaining. If they are not, the headline says so first."""

from collections import Counter

from scipy.special import bdtrc

from unlid.estimates import ALPHA
from unlid.explanation.study.result import ModelFindings
from unlid.explanation.study.view.headline import FEWEST


def warning(model: ModelFindings, medium: str) -> str:
    """It is empty unless the model gives one answer, or does no better than guessing."""
    right = round((model.accuracy.value or 0) * model.labelled)
    for found in model.classes:
        if found.name is not None and found.count == model.count >= FEWEST:
            text = (
                f"The model gives the same answer, “{found.name}”, to all {found.count:,} {medium}"
            )
            wrong = model.labelled - right
            return text + f", and is wrong on {wrong:,} of them" * bool(wrong) + "."
    labels = Counter[str]()
    for cell in model.confusion:
        labels[cell.label] += cell.count
    if labels.total() < FEWEST:
        return ""
    label, count = labels.most_common(1)[0]
    guess = f"always answering “{label}” ({count:,})"
    chance = count / model.labelled
    if len(labels) == 1:  # A folder of one class, on which no model could beat that.
        guess, chance = "guessing at random", 1 / max(2, model.model.classes)
    # A few items prove little, so a model that avoids half of the guess's mistakes is let pass.
    is_good = 2 * (model.labelled - right) <= (1 - chance) * model.labelled
    if is_good or bdtrc(right - 1, model.labelled, chance) < ALPHA:
        return ""
    better = "not clearly better" if right > chance * model.labelled + 1e-6 else "no better"
    counts = f"{right:,} of {model.labelled:,} labelled {medium}"
    return f"The model is right on {counts}, which is {better} than {guess}."
