"""From a table to counts of people by group, decision, score and outcome."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Flags, Floats, Integers
from unlid.fairness.audit.passes import count_columns
from unlid.fairness.audit.roles import Roles
from unlid.files.tables.arguments import Edges, PerColumn, blank_meanings, per_column
from unlid.files.tables.attributes import attribute
from unlid.files.tables.cells import Cells, usable
from unlid.files.tables.direction import sign
from unlid.files.tables.labels import Classes, Labels
from unlid.files.tables.log import ReadingLog
from unlid.files.tables.questions import Questions
from unlid.files.tables.table import Table
from unlid.files.tables.values import Categories, Values


@dataclass(frozen=True, eq=False)
class Counts:
    """Arrays with an entry for each cell. A code of −1, like a score of NaN, is a missing value."""

    attributes: dict[str, Categories]
    decision: Integers
    outcome: Integers
    score: Values | None
    people: Integers
    classes: Classes
    median: float | None
    rows: int
    left_out: dict[str, int]
    log: ReadingLog
    blanks: int  # People whose decision is blank, where the user has not said what that means.
    if_blank_is_no: "Counts | None" = None
    unscored: Flags | bool = False  # Cells whose score is in no figure.
    blank_score_is_no: bool = False

    @property
    def scores(self) -> Floats | None:
        return np.where(self.unscored, np.nan, self.score.numbers()) if self.score else None

    @property
    def has_group(self) -> Flags:
        """Whether any attribute is known. People who have none decide nothing for the others."""
        known = [found.codes >= 0 for found in self.attributes.values()]
        return np.any(known, axis=0) if known else np.ones(len(self.people), dtype=bool)

    def binary(self, name: str | None) -> tuple[Integers, Integers]:
        """Decisions and outcomes as 0 and 1: of several classes, this one against the rest."""
        if name is None:
            return self.decision, self.outcome
        place = self.classes.names.index(name)
        is_outcome = np.where(self.outcome < 0, -1, self.outcome == place)
        return (self.decision == place).astype(np.int64), is_outcome


@dataclass(frozen=True)
class Meanings:
    """What the user said about the columns' values."""

    positive: PerColumn | None
    blank: PerColumn | None
    edges: Edges


def count(table: Table, roles: Roles, meanings: Meanings, questions: Questions) -> Counts:
    """What cannot be read without the user is added to `questions`, or asked at once."""
    cells, edges, median = count_columns(table, roles, meanings.edges, questions)
    meanings = replace(meanings, edges=edges)
    counts = _counts(cells, roles, meanings, median, questions)
    if not counts.blanks or counts.classes.names:
        return counts
    given = blank_meanings(meanings.blank, roles.blankable) | {roles.deciding: "no"}
    other = _counts(cells, roles, replace(meanings, blank=given), median, questions)
    return replace(counts, if_blank_is_no=other)


def _counts(
    cells: Cells, roles: Roles, meanings: Meanings, median: float | None, questions: Questions
) -> Counts:
    kept, left_out = usable(cells, len(roles.groups), roles.weight)
    columns, people = {values.name: values[kept] for values in cells.columns}, cells.people[kept]
    log, blanks = ReadingLog(), _blanks(roles, meanings.blank, columns)
    blank_score_is_no = blanks.get(roles.score) == "no"
    try:
        classes = _classes(roles, meanings.positive, blanks, columns, people)
        decision, outcome = decided(roles, classes, median, columns, blank_score_is_no)
    except InputError as error:
        questions.add(str(error))
        _attributes(roles, meanings.edges, columns, people, log, questions)
        raise questions.error() from None

    used, deciding = decision >= 0, columns[roles.deciding]
    if rows := int(cells.rows[kept][~used].sum()):
        left_out[f"with no “{deciding.name}”"] = rows
    if not used.any():
        raise InputError(f"No row of {deciding.table.name} has a “{deciding.name}”.")
    score = columns[roles.score][used] if roles.score else None
    if score and np.isnan(score.numbers()).all():
        raise InputError(f"No row with a decision has a “{roles.score}”.")
    log.note(*deciding.table.notes)
    groups = {name: columns[name][used] for name in roles.groups}
    attributes = _attributes(roles, meanings.edges, groups, people[used], log, questions)
    for place, name in enumerate(roles.labelled):
        classes.record(place, columns[name], people, log)
    if roles.score:
        scores = columns[roles.score]
        log.record(scores, people, "numbers", missing=np.isnan(scores.numbers()))
        if scores.merged().any():
            log.note("Near scores were merged for the curves and AUC. No decision was changed.")
    if blank_score_is_no:
        log.assume(f"A blank “{roles.score}” counts as a negative decision.")
    return Counts(
        attributes,
        decision[used],
        outcome[used],
        score,
        people[used],
        classes,
        median,
        int(cells.rows.sum()),
        left_out,
        log,
        0 if roles.deciding in blanks else int(people[deciding.blank() & ~used].sum()),
        blank_score_is_no=blank_score_is_no,
    )


def _attributes(
    roles: Roles,
    edges: Edges,
    columns: Mapping[str, Values],
    people: Integers,
    log: ReadingLog,
    questions: Questions,
) -> dict[str, Categories]:
    attributes = {}
    for name in roles.groups:
        with questions.gathering():
            attributes[name] = attribute(columns[name], people, edges.get(name), log)
    return attributes


def _blanks(
    roles: Roles, given: PerColumn | None, columns: Mapping[str, Values]
) -> dict[str | None, str]:
    """A meaning that names no column is for the one that has blanks."""
    meanings = blank_meanings(given, roles.blankable)
    if (shared := meanings.pop(None, None)) is None:
        return meanings
    meant = [
        name for name in roles.blankable if name not in meanings and columns[name].blank().any()
    ]
    if len(meant) > 1 and shared == "no":
        raise InputError(
            f"Both “{meant[0]}” and “{meant[1]}” have blanks. Say in which a blank means no, as "
            f"`blank` '{meant[0]}=no'."
        )
    return meanings | dict.fromkeys(meant, shared)


def _classes(
    roles: Roles,
    positive: PerColumn | None,
    blanks: Mapping[str | None, str],
    columns: Mapping[str, Values],
    people: Integers,
) -> Classes:
    positives = per_column("positive", positive, roles.labelled)
    shared, labels, questions = positives.pop(None, []), [], Questions()
    for name in roles.labelled:
        with questions.gathering():
            own = positives.get(name, shared)
            labels.append(Labels.of(columns[name], people, own, blanks.get(name)))
    questions.ask()
    return Classes.of(labels, shared, several=roles.score is None)


def decided(
    roles: Roles,
    classes: Classes,
    median: float | None,
    columns: Mapping[str, Values],
    blank_score_is_no: bool,
) -> tuple[Integers, Integers]:
    """Each cell's decision and outcome."""
    if roles.decision:
        decision = classes.encode(0, columns[roles.decision])
    else:
        side = sign(roles.direction or "higher")
        score = side * columns[str(roles.score)].numbers()
        is_positive = (
            score > side * (median or 0)
            if roles.threshold is None
            else score >= side * roles.threshold
        )
        decision = np.where(np.isnan(score), -1, is_positive)
        decision[columns[roles.deciding].blank() & blank_score_is_no] = 0
    if roles.outcome:
        return decision, classes.encode(-1, columns[roles.outcome])
    return decision, np.full(len(decision), -1)
