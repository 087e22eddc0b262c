"""What an explanation reports about a class: each feature's figures, and the checks' outcomes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unlid.estimates import Flags, Floats
from unlid.explanation.core.checks import NOTICEABLE, Curves, fall, necessary_set, sufficient_set
from unlid.explanation.core.engine import Steps
from unlid.explanation.core.evaluator import Attribution, Evaluator, Fill
from unlid.explanation.result import Checks, ClassScore, Meaning, Statement
from unlid.explanation.targets import indices
from unlid.explanation.targets.classes import ClassTarget
from unlid.models.labels import Labels

SUPPORTING: tuple[Meaning, ...] = ("specific", "shared", "repeated")

_FAINT = 0.15  # An influence below this share of the strongest counts as none.
_HARDLY = 0.005  # A change of probability that a table may show, and no tag may go against.
_UNHARMED = 0.01  # Of a log-probability.


def describe(
    attribution: Attribution[Any],
    target: ClassTarget,
    *,
    alone: bool = True,
    empty: float | None = None,
) -> Steps[tuple[list[dict[str, Any]], tuple[int, ...]]]:
    """The measured fields of each listed `Feature`, and which of them misled the model.

    Where the influence leaves out what a feature does alone, give the `empty` input's score.
    """
    evaluator, influence, index = attribution.evaluator, attribution.influence, target.index
    before = evaluator.engine.original
    after = yield from evaluator.outputs(~evaluator.singles, "removal")
    lone = (yield from evaluator.outputs(evaluator.singles, "background")) if alone else None
    rival = target.against
    if rival is None and not target.multi_label and not target.holds(before):
        rival = int(before.argmax())
    ir, irp = indices.ir(before, after, index), indices.irp(before, after, index)
    effect = target.score(before) - target.score(after)
    if not alone and target.against is None:  # The paper's method goes by IR.
        effect = np.log(ir)
    lean = np.zeros(len(effect))
    if lone is not None and empty is not None:
        lean = _sign(target.score(lone) - empty, NOTICEABLE)
        lean *= target.holds(lone) == (lean > 0)
    heights = target.probability(before), target.probability(after)
    columns = {
        "share": evaluator.shares,
        "influence": influence,
        "meaning": _meanings(*heights, effect, lean, np.log(irp), influence if alone else effect),
        "probability": np.exp(after[:, index]),
        "probability_alone": None if lone is None else np.exp(lone[:, index]),
        "rival_probability": None if rival is None else np.exp(after[:, rival]),
        "ir": ir,
        "irp": irp,
        "npir": indices.npir(before[index], after[:, index]),
        "npirp": indices.npirp(before, after, index) if len(before) > 2 else None,
    }
    rows = [
        {name: None if column is None else column[row].item() for name, column in columns.items()}
        for row in range(evaluator.listed)
    ]
    return rows, () if rival is None else _misleading(before, after, index, rival)


def check(
    evaluator: Evaluator[Any],
    totals: Floats,
    index: int,
    labels: Labels,
    curves: Steps[Curves],
    meanings: Sequence[Meaning] = (),
) -> Steps[Checks]:
    """The two statements and the curves. `totals` has the attribution of every group.

    With the listed groups' `meanings`, a set that is enough is sought among the evidence first.
    """
    spent, shares = evaluator.engine.passes, evaluator.shares
    order = np.argsort(-totals / shares, kind="stable")
    is_opposed = np.isin(meanings, ["against", "mixed"])
    supports = np.isin(meanings, SUPPORTING)
    candidates = (supports if supports.any() else ~is_opposed) if meanings else None
    opposed_last = order[np.argsort(np.isin(order, np.flatnonzero(is_opposed)), kind="stable")]

    def statement(chosen: Flags | None, fill: Fill) -> Steps[Statement | None]:
        if chosen is None:
            return None
        (after,) = yield from evaluator.outputs(chosen[None] ^ (fill == "removal"), fill)
        return Statement(
            features=tuple(np.flatnonzero(chosen).tolist()),
            share=float(shares[chosen].sum()),
            probability=float(np.exp(after[index])),
            says=class_score(int(after.argmax()), labels, after),
        )

    sufficient = yield from sufficient_set(
        evaluator, opposed_last, lambda outputs: np.exp(outputs[..., index]), candidates
    )
    enough = yield from statement(sufficient, "background")
    decisive = yield from statement((yield from necessary_set(evaluator, order)), "removal")
    return Checks(enough, decisive, (yield from curves), evaluator.engine.passes - spent)


def class_score(index: int, labels: Labels, log_probabilities: Floats) -> ClassScore:
    return ClassScore(index, labels[index], float(np.exp(log_probabilities[index])))


def _misleading(before: Floats, after: Floats, index: int, rival: int) -> tuple[int, ...]:
    """The features whose removal costs the rival and not the target, and closes much of the gap."""
    if (lead := before[rival] - before[index]) <= 0:
        return ()
    gains = lead + after[:, index] - after[:, rival]
    is_clear = gains > max(NOTICEABLE, lead / 10, gains.max() / 3)
    is_clear &= (after[:, rival] < before[rival]) & (after[:, index] > before[index] - _UNHARMED)
    return tuple(int(row) for row in np.argsort(-gains, kind="stable") if is_clear[row])[:3]


def _sign(values: Floats, threshold: float) -> Floats:
    return np.where(np.abs(values) > threshold, np.sign(values), 0)


def _meanings(
    before: Floats, after: Floats, effect: Floats, lean: Floats, log_irp: Floats, influence: Floats
) -> Any:
    """The probability without a feature decides. Where that hardly moves, the influence does.

    `effect` is the score that is lost without it, and `lean` the side that it takes alone.
    """
    removal = fall(before, after)
    overall = _sign(influence, max(NOTICEABLE, _FAINT * np.abs(influence).max()))
    slight = np.sign(_sign(effect, NOTICEABLE) + _sign(before - after, _HARDLY))
    is_opposed = (overall * slight < 0) | (overall * lean < 0)
    rules: dict[Meaning, Any] = {  # The first that holds applies.
        "mixed": np.where(removal == 0, is_opposed, removal * influence < 0),
        "against": (removal < 0) | (overall < 0),
        "shared": (removal > 0) & (log_irp < -NOTICEABLE),
        "specific": removal > 0,
        "repeated": overall > 0,
    }
    return np.select(list(rules.values()), list(rules), "neutral")
