"""Explaining what is not stored yet, here or in workers, a batch and a shard at a time."""

import os
import threading
import time
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing

from unlid import progress
from unlid.errors import wrap_errors
from unlid.explanation.study.explainer import BatchExplainer, Explained
from unlid.explanation.study.items import Collection, Item
from unlid.explanation.study.job import Job, Worker
from unlid.explanation.study.shards import Shards

_BATCH = {"photos": 16, "texts": 32}
_HOPELESS = 200  # So many failures, and not one success.
_WATCH_SECONDS = 0.2

_worker: list[Worker] = []  # In a worker's process.


def fill(
    shards: Shards,
    collection: Collection,
    job: Job,
    explainer: BatchExplainer,
    workers: int | None,
    ray: str | None,
) -> dict[str, str]:
    """Returns why items were skipped, by their keys. The next run tries those again."""
    distinct = [*{item.key: item for item in collection.items if not item.problem}.values()]
    # Batches are cut before the stored items are left out. A model's last digits depend on what
    # shares its batch, so this makes a resumed study equal to an unbroken one.
    size = _BATCH[job.medium]
    cut = (distinct[start : start + size] for start in range(0, len(distinct), size))
    batches = [left for batch in cut if (left := [i for i in batch if i.key not in shards.paths])]
    problems: dict[str, str] = {}
    if not batches:
        return problems
    if ray is None and workers in (None, 1):
        results = explainer.explain(batches)
    else:
        worker = Worker(job.portable(), job.settings(explainer.runner))
        if ray is None:
            results = _in_processes(worker, batches, workers or 1)
        else:
            from unlid.explanation.study.cluster import on_ray

            results = on_ray(worker, batches, ray, workers)
    done = len(distinct) - sum(map(len, batches))
    meter = progress.Meter(f"Explaining with {explainer.runner.source.name}", len(distinct), done)
    with closing(results):
        for explained in results:
            shards.add(explained.keys, explained.shard)
            problems |= explained.problems
            meter.advance(len(explained.keys) + len(explained.problems))
            if len(problems) >= _HOPELESS and not shards.paths:
                break
    return problems


def _in_processes(
    worker: Worker, batches: Sequence[Sequence[Item]], count: int
) -> Generator[Explained]:
    from joblib import Parallel, delayed

    pool = Parallel(
        min(count, max(2, len(batches))),
        backend="loky",
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,
        initializer=_adopt,
        initargs=(worker, os.getpid()),
        idle_worker_timeout=10,
    )
    with wrap_errors("A worker failed", "Try fewer `workers`. The study goes on where it stopped."):
        # joblib takes only a few batches ahead, so no more pictures than those are in memory.
        yield from pool(delayed(_work)([*map(Item.portable, batch)]) for batch in batches)


def _adopt(worker: Worker, parent: int) -> None:
    _worker[:] = [worker]
    if os.name == "posix":
        threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """A study that is killed cannot stop its workers, so each watches for that."""
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    os._exit(0)


def _work(batch: Iterable[Item]) -> Explained:
    return _worker[0](list(batch))
