"""Sorting positions in a token stream by a small integer key, in linear time."""

import numpy as np

from unlid.kernels import kernel
from unlid.language.corpus.splitting import Ids


@kernel
def counting_sort(keys: Ids, positions: Ids, offset: int, key_count: int) -> tuple[Ids, Ids]:
    """Stably sort `positions` by `keys[position + offset]`, dropping those with a negative key.

    Returns the sorted positions, and `starts`: key k's lie from starts[k] to starts[k + 1].
    """
    starts, gathered = np.zeros(key_count + 2, np.int32), np.empty(len(positions), np.int32)
    for i in range(len(positions)):
        gathered[i] = keys[positions[i] + offset]
    for key in gathered:
        starts[key + 2 if key >= 0 else 0] += key >= 0
    for i in range(key_count + 1):
        starts[i + 1] += starts[i]
    ordered = np.empty(starts[-1], np.int32)
    for i in range(len(positions)):  # Filling key k moves starts[k + 1] to where k + 1 begins.
        if gathered[i] >= 0:
            ordered[starts[gathered[i] + 1]] = positions[i]
            starts[gathered[i] + 1] += 1
    return ordered, starts[:-1]
