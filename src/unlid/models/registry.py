"""The one place that keeps models between calls: those loaded by name, and fast copies of any."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from unlid.models.fingerprint import fingerprint

T = TypeVar("T")

MAX_MODELS = 4  # Enough for a model, its stand-in or replacer, and two to compare it with.
MAX_SHAPES = 16  # For each module. One that was dropped costs up to three passes to check again.


class LruCache:
    """Keeps the values that were used last. Two threads never make the same one."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.RLock()
        self.values: dict[Hashable, Any] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            value: T = self.values.pop(key) if key in self.values else make()
            self.values[key] = value
            if len(self.values) > self._size:
                del self.values[next(iter(self.values))]
            return value


@dataclass
class ModuleCache:
    """What was made from a module with this fingerprint. Use it under the module's lock."""

    fingerprint: object
    copies: dict[Hashable, Any] = field(default_factory=dict)
    shapes: LruCache = field(default_factory=lambda: LruCache(MAX_SHAPES))


loaded = LruCache(MAX_MODELS)

_lock = threading.Lock()
_module_locks: WeakKeyDictionary[Any, threading.RLock] = WeakKeyDictionary()
_caches: WeakKeyDictionary[Any, ModuleCache] = WeakKeyDictionary()


def lock_of(module: Any) -> threading.RLock:
    """Held for each pass of a module or its copies, since passes add hooks and set eval mode."""
    with _lock:
        return _module_locks.setdefault(module, threading.RLock())


def cache_of(module: Any, *, frozen: bool) -> ModuleCache:
    """An empty cache if anything in the module has changed. Nobody can change a `frozen` one."""
    with lock_of(module):
        content = None if frozen else fingerprint(module)
    with _lock:
        cache = _caches.pop(module, None)
        if cache is None or cache.fingerprint != content:
            cache = ModuleCache(content)
        _caches[module] = cache
        for oldest in list(_caches)[:-MAX_MODELS]:
            del _caches[oldest]
        return cache
