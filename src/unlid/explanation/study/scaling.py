"""One intensity range for a study's pictures, so that a dark one stays darker than the rest."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from unlid.explanation.study.items import Item, key_of
from unlid.files.images import Decoded, fits_8_bits
from unlid.files.intensity import FULL_16_BITS, HOW_TO_CHANGE, Extent, Levels, Range, range_text
from unlid.files.tables.part import counted

_DARK = 1 / 8  # Of the range. A picture that stays below it may be of a lesser depth.


class Depth(NamedTuple):
    """What the scaling of a picture of more than 8 bits depends on."""

    extent: Extent
    window: Range | None  # As its file declares it.
    is_array: bool
    notes: tuple[str, ...]

    @classmethod
    def of(cls, decoded: Decoded) -> "Depth | None":
        if not isinstance(levels := decoded.pixels, Levels):
            return None
        window = levels.window.ends if levels.window else None
        return cls(Extent.of(levels.values), window, levels.is_array, decoded.notes)


Listed = tuple[Item, Depth | None]


def joint_extent(extents: Sequence[Extent]) -> Extent:
    lows, highs, are_integers = zip(*extents, strict=True)
    return Extent(min(lows), max(highs), all(are_integers))


def scaled(listed: Sequence[Listed], given: Range | None) -> tuple[list[Item], list[str]]:
    """The items with their ranges, which become part of their keys; and notes that state them."""
    depths = [depth for _, depth in listed if depth]
    items, notes = _as_asked(listed, given) if given else _by_default(listed, depths)
    said = Counter(note for depth in depths for note in depth.notes)
    several = sum(count for note, count in said.items() if "frames" in note)
    notes += [f"Of {counted(several, 'file')} with several frames, the first is used."] * bool(
        several
    )
    return items, notes + [
        f"In {counted(n, 'case')}: {s}" for s, n in said.items() if "frames" not in s
    ]


def _as_asked(listed: Sequence[Listed], ends: Range) -> tuple[list[Item], list[str]]:
    applies = [bool(depth) or fits_8_bits(ends) for _, depth in listed]
    items = [
        _with(ends, item) if own else item for (item, _), own in zip(listed, applies, strict=True)
    ]
    left = sum(not own and not item.problem for item, own in zip(items, applies, strict=True))
    note = f"Values from {range_text(ends)} became black to white, as was asked"
    return items, [note + f", but not in {counted(left, 'picture')} of 8 bits" * bool(left) + "."]


def _by_default(listed: Sequence[Listed], depths: Sequence[Depth]) -> tuple[list[Item], list[str]]:
    """Integers and floats have a range each, since they never share a unit."""
    shared: dict[bool, Range] = {}
    notes = []
    for is_integer in (True, False):
        own = [d for d in depths if not d.window and d.extent.is_integer == is_integer]
        if not own:
            continue
        shared[is_integer] = ends = joint_extent([depth.extent for depth in own]).usual_range()
        if is_integer or ends not in ((0, 1), (0, 255)) or not own[0].is_array:
            dark = sum(d.extent.high - ends[0] < _DARK * (ends[1] - ends[0]) for d in own)
            notes.append(
                f"Values from {range_text(ends)} became black to white, alike in "
                f"{counted(len(own), 'picture')} of more than 8 bits"
                + f", which leaves {dark:,} nearly black" * bool(dark)
                + f". {HOW_TO_CHANGE}"
            )
    items = []
    for item, depth in listed:
        if depth and not depth.window:
            ends = shared[depth.extent.is_integer]
            is_nominal = ends == (FULL_16_BITS if depth.extent.is_integer else (0, 1))
            item = item._replace(intensity_range=ends) if is_nominal else _with(ends, item)
        items.append(item)
    return items, notes + _about_windows(Counter(depth.window for depth in depths if depth.window))


def _with(ends: Range, item: Item) -> Item:
    key = item.key and key_of(f"{item.key} {ends}".encode())
    return item._replace(key=key, intensity_range=ends)


def _about_windows(windows: Counter[Range]) -> list[str]:
    if not windows:
        return []
    usual, files = range_text(windows.most_common(1)[0][0]), counted(windows.total(), "file")
    if len(windows) == 1:
        return [f"Values from {usual} became black to white, as set in {files}. {HOW_TO_CHANGE}"]
    return [
        f"Each of {files} was scaled by its own window, and there are {len(windows):,} different "
        f"ones, such as {usual}. --intensity-range scales all alike."
    ]
