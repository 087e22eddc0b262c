"""Putting an explanation to the test on the model: two statements, and two curves."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.core.engine import Engine, Engines
from unlid.explanation.result import NOTICEABLE_RATIO, ClassScore, Curves, Statement
from unlid.explanation.targets.classes import ClassTarget
from unlid.models.labels import Labels

CURVE_SHARES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.55, 0.75, 1.0)


def statements(
    engines: Engines, question: ClassTarget, labels: Labels, influence: Floats, sizes: Floats
) -> tuple[Statement | None, Statement | None]:
    """The smallest set found that alone gives the target, and whose removal flips the answer."""
    order = np.argsort(-influence / sizes, kind="stable")
    removing, keeping = engines.removing, engines.keeping
    said, listed = bool(question.is_said(removing.original)), removing.listed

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

    # A model may say the target of nothing at all. Then a set has to make it surer than that.
    empty, whole = (question.log_odds(each) for each in (keeping.with_none()[0], keeping.original))
    has_lead = question.is_said(keeping.with_none()[0]) and whole > empty + np.log(NOTICEABLE_RATIO)
    least = (empty + whole) / 2 if has_lead else -np.inf

    def is_enough(sets: Flags) -> Flags:
        return question.is_said(keeping(sets)) & (question.log_odds(keeping(sets)) >= least)

    enough = _smallest(is_enough, order, sizes, listed)
    if enough is not None and enough.all():  # That the whole is enough is no finding.
        enough = None
    if not said:  # Then it is the evidence for the model's own answer that has to go.
        if listed == len(order):
            order = np.argsort(-question.log_odds(removing.without_each()), kind="stable")
        else:
            order = order[::-1]
    decisive = _smallest(
        lambda sets: question.is_said(removing(~sets)) != said, order, sizes, listed
    )
    return statement(enough, removed=False), statement(decisive, removed=True)


def _smallest(
    works: Callable[[Flags], Flags], order: Integers, sizes: Floats, listed: int
) -> Flags | None:
    """Add features in `order` until the set works, then drop any that it can spare.

    A single feature that works and is smaller wins; those variants have mostly been run already.
    Past the number of listed features, the set grows by a third at a time and is not pruned.
    """
    singles, places = np.eye(listed, len(order), dtype=bool), np.argsort(order)
    found = list(singles[works(singles)])
    counts = [*range(listed + 1)]
    while counts[-1] < len(order):
        counts.append(min(len(order), counts[-1] + -(-counts[-1] // 3)))
    for count in counts:
        chosen = places < count
        if found and sizes[chosen].sum() > 2 * min(sizes[each].sum() for each in found):
            break
        if works(chosen[None])[0]:
            found.append(_pruned(works, chosen, sizes) if count <= listed else chosen)
            break
    return min(found, key=lambda chosen: sizes[chosen].sum(), default=None)


def _pruned(works: Callable[[Flags], Flags], chosen: Flags, sizes: Floats) -> Flags:
    while chosen.any():
        smaller = chosen & (np.arange(len(chosen)) != np.flatnonzero(chosen)[:, None])
        if not len(smaller := smaller[works(smaller)]):
            break
        chosen = smaller[np.argmin(smaller @ sizes)]
    return chosen


def bands_of(scores: Floats) -> Integers:
    """For features of one size, the first step of the curves that includes each."""
    places = np.argsort(np.argsort(-scores, kind="stable"))
    return np.searchsorted(CURVE_SHARES, (places + 0.5) / len(scores))


def curves(
    engine: Engine, question: ClassTarget, bands: Integers, random_bands: Integers
) -> Curves:
    """Insertion and deletion. A feature's band is the first step of the curve that includes it."""
    steps = np.arange(len(CURVE_SHARES))[:, None]
    tops = [each <= steps for each in (bands, random_bands)]
    kept = np.concatenate([variants for top in tops for variants in (top, ~top)])
    shares = expit(question.log_odds(engine(kept))).reshape(4, -1)
    return Curves(CURVE_SHARES, *(tuple(each) for each in shares.tolist()))
