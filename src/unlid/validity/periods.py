"""Parting a column of times into an earlier and a later period."""

import numpy as np

from unlid.errors import InputError
from unlid.estimates import Floats


def midpoint(times: Floats) -> float:
    """The first moment of the later half. Rows of one moment stay on one side."""
    moments, firsts = np.unique(np.sort(times), return_index=True)
    if len(moments) < 2:
        raise InputError("The `time` is constant, so it has no two periods.")
    return float(moments[1:][np.abs(firsts[1:] - len(times) / 2).argmin()])
