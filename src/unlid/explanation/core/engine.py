"""Caching, counting and batching of model calls, for one item or for many.

A method never calls the model itself. It is a generator that yields a `Request` and is sent the
outputs, so the same code runs alone in `explain` and beside other items in `study`.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from unlid.estimates import Floats

T = TypeVar("T")

PASSES_PER_GRADIENT = 2  # Forward and back. No weight needs a gradient, so the two cost alike.

Model = Callable[[list[Any]], Iterable[Any]]  # Any number of inputs in, one output for each out.


class Request(NamedTuple):
    """Inputs to be run. Requests whose `model` compares equal share a batch."""

    model: Model
    inputs: Sequence[Any]


Steps = Generator[Request, list[Any], T]


def run(steps: Steps[T]) -> T:
    """Run one generator to its end, and return its result."""
    return run_batched([steps])[0]


def run_batched(generators: Sequence[Steps[T]]) -> list[T]:
    """Advance all generators in lockstep, with one call of each model in a round."""
    results: dict[int, T] = {}
    replies: dict[int, Any] = dict.fromkeys(range(len(generators)))
    while replies:
        pending: dict[Model, dict[int, Sequence[Any]]] = defaultdict(dict)
        for index, reply in replies.items():
            try:
                request = generators[index].send(reply)
                pending[request.model][index] = request.inputs
            except StopIteration as stop:
                results[index] = stop.value
        replies = {}
        for model, requests in pending.items():
            outputs = iter(model([row for inputs in requests.values() for row in inputs]))
            replies |= {index: [*islice(outputs, len(rows))] for index, rows in requests.items()}
    return [results[index] for index in range(len(generators))]


class Engine:
    """One item's cache of model outputs, and its count of passes.

    Attributes:
        original: The model's outputs for the unperturbed item.
        passes: Model passes so far. Whoever runs one outside the engine adds it here.
        budget: The passes that a method may use. It is the method that keeps to it.
    """

    def __init__(self, original: Floats, passes: int = 1, budget: int = 0) -> None:
        self.original, self.passes, self.budget = original, passes, budget
        self._cache: dict[tuple[Model, Hashable], Floats] = {}

    @property
    def remaining(self) -> int:
        return self.budget - self.passes

    def has(self, model: Model, variant: Hashable) -> bool:
        """Whether its outputs are cached."""
        return (model, variant) in self._cache

    def remember(self, model: Model, outputs: Iterable[tuple[Hashable, Floats]]) -> None:
        self._cache.update(((model, variant), row) for variant, row in outputs)

    def outputs(self, model: Model, variants: Sequence[Hashable | None]) -> Steps[Floats]:
        """A row for each variant, where None is the item itself. No variant is run twice."""
        self._cache[model, None] = self.original
        new = [row for row in dict.fromkeys(variants) if (model, row) not in self._cache]
        if new:
            self.remember(model, zip(new, (yield Request(model, new)), strict=True))
            self.passes += len(new)
        rows = [self._cache[model, variant] for variant in variants]
        return np.array(rows).reshape(-1, *self.original.shape)
