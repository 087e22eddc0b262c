"""One model's findings, from its ledger."""

from collections.abc import Sequence

import numpy as np

from unlid.estimates import proportion
from unlid.explanation.result import ModelIdentity
from unlid.explanation.study.findings.concepts import find_concepts
from unlid.explanation.study.findings.identity import check_identity
from unlid.explanation.study.findings.ledger import Ledger
from unlid.explanation.study.findings.patterns import Patterns
from unlid.explanation.study.findings.tables import write_tables
from unlid.explanation.study.findings.terms import find_terms
from unlid.explanation.study.result import ModelFindings

_MISTAKES = 6


def summarise(
    ledger: Ledger,
    name: str,
    model: ModelIdentity,
    skipped: list[tuple[str, str]],
    shown: Sequence[int] = (),
    swapped: bool = False,
    seed: int = 0,
    letter: str = "",
) -> ModelFindings:
    """Also writes the model's tables."""
    is_text = ledger.collection.medium == "texts"
    is_binary = model.classes == 2 and model.head != "multi-label"
    patterns = Patterns(
        ledger, find_terms(ledger) if is_text else find_concepts(ledger, seed, letter)
    )
    write_tables(ledger, is_binary, skipped)
    classes, faults = patterns.classes(shown), patterns.faults()
    surest = np.argsort(-ledger.probability, kind="stable")
    mistakes = patterns.cite(surest[ledger.is_wrong[surest]][:_MISTAKES])
    if len(patterns.cited) < _MISTAKES:  # Too few items for patterns still show some explanations.
        patterns.cite(surest[:_MISTAKES])
    labelled = int(ledger.is_labelled.sum())
    return ModelFindings(
        name,
        model,
        ledger.shards.folder.name,
        len(ledger),
        labelled,
        proportion(labelled - ledger.is_wrong.sum(), labelled),
        classes,
        faults,
        mistakes,
        check_identity(ledger, is_binary) if swapped else None,
        tuple(ledger.singles([*patterns.cited])),
    )
