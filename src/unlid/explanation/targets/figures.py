"""From an engine's measurements to each feature's figures and their meaning."""

from typing import Any

import numpy as np

from unlid.estimates import Floats
from unlid.explanation.core.engine import Engine, Engines
from unlid.explanation.result import NOTICEABLE_RATIO, Meaning
from unlid.explanation.targets import indices
from unlid.explanation.targets.classes import ClassTarget

_NOTICEABLE = np.log(NOTICEABLE_RATIO)
_FAINT = 0.15  # An influence below this share of the strongest counts as none.


def describe(
    engines: Engines, question: ClassTarget, influence: Floats, *, alone: bool
) -> list[dict[str, Any]]:
    """The measured fields of `Feature`, for each of the engine's listed features."""
    engine = engines.removing
    before, after, target = engine.original, engine.without_each(), question.target
    rival = _rival(engine, question)
    ir, irp = indices.ir(before, after, target), indices.irp(before, after, target)
    effect = np.log(ir)
    if question.against is not None:
        effect = question.log_odds(before) - question.log_odds(after)
    columns = {
        "influence": influence,
        "meaning": _meanings(effect, np.log(irp), influence if alone else effect),
        "probability": np.exp(after[:, target]),
        "probability_alone": np.exp(engines.keeping.each_alone()[:, target]) if alone else None,
        "rival_probability": None if rival is None else np.exp(after[:, rival]),
        "ir": ir,
        "irp": irp,
        "npir": indices.npir(before, after)[:, target],
        "npirp": indices.npirp(before, after, target) if len(before) > 2 else None,
    }
    return [
        {name: None if column is None else column[row].item() for name, column in columns.items()}
        for row in range(engine.listed)
    ]


def misleading(engine: Engine, question: ClassTarget) -> tuple[int, ...]:
    """The features whose removal costs the rival, and closes much of its lead over the target."""
    rival, before, after = _rival(engine, question), engine.original, engine.without_each()
    if rival is None or (lead := before[rival] - before[question.target]) <= 0:
        return ()
    gains = lead + ClassTarget(question.target, rival).log_odds(after)
    clear = (gains > max(_NOTICEABLE, lead / 10, gains.max() / 3)) & (
        after[:, rival] < before[rival]
    )
    return tuple(int(index) for index in np.argsort(-gains, kind="stable") if clear[index])[:3]


def _rival(engine: Engine, question: ClassTarget) -> int | None:
    if question.against is not None or question.multi_label or question.is_said(engine.original):
        return question.against
    return int(engine.original.argmax())


def _meanings(effect: Floats, log_irp: Floats, influence: Floats) -> Any:
    def sign(values: Floats, threshold: float) -> Floats:
        return np.where(np.abs(values) > threshold, np.sign(values), 0)

    removal = sign(effect, _NOTICEABLE)
    overall = sign(influence, max(_NOTICEABLE, _FAINT * np.abs(influence).max()))
    rules: dict[Meaning, Any] = {  # The first that holds applies.
        "mixed": removal * influence < 0,
        "against": (removal < 0) | (overall < 0),
        "shared": (removal > 0) & (log_irp < -_NOTICEABLE),
        "specific": removal > 0,
        "repeated": overall > 0,
    }
    return np.select(list(rules.values()), list(rules), "neutral")
