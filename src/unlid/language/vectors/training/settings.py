"""Hyperparameters, and the loop over epochs."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from unlid import progress
from unlid.errors import InputError
from unlid.language.vectors.record import Epoch
from unlid.language.vectors.training.rows import RowTable
from unlid.threads import in_threads


@dataclass(frozen=True)
class Settings:
    """The arguments of `train_vectors`, with the defaults filled in."""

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
    tables: Sequence[RowTable],
    unit: str,
    before_epoch: Callable[[], None] = lambda: None,
) -> list[Epoch]:
    """Hogwild training: threads take the blocks in random order, and update without locks.

    `work(start, stop, fraction of training done)` returns a summed loss and its number of terms.
    """
    generator, size = np.random.default_rng(settings.seed), blocks[-1][1]
    meter, history = progress.Meter("Training", size * settings.epochs, unit=unit), []
    for epoch in range(settings.epochs):
        before_epoch()
        order = [blocks[i] for i in generator.permutation(len(blocks))]
        jobs = [
            (start, stop, (epoch + i / len(order)) / settings.epochs)
            for i, (start, stop) in enumerate(order)
        ]
        began, loss, count = time.perf_counter(), 0.0, 0
        results = in_threads(lambda job: work(*job), jobs, settings.threads, 4 * settings.threads)
        for (start, stop), (block_loss, block_count) in zip(order, results, strict=True):
            loss, count = loss + block_loss, count + block_count
            meter.advance(stop - start, f"loss {loss / max(count, 1):.4f}")
        with np.errstate(all="ignore"):  # The most frequent words are the first to diverge.
            norms = [np.square(table["values"][:10_000]).sum() for table in tables]
        if not math.isfinite(sum(norms) + loss):
            raise divergence_error(settings)
        history.append(Epoch(loss / max(count, 1), time.perf_counter() - began))
    return history


def divergence_error(settings: Settings) -> InputError:
    return InputError(f"Training diverged at the rate {settings.rate:g}. Give a lower `rate`.")


def init_uniform(table: RowTable, dim: int, scale: float, seed: int) -> RowTable:
    """Fill the table uniformly from −scale to scale."""
    generator = np.random.default_rng(seed)
    for start in range(0, len(table), 8192):
        rows = table["values"][start : start + 8192, :dim]
        rows[:] = (generator.random(rows.shape, np.float32) - 0.5) * (2 * scale)
    return table
