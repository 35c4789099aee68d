"""Which groups and axes a worker's job has, and what to say about those that it lacks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeVar

from ._assignment import Assignment, groups_of
from ._error import Error
from ._live import DEFAULT_GROUP
from ._mesh import Mesh

DEFAULT_AXIS = "dp"
"""The one axis of a job that has no layout."""

_GROUPS_TIMEOUT = 60  # seconds; enough for an agent to restart

_T = TypeVar("_T")


class MissingGroupError(Error, KeyError):
    """A kind of group or an axis that this worker does not have."""

    __str__ = Error.__str__  # KeyError's would put quotes around the message


class Layout:
    """The layout of an assignment's job. With no assignment there is only the default group."""

    def __init__(self, assignment: Assignment | None) -> None:
        self._assignment = assignment
        self._meshes = assignment.meshes if assignment else ()
        # No kind leaves rank 0 out.
        self.kinds = list(self.members(0)) or [DEFAULT_GROUP]

    def members(self, rank: int) -> dict[str, list[int]]:
        """Returns the members of a rank's groups by kind, in creation order."""
        if not self._assignment:
            return {}
        groups = groups_of(self._assignment, rank, _GROUPS_TIMEOUT).values()
        return {group["group_name"]: group["global_ranks"] for group in groups}

    def creation_order(self, kinds: Iterable[str] | None) -> list[str]:
        """Returns the kinds to create: the same list on every rank, whichever it is in."""
        wanted = self.kinds if kinds is None else [kinds] if isinstance(kinds, str) else list(kinds)
        for kind in wanted:
            if kind not in self.kinds:
                raise self.lacks_kind(kind)
        return [kind for kind in self.kinds if kind in wanted and kind != DEFAULT_GROUP]

    def mesh_with(self, names: Sequence[str]) -> Mesh | None:
        """Returns the first mesh that has all of names, or None for the default axis alone."""
        if not self._meshes and list(names) in ([], [DEFAULT_AXIS]):
            return None
        for mesh in self._meshes:
            if all(name in mesh.names for name in names):
                return mesh
        has = "; and another with ".join(", ".join(mesh.names) for mesh in self._meshes)
        wanted = f"mesh with {', '.join(map(repr, names))}"
        raise self._lacks(wanted, f"one with {has or DEFAULT_AXIS}", names)

    def kind_along(self, mesh: Mesh, name: str) -> str:
        """Returns the kind of the groups along a dimension. Megatron's differ from two axes."""
        aliases = (kind for kind, axes in mesh.groups.items() if list(axes) == [name])
        return name if name in self.kinds else next(aliases, name)

    def lacks_kind(self, kind: str) -> MissingGroupError:
        """Returns the error for a kind that the job does not have."""
        return self._lacks(f"groups of kind {kind!r}", ", ".join(self.kinds), [kind])

    def _lacks(self, wanted: str, has: str, names: Sequence[str]) -> MissingGroupError:
        sizes = (f"{name}=N" for name in dict.fromkeys(names) if name != DEFAULT_AXIS)
        flag = f"`coordctl run --mesh {','.join([f'{DEFAULT_AXIS}=-1', *sizes])}`"
        megatron = "or --parallel for Megatron's groups"
        if not self._assignment:
            return MissingGroupError(
                f"this process has no {wanted}, because rankcoord did not start it: "
                f"start it with {flag} ({megatron})"
            )
        return MissingGroupError(
            f"job {self._assignment.job} has no {wanted}: it has {has}. "
            f"Ask for that with {flag} ({megatron}), or with `meshes` or `parallel` in the job file"
        )


class Groups(dict[str, _T]):
    """A rank's groups by kind, which explains a kind that it does not hold."""

    def __init__(self, layout: Layout, created: Sequence[str]) -> None:
        super().__init__()
        self._layout, self._created = layout, created

    def __missing__(self, kind: str) -> _T:
        if kind in self._created:
            raise MissingGroupError(f"this rank is in no group of kind {kind!r}: use get()")
        if kind in self._layout.kinds:
            raise MissingGroupError(f"groups of kind {kind!r} were not created: add it to `kinds`")
        raise self._layout.lacks_kind(kind)
