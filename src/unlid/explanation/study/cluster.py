"""A study's batches on Ray Data, with one model in each worker."""

import json
import logging
import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any
from unittest.mock import patch  # The standard library's only way to undo a change on leaving.

import msgspec
import pyarrow as pa

from unlid import progress
from unlid.errors import InputError, wrap_errors
from unlid.explanation.study.explainer import Explained
from unlid.explanation.study.items import Item
from unlid.explanation.study.job import Worker

_CORES = 4  # For each worker, unless their number is given.
_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_BACKEND_LOG_LEVEL": "fatal"}
_NO_PROGRESS: dict[str, Any] = {"enable_progress_bars": False, "print_on_execution_start": False}
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # Despite its name, on every system.


def on_ray(
    worker: Worker, batches: Sequence[Sequence[Item]], address: str, workers: int | None
) -> Generator[Explained]:
    """Ray starts a lost worker again, and gives it the batches that it had."""
    progress.step("Starting the workers")
    with (
        connected(address) as ray,
        # Not the data set's own copy: older versions of Ray ask the process's settings.
        patch.multiple(ray.data.DataContext.get_current(), **_NO_PROGRESS),
    ):
        count, resources = _plan(ray.nodes(), workers, str(worker.job.task.options.device) != "cpu")
        # A block is the unit of work and of retries, so each holds one batch.
        # Ray's store takes them one at a time, and spills to disk what does not fit.
        blocks = ray.data.from_arrow_refs([ray.put(_block(batch)) for batch in batches])
        results = blocks.map_batches(
            _Actor,
            fn_constructor_args=(worker, max(1, int(resources["num_cpus"]))),
            batch_size=None,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(size=min(count, len(batches))),
            **resources,
        )
        with wrap_errors("The Ray job failed", "The same command goes on where it stopped."):
            found = results.iter_batches(
                batch_size=None, batch_format="pyarrow", prefetch_batches=0
            )
            for content in (encoded for block in found for encoded in block["result"].to_pylist()):
                result: Explained | str = msgspec.msgpack.decode(content, type=Explained | str)
                if isinstance(result, str):
                    raise InputError(f"In a Ray worker: {result}")
                yield result


def _block(batch: Sequence[Item]) -> pa.Table:
    """Texts and paths travel as JSON, which keeps a name that is not UTF-8."""
    items = [*map(Item.portable, batch)]
    fields = json.dumps([item._replace(picture=None) for item in items])
    pictures = pa.array([[item.picture for item in items]], pa.list_(pa.large_binary()))
    return pa.table({"items": [fields], "pictures": pictures})


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A connection that the caller has made is used as it is, and left open."""
    try:
        import ray
        import ray.data
    except ImportError:
        raise InputError("`ray` needs Ray Data: pip install 'unlid[ray]'") from None
    is_local = address == "local"
    with patch.dict(os.environ, _QUIET | (_LOOPBACK if is_local else {})):
        if ray.is_initialized():
            yield ray
            return
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        options = {"include_dashboard": False} if is_local else {}
        with _sealed() if is_local else nullcontext():
            with wrap_errors(f"Cannot reach Ray at {address}", "Give local, auto or HOST:PORT."):
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **options)
            try:
                yield ray
            finally:
                ray.shutdown()


@contextmanager
def _sealed() -> Iterator[None]:
    """Keeps a local Ray to this machine.

    With its dashboard and usage statistics off, Ray still starts the dashboard's process, which
    asks three clouds' metadata services where it is. No option prevents that. Should a later Ray
    rename what is patched here, starting it fails, and so does the test that pins this.
    """
    with (
        patch("ray._private.node.Node.start_api_server"),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
    ):
        yield


def _plan(
    nodes: list[dict[str, Any]], workers: int | None, may_use_gpus: bool
) -> tuple[int, dict[str, float]]:
    """How many workers, and what each takes: a GPU where there are some, or else a few cores."""
    alive = [node["Resources"] for node in nodes if node["Alive"]]
    if may_use_gpus and (gpus := int(sum(node.get("GPU", 0) for node in alive))):
        count = workers or gpus
        sharing = -(-count // gpus)
        cores = min(node.get("CPU", 0) / node["GPU"] for node in alive if node.get("GPU"))
        return count, {"num_cpus": min(_CORES, cores // sharing), "num_gpus": 100 // sharing / 100}
    sizes = [int(node["CPU"]) for node in alive if node.get("CPU", 0) >= 1] or [1]
    if workers is None:
        cores = min(_CORES, max(sizes))
        return sum(size // cores for size in sizes), {"num_cpus": cores}
    fitting = (n for n in range(max(sizes), 0, -1) if sum(size // n for size in sizes) >= workers)
    return min(workers, sum(sizes)), {"num_cpus": next(fitting, 1)}


class _Actor:
    def __init__(self, worker: Worker, threads: int) -> None:
        import torch

        self._worker = worker
        torch.set_num_threads(threads)  # The process is this worker's own.

    def __call__(self, block: pa.Table) -> pa.Table:
        results: list[Explained | str] = []
        for row in block.to_pylist():
            pairs = zip(json.loads(row["items"]), row["pictures"], strict=True)
            try:
                batch = [Item(*fields)._replace(picture=picture) for fields, picture in pairs]
                results.append(self._worker(batch))
            except InputError as error:  # Ray would bury the message in a traceback.
                results.append(str(error))
        return pa.table({"result": [*map(msgspec.msgpack.encode, results)]})
