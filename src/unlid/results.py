"""Opening saved results of any kind."""

import os
from pathlib import Path
from typing import get_args

from unlid.errors import InputError, wrap_errors
from unlid.explanation.image.result import ImageExplanation
from unlid.explanation.study.result import Study
from unlid.explanation.table.result import Refusals, RowExplanation
from unlid.explanation.table.study_result import TableStudy
from unlid.explanation.text.result import TextExplanation
from unlid.fairness.audit.result import Audit
from unlid.fairness.mitigate.result import Mitigation
from unlid.fairness.proxies.result import Proxies
from unlid.fairness.triage.result import Triage
from unlid.files.saved import from_builtins, read_json
from unlid.language.models.record import ModelTraining
from unlid.language.models.sampling import Generation, Prediction
from unlid.language.models.scores import Scores
from unlid.language.vectors.inspection.alignment import Alignment
from unlid.language.vectors.inspection.bias_result import Bias
from unlid.language.vectors.inspection.evaluation import Evaluation
from unlid.language.vectors.inspection.neighbours import Neighbours
from unlid.language.vectors.inspection.plot import WordPlot
from unlid.language.vectors.record import VectorTraining
from unlid.validity.baselines.result import Baselines
from unlid.validity.confounders.result import Confounders
from unlid.validity.drift.result import Drift

Saved = (
    Audit
    | ImageExplanation
    | TextExplanation
    | RowExplanation
    | Refusals
    | TableStudy
    | Baselines
    | Confounders
    | Drift
    | Mitigation
    | Proxies
    | Study
    | Triage
    | Scores
    | Generation
    | Prediction
    | ModelTraining
    | Alignment
    | Bias
    | Evaluation
    | Neighbours
    | VectorTraining
    | WordPlot
)

_KINDS: dict[str, type[Saved]] = {saved.kind: saved for saved in get_args(Saved)}


def load(path: str | os.PathLike[str]) -> Saved:
    """Open a result that was saved as JSON. It needs neither the model nor the input."""
    saved = read_json(Path(path).expanduser())
    kind, version = _KINDS.get(str(saved.get("kind"))), saved.get("format")
    if kind is None or not isinstance(version, int):
        raise InputError(f"{path} is not a result that this version of unlid knows.")
    if version > kind.format:
        raise InputError(
            f"{path} was saved by the newer unlid {saved.get('unlid')}. Upgrade unlid."
        )
    with wrap_errors(f"{path} is damaged", "Save the result again."):
        return from_builtins(saved, kind)
