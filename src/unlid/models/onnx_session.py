"""Opening an ONNX file with ONNX Runtime."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from unlid.errors import InputError, wrap_errors

if TYPE_CHECKING:
    import torch

CUDA = "CUDAExecutionProvider"


def open_session(path: Path, device: "torch.device | None") -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise InputError("ONNX files need ONNX Runtime. Run `pip install onnxruntime`.") from error
    onnxruntime.disable_telemetry_events()
    providers: list[Any] = ["CPUExecutionProvider"]
    if (device is None or device.type == "cuda") and CUDA in onnxruntime.get_available_providers():
        providers.insert(0, (CUDA, {"device_id": device.index if device else 0, "use_tf32": 0}))
    elif device and device.type != "cpu":
        raise InputError(f"This ONNX Runtime cannot use {device}. Leave `device` out.")
    with wrap_errors(f"Cannot load {path}", "Export the model again."):
        return onnxruntime.InferenceSession(path, providers=providers)
