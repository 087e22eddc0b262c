"""Which rows train and which test: at random, by time, or by group."""

from dataclasses import dataclass

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats, Integers
from unlid.validity.periods import midpoint

_FOLDS = 5
_MOST_CROSSED = 20_000  # Past this many rows, one fold is enough.
_MOST_FITTED = 300_000
_MOST_TESTED = 300_000
_BLOCKS = 30


@dataclass(frozen=True, eq=False)
class Folds:
    """A smaller training set is the first so many rows: the latest, or else random ones."""

    trains: list[Integers]
    tests: list[Integers]
    clusters: Integers | None  # For the tested rows in turn: the cluster, for robust errors.
    previous: Integers | None  # In time, for each of them, the last row that came before it.

    @property
    def tested(self) -> Integers:
        return np.concatenate(self.tests)


def at_random(groups: Integers, seed: int, *, grouped: bool) -> Folds:
    """No group is on both sides."""
    generator, count = np.random.default_rng(seed), groups.max() + 1
    if count < 2 * _FOLDS:
        raise InputError(f"`split_by` needs at least {2 * _FOLDS} groups, and has {count}.")
    places, order = generator.permutation(count)[groups], generator.permutation(len(groups))
    folds = range(_FOLDS if len(groups) <= _MOST_CROSSED or count < 1000 else 1)
    is_tested = [places[order] % _FOLDS == fold for fold in folds]
    tests = [order[in_fold][: _MOST_TESTED // len(folds)] for in_fold in is_tested]
    clusters = np.unique(groups[np.concatenate(tests)], return_inverse=True)[1] if grouped else None
    return Folds(
        [order[~in_fold][: _MOST_FITTED // len(folds)] for in_fold in is_tested],
        tests,
        clusters,
        None,
    )


def by_time(times: Floats) -> Folds:
    """The earlier half trains. Rows of one moment stay on one side."""
    order = np.argsort(times, kind="stable")
    starts = np.searchsorted(times[order], times[order])
    cut = int((times < midpoint(times)).sum())
    test = order[cut : cut + _MOST_TESTED]
    blocks = np.arange(len(test)) * min(_BLOCKS, len(test)) // len(test)
    return Folds(
        [order[:cut][::-1][:_MOST_FITTED]], [test], blocks, order[starts[cut : cut + len(test)] - 1]
    )
