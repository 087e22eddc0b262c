"""Which of a model's classes a data set's own labels mean."""

import re
from collections.abc import Sequence

import numpy as np

from unlid.estimates import Integers
from unlid.files.tables.part import quoted
from unlid.files.tables.spelling import folded, truth
from unlid.models.labels import Labels

_NUMBER = re.compile(r"-?\d+(?:[.,]0+)?")
_NUMBERED = re.compile(r"n?\d+[\s._-]+(?=\D)")  # As in 001.Albatross or n02085620-Chihuahua.


def true_classes(given: Sequence[str | None], labels: Labels) -> tuple[Integers, list[str]]:
    """Each item's class, or −1 where it has none; and a note on the labels that mean none."""
    names = sorted({name for name in given if name})
    found = {name: _named(name.strip(), labels) for name in names}
    if left := [name for name in names if found[name] < 0]:
        found |= _as_indices(names, labels) or _as_two(names, labels) or _as_wordnet(left, labels)
    classes = np.array([found.get(name or "", -1) for name in given], dtype=np.int64)
    if not (unknown := [name for name in names if found[name] < 0]):
        return classes, []
    some = quoted([labels[at] for at in range(len(labels))], 4)
    return classes, [
        f"The model has no class for {quoted(unknown, 4)}, so these items count as neither right "
        f"nor wrong. Its classes are {some}; the option “labels” renames them."
    ]


def _named(name: str, labels: Labels) -> int:
    matches = labels.named(name) or labels.named(_NUMBERED.sub("", name, count=1))
    is_turned = len(matches) == 1 and name.startswith("-") != labels[matches[0]].startswith("-")
    return matches[0] if len(matches) == 1 and not is_turned else -1  # −1 is not 1.


def _as_indices(names: list[str], labels: Labels) -> dict[str, int]:
    """All or none: were stars from 1 to 5 taken for indices, most would be wrong by one.

    −1 is how data sets mark an item without a label.
    """
    numbers = {n: _number(n) for n in names if _NUMBER.fullmatch(n.strip())}
    values = set(numbers.values())
    if any(_NUMBER.fullmatch(labels[at]) for at in range(len(labels))):
        by_number = {_number(own): at for at, own in enumerate(labels) if _NUMBER.fullmatch(own)}
        return {name: by_number.get(number, -1) for name, number in numbers.items()}
    if values == {-1, 1} and len(labels) == 2:
        return {name: int(number > 0) for name, number in numbers.items()}
    if -1 in values and len(values) <= len(labels):  # Or they are −1, 0 and 1.
        return {}
    return numbers if all(-1 <= value < len(labels) for value in values) else {}


def _number(name: str) -> int:
    return int(re.split("[.,]", name)[0])


def _as_two(names: list[str], labels: Labels) -> dict[str, int]:
    """For a model of few classes: "pos" and "neg", or yes and no for a positive class."""
    classes = [labels[at].casefold() for at in range(len(labels))]
    found: dict[str, int] = {}
    for name in names if len(classes) <= 3 else ():
        key = folded(name)
        if (says := truth(key)) is not None and not _NUMBER.fullmatch(key):
            key = "pos" if says else "neg"
        matches = [at for at, label in enumerate(classes) if len(key) > 2 and label.startswith(key)]
        found |= {name: matches[0]} if len(matches) == 1 else {}
    return {name: at for name, at in found.items() if _named(name.strip(), labels) < 0}


def _as_wordnet(names: list[str], labels: Labels) -> dict[str, int]:
    """ImageNet's own folders are named like n01440764."""
    if len(labels) != 1000 or not labels[0].startswith("tench"):
        return {}
    from timm.data import ImageNetInfo

    ids = {synset: at for at, synset in enumerate(ImageNetInfo().label_names())}
    return {name: ids[name[:9]] for name in names if name[:9] in ids}
