"""Model folders from the Hugging Face Hub: configuration and weights, and never code."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from huggingface_hub import errors, snapshot_download, try_to_load_from_cache

from unlid.errors import InputError, wrap_errors
from unlid.models.weights import weight_files

MODEL_FORMS = (
    "Give a Hugging Face name (timm/resnet50.a1_in1k), a torchvision name (resnet50), "
    "a local folder, an ONNX file, or file.py:function."
)
ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_FILES = ("adapter_model.safetensors", "adapter_model.bin")
TOKENIZER_FILES = ("tokenizer.json", "vocab.txt", "vocab.json", "*.model")
PROCESSOR_FILES = ("preprocessor_config.json", "processor_config.json")

_CONFIGS = ["config.json", ADAPTER_CONFIG]
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.codes", "*.jinja"]
_WEIGHTS = [["model*.safetensors", "*.index.json"], ["pytorch_model*.bin"]]


def fetch_config(name: str) -> Path:
    """The model's folder, with its configuration. What is cached is used without the network."""
    with _explaining(name):
        for file in _CONFIGS:
            if isinstance(cached := try_to_load_from_cache(name, file), str):
                return Path(cached).parent
        return Path(str(snapshot_download(name, allow_patterns=_CONFIGS)))


def fetch_weights(name: str, folder: Path) -> None:
    """Adds them to that folder of the cache: safetensors if there are any."""
    is_adapter = (folder / ADAPTER_CONFIG).is_file()
    for patterns in [[file] for file in ADAPTER_FILES] if is_adapter else _WEIGHTS:
        with wrap_errors(f"Cannot load {name}", "Check that its files are whole."):
            if holds(folder, ADAPTER_FILES) if is_adapter else weight_files(folder):
                return
        _add(name, folder, [*patterns, *_SMALL_FILES])


def fetch_beside(name: str, folder: Path, wanted: Sequence[str]) -> None:
    """Adds the tokenizer or image processor, unless one of the `wanted` files is there."""
    if not holds(folder, wanted):
        with suppress(InputError):  # The user may give their own; if not, they are asked to.
            _add(name, folder, _SMALL_FILES)


def holds(folder: Path, patterns: Sequence[str]) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)


def _add(name: str, folder: Path, patterns: list[str]) -> None:
    with _explaining(name):  # A folder of the cache is named after its commit.
        snapshot_download(name, revision=folder.name, allow_patterns=patterns)


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    try:
        yield
    except errors.GatedRepoError as error:
        raise InputError(
            f"{name} is gated. Accept its terms on huggingface.co, then run `hf auth login`."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise InputError(
            f"There is no model called {name}. Check the spelling, and run `hf auth login` if it "
            f"is private. {MODEL_FORMS}"
        ) from error
    except OSError as error:
        raise InputError(
            f"{name} is not on this machine and could not be downloaded. Check the name and the "
            f"connection; or run `hf download {name} --local-dir FOLDER` on a connected machine, "
            "copy the folder here, and give it as the model."
        ) from error
