"""A column that sorts people into groups."""

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Integers, tally
from unlid.files.tables.bands import banded, is_measurement
from unlid.files.tables.values import Categories, Values

MAX_VALUES = 1000


def attribute(values: Values, people: Integers, edges: tuple[float, ...] | None) -> Categories:
    """Numbers are cut into bands, unless `edges` is empty."""
    name = values.name
    if (
        edges
        or values.converted is not None
        or (edges is None and is_measurement(values.spellings))
    ):
        found = banded(values, people, edges)
        found.notes.append(f"Cut “{name}” into bands; the option “bands” changes them.")
    else:
        found = values.categories(people)
    sizes = tally(found.codes + 1, people, len(found.names) + 1)[1:]
    held = np.count_nonzero(sizes)
    if held > MAX_VALUES or (held > 20 and sizes.sum() < 2 * held):
        raise no_groups(name, f"{held:,}")
    if held < 2:
        what = f"only “{found.names[sizes.argmax()]}”" if held else "no value"
        raise InputError(f"“{name}” holds {what}, so there are no groups to compare.")
    return found


def no_groups(name: str, values: str) -> InputError:
    return InputError(
        f"“{name}” has {values} values, so it seems to name people and not groups. An audit "
        f"takes up to {MAX_VALUES:,} groups of several people each."
    )
