"""Joins a job's JAX processes. JAX is imported only once the environment is applied."""

from __future__ import annotations

import os

from . import _launch
from ._assignment import Assignment, fetch
from ._environ import local_rank, whole_number
from ._error import Error

__all__ = ["initialize"]


def initialize(**options: object) -> None:
    """Takes the place of jax.distributed.initialize. Call it before any computation.

    A process that rankcoord did not start goes by RANK and WORLD_SIZE. With
    neither it is a world of one, and there is nothing to join.

    Args:
        **options: More arguments for jax.distributed.initialize, which win over the job's.

    Raises:
        Error: There is no assignment, or no port for JAX's coordinator.
    """
    assignment = fetch() if _launch.has_job(os.environ) else None
    if assignment:
        assignment.apply()
    rank, size = _launch.place(os.environ)
    address = options.get("coordinator_address") or os.environ.get("JAX_COORDINATOR_ADDRESS")
    if size == 1 and not address:
        return
    known = {
        "coordinator_address": address or _master_address(),
        "process_id": rank,
        "num_processes": size,
        "local_device_ids": _device_ids(assignment),
        # JAX would otherwise take Slurm's or Open MPI's tasks for the workers.
        "cluster_detection_method": "deactivate",
    }

    import jax

    jax.distributed.initialize(**{**known, **options})


def _device_ids(assignment: Assignment | None) -> list[int] | None:
    """Returns this process's share of the visible devices, or None to leave that to JAX."""
    if "JAX_LOCAL_DEVICE_IDS" in os.environ:
        return None
    if assignment:
        return [device.ordinal for device in assignment.devices if device.kind != "cpu"] or None
    shared = (whole_number(os.environ, "LOCAL_WORLD_SIZE") or 1) > 1
    return [local_rank(os.environ)] if shared else None


def _master_address() -> str:
    host, port = os.environ.get("MASTER_ADDR"), os.environ.get("MASTER_PORT")
    # The variable says that the launcher itself serves PyTorch's store on that port.
    if not host or not port or os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True":
        raise Error(
            "JAX's coordinator has no port: start with `coordctl run --framework jax`, "
            "put `framework: jax` in the job file, or set JAX_COORDINATOR_ADDRESS"
        )
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
