"""What each listed feature does in this text, never what it would say as a text of its own."""

import numpy as np

from unlid.estimates import Flags, Floats
from unlid.explanation.core.engine import Steps
from unlid.explanation.core.evaluator import Evaluator
from unlid.explanation.text.budget import cost
from unlid.explanation.text.variants import Variants

LEAST_EFFECT = 0.2  # A change of score that is worth a finding.

_STRONG = 0.25  # Of the strongest word's score.


def answer_side(evaluator: Evaluator[Variants]) -> int:
    """The sign of the evidence behind the answer: −1 where the target lost."""
    has_won = evaluator.target.holds(evaluator.engine.original) or evaluator.full_score > 0
    return 1 if has_won else -1


def strong_words(scores: Floats) -> Flags:
    return np.asarray(np.abs(scores) > _STRONG * np.abs(scores).max())


def influence(evaluator: Evaluator[Variants], evidence: Flags, strong: Flags) -> Steps[Floats]:
    """The score that the text loses without each listed group. The masks are of words.

    Removing a word shows nothing while others repeat it. So a group with a word of `evidence`, or
    a `strong` one, is also measured once the rest of the evidence is gone, and has the mean.
    """
    singles, group_ids = evaluator.singles, evaluator.group_ids
    effects = evaluator.full_score - (yield from evaluator.without(singles))
    gone = np.bincount(group_ids, evidence) > 0
    for place in np.unique(group_ids[evidence | strong]).tolist():
        if place >= len(singles):
            break
        sets = np.array([gone & ~singles[place], gone | singles[place]])
        if cost(evaluator, sets, alone=False) <= evaluator.engine.remaining:
            with_it, without_it = yield from evaluator.without(sets)
            effects[place] = (effects[place] + with_it - without_it) / 2
    return effects
