"""k-means, wherever scikit-learn's is fast enough."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

# scikit-learn limits the whole process's BLAS threads while it fits. Two fits that overlapped
# would restore each other's limit, and leave it in place.
_lock = threading.Lock()


def kmeans(points: NDArray[Any], count: int, seed: int, weights: Any = None) -> Any:
    """A fitted `KMeans` with up to `count` clusters, the same for every number of threads."""
    from sklearn.cluster import KMeans

    count = min(count, len(np.unique(points[:, 0])))
    starts = 4 if len(points) * count < 2e6 else 1
    with _lock, threadpool_limits(1, "openmp"):
        model = KMeans(count, n_init=starts, max_iter=40, random_state=seed % 2**32)
        return model.fit(points, sample_weight=weights)
