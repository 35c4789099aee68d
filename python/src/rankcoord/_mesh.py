"""Named axes over a job's ranks."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ._error import Error


@dataclass(frozen=True)
class Mesh:
    """One of a layout's meshes, at the size of one generation."""

    axes: Mapping[str, int]
    """The axes' sizes, slowest first."""
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The kinds of group that are named sets of axes."""

    @property
    def names(self) -> list[str]:
        """The axes, and then the named sets."""
        return [*self.axes, *self.groups]

    def size(self, name: str) -> int:
        """Returns the number of ranks along an axis or a named set."""
        return math.prod(self.axes[axis] for axis in _axes_of(self, name))


def decode(body: Mapping[str, Any]) -> Mesh:
    """Reads a mesh as the API writes it, with axes such as "tp=4"."""
    pairs = (axis.split("=") for axis in body["axes"])
    return Mesh({name: int(size) for name, size in pairs}, body.get("groups", {}))


def dimensions(mesh: Mesh, names: Sequence[str]) -> dict[str, Sequence[str]]:
    """Divides all of mesh's axes among dimensions, which include names in that order.

    Where it can, it leaves the axes in the mesh's order: PyTorch combines two
    DeviceMeshes, as FSDP2 does with tensor parallelism's, only if their ranks
    are in one order.
    """
    asked = {name: _axes_of(mesh, name) for name in names}
    taken = [axis for name in names for axis in asked[name]]
    for axis in taken:
        if taken.count(axis) > 1:
            raise Error(f"axis {axis} is twice in {', '.join(names)}: a mesh has each axis once")
    whole = {**{axis: [axis] for axis in mesh.axes if axis not in taken}, **asked}
    natural = sorted(whole, key=lambda name: list(mesh.axes).index(whole[name][0]))
    if [name for name in natural if name in asked] != list(names):
        return whole
    return {name: whole[name] for name in natural}


def _axes_of(mesh: Mesh, name: str) -> Sequence[str]:
    return mesh.groups.get(name, [name])
