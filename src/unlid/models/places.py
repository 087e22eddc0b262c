"""Where a named model lies: in a folder of the user's, or in the Hub's cache."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from unlid.errors import InputError
from unlid.models import hub
from unlid.models.model_files import is_model_file
from unlid.models.weights import weight_files


@dataclass(frozen=True)
class Place:
    """A folder with a model's configuration. `revision` is its commit, if it is from the Hub."""

    folder: Path
    name: str
    revision: str | None = None

    @classmethod
    def of(cls, name: str) -> "Place":
        folder = Path(name).expanduser()
        if name and os.path.isdir(folder):  # noqa: PTH112 (a name may be too long for pathlib)
            return cls(folder, folder.resolve().name)
        name = published_name(name)
        folder = hub.fetch_config(name)
        return cls(folder, name, folder.name)

    def fetch(self, beside: Sequence[str], *, weights: bool = True) -> None:
        """Downloads what is not yet here: the weights, and one of the files `beside` them."""
        if self.revision and weights:
            hub.fetch_weights(self.name, self.folder)
        if self.revision and beside:
            hub.fetch_beside(self.name, self.folder, beside)


def published_name(name: str) -> str:
    """Refuses a name that was meant as a path."""
    path = Path(name).expanduser()
    suffix = path.suffix.lower()
    if suffix == ".py":
        raise InputError(f"Say which function of {name} gives the model: {name}:function.")
    if suffix in (".h5", ".keras") or os.path.isfile(path):  # noqa: PTH113
        raise InputError(
            f"{name} does not describe a model. Give the folder that holds its config.json, or "
            "write a function that builds and loads it, and give that as file.py:function."
        )
    if suffix == ".onnx" or is_model_file(path) or path.is_absolute() or name.startswith("."):
        raise InputError(f"{name} does not exist. {hub.MODEL_FORMS}")
    return name.removeprefix("hf-hub:").removeprefix("hf_hub:")


def is_adapter(folder: Path) -> bool:
    return (folder / hub.ADAPTER_CONFIG).is_file()


def base_of(folder: Path) -> str:
    """The name or folder of the model that an adapter was trained on; "" if it names none."""
    with suppress(OSError, ValueError, LookupError, TypeError):  # Loading says what is wrong.
        if (folder / "config.json").is_file() and weight_files(folder):
            return str(folder)
        named = json.loads((folder / hub.ADAPTER_CONFIG).read_bytes())["base_model_name_or_path"]
        places = [Path(named), folder / named, folder.parent / named] if named else []
        return str(next((place for place in places if place.is_dir()), named or ""))
    return ""
