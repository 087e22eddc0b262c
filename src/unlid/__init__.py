"""Take the lid off a trained model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unlid.version import __version__ as __version__

if TYPE_CHECKING:
    from unlid.auditing.audit import audit
    from unlid.errors import InputError
    from unlid.explaining import explain
    from unlid.explanation.image.result import ImageExplanation
    from unlid.explanation.study.result import Study
    from unlid.explanation.study.study import study
    from unlid.explanation.table.attributions import Attributions, attributions
    from unlid.explanation.table.result import Refusals, RowExplanation
    from unlid.explanation.table.study_result import TableStudy
    from unlid.explanation.text.result import TextExplanation
    from unlid.fairness.audit.result import Audit
    from unlid.fairness.mitigate.estimator import FairLogisticRegression
    from unlid.fairness.mitigate.mitigate import mitigate
    from unlid.fairness.mitigate.penalty import FairnessPenalty
    from unlid.fairness.mitigate.result import Mitigation
    from unlid.fairness.proxies.proxies import proxies
    from unlid.fairness.proxies.result import Proxies
    from unlid.fairness.triage.result import Triage
    from unlid.fairness.triage.triage import triage
    from unlid.language.models.files import load_language_model
    from unlid.language.models.model import LanguageModel
    from unlid.language.models.train import train_language_model
    from unlid.language.vectors.cooccurrence import cooccurrences
    from unlid.language.vectors.formats.reading import load_vectors
    from unlid.language.vectors.training.train import train_vectors
    from unlid.language.vectors.vectors import Vectors
    from unlid.results import load
    from unlid.validity.baselines.baselines import baselines
    from unlid.validity.baselines.result import Baselines
    from unlid.validity.confounders.confounders import confounders
    from unlid.validity.confounders.result import Confounders
    from unlid.validity.drift.drift import drift
    from unlid.validity.drift.result import Drift

__all__ = [
    "Attributions",
    "Audit",
    "Baselines",
    "Confounders",
    "Drift",
    "FairLogisticRegression",
    "FairnessPenalty",
    "ImageExplanation",
    "InputError",
    "LanguageModel",
    "Mitigation",
    "Proxies",
    "Refusals",
    "RowExplanation",
    "Study",
    "TableStudy",
    "TextExplanation",
    "Triage",
    "Vectors",
    "attributions",
    "audit",
    "baselines",
    "confounders",
    "cooccurrences",
    "drift",
    "explain",
    "load",
    "load_language_model",
    "load_vectors",
    "mitigate",
    "proxies",
    "study",
    "train_language_model",
    "train_vectors",
    "triage",
]

# Loaded on first use, so that `unlid --help` does not wait for torch.
_HOMES = {
    "Attributions": "unlid.explanation.table.attributions",
    "Audit": "unlid.fairness.audit.result",
    "Baselines": "unlid.validity.baselines.result",
    "Confounders": "unlid.validity.confounders.result",
    "Drift": "unlid.validity.drift.result",
    "FairLogisticRegression": "unlid.fairness.mitigate.estimator",
    "FairnessPenalty": "unlid.fairness.mitigate.penalty",
    "ImageExplanation": "unlid.explanation.image.result",
    "InputError": "unlid.errors",
    "LanguageModel": "unlid.language.models.model",
    "Mitigation": "unlid.fairness.mitigate.result",
    "Proxies": "unlid.fairness.proxies.result",
    "Refusals": "unlid.explanation.table.result",
    "RowExplanation": "unlid.explanation.table.result",
    "Study": "unlid.explanation.study.result",
    "TableStudy": "unlid.explanation.table.study_result",
    "TextExplanation": "unlid.explanation.text.result",
    "Triage": "unlid.fairness.triage.result",
    "Vectors": "unlid.language.vectors.vectors",
    "attributions": "unlid.explanation.table.attributions",
    "audit": "unlid.auditing.audit",
    "baselines": "unlid.validity.baselines.baselines",
    "confounders": "unlid.validity.confounders.confounders",
    "cooccurrences": "unlid.language.vectors.cooccurrence",
    "drift": "unlid.validity.drift.drift",
    "explain": "unlid.explaining",
    "load": "unlid.results",
    "load_language_model": "unlid.language.models.files",
    "load_vectors": "unlid.language.vectors.formats.reading",
    "mitigate": "unlid.fairness.mitigate.mitigate",
    "proxies": "unlid.fairness.proxies.proxies",
    "study": "unlid.explanation.study.study",
    "train_language_model": "unlid.language.models.train",
    "train_vectors": "unlid.language.vectors.training.train",
    "triage": "unlid.fairness.triage.triage",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'unlid' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
