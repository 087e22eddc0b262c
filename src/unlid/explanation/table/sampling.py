"""Shapley values of any model, from sampled orders of the columns.

Each draw pairs the row with one background row, and walks from that to the row in a random order
and in its reverse, which is exact for effects of one or two columns. A column in which the two
agree costs no call. Draws are independent, so their spread gives the standard error.
"""

from collections.abc import Callable

import numpy as np

from unlid import progress
from unlid.estimates import Floats, Integers
from unlid.files.tables.dataset import changed

Model = Callable[[Floats], Floats]

_CHUNK_CELLS = 2**22


def sampled_values(
    model: Model, rows: Floats, background: Floats, calls: int, seed: int
) -> tuple[Floats, Floats, Floats]:
    """Values and standard errors of rows × columns × outputs, and the base; for `calls` a row."""
    rng, width = np.random.default_rng(seed), rows.shape[1]
    below, own = model(background), model(rows)
    order, base = np.argsort(below[:, 0], kind="stable"), below.mean(0)
    pairs = (rng.integers(len(table), size=500) for table in (rows, background))
    apart = changed(rows[next(pairs)], background[next(pairs)]).sum(1).mean()
    draws = max(2, int(calls / max(2 * apart - 2, 2)))
    repeats = draws // len(background)
    draws = repeats * len(background) or draws
    step = max(1, _CHUNK_CELLS // (draws * width * below.shape[1]))
    values, errors = np.empty((2, len(rows), width, below.shape[1]))
    meter = progress.Meter("Sampling", len(rows), unit=" rows")
    for start in range(0, len(rows), step):
        chunk = np.arange(start, min(start + step, len(rows)))
        # One draw from each equal slice of the background, in the order of its outputs.
        places = (np.arange(draws) + rng.random((len(chunk), draws))) * len(background) / draws
        partners = order[places.astype(np.int64)]
        gains = _walks(
            model, rows, own, chunk.repeat(draws), background, below, partners.ravel(), rng
        )
        gains = gains.reshape(len(chunk), draws, width, -1)
        if repeats > 1:  # Every background row is used equally, so only the orders are uncertain.
            by_partner = gains.reshape(len(chunk), len(background), repeats, width, -1)
            variances = by_partner.var(2, ddof=1).mean(1)
        else:
            gains = _adjusted(gains, below[partners] - base)
            variances = gains.var(1, ddof=1)
        values[chunk], errors[chunk] = gains.mean(1), np.sqrt(variances / draws)
        meter.advance(len(chunk))
    return values, errors, base


def _walks(
    model: Model,
    rows: Floats,
    own: Floats,
    at: Integers,
    background: Floats,
    below: Floats,
    partners: Integers,
    rng: np.random.Generator,
) -> Floats:
    """Draws × columns × outputs: what each column adds, averaged over an order and its reverse."""
    width, gains = rows.shape[1], []
    for part in np.array_split(np.arange(len(at)), 1 + len(at) * width**2 // _CHUNK_CELLS):
        row, partner = rows[at[part]], background[partners[part]]
        differs = changed(row, partner)
        ranks = np.where(differs, rng.random(row.shape), 2).argsort(1).argsort(1)
        lengths = differs.sum(1)
        draw, taken = np.nonzero(np.arange(1, width + 1) < lengths[:, None])
        # After k steps, this is the forward walk's output less the reverse walk's.
        whole = own[at[part]] - below[partners[part]]
        lead = np.repeat(whole[:, None], width + 1, 1)
        lead[lengths > 0, 0] *= -1
        if len(draw):
            is_first = ranks[draw] <= taken[:, None]
            mixes = np.where([is_first, ~is_first], row[draw], partner[draw])
            forward, reverse = np.split(model(mixes.reshape(-1, width)), 2)
            lead[draw, taken + 1] = forward - reverse
        gains.append(np.take_along_axis(np.diff(lead, axis=1) / 2, ranks[..., None], 1))
    return np.concatenate(gains)


def _adjusted(gains: Floats, excess: Floats) -> Floats:
    """With the partners' outputs as a control variate, which makes the values add up exactly.

    `excess` is how far each partner's output lies above the base.
    """
    centred = excess - excess.mean(1, keepdims=True)
    slopes = -np.einsum("rdco,rdo->co", gains, centred)
    is_flat = np.square(centred).sum((0, 1)) <= 1e-18 * np.square(excess).sum((0, 1))
    slopes = np.where(is_flat, np.abs(gains).sum((0, 1)) + 1e-300, slopes)
    return np.asarray(gains + slopes / slopes.sum(0) * excess[:, :, None])
