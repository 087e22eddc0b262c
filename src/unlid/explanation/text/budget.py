"""What measuring a text's features will cost, so that the search can spend the rest."""

import numpy as np

from unlid.estimates import Flags
from unlid.explanation.core.evaluator import Evaluator, Fill
from unlid.explanation.text.variants import Variants


def cost(evaluator: Evaluator[Variants], sets: Flags, *, alone: bool = True) -> int:
    """The passes that it still takes to run the text without each set, and each set `alone`."""
    sides: dict[Fill, Flags] = {"removal": ~sets, "background": sets[: len(sets) * alone]}
    variants = {
        evaluator.features.variant(kept, fill)
        for fill, masks in sides.items()
        for kept in masks[:, evaluator.group_ids]
        if not kept.all()
    }
    return sum(not evaluator.engine.has(evaluator.model, variant) for variant in variants)


def affordable(evaluator: Evaluator[Variants], sets: Flags) -> int:
    """How many of the sets, from the first, the remaining passes can measure. At least one."""
    costs = np.cumsum([cost(evaluator, chosen[None]) for chosen in sets])
    return max(1, int((costs <= evaluator.engine.remaining).sum()))
