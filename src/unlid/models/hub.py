"""Model folders from the Hugging Face Hub: configuration and safetensors weights, nothing else."""

from pathlib import Path

from huggingface_hub import errors, snapshot_download, try_to_load_from_cache

from unlid.errors import InputError

MODEL_FORMS = (
    "Give a Hugging Face name (timm/resnet50.a1_in1k), a torchvision name (resnet50), "
    "a local folder, an ONNX file, or file.py:function."
)


def fetch(name: str, needed: str, patterns: list[str]) -> Path:
    """The model's folder. One that already holds `needed` is used without asking the network."""
    try:
        cached = try_to_load_from_cache(name, needed)
        if isinstance(cached, str):
            return Path(cached).parent
        return Path(str(snapshot_download(name, allow_patterns=patterns)))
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
