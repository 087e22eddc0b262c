"""Telling from a model's scores what they are: logits, probabilities, or no class scores."""

from collections.abc import Callable, Iterable

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats
from unlid.models.heads import Head, HeadKind, OutputKind, in_unit_range, sum_to_one

_GRIDS = (100, 255, 256, 1000, 10**4, 10**5, 10**6)  # Steps from 0 to 1, of rounded probabilities.
_HIGHEST_FLOOR = 1e-3
_MOST_SUMMED = 32  # Members of an ensemble, or views of one input.
_NEAR_END = 0.02  # A logit that comes this near 0 or 1 would hardly stop there on every input.
_LARGEST_LOGIT = 20  # A classifier is hardly ever so sure, but an age or a price is often so large.


def infer_head(
    scores: Floats,
    probe: Callable[[], Floats],
    kind: HeadKind | None,
    outputs: OutputKind | None,
    extreme: Callable[[], Floats] | None = None,
) -> Head:
    """Settle what the user left open.

    If `scores` leave a doubt, `probe` scores some plain inputs. `extreme`, if given, scores
    inputs far out of range in their place, on which logits will not stay within 0 to 1.
    """
    seen = scores
    if outputs != "logits" and (
        in_unit_range(scores) or _total(scores) or _is_id_and_score(scores)
    ):
        more = (extreme or probe)()
        seen = np.concatenate([scores, more[np.isfinite(more).all(1)]])
    if outputs != "logits" and (total := _total(seen)):
        raise InputError(
            f"The model's scores add up to {total}, as percentages, quantised probabilities or "
            f"summed ones do. Divide them by {total}, or if they are logits, pass `outputs` as "
            "logits."
        )
    if not outputs and _is_id_and_score(seen):
        raise InputError(
            "The model seems to return a class and its confidence. Have it return one score "
            "for every class; or if it does, say what they are as `outputs`."
        )
    outputs = outputs or ("probabilities" if in_unit_range(seen) else "logits")
    single = scores.shape[1] == 1
    if outputs == "logits":
        return Head("single-score" if single else kind or "softmax", outputs)
    plain = scores if extreme else seen
    slack, floor = _slack(seen), _floor(plain, is_network=bool(extreme))
    if not single and kind != "multi-label":
        _check_whole(plain, slack)
    guess: HeadKind = "softmax" if sum_to_one(seen, slack) else "multi-label"
    # One decimal is too coarse to tell a softmax by, but a later row may miss 1 by that much.
    is_tenths = np.allclose(seen * 10, np.rint(seen * 10), 0, 1e-6)
    least = 0.05 * (scores.shape[1] + 1) if is_tenths else 5e-3
    wide = max(slack[0], least), max(slack[1], least)
    return Head("single-score" if single else kind or guess, outputs, wide, floor)


def is_softmax(scores: Floats) -> bool:
    return scores.shape[1] > 1 and in_unit_range(scores) and sum_to_one(scores, (1e-5, 1e-5))


def looks_like_sigmoid(scores: Floats) -> bool:
    """For scores that stay within 0 to 1. One timid logit does so too, but away from the ends."""
    return scores.shape[1] > 1 or bool((np.abs(scores - 0.5) > 0.5 - _NEAR_END).any())


def check_not_values(scores: Floats, probe: Callable[[], Floats]) -> None:
    """Logits come near 0 or pass it on some input. Scores that do not may be a regressor's."""
    is_single, is_large = scores.size == 1, np.abs(scores).max() > _LARGEST_LOGIT
    if (is_single and is_large) or ((is_single or is_large) and _stays_high(scores, probe)):
        shown = ", ".join(f"{value:.4g}" for value in scores[0, :4])
        raise InputError(
            f"The model gives {shown}, which looks like a value such as an age, a rating or a "
            "place, and unlid explains classifiers. If it gives logits, pass `outputs` as logits."
        )


def check_not_log_probability(
    scores: Floats, probe: Callable[[], Floats], unlike: Iterable[Floats]
) -> None:
    """A single score is a logit if it passes 0 on some input, which a log-probability cannot."""
    if not ((scores > 0).any() or (probe() > 0).any() or any((row > 0).any() for row in unlike)):
        raise InputError(
            f"The model gives one number, here {scores.item():.3g}, that is not above 0 on any "
            "input tried, so it may be a logit or a log-probability. For a logit, pass `outputs` "
            "as logits; for a log-probability, have the model return its exponential."
        )


def _stays_high(scores: Floats, probe: Callable[[], Floats]) -> bool:
    return bool(scores.min() >= 1 and probe().min() >= 1)


def _total(scores: Floats) -> int:
    """What every row is shares of: 100, 256, or the number of softmaxes that were summed."""
    if scores.shape[1] < 2 or not (scores >= 0).all():
        return 0
    sums = scores.sum(1)
    summed = [n for n in range(2, _MOST_SUMMED + 1) if np.allclose(sums, n, 1e-5)]
    rounded = [n for n in (100, 256) if np.allclose(sums, n, 0.02)]
    return next(iter(rounded or summed * (not _step(scores))), 0)


def _is_id_and_score(scores: Floats) -> bool:
    if scores.shape[1] != 2:
        return False
    ids, confidence = scores.T
    is_confidence = ((confidence > 0) & (confidence <= 1)).all() and (confidence < 1).any()
    return bool(
        is_confidence
        and (ids >= 0).all()
        and (ids == np.rint(ids)).all()
        and not sum_to_one(scores, (1e-2, 1e-2))
    )


def _step(scores: Floats) -> float:
    """What all the probabilities are multiples of, if they were rounded; otherwise 0."""
    for steps in _GRIDS:
        nearest = np.rint(scores * steps) / steps
        if np.allclose(scores, nearest, 1e-7, 0):  # They may have been stored as float32.
            return 1 / steps
    return 0.0


def _slack(scores: Floats) -> tuple[float, float]:
    """Each class may lose half a step, even one shown as 0. Only the others may gain it."""
    is_16_bit = not (scores.astype(np.float32).view(np.uint32) & 0x1FFF).any()
    least, half = 1e-2 if is_16_bit else 1e-3, _step(scores) / 2
    classes, shown = scores.shape[1], (scores > 0).sum(1).max()
    # The top class of a quantised softmax stops a step short of 1.
    return least + (classes + 2) * half, least + shown * half


def _floor(scores: Floats, *, is_network: bool) -> float:
    """A network's softmax gives 0 only where it underflows, which is no rounding."""
    smaller = np.minimum(scores, 1 - scores) if scores.shape[1] == 1 else scores
    step, positive = _step(scores), smaller[smaller > 0]
    is_coarse = (step and (positive < 1).any()) or (not is_network and positive.size < scores.size)
    least = min(step or 1, positive.min(initial=1)) / 2
    return float(min(least, _HIGHEST_FLOOR)) if is_coarse else 0.0


def _check_whole(scores: Floats, slack: tuple[float, float]) -> None:
    """Refuses the top few probabilities with zeros for the rest, which are not the model's own."""
    counts, sums = (scores > 0).sum(1), scores.sum(1)
    is_cut = not np.ptp(counts) and 0 < counts[0] < scores.shape[1]
    if is_cut and sums.max() < 1 + slack[1] and sums.min() < 1 - slack[0]:
        raise InputError(
            f"The model gives only its top {counts[0]} of {scores.shape[1]} probabilities, and 0 "
            "for the rest, so the effect of a part cannot be measured. Have it return them all. "
            "If those zeros are its real answers, pass `head` as multi-label."
        )
