"""Two-dimensional PCA plots of neighbourhoods, analogy pairs, or two aligned languages."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from unlid.errors import InputError, checked_int
from unlid.files.tables.arguments import several
from unlid.language.vectors.embeddings import Embeddings, normalize, unit_vectors
from unlid.language.vectors.inspection.lists import word_pairs
from unlid.language.vectors.inspection.mapping import centred, csls_nearest, hubness
from unlid.language.vectors.inspection.neighbours import similar
from unlid.language.vectors.subwords import Matrix
from unlid.report.blocks import Charts, Column, Report, Section, Table
from unlid.report.numbers import decimals, listing
from unlid.report.plots import MAP_BOX, SERIES, Axis, Line, LineChart
from unlid.report.result import Result

MAX_POINTS = 150

_CANDIDATES = 30_000  # Words searched for a translation. More find rarer ones, and take longer.


@dataclass(frozen=True)
class Group:
    """Points of one colour.

    Attributes:
        name: Its name in the legend.
        words: The words.
        x: Each word's first coordinate.
        y: Each word's second coordinate.
        arrows: Whether arrows join the first word to the second, the third to the fourth, and so
            on.
    """

    name: str
    words: tuple[str, ...]
    x: tuple[float, ...]
    y: tuple[float, ...]
    arrows: bool


@dataclass(frozen=True, eq=False, repr=False)
class WordPlot(Result):
    """Words projected onto two dimensions.

    Attributes:
        source: The vectors' name.
        finding: The headline. It is stored, since it cannot be derived without the vectors.
        groups: The points.
        variance: The fraction of the words' variance that the two axes explain.
    """

    kind: ClassVar[str] = "word-plot"
    format: ClassVar[int] = 1

    source: str
    finding: str = field()
    groups: tuple[Group, ...]
    variance: float

    def __repr__(self) -> str:
        return f"<WordPlot: {self.finding}>"

    def report(self) -> Report:
        lines = [
            Line(
                group.name,
                group.x,
                group.y,
                index % SERIES,
                joined=False,
                arrows=group.arrows,
                names=group.words,
            )
            for index, group in enumerate(self.groups)
        ]
        points = np.array([point for line in lines for point in line.points])
        middle, box = (points.min(0) + points.max(0)) / 2, np.array(MAP_BOX[2:])
        half_size = box * ((np.ptp(points, axis=0) / box).max() or 1) / 2  # One scale both ways.
        x, y = (
            Axis("", low, high, unit="")
            for low, high in zip(middle - half_size, middle + half_size, strict=True)
        )
        table = Table(
            [
                Column("Group", [group.name for group in self.groups]),
                Column("Words", [", ".join(group.words) for group in self.groups]),
            ]
        )
        summary = [
            f"The flat map shows {self.variance:.0%} of these words' spread, so near points may "
            "lie far apart."
        ]
        section = Section(
            "", [Charts([LineChart("Map of the words", x, lines, y, is_map=True)]), table]
        )
        return Report(self.source, self.finding, summary, [], [section])


def plot(
    vectors: Embeddings, words: str | Sequence[str], pair: Any, beside: Embeddings | None, top: int
) -> WordPlot:
    asked, pairs = several(words), word_pairs(pair or [], "pair")
    if bool(asked) == bool(pairs):
        raise InputError("Give either some words, or each `pair` to draw as an arrow.")
    if beside is not None and beside.dim != vectors.dim:
        raise InputError(
            f"{beside.name} has other vectors' length. Give vectors that `align` has mapped."
        )
    first_axis = None
    if beside is not None:
        if not pairs:
            keys = centred(beside)[:_CANDIDATES]
            hubs = hubness(keys, vectors.normalized(slice(_CANDIDATES)))
            nearest = csls_nearest(unit_vectors(vectors, asked), keys, hubs, 1)[:, 0]
            pairs = [(word, beside.words[row]) for word, row in zip(asked, nearest, strict=True)]
        sources, targets = zip(*pairs, strict=True)
        groups = [
            (vectors.name, sources, unit_vectors(vectors, sources)),
            (beside.name, targets, unit_vectors(beside, targets)),
        ]
        # Each language's words are centred, or the gap between the two would take up the map.
        groups = [(name, names, rows - rows.mean(0)) for name, names, rows in groups]
        finding = f"Across the languages, {listing([f'“{a}” meets “{b}”' for a, b in pairs[:3]])}."
    elif pairs:
        names = tuple(word for word_pair in pairs for word in word_pair)
        groups = [("pairs", names, rows := unit_vectors(vectors, names))]
        offsets = normalize(rows[1::2] - rows[::2])
        first_axis, count = normalize(offsets.mean(0)), len(offsets)
        finding = "One arrow has nothing to be compared with."
        if count > 1:
            mean = float(((offsets @ offsets.T).sum() - count) / (count * count - count))
            finding = (
                f"The {count} arrows have a mean cosine of {decimals(mean)}, where 1 is parallel "
                "and 0 unrelated."
            )
    else:
        groups = _neighbourhoods(vectors, asked, checked_int("top", top, 0, MAX_POINTS))
        finding = f"The words around {listing([f'“{word}”' for word in asked[:6]])}."
    points, variance = _project_2d(np.vstack([rows for *_, rows in groups]), first_axis)
    placed = np.split(points, np.cumsum([len(names) for _, names, _ in groups])[:-1])
    plotted = tuple(
        Group(
            name,
            tuple(names),
            tuple(coordinates[:, 0].tolist()),
            tuple(coordinates[:, 1].tolist()),
            first_axis is not None,
        )
        for (name, names, _), coordinates in zip(groups, placed, strict=True)
    )
    result = WordPlot(vectors.name, finding, plotted, variance)
    result.protect(*vectors.inputs, *(beside.inputs if beside else ()))
    return result


def _neighbourhoods(
    vectors: Embeddings, asked: Sequence[str], top: int
) -> list[tuple[str, Any, Matrix]]:
    taken, groups = set(asked), []
    for word in dict.fromkeys(asked):
        near = (
            [other for other, _ in similar(vectors, word, top) if other not in taken] if top else []
        )
        taken |= set(near)
        groups.append((word, [word, *near], unit_vectors(vectors, [word, *near])))
    return groups


def _project_2d(rows: Matrix, first_axis: Matrix | None) -> tuple[Matrix, float]:
    """Project onto two principal components, or onto `first_axis` and the first one orthogonal to
    it.

    Returns the points and the explained variance.
    """
    if len(rows) > MAX_POINTS:
        raise InputError(f"A map holds up to {MAX_POINTS} words. Give fewer, or lower `top`.")
    rows = np.pad(rows - rows.mean(0), ((0, 1), (0, 1)))  # So that there are two axes at least.
    if first_axis is None:
        axes = np.linalg.svd(rows, full_matrices=False)[2][:2]
    else:
        first_axis = np.pad(first_axis, (0, 1))
        residual = rows - np.outer(rows @ first_axis, first_axis)
        axes = np.array([first_axis, np.linalg.svd(residual, full_matrices=False)[2][0]])
    points = (rows @ axes.T)[:-1]
    return points, float(np.square(points).sum() / (np.square(rows).sum() or 1))
