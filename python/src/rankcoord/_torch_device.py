"""Finding an assigned device in PyTorch, which is imported only when needed."""

from __future__ import annotations

import importlib
import os
from types import ModuleType
from typing import TYPE_CHECKING

from ._assignment import Device
from ._environ import whole_number
from ._error import Error

if TYPE_CHECKING:
    import torch

# The kinds that PyTorch knows under the same name once a plug-in is imported.
_PLUGINS = {"npu": "torch_npu", "mlu": "torch_mlu"}


def unassigned() -> bool:
    """Tells whether `coordctl run --device none` has left the choice of a device to the worker."""
    return bool(os.environ.get("COORD_NO_DEVICE"))


def select(device: Device | None) -> torch.device:
    """Makes what find gives the current device, and returns it."""
    import torch

    target = find(device)
    if target.type != "cpu" and not (device and device.kind == "directml"):
        getattr(torch, target.type).set_device(target)
    return target


def find(device: Device | None) -> torch.device:
    """Returns PyTorch's name for device, and refuses to let another stand in for it.

    Where none is assigned it follows torchrun's convention: LOCAL_RANK's GPU, else the CPU.
    """
    import torch

    if device is None or unassigned():
        gpus, local_rank = torch.cuda.device_count(), whole_number(os.environ, "LOCAL_RANK")
        if not gpus:
            return torch.device("cpu")
        # A scheduler may show each process only its own GPU.
        ordinal = torch.cuda.current_device() if local_rank is None else local_rank % gpus
        return torch.device("cuda", ordinal)
    if device.kind == "cpu":
        return torch.device("cpu")
    if device.simulated:
        raise _refusal(device, "it is simulated: ask for `device: cpu` in the job")
    if device.kind == "directml":
        return _directml(device)
    if device.kind == "gpu":
        _check_build(device)
        _check_visible(device, torch.cuda.device_count())
        _check_identity(device)
        return torch.device("cuda", device.ordinal)
    if device.kind in _PLUGINS:
        _plugin(device, _PLUGINS[device.kind])
        _check_visible(device, getattr(torch, device.kind).device_count())
        return torch.device(device.kind, device.ordinal)
    # That includes xpu, which is Kunlunxin's here and Intel's in PyTorch.
    raise _refusal(
        device,
        f"PyTorch has no device type for {device.vendor or device.kind}: "
        "call apply() on the assignment and set the device as its vendor says",
    )


def _check_build(device: Device) -> None:
    import torch

    have = "ROCm" if torch.version.hip else "CUDA" if torch.version.cuda else "the CPU"
    need = "ROCm" if device.vendor == "amd" else "CUDA"
    if have != need:
        raise _refusal(
            device,
            f"this PyTorch is built for {have}: "
            f"install a {need} build, or ask for `device: cpu` in the job",
        )


def _check_visible(device: Device, count: int) -> None:
    if device.ordinal >= count:
        raise _refusal(
            device,
            f"it should be number {device.ordinal} of the visible devices, and PyTorch sees "
            f"{count}: check the driver, and in a container start under `coordctl env --`",
        )


def _check_identity(device: Device) -> None:
    """Catches a mask that came too late, or whose indices mean other GPUs in this container."""
    import torch

    if device.vendor != "nvidia" or device.mig or not device.uuid:
        return
    uuid = getattr(torch.cuda.get_device_properties(device.ordinal), "uuid", None)
    found = f"GPU-{str(uuid).removeprefix('GPU-')}"
    if uuid is not None and found.lower() != device.uuid.lower():
        raise _refusal(
            device,
            f"cuda:{device.ordinal} is {found}, not {device.uuid}: call init() before anything "
            "uses CUDA, and in a container start under `coordctl env --`",
        )


def _directml(device: Device) -> torch.device:
    """Finds an adapter by name, because frameworks order them differently."""
    directml = _plugin(device, "torch_directml")
    names = [directml.device_name(i).rstrip("\0") for i in range(directml.device_count())]
    matches = [i for i, name in enumerate(names) if name == device.name]
    if len(matches) == 1:
        return directml.device(matches[0])
    if device.index in matches:
        return directml.device(device.index)
    raise _refusal(device, f"torch_directml's adapters do not single it out: {names}")


def _plugin(device: Device, name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as err:
        raise _refusal(device, f"{err}: install {name}") from err


def _refusal(device: Device, reason: str) -> Error:
    return Error(f"cannot use {device.kind}:{device.index} ({device.name}): {reason}")
