"""Concepts: regions of different photos whose pooled hypercolumns are alike."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.special import expit
from sklearn.preprocessing import normalize

from unlid.estimates import Floats, Integers
from unlid.explanation.clustering import kmeans
from unlid.explanation.core.checks import NOTICEABLE, fall
from unlid.explanation.study.findings.table import Occurrences, StudyTable, log_odds
from unlid.explanation.study.shards import VECTOR_SIZE

_FITTED_REGIONS = 30_000
_MOST_CONCEPTS = 600
_SAME = 0.75  # The cosine above which two clusters are one concept.
_BELONGS = 0.3  # Unrelated vectors of this size stay below 0.2.
_CHUNK = 8192


def find_concepts(table: StudyTable, seed: int, letter: str = "") -> Occurrences:
    """Concepts are found over all classes at once, so that their frequencies can be compared.

    The `letter` tells one model's concepts from another's.
    """
    influence, group_ids = table.flat("influence"), table.group_ids
    concepts = _assigned(table, influence, seed)
    is_in = concepts >= 0
    totals = np.bincount(concepts[is_in], influence[is_in])
    concepts[is_in] = np.argsort(np.argsort(-totals, kind="stable"))[concepts[is_in]]
    names = [f"concept {letter}{at + 1}" for at in range(len(totals))]
    table.feature_names = pa.array(names, pa.string()).take(pa.array(concepts, mask=~is_in))

    regions = np.flatnonzero(is_in)
    regions = regions[np.argsort(-influence[regions], kind="stable")]
    pairs = group_ids[regions] * len(names) + concepts[regions]
    _, firsts, places = np.unique(pairs, return_index=True, return_inverse=True)
    best, items = regions[firsts], group_ids[regions[firsts]]
    sums, effects, areas = (
        np.bincount(places, values[regions]).astype(float)
        for values in (influence, table.removal_effects, table.flat("share"))
    )
    effects = np.fmax(effects, table.painting_effects[items])  # A blur leaves a colour in place.
    leads = (best == table.strongest[items]) & (influence[best] > 0) & (effects >= NOTICEABLE)
    chance = np.maximum(areas, np.bincount(places) / np.diff(table.starts)[items]).clip(max=1)
    kinds, npirp = ["concept"] * len(names), table.flat("npirp")[best]
    before = table.probability[items]
    is_needed = leads & (fall(before, expit(log_odds(before) - effects)) > 0)
    return Occurrences(
        names, kinds, concepts[best], items, sums, npirp, sums, leads, chance, is_needed, areas
    )


def _assigned(table: StudyTable, influence: Floats, seed: int) -> Integers:
    """Each region's concept, or −1."""
    vectors = np.empty((len(influence), VECTOR_SIZE), np.float16)
    for start in range(0, len(table), _CHUNK):
        stored = table.shards.table(table.keys[start : start + _CHUNK], ["vectors"])["vectors"]
        found = np.frombuffer(b"".join(stored.to_pylist()), "<f2").reshape(-1, VECTOR_SIZE)
        vectors[table.starts[start] :][: len(found)] = np.nan_to_num(found)
    # Small classes are oversampled, and regions are weighted by the size of their influence.
    sizes = np.bincount(table.answers)
    draws = np.random.default_rng(seed).exponential(size=len(vectors))
    chosen = np.argsort(draws * np.sqrt(sizes)[table.answers[table.group_ids]])[:_FITTED_REGIONS]
    sample = vectors[chosen].astype(np.float32)
    mean, strength = sample.mean(0), np.abs(influence[chosen])
    count = min(int(len(vectors) ** 0.5), 16 + 12 * int((sizes > 0).sum()), _MOST_CONCEPTS)
    weights = strength + 0.3 * strength.mean() + 1e-9
    centres = _centres(normalize(sample - mean), weights, count, seed)
    concepts = np.empty(len(vectors), np.int64)
    for start in range(0, len(vectors), _CHUNK):
        cosines = normalize(vectors[start : start + _CHUNK] - mean) @ centres.T
        concepts[start : start + _CHUNK] = np.where(
            cosines.max(1) > _BELONGS, cosines.argmax(1), -1
        )
    return concepts


def _centres(
    points: NDArray[np.float32], weights: Floats, count: int, seed: int
) -> NDArray[np.float32]:
    fitted = kmeans(points, count, seed, weights)
    centres = normalize(fitted.cluster_centers_)
    if len(centres) > 1:
        groups = fcluster(linkage(centres, "average"), np.sqrt(2 - 2 * _SAME), "distance")
        masses = np.bincount(fitted.labels_, weights, len(centres))
        centres = normalize(((groups == np.unique(groups)[:, None]) * masses) @ centres)
    return np.asarray(centres, np.float32)
