"""What running a torch module takes, whatever it reads: its lock, its copies and its gradients."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property

import torch
from torch import Tensor, nn

from unlid.estimates import Floats
from unlid.models import registry
from unlid.models.pytorch import copies
from unlid.models.pytorch.running import evaluating, repeatable
from unlid.models.tensors import to_array

Backward = Callable[[Floats], Floats]  # From a batch's scores to a target's gradient for them.


class Network:
    """A module and its private copies, for the length of one explanation or study."""

    def __init__(self, module: nn.Module, device: torch.device, *, frozen: bool) -> None:
        self.original, self._device, self._frozen = module, device, frozen
        self.lock = registry.lock_of(module)

    @cached_property
    def _cache(self) -> registry.ModuleCache:
        return registry.cache_of(self.original, frozen=self._frozen)

    def _copy(
        self, module: nn.Module, dtype: torch.dtype | None, tune: Callable[[nn.Module], None] | None
    ) -> nn.Module | None:
        """The copy of that type on the device; None where the module resists copying."""
        with self.lock:
            made, key = self._cache.copies, (self._device, dtype)
            if key not in made:
                try:
                    private = copies.private_copy(module, self._device, dtype)
                    if tune:
                        tune(private)
                except Exception:  # It may fail in any way, and the original always works.
                    private = None
                made[key] = private
            return made[key]  # type: ignore[no-any-return]

    @contextmanager
    def _running(self, module: nn.Module, *, gradients: bool = False) -> Iterator[None]:
        with (
            self.lock,
            torch.set_grad_enabled(gradients),
            evaluating(module) if module is self.original else nullcontext(),
            repeatable(first_weight(module).device),
        ):
            yield


def gradient_seed(scores: Tensor, backward: Backward) -> Tensor:
    """What autograd starts from at the scores. Heads and targets differentiate themselves."""
    return torch.from_numpy(backward(to_array(scores))).to(scores)


def first_weight(module: nn.Module) -> Tensor:
    weights = (weight for weight in module.parameters() if weight.is_floating_point())
    return next(weights, torch.empty(0, dtype=torch.float32))


def precision_of(module: nn.Module) -> str:
    return str(first_weight(module).dtype).removeprefix("torch.")


def is_16_bit(module: nn.Module) -> bool:
    """Its rounding depends on what shares a batch, by far more than a printed figure may."""
    return any(w.is_floating_point() and w.element_size() < 4 for w in module.parameters())
