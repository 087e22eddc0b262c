"""What kind of thing a column holds. Every command takes it from here."""

from typing import Literal

import numpy as np

from unlid.estimates import Floats, Integers
from unlid.files.tables.dates import are_dates
from unlid.files.tables.names import names_codes, names_quantity
from unlid.files.tables.spelling import synonyms
from unlid.files.tables.values import Values, are_few, distinct, is_padded

Kind = Literal["empty", "yes or no", "categories", "dates", "ranges", "codes", "numbers"]

_MOST_FRACTIONAL_CODES = 100


def kind_of(values: Values) -> Kind:
    """Numbers may have ranges and words among them. Codes are numbers that are names."""
    if values.missing().all():
        return "empty"
    numbers = values.numbers(strict=False)
    is_few = are_few(numbers)
    if is_few and {*synonyms(values.as_text().keys).values()} == {"yes", "no"}:
        return "yes or no"
    if np.isnan(numbers).all():
        if values.ranges:
            return "ranges"
        return "dates" if len(values.keys) > 2 and are_dates(values.spellings) else "categories"
    if values.ranges:
        return "numbers"
    if any(is_padded(text.strip()) for text in values.spellings):
        return "codes" if not are_dates(values.spellings) else "dates"
    if names_codes(values.name) and (
        not (np.nan_to_num(numbers) % 1).any() or distinct(numbers) <= _MOST_FRACTIONAL_CODES
    ):
        return "codes"
    return "categories" if is_few and values.words().any() else "numbers"


def is_plain_quantity(name: str, numbers: Floats, people: Integers) -> bool:
    """Whether these distinct, rising numbers, held by so many people each, can be no codes."""
    if names_quantity(name) or (numbers % 1).any():
        return True
    lengths = np.unique(np.floor(np.log10(np.abs(numbers) + 0.5)))
    is_round = len(numbers) > 30 and not (numbers % 100).any() and len(set(np.diff(numbers))) > 1
    spans_magnitudes = (
        len(numbers) > 100 and len(lengths) > 3 and np.ptp(numbers) > 3 * len(numbers)
    )
    # Codes start near 0 or at 100, and neighbouring ones have nothing to do with each other.
    is_bell = (
        len(numbers) > 30
        and 10 < numbers[0] < 99
        and np.ptp(numbers) < 1.2 * len(numbers)
        and np.square(np.diff(people / people.sum())).mean() < (people / people.sum()).var() / 2
    )
    return bool(is_round or spans_magnitudes or is_bell)
