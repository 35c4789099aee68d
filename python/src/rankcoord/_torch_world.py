"""PyTorch's default process group, and making groups within it."""

from __future__ import annotations

import contextlib
import importlib
import logging
import os
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

from . import _launch, _torch_device
from ._assignment import Assignment
from ._error import Error
from ._live import PLACEHOLDER

if TYPE_CHECKING:
    import torch

_log = logging.getLogger("rankcoord")


def join(assignment: Assignment | None, timeout: timedelta | None) -> torch.device:
    """Starts the default group unless there is one, and returns this rank's device."""
    if assignment:
        assignment.apply()

    import torch.distributed as dist

    if dist.is_initialized():
        return _adopt(assignment)
    if assignment and not _torch_device.unassigned():
        return _start_as_assigned(assignment, timeout)
    return _start_from_environment(timeout)


def new_groups(
    members: Sequence[tuple[str, list[int] | None]], device: torch.device, timeout: timedelta | None
) -> list[torch.distributed.ProcessGroup]:
    """Creates one group for each kind and its members, which are None if it leaves this rank out.

    A rank creates only its own groups. PyTorch names such a group after its
    members and the number of groups that the caller has, and members who
    disagree on the name hang. So a rank that is left out makes a group by
    itself, to keep count.
    """
    import torch.distributed as dist

    groups = [
        dist.new_group(
            ranks or [dist.get_rank()],
            timeout=timeout,
            use_local_synchronization=True,
            group_desc=kind if ranks else PLACEHOLDER,
            pg_options=_hccl_label(kind) if ranks and device.type == "npu" else None,
        )
        for kind, ranks in members
    ]
    # The store may live in rank 0, which must not run ahead and exit while others still need it.
    dist.barrier(device_ids=[device.index] if device.type == "cuda" else None)
    return groups


def _hccl_label(kind: str) -> object:
    """Returns options with the label that Ascend's profiler reads, as it ignores group_desc."""
    options = importlib.import_module("torch_npu")._C._distributed_c10d.ProcessGroupHCCL.Options()
    if hasattr(options, "hccl_config"):  # which older releases lack
        options.hccl_config = {"group_name": kind}
    return options


def _start_as_assigned(assignment: Assignment, timeout: timedelta | None) -> torch.device:
    import torch.distributed as dist

    device = _torch_device.select(assignment.device)
    _set_threads(assignment)
    _hint_tf32(assignment)
    # No device_id: with one, PyTorch splits each new group from the default
    # communicator, which involves every rank.
    dist.init_process_group(
        assignment.backend, rank=assignment.rank, world_size=assignment.world_size, timeout=timeout
    )
    return device


def _start_from_environment(timeout: timedelta | None) -> torch.device:
    import torch.distributed as dist

    rank, size = _launch.place(os.environ)
    device = _torch_device.select(None)
    dist.init_process_group(
        "nccl" if device.type == "cuda" and dist.is_nccl_available() else "gloo",
        store=dist.HashStore() if size == 1 else None,  # which needs no address and no port
        rank=rank,
        world_size=size,
        timeout=timeout,
    )
    return device


def _adopt(assignment: Assignment | None) -> torch.device:
    """Takes over a default group that the script or its framework has started."""
    import torch
    import torch.distributed as dist

    rank, size = dist.get_rank(), dist.get_world_size()
    if assignment and (rank, size) != (assignment.rank, assignment.world_size):
        raise Error(
            f"this process is rank {rank} of {size} in PyTorch's process group, but rank "
            f"{assignment.rank} of {assignment.world_size} in job {assignment.job}: "
            "let init_process_group() read RANK and WORLD_SIZE"
        )
    backend = dist.get_backend()
    if backend in ("gloo", "cpu:gloo"):  # the script has chosen the CPU
        device = torch.device("cpu")
    elif not assignment or (assignment.device.kind == "cpu" and "nccl" in backend):
        device = _torch_device.select(None)  # GPUs that nobody assigned, as under --device none
    else:
        device = _torch_device.select(assignment.device)
    _even_out_groups(device)
    return device


def _even_out_groups(device: torch.device) -> None:
    """Gives all ranks as many groups, which new_groups needs, whatever the script has made."""
    import torch
    import torch.distributed as dist

    held = len(dist.distributed_c10d._world.pg_names)
    most = torch.tensor(held, device=device)
    dist.all_reduce(most, dist.ReduceOp.MAX)
    for _ in range(int(most) - held):
        # With NCCL it might be split from the default communicator, and wait for the other ranks.
        dist.new_group(
            [dist.get_rank()],
            backend="gloo",
            use_local_synchronization=True,
            group_desc=PLACEHOLDER,
        )


def _set_threads(assignment: Assignment) -> None:
    import torch

    # By now the variable holds the user's choice, or else the assignment's.
    chosen = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    torch.set_num_threads(int(chosen) if chosen.isdecimal() and int(chosen) else assignment.threads)
    # PyTorch refuses if the script has set this itself, or has started the pool.
    with contextlib.suppress(RuntimeError):
        torch.set_num_interop_threads(assignment.interop_threads)


def _hint_tf32(assignment: Assignment) -> None:
    if assignment.rank == 0 and assignment.device.tf32 and not _precision_is_set():
        _log.warning(
            "rankcoord: %s has TF32 tensor cores, which PyTorch leaves off for matrix products: "
            'torch.set_float32_matmul_precision("high") trades some precision for speed',
            assignment.device.name,
        )


def _precision_is_set() -> bool:
    import torch

    if {"NVIDIA_TF32_OVERRIDE", "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE"} & os.environ.keys():
        return True
    # Only the newer setting, which the older calls write too, tells "highest" from unset.
    if getattr(torch.backends.cuda.matmul, "fp32_precision", "none") != "none":
        return True
    return bool(torch.get_float32_matmul_precision() != "highest")
