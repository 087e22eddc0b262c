"""Take the lid off a trained model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unlid.errors import InputError
    from unlid.explanation.explain import explain
    from unlid.explanation.image.result import ImageExplanation
    from unlid.explanation.text.result import TextExplanation
    from unlid.fairness.audit import audit
    from unlid.fairness.result import Audit
    from unlid.results import load

__version__ = "0.1.0"
__all__ = ["Audit", "ImageExplanation", "InputError", "TextExplanation", "audit", "explain", "load"]

# Loaded on first use, so that `unlid --help` does not wait for torch.
_HOMES = {
    "Audit": "unlid.fairness.result",
    "ImageExplanation": "unlid.explanation.image.result",
    "InputError": "unlid.errors",
    "TextExplanation": "unlid.explanation.text.result",
    "audit": "unlid.fairness.audit",
    "explain": "unlid.explanation.explain",
    "load": "unlid.results",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'unlid' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
