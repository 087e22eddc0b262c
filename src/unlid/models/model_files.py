"""Files that hold a whole model: skops, joblib, and what torch pickles, scripts or exports."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from unlid.errors import InputError, wrap_errors
from unlid.models import weights
from unlid.models.scripts import importing_from
from unlid.models.tensors import is_torch
from unlid.overrides import ignoring_warnings, shared_by_threads

_PICKLES = (".joblib", ".pkl", ".pickle", ".sav")
_TORCH = (".pt", ".pth", ".pt2", ".ts", ".torchscript", ".jit", ".ckpt", ".bin", ".tar")
_COMPRESSED = (".gz", ".bz2", ".xz", ".z", ".lzma")
_TORCH_IN_SKLEARN = "sklearn.externals.array_api_compat.torch"
_OLD_TORCH_START = b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19"  # Its pickled magic number.


def is_model_file(path: Path) -> bool:
    return _suffix(path) in (".skops", ".safetensors", *_PICKLES, *_TORCH)


def open_model_file(name: str, trusted: bool) -> Any:
    """The object in the file. One that can carry code is opened only if it is `trusted`."""
    path = Path(name).expanduser()
    fix = "Check that it is whole, and that the libraries and classes it uses can be imported."
    with wrap_errors(f"Cannot open {path.name}", fix):
        if _suffix(path) == ".skops":
            return _open_skops(path, trusted)
        with path.open("rb") as file:
            by_torch = file.read(16).startswith((b"PK\x03\x04", _OLD_TORCH_START))
        if by_torch or _suffix(path) not in _PICKLES:
            return _open_torch(path, trusted)
        if not trusted:
            raise weights.carries_code(path.name, "is a pickle")
        import joblib

        with importing_from(path.parent, Path()):
            return joblib.load(path)


def _suffix(path: Path) -> str:
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def _open_skops(path: Path, trusted: bool) -> Any:
    try:
        with _hiding_torch():
            from skops import io
    except ImportError as error:
        raise InputError("skops files need an extra: pip install 'unlid[skops]'") from error
    content = path.read_bytes()  # Once, so that what is checked is what is loaded.
    types = io.get_untrusted_types(data=content)
    if types and not trusted:
        what = f"holds a type that skops does not trust ({', '.join(types)})"
        raise weights.carries_code(path.name, what)
    with importing_from(*[path.parent, Path()] * bool(types)):
        return io.loads(content, trusted=types)


@shared_by_threads
@contextmanager
def _hiding_torch() -> Iterator[None]:
    """skops has scikit-learn walk all its packages. One of them imports torch, which takes seconds.

    There is no public way to leave it out, but the walk passes over what fails to import.
    """
    modules: dict[str, Any] = sys.modules
    if "torch" not in modules:
        modules[_TORCH_IN_SKLEARN] = None
    try:
        yield
    finally:
        if modules.get(_TORCH_IN_SKLEARN, True) is None:
            del modules[_TORCH_IN_SKLEARN]


def _open_torch(path: Path, trusted: bool) -> Any:
    import torch

    if kind := weights.archive_kind(path):
        if not trusted:
            raise weights.carries_code(path.name, f"is {kind}")
        with path.open("rb") as file, ignoring_warnings():
            if kind == "TorchScript":
                return torch.jit.load(file, map_location="cpu").eval()
            return torch.export.load(file)
    with importing_from(*[path.parent, Path()] * trusted):
        content = weights.read_file(path, trusted=trusted)
    entries = content if isinstance(content, Mapping) else {"": content}
    modules = {key: value for key, value in entries.items() if _is_a_model(key, value)}
    if not modules:
        raise InputError(
            f"{path.name} holds weights, but not the model that they belong to. Name that too, as "
            f"in: --model resnet18 --checkpoint {path.name}. It may be a name of torchvision, "
            "timm or Hugging Face, a folder, or file.py:function."
        )
    if not trusted:
        raise weights.carries_code(path.name, "is a whole pickled model")
    if len(modules) > 1:
        raise InputError(
            f"{path.name} holds several models ({', '.join(map(str, modules))}). "
            "Return the one that you use from file.py:function."
        )
    (module,) = modules.values()
    return module.float().eval() if is_torch(module, "Module") else module


def _is_a_model(key: object, value: Any) -> bool:
    if isinstance(value, weights.Unopened):
        return key == "" or (value.is_module and key not in ("loss", "criterion"))
    if is_torch(value, "Module"):
        return key == "" or any(True for _ in value.parameters())
    return key == "" and not is_torch(value, "Tensor") and not isinstance(value, list | tuple)
