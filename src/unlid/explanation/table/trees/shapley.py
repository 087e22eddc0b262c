"""Exact Shapley values of a tree ensemble. Numba is imported by the first call."""

import numpy as np

from unlid.estimates import Floats
from unlid.models.trees.ensemble import Ensemble
from unlid.threads import thread_count


def tree_values(
    ensemble: Ensemble,
    matrix: Floats,
    background: Floats | None = None,
    *,
    threads: int | None = None,
) -> tuple[Floats, Floats]:
    """Rows × players × outputs of Shapley values, and the base to which they add on each output.

    They are interventional against all rows of `background`, or without one path-dependent.
    """
    from unlid.explanation.table.trees import interventional, path_dependent
    from unlid.explanation.table.trees.layout import lay_out

    threads, matrix = thread_count(threads), _checked("matrix", matrix, ensemble)
    if background is not None:
        background = _checked("background", background, ensemble)
        if not len(background):
            raise ValueError("The background needs at least one row.")
    layout = lay_out(ensemble)
    values = np.zeros((len(matrix), layout.players, len(layout.mean)))
    if not len(layout.roots):
        return values, layout.mean
    if background is not None:
        return values, interventional.add_values(layout, matrix, background, values, threads)
    path_dependent.add_values(layout, matrix, values, threads)
    return values, layout.mean


def seconds_estimate(ensemble: Ensemble, rows: int, background_rows: int | None) -> float:
    """The rough time of `tree_values` on one thread, from the shapes of the trees alone."""
    from unlid.explanation.table.trees import interventional, path_dependent
    from unlid.explanation.table.trees.layout import lay_out

    layout = lay_out(ensemble)
    if not len(layout.roots):
        return 0.0
    if background_rows is None:
        return path_dependent.seconds(layout, rows)
    return interventional.seconds(layout, rows, background_rows)


def _checked(name: str, matrix: Floats, ensemble: Ensemble) -> Floats:
    """The kernels check no bounds."""
    matrix = np.asarray(matrix, np.float64)
    if matrix.shape[1:] != ensemble.players.shape:
        raise ValueError(
            f"The {name} must be rows × {len(ensemble.players)} columns, not {matrix.shape}."
        )
    return matrix
