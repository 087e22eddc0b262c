"""A subgroup that the search has confirmed."""

from dataclasses import dataclass

from unlid.estimates import Estimate


@dataclass(frozen=True)
class Slice:
    """A subgroup with many errors. The figures are from rows that the search never saw."""

    conditions: tuple[str, ...]
    count: int
    share: float
    false_positives: int
    false_negatives: int
    error: Estimate
    error_elsewhere: Estimate
    adjusted_p: float
