"""What a training is asked for, and its loop over epochs."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from unlid import progress
from unlid.errors import InputError
from unlid.language.vectors.record import Epoch
from unlid.language.vectors.training.rows import Table
from unlid.threads import in_threads


@dataclass(frozen=True)
class Settings:
    dim: int
    window: int
    epochs: int
    rate: float
    negatives: int
    subsample: float
    seed: int
    threads: int


def run_epochs(
    work: Callable[[int, int, float], tuple[float, int]],
    blocks: Sequence[tuple[int, int]],
    settings: Settings,
    tables: Sequence[Table],
    unit: str,
    before_each: Callable[[], None] = lambda: None,
) -> list[Epoch]:
    """Threads take the blocks in a random order, and update the tables without locks.

    `work` gets a block and the share of the training that is done, and gives a loss and its count.
    """
    generator, size = np.random.default_rng(settings.seed), blocks[-1][1]
    meter, found = progress.Meter("Training", size * settings.epochs, unit=unit), []
    for epoch in range(settings.epochs):
        before_each()
        order = [blocks[at] for at in generator.permutation(len(blocks))]
        jobs = [
            (start, stop, (epoch + at / len(order)) / settings.epochs)
            for at, (start, stop) in enumerate(order)
        ]
        began, loss, count = time.perf_counter(), 0.0, 0
        results = in_threads(lambda job: work(*job), jobs, settings.threads, 4 * settings.threads)
        for (start, stop), (more, counted) in zip(order, results, strict=True):
            loss, count = loss + more, count + counted
            meter.advance(stop - start, f"loss {loss / max(count, 1):.4f}")
        with np.errstate(all="ignore"):  # The commonest words are the first to run away.
            lengths = [np.square(each["values"][:10_000]).sum() for each in tables]
        if not math.isfinite(sum(lengths) + loss):
            raise diverged(settings)
        found.append(Epoch(loss / max(count, 1), time.perf_counter() - began))
    return found


def diverged(settings: Settings) -> InputError:
    return InputError(f"Training diverged at the rate {settings.rate:g}. Give a lower `rate`.")


def randomised(table: Table, dim: int, scale: float, seed: int) -> Table:
    generator = np.random.default_rng(seed)
    for start in range(0, len(table), 8192):
        rows = table["values"][start : start + 8192, :dim]
        rows[:] = (generator.random(rows.shape, np.float32) - 0.5) * (2 * scale)
    return table
