"""A column that sorts people into groups."""

import re
from dataclasses import replace

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats, Integers, tally
from unlid.files.tables.bands import banded, round_edges, written
from unlid.files.tables.kinds import is_plain_quantity, kind_of
from unlid.files.tables.log import ReadingLog
from unlid.files.tables.part import quoted
from unlid.files.tables.spelling import declines, folded, is_number, synonyms
from unlid.files.tables.values import FEW_NUMBERS, Categories, Values

MAX_VALUES = 1000

_MOST_WITH_RANGES = 30  # Values, in a column that its author has banded in part already.
_LARGE = 0.02  # The share of the people from which a group's impact ratio counts as it stands.
_MOSTLY = 0.75
_MAY_BE_UNKNOWN = "In “{}”, {} is a group. If it means unknown, give it as the option “missing”."
_SENTINEL = re.compile(r"0|-1|-?9{2,}[78]?|8{3,}|7{3,}")
_DECISIONS = frozenset({"approved", "accepted", "granted"})  # Beside these, "declined" is one too.


def attribute(
    values: Values, people: Integers, edges: tuple[float, ...] | None, log: ReadingLog
) -> Categories:
    """`edges` cut numbers into bands, and () leaves them uncut. The default follows their kind."""
    name = values.name
    edges = default_edges(values, people) if edges is None else edges
    found, kind = grouped(values, people, edges, log), str(kind_of(values))
    if edges:
        kind = "numbers, in bands"
        log.assume(f"Cut “{name}” at {_listed(edges)}; the option “bands” changes that.")
        for code in sentinels(values):
            log.assume(_MAY_BE_UNKNOWN.format(name, written(code)))
    elif kind in ("numbers", "codes"):
        kind = f"{kind}, a group for each"
    log.note(*found.notes)
    log.record(values, people, kind, found.changed, found.codes < 0)
    sizes = tally(found.codes + 1, people, len(found.names) + 1)[1:]
    held = np.count_nonzero(sizes)
    if held > MAX_VALUES or (held > 20 and sizes.sum() < 2 * held):
        raise no_groups(name, f"{held:,}")
    if held < 2:
        what = f"only “{found.names[sizes.argmax()]}”" if held else "no known value"
        raise InputError(f"“{name}” holds {what}, so there are no groups to compare.")
    return found


def grouped(
    values: Values,
    people: Integers,
    edges: tuple[float, ...],
    log: ReadingLog,
    *,
    whole: bool = True,
) -> Categories:
    """In bands if there are `edges`, for which see `banded`; and otherwise by value."""
    found = (
        banded(_without_sentinel(values), people, edges, whole=whole)
        if edges
        else values.categories(people)
    )
    return _without_declined(found, values.name, log)


def default_edges(values: Values, people: Integers) -> tuple[float, ...]:
    """Round quartiles for a plain quantity, and none for codes. In doubt, it asks."""
    if kind_of(values) != "numbers":
        return ()
    numbers = _without_sentinel(values).numbers(strict=False)
    known = ~np.isnan(numbers)
    distinct, places = np.unique(numbers[known], return_inverse=True)
    if len(distinct) <= (_MOST_WITH_RANGES if values.ranges else FEW_NUMBERS):
        return ()
    sizes, edges = tally(places, people[known], len(distinct)), round_edges(numbers, people)
    if values.ranges or is_plain_quantity(values.name, distinct, sizes):
        return edges
    # Bands can show no lower ratio than the values in them, where those are large enough to judge.
    if sizes[sizes >= _LARGE * sizes.sum()].sum() >= _MOSTLY * sizes.sum():
        return ()
    raise InputError(
        f"“{values.name}” holds whole numbers from {written(distinct[0])} to "
        f"{written(distinct[-1])}, which may be codes or a quantity. Give `bands` "
        f"'{values.name}=none' for a group for each code, or `bands` "
        f"'{values.name}={','.join(f'{edge:.12g}' for edge in edges)}' to cut it there."
    )


def sentinels(values: Values) -> list[float]:
    """The ends of a quantity that are plainly codes, as an age of 999 or −1 is."""
    numbers = values.numbers(strict=False)
    distinct: Floats = np.unique(numbers[~np.isnan(numbers)])
    if len(distinct) < 3:
        return []
    is_far_zero = distinct[0] == 0 and distinct[1] > 10 * np.median(np.diff(distinct)) >= 10
    ends = [distinct[0]] * bool(distinct[0] < 0 < distinct[1] or is_far_zero)
    ends += [distinct[-1]] * bool(distinct[-1] - distinct[-2] > 2 * (distinct[-2] - distinct[1]))
    return [
        float(end)
        for end in ends
        if _SENTINEL.fullmatch(f"{end:.15g}") and not values.merged()[numbers == end].any()
    ]


def _without_sentinel(values: Values) -> Values:
    """Each becomes a word, and so a group of its own."""
    for end in sentinels(values):
        is_end, converted = values.numbers(strict=False) == end, values.converted
        values = replace(
            values,
            spellings=[*values.spellings, f"code {end:.15g}" if end else "exactly 0"],
            codes=np.where(is_end, len(values.spellings), values.codes),
            converted=None if converted is None else np.where(is_end, np.nan, converted),
        )
    return values


def _without_declined(found: Categories, name: str, log: ReadingLog) -> Categories:
    """Those who decline to say are of unknown group, like those who left it blank."""
    keys = [*map(folded, found.names)]
    is_unknown = [declines(key) and not _DECISIONS.intersection(keys) for key in keys]
    others = {key for key, unknown in zip(keys, is_unknown, strict=True) if not unknown} - {"na"}
    if (
        "na" in keys
        and len(others) > 1
        and (2 * len(synonyms(others)) > len(others) or all(map(is_number, others)))
    ):
        is_unknown[keys.index("na")] = True
    elif "na" in keys:
        log.assume(_MAY_BE_UNKNOWN.format(name, "“NA”"))
    if "u" in keys and len(keys) < 6 and {*synonyms(keys).values()} == {"male", "female"}:
        is_unknown[keys.index("u")] = True
    if len(keys) > 2 and all(key.lstrip("-").isdecimal() for key in keys):
        first, second, *_, last_but_one, last = [*map(int, keys[:2]), *map(int, keys[-2:])]
        ends = [first] * (first < 0 <= second) + [last] * (last > last_but_one + 1)
        for code in (code for code in ends if re.fullmatch("-1|-?9+", str(code))):
            log.assume(_MAY_BE_UNKNOWN.format(name, code))
    if not any(is_unknown):
        return found
    unknown = [value for value, flag in zip(found.names, is_unknown, strict=True) if flag]
    log.assume(f"In “{name}”, read {quoted(unknown)} as unknown.")
    codes = np.where(np.array([*is_unknown, True])[found.codes], -1, found.codes)
    return replace(found, codes=codes)


def _listed(edges: tuple[float, ...]) -> str:
    *first, last = map(written, edges)
    return " and ".join(filter(None, [", ".join(first), last]))


def no_groups(name: str, values: str) -> InputError:
    return InputError(
        f"“{name}” has {values} values, so it seems to name people and not groups. An audit "
        f"takes up to {MAX_VALUES:,} groups of several people each. If it is a quantity, say "
        "where to cut it with `bands`."
    )
