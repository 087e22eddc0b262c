"""Where two models give the same answer, and whether for the same reasons."""

import io
from typing import Any

import numpy as np
from PIL import Image

from unlid.estimates import UNDEFINED, Floats, Integers, proportion
from unlid.explanation.study.findings.patterns import mean_of
from unlid.explanation.study.findings.table import StudyTable
from unlid.explanation.study.result import Comparison, Example
from unlid.models.labels import Labels

UNLIKE = 0.25
COMPARED = 5000  # Items whose evidence is compared.

_EXAMPLES = 4
_GRID = 24


def compare(first: int, a: StudyTable, second: int, b: StudyTable) -> Comparison:
    _, ours, theirs = np.intersect1d(a.places, b.places, return_indices=True)
    same = _same_classes(a.labels, b.labels)
    agrees = same[a.answers[ours]] == b.answers[theirs]
    labelled = a.is_labelled[ours] & b.is_labelled[theirs]
    gaps = (b.is_wrong[theirs].astype(float) - a.is_wrong[ours])[labelled]
    is_comparable = bool((same >= 0).any())
    shared = np.flatnonzero(agrees | (not is_comparable))
    shared = shared[:: 1 + len(shared) // (COMPARED + 1)]
    columns = ["regions", "share", "box"] if a.collection.medium == "photos" else ["word"]
    rows = [
        table.shards.table([table.keys[at] for at in places[shared]], ["influence", *columns])
        for table, places in ((a, ours), (b, theirs))
    ]
    pairs = zip(*(stored.to_pylist() for stored in rows), strict=True)
    similarity = np.array([_similarity(*pair) for pair in pairs], dtype=float)
    known = np.isfinite(similarity)

    def side_by_side(chosen: Integers) -> tuple[tuple[Example, Example], ...]:
        chosen = chosen[:_EXAMPLES]
        left, right = a.singles(ours[chosen].tolist()), b.singles(theirs[chosen].tolist())
        return tuple(zip(left, right, strict=True))

    sureness = np.minimum(a.probability[ours], b.probability[theirs])
    surest, least = np.argsort(-sureness, kind="stable"), np.argsort(similarity, kind="stable")
    return Comparison(
        first,
        second,
        len(ours),
        proportion(agrees.sum(), len(agrees)) if is_comparable else UNDEFINED,
        mean_of(gaps, (-1, 1)),
        mean_of(similarity, (-1, 1)),
        proportion((similarity < UNLIKE).sum(), known.sum()),
        side_by_side(surest[~agrees[surest] & is_comparable]),
        side_by_side(shared[least[similarity[least] < UNLIKE]]),
    )


def _same_classes(ours: Labels, theirs: Labels) -> Integers:
    """For each of our classes, theirs of that name, or −1."""
    if ours == theirs:
        return np.arange(len(ours))
    return np.array([next(iter(theirs.named(ours[at])), -1) for at in range(len(ours))])


def _similarity(ours: dict[str, Any], theirs: dict[str, Any]) -> float:
    """The cosine of the words' influences, or the correlation of the places'."""
    if "word" in ours:
        words = np.unique(ours["word"] + theirs["word"])
        a, b = (
            (words[:, None] == row["word"]) @ np.array(row["influence"]) for row in (ours, theirs)
        )
    else:
        boxes = np.array([ours["box"], theirs["box"]])
        common = np.linspace(boxes[:, :2].max(0), boxes[:, 2:].min(0), _GRID + 2)[1:-1]
        a, b = (_density(row, common) for row in (ours, theirs))
    lengths = np.linalg.norm(a) * np.linalg.norm(b)
    return float(a @ b / lengths) if lengths > 1e-9 else np.nan


def _density(row: dict[str, Any], places: Floats) -> Floats:
    """Influence for its area, at a grid of places in the photo. Models crop it differently."""
    regions = np.asarray(Image.open(io.BytesIO(row["regions"])))
    corner, end, size = np.array(row["box"][:2]), np.array(row["box"][2:]), regions.shape[::-1]
    x, y = ((places - corner) / (end - corner) * size).astype(int).clip(0, np.subtract(size, 1)).T
    density = np.divide(row["influence"], row["share"])[regions[np.ix_(y, x)]].ravel()
    return np.asarray(density - density.mean())
