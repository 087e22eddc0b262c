"""From a table to counts of people by group, decision, score and outcome."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats, Integers
from unlid.fairness.audit.passes import count_columns
from unlid.fairness.audit.roles import Roles
from unlid.files.tables.arguments import Edges, PerColumn, per_column
from unlid.files.tables.attributes import attribute
from unlid.files.tables.bands import written
from unlid.files.tables.cells import usable
from unlid.files.tables.labels import Classes, Labels
from unlid.files.tables.table import Table
from unlid.files.tables.values import Categories, Values


@dataclass(frozen=True, eq=False)
class Counts:
    """Arrays with an entry for each cell. A code of −1, like a score of NaN, is a missing value."""

    attributes: dict[str, Categories]
    decision: Integers
    outcome: Integers
    score: Floats | None
    people: Integers
    classes: Classes
    median: float | None
    rows: int
    left_out: dict[str, int]
    reading: list[str]

    def binary(self, name: str | None) -> tuple[Integers, Integers]:
        """Decisions and outcomes as 0 and 1: of several classes, this one against the rest."""
        if name is None:
            return self.decision, self.outcome
        place = self.classes.names.index(name)
        is_outcome = np.where(self.outcome < 0, -1, self.outcome == place)
        return (self.decision == place).astype(np.int64), is_outcome


def count(table: Table, roles: Roles, positive: PerColumn | None, edges: Edges) -> Counts:
    cells, edges, median = count_columns(table, roles, edges)
    kept, left_out = usable(cells, len(roles.groups), roles.weight)
    columns, people = {each.name: each[kept] for each in cells.columns}, cells.people[kept]
    labelled = [each for each in (roles.decision, roles.outcome) if each]
    positives = per_column("positive", positive, labelled)
    shared = positives.pop(None, [])
    labels = [Labels.of(columns[each], people, positives.get(each, shared)) for each in labelled]
    classes = Classes.of(labels, shared, several=roles.score is None)
    score = columns[roles.score].numbers() if roles.score else None
    decision, outcome = decided(roles, classes, median, columns)

    undecided = decision < 0
    if rows := int(cells.rows[kept][undecided].sum()):
        left_out[f"with no “{roles.decision or roles.score}”"] = rows
    if undecided.all():
        raise InputError(f"No row of {table.name} has a “{roles.decision or roles.score}”.")
    if score is not None and np.isnan(score[~undecided]).all():
        raise InputError(f"No row with a decision has a “{roles.score}”.")
    if score is not None and roles.threshold is not None:
        _check_threshold(columns[str(roles.score)], roles.threshold)
    people, used = people[~undecided], ~undecided
    attributes = {
        name: attribute(columns[name][used], people, edges.get(name)) for name in roles.groups
    }
    reading = [
        *table.notes,
        *(note for each in attributes.values() for note in each.notes),
        *(note for each in labels for note in each.notes),
    ]
    if roles.score and columns[roles.score].merged().any():
        reading.append("Near scores were merged for the curves and AUC. No decision was changed.")
    return Counts(
        attributes,
        decision[used],
        outcome[used],
        None if score is None else score[used],
        people,
        classes,
        median,
        int(cells.rows.sum()),
        left_out,
        reading,
    )


def decided(
    roles: Roles, classes: Classes, median: float | None, columns: Mapping[str, Values]
) -> tuple[Integers, Integers]:
    """Each cell's decision and outcome."""
    if roles.decision:
        decision = classes.encode(0, columns[roles.decision])
    else:
        score = columns[str(roles.score)].numbers()
        is_positive = (
            score >= roles.threshold if roles.threshold is not None else score > (median or 0)
        )
        decision = np.where(np.isnan(score), -1, is_positive)
    if roles.outcome:
        return decision, classes.encode(-1, columns[roles.outcome])
    return decision, np.full(len(decision), -1)


def _check_threshold(score: Values, threshold: float) -> None:
    low, high = np.nanmin(score.numbers()), np.nanmax(score.highest())
    if not low <= threshold <= high:
        raise InputError(
            f"The `threshold` {written(threshold)} would give everyone the same decision: "
            f"“{score.name}” runs from {written(low)} to {written(high)}."
        )
