"""Putting an explanation to the test on the model: two statements, and two curves."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from unlid.explanation.engine import Engine, Engines, Flags, Floats, Indices
from unlid.explanation.question import Question
from unlid.explanation.result import ClassScore, Curves, Statement
from unlid.models.labels import Labels

CURVE_SHARES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.55, 0.75, 1.0)


def statements(
    engines: Engines, question: Question, labels: Labels, influence: Floats, sizes: Floats
) -> tuple[Statement | None, Statement | None]:
    """The smallest set found that alone gives the target, and whose removal flips the answer."""
    order = np.argsort(-influence / sizes, kind="stable")
    removing, keeping = engines.removing, engines.keeping
    said = bool(question.is_said(removing.original))

    def statement(chosen: Flags | None, *, removed: bool) -> Statement | None:
        if chosen is None:
            return None
        after = (removing(~chosen[None]) if removed else keeping(chosen[None]))[0]
        return Statement(
            features=tuple(np.flatnonzero(chosen).tolist()),
            share=float(sizes[chosen].sum()),
            probability=float(np.exp(after[question.target])),
            says=ClassScore.of(int(after.argmax()), labels[int(after.argmax())], after),
        )

    enough = _smallest(lambda sets: question.is_said(keeping(sets)), order, sizes)
    if enough is not None and enough.all():  # That the whole is enough is no finding.
        enough = None
    if not said:  # Then it is the evidence for the model's own answer that has to go.
        order = np.argsort(-question.log_odds(removing.without_each()), kind="stable")
    decisive = _smallest(lambda sets: question.is_said(removing(~sets)) != said, order, sizes)
    return statement(enough, removed=False), statement(decisive, removed=True)


def _smallest(works: Callable[[Flags], Flags], order: Indices, sizes: Floats) -> Flags | None:
    """Add features in `order` until the set works, then drop any that it can spare.

    A single feature that works and is smaller wins; those variants have mostly been run already.
    """
    singles = np.eye(len(order), dtype=bool)
    prefixes = np.argsort(order) < np.arange(len(order) + 1)[:, None]
    found = list(singles[works(singles)])
    for chosen in prefixes:
        if found and sizes[chosen].sum() > 2 * min(sizes[each].sum() for each in found):
            break
        if works(chosen[None])[0]:
            found.append(_pruned(works, chosen, sizes))
            break
    return min(found, key=lambda chosen: sizes[chosen].sum(), default=None)


def _pruned(works: Callable[[Flags], Flags], chosen: Flags, sizes: Floats) -> Flags:
    while chosen.any():
        smaller = chosen & ~np.eye(len(chosen), dtype=bool)[chosen]
        if not len(smaller := smaller[works(smaller)]):
            break
        chosen = smaller[np.argmin(smaller @ sizes)]
    return chosen


def curves(engine: Engine, question: Question, bands: Indices, random_bands: Indices) -> Curves:
    """Insertion and deletion. A feature's band is the first step of the curve that includes it."""
    steps = np.arange(len(CURVE_SHARES))[:, None]
    tops = [each <= steps for each in (bands, random_bands)]
    kept = np.concatenate([variants for top in tops for variants in (top, ~top)])
    shares = expit(question.log_odds(engine(kept))).reshape(4, -1)
    return Curves(CURVE_SHARES, *(tuple(each) for each in shares.tolist()))
