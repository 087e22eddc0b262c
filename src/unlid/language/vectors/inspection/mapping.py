"""Linear maps between two languages' vectors, and retrieval by CSLS."""

import numpy as np

from unlid.estimates import Integers
from unlid.language.vectors.embeddings import Embeddings, unit
from unlid.language.vectors.inspection.nearest import highest, products
from unlid.language.vectors.subwords import Matrix

_COMMON = 10_000  # Words that settle the means and the hubs.
_REFINED = 5000  # Words among which more pairs are sought.
_NEIGHBOURS = 10
_ROUNDS = 5
_REWEIGHTING = 0.25

Maps = tuple[Matrix, Matrix]  # For the source and the target, both into the target's coordinates.


def centred(vectors: Embeddings) -> Matrix:
    """Unit vectors, less their mean, as unit vectors again."""
    units = vectors.units()
    return unit(units - units[:_COMMON].mean(0))


def least_squares(source: Matrix, target: Matrix, pairs: Integers) -> Maps:
    found = np.linalg.lstsq(source[pairs[:, 0]], target[pairs[:, 1]])[0]
    return np.asarray(found, np.float32), np.eye(target.shape[1], dtype=np.float32)


def procrustes(source: Matrix, target: Matrix, pairs: Integers) -> Maps:
    """Refined on the given pairs, and the words that come out as each other's nearest."""
    maps = _rotation(source, target, pairs)
    for _ in range(_ROUNDS):
        ours, theirs = unit(source[:_REFINED] @ maps[0]), unit(target[:_REFINED] @ maps[1])
        forth = retrieve(ours, theirs, hubness(theirs, ours), 1)[:, 0]
        back = retrieve(theirs, ours, hubness(ours, theirs), 1)[:, 0]
        mutual = np.flatnonzero(back[forth] == np.arange(len(ours)))
        maps = _rotation(source, target, np.vstack([pairs, np.c_[mutual, forth[mutual]]]))
    return maps


def _rotation(source: Matrix, target: Matrix, pairs: Integers) -> Maps:
    """The best one, with Artetxe et al.'s re-weighting: directions that agree count for more.

    A word list holds rare senses too, so pairs that fit badly are given less of a say.
    """
    ours, theirs = source[pairs[:, 0]], target[pairs[:, 1]]
    weights = np.ones(len(pairs), np.float32)
    for _ in range(3):
        left, agreement, right = np.linalg.svd(ours.T * weights @ theirs, full_matrices=False)
        stretched = agreement[:, None] ** _REWEIGHTING * right
        maps = left @ stretched, right.T @ stretched
        weights = (unit(ours @ maps[0]) * unit(theirs @ maps[1])).sum(1).clip(min=1e-3)
    return maps


def hubness(keys: Matrix, others: Matrix) -> Matrix:
    """Each key's mean cosine with its nearest words of the other language."""
    count = min(_NEIGHBOURS, len(others))
    blocks = products(keys, others[:_COMMON])
    return np.concatenate([np.partition(each, -count)[:, -count:].mean(1) for _, each in blocks])


def retrieve(queries: Matrix, keys: Matrix, hubs: Matrix, top: int) -> Integers:
    """Queries × top. CSLS marks down the keys that are near to everything."""
    found = [highest(each - hubs * np.float32(0.5), top) for _, each in products(queries, keys)]
    return np.concatenate(found) if found else np.zeros((0, top), np.int64)
