"""What a transformers model's configuration says about its name, its classes and its head."""

import os
import re
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from unlid.models.heads import HeadKind
from unlid.models.labels import Labels

_HEADS: dict[str, HeadKind] = {
    "single_label_classification": "softmax",
    "multi_label_classification": "multi-label",
}


def configured_labels(config: Mapping[str, Any]) -> Labels | None:
    """The labels of a transformers configuration, unless they are its LABEL_0 placeholders."""
    by_index = {int(index): str(name) for index, name in (config.get("id2label") or {}).items()}
    names = [by_index[index] for index in sorted(by_index)]
    return Labels.published(names) if names and names[0] != "LABEL_0" else None


def configured_head(config: Mapping[str, Any]) -> HeadKind | None:
    return _HEADS.get(config.get("problem_type") or "")


def name_of(module: Any) -> str:
    """A transformers model's name on the Hub, or its folder's name without those above it."""
    place = str(getattr(module, "name_or_path", "") or "")
    if os.path.isdir(place):  # noqa: PTH112
        place = Path(place).resolve().name
    elif not re.fullmatch(r"\w[\w.-]*/[\w.-]+", place):
        place = PureWindowsPath(place).name  # Which reads both kinds of separator.
    return place or type(module).__name__


def described(module: Any) -> dict[str, Any]:
    """The fields of a `Source` that a transformers classifier's configuration gives."""
    return {
        "name": name_of(module),
        "labels": configured_labels(module.config.to_dict()),
        "head": configured_head(module.config.to_dict()),
        "outputs": "logits",
        "is_regressor": module.config.problem_type == "regression",
    }
