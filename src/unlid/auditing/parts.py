"""What each column does to an audit's gaps: in the model's raw output, and in its decisions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from unlid import progress
from unlid.errors import InputError
from unlid.estimates import Flags, Floats, Integers
from unlid.explanation.table.decision import unit_of
from unlid.explanation.table.grouping import groups_of
from unlid.explanation.table.shapley import Shapley
from unlid.explanation.table.task import TableTask
from unlid.fairness.audit.result import Audit, Why
from unlid.fairness.audit.why import Explained, donors, explain_gap, pairs_of
from unlid.files.tables.arguments import band_edges
from unlid.files.tables.arrays import MAX_ROWS
from unlid.files.tables.attributes import attribute
from unlid.files.tables.dataset import sample_of
from unlid.files.tables.log import ReadingLog

_SECONDS = 10.0  # For the values of trees. Past that, each group is sampled.
_MOST_ROWS = 200_000
_CALLS = 2_000_000  # For sampled Shapley values, and as many for the decisions.
_LEAST_CALLS, _MOST_CALLS = 40, 2000  # For each row.
_LEAST_IN_SAMPLE = 500  # Of each group.

_Members = dict[tuple[str, str], Integers]  # By attribute and group: a row for each person.


def explain_gaps(
    task: TableTask,
    audit: Audit,
    target: int,
    decides: Callable[[Floats], Flags],
    people: Integers,
    bands: Any,
) -> tuple[Why, ...]:
    """`decides` turns raw outputs into positive decisions."""
    if not (pairs := pairs_of(audit)):
        return ()
    if people.sum() > MAX_ROWS:
        raise InputError(f"An audit with a `model` takes up to {MAX_ROWS:,} people.")
    members, groups = _members(task, audit, people, bands), groups_of(task.data)
    rows, values, unit, method = _values(task, target, people, members)
    used = [group for group in groups if group.of(values).any()]
    explained = Explained(
        [group.feature[np.concatenate([*rows.values()])] for group in groups],
        np.transpose([group.of(values) for group in groups]),
        dict(
            zip(
                rows,
                np.split(np.arange(len(values)), np.cumsum([*map(len, rows.values())])),
                strict=False,
            )
        ),
        unit,
        method,
    )

    progress.step("Making each column alike")
    matrix, seed, found = task.data.matrix, task.options.seed, []
    most = max(int(_CALLS * task.options.scale / len(pairs) / (len(used) + 1)), _LEAST_IN_SAMPLE)
    for by, name, reference in pairs:
        ours, theirs = members[by, name], members[by, reference]
        ours = ours[sample_of(len(ours), most, seed)]
        rate, moves = decides(task.predictor.raw(matrix[ours])).mean(), dict[str, float]()
        for group in used:
            alike, lent = matrix[ours], donors(group.feature, ours, theirs, seed)
            alike[:, group.places] = matrix[lent[:, None], group.places]
            moves[group.feature.name] = float(decides(task.predictor.raw(alike)).mean() - rate)
        found.append(explain_gap(by, name, reference, explained, moves, seed))
    return tuple(found)


def _members(task: TableTask, audit: Audit, people: Integers, bands: Any) -> _Members:
    pairs = pairs_of(audit)
    edges = band_edges(bands, [table.by[0] for table in audit.tables if len(table.by) == 1])
    members: _Members = {}
    for by in dict.fromkeys(pair[0] for pair in pairs):
        found = attribute(task.origin.values(by), people, edges.get(by), ReadingLog())
        for name in dict.fromkeys(name for own, *names in pairs if own == by for name in names):
            rows = np.flatnonzero(found.codes == found.names.index(name))
            members[by, name] = rows.repeat(people[rows])
    return members


def _values(
    task: TableTask, target: int, people: Integers, members: _Members
) -> tuple[_Members, Floats, str, str]:
    """The members that were explained; their Shapley values in turn; their unit and method."""
    matrix, scale = task.data.matrix, task.options.scale
    shapley, everyone = Shapley(task), np.arange(len(people)).repeat(people)
    background = everyone[shapley.affordable_background(len(everyone), 1000, _SECONDS / 4)]
    most = _MOST_ROWS if shapley.method != "sampled" else int(_CALLS * scale / _LEAST_CALLS)
    most = shapley.affordable_rows(min(len(everyone), most), len(background), _SECONDS)
    if most < len(everyone):
        each = max(most // len(members), _LEAST_IN_SAMPLE)
        members = {
            key: own[sample_of(len(own), each, task.options.seed)] for key, own in members.items()
        }
    rows, places = np.unique(np.concatenate([*members.values()]), return_inverse=True)
    calls = int(np.clip(_CALLS * scale / len(rows), _LEAST_CALLS, _MOST_CALLS))
    values = shapley.values(matrix[rows], matrix[background], calls).values

    link, unit = task.predictor.link, unit_of(task.predictor.link)
    if values.shape[2] == 1:
        own = values[..., 0] * (-1 if task.predictor.labels and not target else 1)
    elif link.kind == "probability":
        own = values[..., target]
    else:  # Scores of several classes mean something only beside each other.
        own = values[..., target] - np.delete(values, target, 2).mean(2)
        unit += " against the other classes"
    return members, own[places], unit, shapley.method
