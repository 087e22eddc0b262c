"""One model's findings, from its table."""

from collections.abc import Sequence

import numpy as np

from unlid.estimates import proportion
from unlid.explanation.result import ModelIdentity
from unlid.explanation.study.findings.concepts import find_concepts
from unlid.explanation.study.findings.exports import write_tables
from unlid.explanation.study.findings.identity import check_identity
from unlid.explanation.study.findings.patterns import Patterns
from unlid.explanation.study.findings.table import StudyTable
from unlid.explanation.study.findings.terms import find_terms
from unlid.explanation.study.result import Confusion, ModelFindings

_MISTAKES = 6


def summarise(
    table: StudyTable,
    name: str,
    model: ModelIdentity,
    skipped: list[tuple[str, str]],
    shown: Sequence[int] = (),
    swapped: bool = False,
    seed: int = 0,
    letter: str = "",
) -> ModelFindings:
    """Also writes the model's tables."""
    is_text = table.collection.medium == "texts"
    is_binary = model.classes == 2 and model.head != "multi-label"
    patterns = Patterns(table, find_terms(table) if is_text else find_concepts(table, seed, letter))
    write_tables(table, is_binary, skipped)
    classes, faults = patterns.classes(shown), patterns.faults()
    surest = np.argsort(-table.probability, kind="stable")
    mistakes = patterns.cite(surest[table.is_wrong[surest]][:_MISTAKES])
    if len(patterns.cited) < _MISTAKES:  # Too few items for patterns still show some explanations.
        patterns.cite(surest[:_MISTAKES])
    labelled = int(table.is_labelled.sum())
    return ModelFindings(
        name,
        model,
        table.shards.folder.name,
        len(table),
        labelled,
        proportion(labelled - table.is_wrong.sum(), labelled),
        classes,
        faults,
        mistakes,
        check_identity(table, is_binary) if swapped else None,
        tuple(table.singles([*patterns.cited])),
        _confusion(table),
    )


def _confusion(table: StudyTable) -> tuple[Confusion, ...]:
    pairs = (table.truth * len(table.labels) + table.answers)[table.is_labelled]
    cells, counts = np.unique(pairs, return_counts=True)
    labels, answers = np.divmod(cells, len(table.labels))
    return tuple(
        Confusion(table.labels[labels[at]], table.labels[answers[at]], int(counts[at]))
        for at in np.argsort(-counts, kind="stable")
    )
