"""The Shapley values of an ensemble, by its node weights or against a background."""

import numpy as np

from unlid.estimates import Floats
from unlid.explanation.table.trees import interventional, path_dependent
from unlid.explanation.table.trees.layout import lay_out
from unlid.models.trees.ensemble import Ensemble
from unlid.threads import thread_count


class TreeShapley:
    """Results do not depend on the number of threads."""

    def __init__(self, ensemble: Ensemble, threads: int | None = None) -> None:
        self._layout, self._threads = lay_out(ensemble), thread_count(threads)
        self._width = len(ensemble.players)

    def values(self, matrix: Floats, background: Floats | None = None) -> tuple[Floats, Floats]:
        """Rows × players × outputs, and the base from which they add up to each row's outputs."""
        layout = self._layout
        for table in (matrix, matrix if background is None else background):
            if table.shape[1:] != (self._width,) or not len(table):  # Kernels check no bounds.
                raise ValueError(f"The trees take rows of {self._width}, not {table.shape}.")
        values = np.zeros((len(matrix), layout.players, len(layout.mean)))
        if background is None:
            path_dependent.path_dependent(layout, matrix, values, self._threads)
            return values, layout.mean
        return values, interventional.interventional(
            layout, matrix, background, values, self._threads
        )

    def seconds(self, rows: int, background_rows: int) -> float:
        """A rough time on one thread, from the trees' shapes alone, so that it always agrees."""
        return interventional.seconds(self._layout, rows, background_rows)
