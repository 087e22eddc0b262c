"""Words on a flat map: neighbourhoods, the arrows of an analogy, or two aligned languages."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from unlid.errors import InputError, whole_number
from unlid.files.tables.arguments import several
from unlid.language.vectors.embeddings import Embeddings, unit, unit_rows
from unlid.language.vectors.inspection.lists import word_pairs
from unlid.language.vectors.inspection.mapping import centred, hubness, retrieve
from unlid.language.vectors.inspection.neighbours import similar
from unlid.language.vectors.subwords import Matrix
from unlid.report.blocks import Charts, Column, Report, Section, Table
from unlid.report.numbers import decimals, listing
from unlid.report.plots import MAP_BOX, SERIES, Axis, Line, LineChart
from unlid.report.result import Result

MAX_POINTS = 150

_CANDIDATES = 30_000


@dataclass(frozen=True)
class Group:
    name: str
    words: tuple[str, ...]
    x: tuple[float, ...]
    y: tuple[float, ...]
    arrows: bool  # From the first word to the second, from the third to the fourth, and so on.


@dataclass(frozen=True, eq=False, repr=False)
class WordPlot(Result):
    kind: ClassVar[str] = "word-plot"
    format: ClassVar[int] = 1

    source: str
    finding: str = field()  # Stored, where other results derive it.
    groups: tuple[Group, ...]
    variance: float  # The share of the words' spread that the map shows.

    def __repr__(self) -> str:
        return f"<WordPlot: {self.finding}>"

    def report(self) -> Report:
        lines = [
            Line(
                each.name,
                each.x,
                each.y,
                at % SERIES,
                joined=False,
                arrows=each.arrows,
                names=each.words,
            )
            for at, each in enumerate(self.groups)
        ]
        points = np.array([point for each in lines for point in each.points])
        middle, box = (points.min(0) + points.max(0)) / 2, np.array(MAP_BOX[2:])
        reach = box * ((np.ptp(points, axis=0) / box).max() or 1) / 2  # One scale both ways.
        x, y = (
            Axis("", a, b, unit="") for a, b in zip(middle - reach, middle + reach, strict=True)
        )
        table = Table(
            [
                Column("Group", [each.name for each in self.groups]),
                Column("Words", [", ".join(each.words) for each in self.groups]),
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
            hubs = hubness(keys, vectors.units(slice(_CANDIDATES)))
            nearest = retrieve(unit_rows(vectors, asked), keys, hubs, 1)[:, 0]
            pairs = [(each, beside.words[at]) for each, at in zip(asked, nearest, strict=True)]
        ours, theirs = zip(*pairs, strict=True)
        groups = [
            (vectors.name, ours, unit_rows(vectors, ours)),
            (beside.name, theirs, unit_rows(beside, theirs)),
        ]
        # Each language's words are centred, or the gap between the two would take up the map.
        groups = [(name, names, rows - rows.mean(0)) for name, names, rows in groups]
        finding = f"Across the languages, {listing([f'“{a}” meets “{b}”' for a, b in pairs[:3]])}."
    elif pairs:
        names = tuple(word for each in pairs for word in each)
        groups = [("pairs", names, rows := unit_rows(vectors, names))]
        steps = unit(rows[1::2] - rows[::2])
        first_axis, count = unit(steps.mean(0)), len(steps)
        finding = "One arrow has nothing to be compared with."
        if count > 1:
            mean = float(((steps @ steps.T).sum() - count) / (count * count - count))
            finding = (
                f"The {count} arrows have a mean cosine of {decimals(mean)}, where 1 is parallel "
                "and 0 unrelated."
            )
    else:
        groups = _neighbourhoods(vectors, asked, whole_number("top", top, 0, MAX_POINTS))
        finding = f"The words around {listing([f'“{each}”' for each in asked[:6]])}."
    points, variance = _flattened(np.vstack([rows for *_, rows in groups]), first_axis)
    placed = np.split(points, np.cumsum([len(names) for _, names, _ in groups])[:-1])
    found = tuple(
        Group(
            name,
            tuple(names),
            tuple(own[:, 0].tolist()),
            tuple(own[:, 1].tolist()),
            first_axis is not None,
        )
        for (name, names, _), own in zip(groups, placed, strict=True)
    )
    result = WordPlot(vectors.name, finding, found, variance)
    result.protect(*vectors.inputs, *(beside.inputs if beside else ()))
    return result


def _neighbourhoods(
    vectors: Embeddings, asked: Sequence[str], top: int
) -> list[tuple[str, Any, Matrix]]:
    taken, groups = set(asked), []
    for word in dict.fromkeys(asked):
        near = [each for each, _ in similar(vectors, word, top) if each not in taken] if top else []
        taken |= set(near)
        groups.append((word, [word, *near], unit_rows(vectors, [word, *near])))
    return groups


def _flattened(rows: Matrix, first_axis: Matrix | None) -> tuple[Matrix, float]:
    """On the two principal axes; or on the given one, and the principal one across it."""
    if len(rows) > MAX_POINTS:
        raise InputError(f"A map holds up to {MAX_POINTS} words. Give fewer, or lower `top`.")
    rows = np.pad(rows - rows.mean(0), ((0, 1), (0, 1)))  # So that there are two axes at least.
    if first_axis is None:
        axes = np.linalg.svd(rows, full_matrices=False)[2][:2]
    else:
        first_axis = np.pad(first_axis, (0, 1))
        across = rows - np.outer(rows @ first_axis, first_axis)
        axes = np.array([first_axis, np.linalg.svd(across, full_matrices=False)[2][0]])
    points = (rows @ axes.T)[:-1]
    return points, float(np.square(points).sum() / (np.square(rows).sum() or 1))
