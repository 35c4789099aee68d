"""Sets PyTorch up: device, threads, process group, and the job's groups or its DeviceMesh.

PyTorch is imported only once the environment is applied, as it reads some of it on import.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING

from . import _launch, _live, _mesh, _torch_device, _torch_world
from ._assignment import Assignment, fetch
from ._layout import DEFAULT_AXIS, Groups, Layout

if TYPE_CHECKING:
    import torch

__all__ = ["device", "device_mesh", "init"]


def init(
    assignment: Assignment | None = None,
    *,
    kinds: Iterable[str] | None = None,
    timeout: timedelta | None = None,
) -> dict[str, torch.distributed.ProcessGroup]:
    """Starts PyTorch's process group unless there is one, and creates this rank's groups.

    Every rank must call it, with the same kinds. A process that rankcoord did
    not start goes by RANK and WORLD_SIZE, or else is a world of one, and has
    only the default group.

    It applies the assignment, and sets the device and the threads; your own
    OMP_NUM_THREADS wins. A process group that exists keeps its backend and its
    threads, and its ranks must be the job's. One on gloo alone means the CPU.

    Use the groups in the same order on all ranks, such as the dictionary's.
    You can call new_group afterwards. With use_local_synchronization=True,
    PyTorch hangs unless all members hold equally many groups. This function
    leaves the numbers equal, but a group of yours that leaves ranks out does not.

    Args:
        assignment: By default, what rankcoord.fetch() gives.
        kinds: The kinds of group to create, such as ["tp", "dp"]. By default, all.
        timeout: For the rendezvous and every group's collectives. By default, PyTorch's.

    Returns:
        The groups by kind, always with "default_group". A kind that leaves
        this rank out, as "embd" does a middle stage, is absent.

    Raises:
        Error: There is no assignment, the job lacks one of the kinds, or this
            PyTorch cannot use the assigned device.
    """
    assignment = assignment or _own_assignment()
    layout = Layout(assignment)
    order = layout.creation_order(kinds)
    own = layout.members(assignment.rank) if assignment else {}
    target = _torch_world.join(assignment, timeout)

    import torch.distributed as dist

    created = _torch_world.new_groups([(kind, own.get(kind)) for kind in order], target, timeout)
    groups: Groups[torch.distributed.ProcessGroup] = Groups(layout, order)
    groups[_live.DEFAULT_GROUP] = dist.group.WORLD
    groups.update((kind, group) for kind, group in zip(order, created) if kind in own)
    return groups


def device_mesh(
    *axes: str, assignment: Assignment | None = None, timeout: timedelta | None = None
) -> torch.distributed.device_mesh.DeviceMesh:
    """Takes the place of init_device_mesh, with the sizes and ranks of the job's layout.

    Every rank must call it, with the same axes. It starts the process group as
    init does. Without a layout, all ranks are on the one axis "dp". Megatron's
    layout has a dense mesh of pp, dp, cp and tp, which also names dp_cp, and an
    expert mesh of pp, edp, ep and etp.

    Each call creates groups, so call it once for a mesh and slice the result.

    Args:
        *axes: The dimensions, in the order wanted: axes or named groups of one
            of the job's meshes. By default, the axes of the first, slowest first.
        assignment: By default, what rankcoord.fetch() gives.
        timeout: For the rendezvous and every group's collectives. By default, PyTorch's.

    Returns:
        The part of the mesh that holds this rank.

    Raises:
        Error: None of the job's meshes has all of the axes, or as for init.
    """
    assignment = assignment or _own_assignment()
    layout = Layout(assignment)
    mesh = layout.mesh_with(axes)
    dims = _mesh.dimensions(mesh, axes) if mesh else {}
    target = _torch_world.join(assignment, timeout)

    import torch
    import torch.distributed as dist
    from torch.distributed.device_mesh import DeviceMesh

    if not mesh:
        return DeviceMesh.from_group(dist.group.WORLD, target.type, mesh_dim_names=(DEFAULT_AXIS,))

    # The whole mesh is made and then sliced, so that PyTorch knows the other
    # ranks' places too. On the CPU, since models are often built on "meta".
    with torch.device("cpu"):
        order = [list(mesh.axes).index(axis) for dim in dims.values() for axis in dim]
        ranks = torch.arange(dist.get_world_size()).view(*mesh.axes.values()).permute(order)
        ranks = ranks.reshape([mesh.size(name) for name in dims])
        here = (ranks == dist.get_rank()).nonzero()[0].tolist()
        members = [
            (layout.kind_along(mesh, name), ranks[(*here[:i], ..., *here[i + 1 :])].tolist())
            for i, name in enumerate(dims)
        ]
        groups = _torch_world.new_groups(members, target, timeout)
        whole = DeviceMesh.from_group(groups, target.type, ranks, mesh_dim_names=tuple(dims))
        return whole[axes] if axes else whole


def device(assignment: Assignment | None = None) -> torch.device:
    """Returns this rank's device as PyTorch names it. Call it after init or apply.

    Ascend needs torch_npu, Cambricon torch_mlu and DirectML torch_directml.
    With no assignment it is LOCAL_RANK's GPU, or else the CPU.

    Raises:
        Error: This PyTorch cannot use that kind of device, or does not see this one.
    """
    assignment = assignment or _own_assignment()
    return _torch_device.find(assignment.device if assignment else None)


def _own_assignment() -> Assignment | None:
    # Unless a job is named, a process group that exists already says who this process is.
    scripts_own = not os.environ.get("COORD_JOB") and _live.torch_rank() is not None
    return fetch() if _launch.has_job(os.environ) and not scripts_own else None
