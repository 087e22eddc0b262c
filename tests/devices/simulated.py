"""An accelerator with the rules of Apple's MPS, which computes on the CPU.

It has no float64, mixes with no CPU tensor but a scalar or an index, and gives NumPy nothing.
Importing this registers the device for good, so only a process of its own may import it.
"""

from collections import Counter

import torch
from torch.utils import _pytree, backend_registration

NAME = "simulated"
calls = Counter()  # Of each operator on the device.
refusals = []  # These stay here even where the caller catches the error and takes another way.

aten = torch.ops.aten
_TRANSFERS = {"copy_", "_to_copy"}
_INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}


def _refuse(kind, message):
    refusals.append(message)
    raise kind(message)


class DeviceTensor(torch.Tensor):
    """Says that it is on the device, and keeps its numbers in the CPU tensor `host`."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, host):
        if host.dtype in (torch.float64, torch.complex128):
            _refuse(TypeError, f"The device has no {host.dtype}.")
        tensor = cls._make_wrapper_subclass(
            cls, host.shape, host.stride(), host.storage_offset(), dtype=host.dtype, device=DEVICE
        )
        tensor.host = host
        return tensor

    def __repr__(self):
        return f"{self.host} on {NAME}"

    def numpy(self, *, force=False):
        if not force:
            _refuse(TypeError, "A tensor on the device needs .cpu() before .numpy().")
        return self.detach().cpu().numpy()

    def tolist(self):
        return self.host.tolist()

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        name, kwargs = operator.overloadpacket.__name__, dict(kwargs or {})
        calls[name] += 1
        _check_devices(name, args, kwargs)
        destination = kwargs.pop("device", None) or DEVICE
        host_args, host_kwargs = _pytree.tree_map_only(cls, lambda t: t.host, (args, kwargs))
        result = operator(*host_args, **host_kwargs)
        if name.endswith("_") and isinstance(result, torch.Tensor):  # In place.
            return args[0]
        if "out" in kwargs:
            return kwargs["out"]
        if destination.type == "cpu":
            return result
        return _pytree.tree_map_only(torch.Tensor, cls, result)


def _check_devices(name, args, kwargs):
    if name in _TRANSFERS:
        return
    if name in _INDEXING and isinstance(args[0], DeviceTensor):
        args = args[2:]
    for value in _pytree.tree_leaves((args, kwargs)):
        if isinstance(value, torch.Tensor) and not isinstance(value, DeviceTensor) and value.ndim:
            _refuse(RuntimeError, f"{name} got tensors on both the device and the CPU.")


def _factory(operator):
    def create(*args, **kwargs):
        return DeviceTensor(operator(*args, **kwargs | {"device": "cpu"}))

    return create


def _copy_from(source, destination, non_blocking=False):
    """`torch.tensor` fills its result without asking a subclass."""
    destination.host.copy_(source)
    return destination


def _lstm(inputs, state, weights, *options):
    """MPS has a kernel for the whole layer. Torch has none for the cells that it would use here."""
    calls["lstm"] += 1
    _check_devices("lstm", (inputs, state, weights), {})
    on_host = _pytree.tree_map(torch.Tensor.cpu, (inputs, state, weights))
    return tuple(tensor.to(DEVICE) for tensor in torch.lstm(*on_host, *options))


backend_registration._setup_privateuseone_for_python_backend(NAME)
DEVICE = torch.device(NAME, 0)
getattr(torch, NAME).get_amp_supported_dtype = lambda: [torch.float16, torch.bfloat16]

_kernels = torch.library.Library("aten", "IMPL")
for _operator in (
    aten.empty.memory_format,
    aten.empty_strided.default,
    aten.arange.default,
    aten.arange.start,
    aten.arange.start_step,
):
    _kernels.impl(_operator, _factory(_operator), "PrivateUse1")
_kernels.impl("_copy_from", _copy_from, "PrivateUse1")
_kernels.impl("lstm.input", _lstm, "AutogradPrivateUse1")
