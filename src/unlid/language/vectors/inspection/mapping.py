"""Linear maps between two languages' vectors, and retrieval by CSLS.

CSLS, cross-domain similarity local scaling, is cosine similarity less a penalty for hubs: words
that are near to everything.
"""

import numpy as np

from unlid.estimates import Integers
from unlid.language.vectors.embeddings import Embeddings, normalize
from unlid.language.vectors.inspection.nearest import batched_dot, top_indices
from unlid.language.vectors.subwords import Matrix

# Used for means and hubness. More are slower, and rare words are noisy.
_FREQUENT_WORDS = 10_000
_REFINEMENT_WORDS = 5000  # Searched for mutual nearest neighbours, at quadratic cost.
_CSLS_NEIGHBOURS = 10  # The k of CSLS. More give a smoother and less local penalty.
_REFINEMENT_ROUNDS = 5  # Each costs a search of both languages, and gains less than the last.
_REWEIGHTING = (
    0.25  # The power of the singular values. 0 is a pure rotation; more distorts distances.
)

Maps = tuple[Matrix, Matrix]  # For the source and the target, both into the target's coordinates.


def centred(vectors: Embeddings) -> Matrix:
    """Normalise, mean-centre, and normalise again."""
    units = vectors.normalized()
    return normalize(units - units[:_FREQUENT_WORDS].mean(0))


def least_squares(source: Matrix, target: Matrix, pairs: Integers) -> Maps:
    solution = np.linalg.lstsq(source[pairs[:, 0]], target[pairs[:, 1]])[0]
    return np.asarray(solution, np.float32), np.eye(target.shape[1], dtype=np.float32)


def procrustes(source: Matrix, target: Matrix, pairs: Integers) -> Maps:
    """Orthogonal Procrustes, refined by adding mutual nearest neighbours to the given pairs."""
    maps = _rotation(source, target, pairs)
    for _ in range(_REFINEMENT_ROUNDS):
        sources = normalize(source[:_REFINEMENT_WORDS] @ maps[0])
        targets = normalize(target[:_REFINEMENT_WORDS] @ maps[1])
        forward = csls_nearest(sources, targets, hubness(targets, sources), 1)[:, 0]
        backward = csls_nearest(targets, sources, hubness(sources, targets), 1)[:, 0]
        mutual = np.flatnonzero(backward[forward] == np.arange(len(sources)))
        maps = _rotation(source, target, np.vstack([pairs, np.c_[mutual, forward[mutual]]]))
    return maps


def _rotation(source: Matrix, target: Matrix, pairs: Integers) -> Maps:
    """The Procrustes solution, with Artetxe et al.'s re-weighting by the singular values.

    A dictionary holds rare senses too, so pairs are iteratively re-weighted by how well they fit.
    """
    sources, targets = source[pairs[:, 0]], target[pairs[:, 1]]
    weights = np.ones(len(pairs), np.float32)
    for _ in range(3):
        left, singular, right = np.linalg.svd(sources.T * weights @ targets, full_matrices=False)
        stretched = singular[:, None] ** _REWEIGHTING * right
        maps = left @ stretched, right.T @ stretched
        weights = (
            (normalize(sources @ maps[0]) * normalize(targets @ maps[1])).sum(1).clip(min=1e-3)
        )
    return maps


def hubness(keys: Matrix, others: Matrix) -> Matrix:
    """Each key's mean cosine with its nearest neighbours in the other language."""
    count = min(_CSLS_NEIGHBOURS, len(others))
    blocks = batched_dot(keys, others[:_FREQUENT_WORDS])
    return np.concatenate(
        [np.partition(cosines, -count)[:, -count:].mean(1) for _, cosines in blocks]
    )


def csls_nearest(queries: Matrix, keys: Matrix, hubs: Matrix, top: int) -> Integers:
    """The indices of the nearest keys by CSLS, as queries × top."""
    blocks = [
        top_indices(cosines - hubs * np.float32(0.5), top)
        for _, cosines in batched_dot(queries, keys)
    ]
    return np.concatenate(blocks) if blocks else np.zeros((0, top), np.int64)
