"""What a worker's environment says about it, and how an assignment changes that."""

from __future__ import annotations

from collections.abc import Container, Mapping, MutableMapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ._error import Error

if TYPE_CHECKING:
    from ._assignment import Assignment

# Under --virtual-local-rank, LOCAL_RANK is 0 in every worker.
# Open MPI comes before Slurm: under mpirun in an allocation, every rank
# inherits the SLURM_LOCALID of its node's daemon.
LOCAL_RANKS = ("COORD_LOCAL_RANK", "LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID")

# The variables that each vendor's runtime reads. It may apply one on top of another.
_LAYERS = {
    "nvidia": {"CUDA_VISIBLE_DEVICES"},
    "amd": {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"},
    "ascend": {"ASCEND_RT_VISIBLE_DEVICES"},
    "kunlunxin": {"XPU_VISIBLE_DEVICES"},
    "cambricon": {"CN_VISIBLE_DEVICES", "MLU_VISIBLE_DEVICES"},
}


def whole_number(environ: Mapping[str, str], name: str) -> int | None:
    """Reads a variable that counts from 0, or None if it is unset or empty."""
    text = environ.get(name, "").strip()
    if not text:
        return None
    if not text.isdecimal():
        raise Error(f"{name} is {text!r}, not a whole number")
    return int(text)


def local_rank(environ: Mapping[str, str]) -> int:
    """Reads the local rank that a launcher gave this process."""
    for name in LOCAL_RANKS:
        rank = whole_number(environ, name)
        if rank is not None:
            return rank
    # Assuming 0 would give every worker on the node the same rank and device.
    raise Error("this worker has no local rank: set LOCAL_RANK, or pass local_rank or worker_id")


@dataclass(frozen=True)
class Origin:
    """The job and generation whose environment a process has. Any part may be unknown."""

    uid: str | None = None
    generation: int | None = None

    @classmethod
    def of(cls, environ: Mapping[str, str], job: str) -> Origin:
        """Reads the origin, which binds only requests about the job that it names."""
        if environ.get("COORD_JOB") != job:
            return cls()
        return cls(environ.get("COORD_JOB_UID") or None, whole_number(environ, "COORD_GENERATION"))

    def check(self, assignment: Assignment) -> None:
        """Refuses an assignment that would mix two jobs or generations in one process."""
        if self.uid not in (None, assignment.uid):
            raise Error(
                f"this process belongs to an earlier job named {assignment.job} "
                f"(uid {self.uid}, now {assignment.uid}): start the worker again",
                "gone",
            )
        if self.generation not in (None, assignment.generation):
            raise Error(
                f"this process belongs to generation {self.generation} of job {assignment.job}, "
                f"not to generation {assignment.generation}: start the worker again",
                "conflict",
            )


def apply(environ: MutableMapping[str, str], assignment: Assignment) -> None:
    """Gives environ the variables of assignment, or raises and leaves it alone."""
    origin = Origin.of(environ, assignment.job)
    origin.check(assignment)
    masks = _LAYERS.get(assignment.device.vendor, set())
    env = assignment.env

    # Whoever gave this process its generation's environment may have
    # translated it for a container, which the agent cannot see into.
    started = origin.generation is not None
    if started and environ.get("RANK") == str(assignment.rank):
        env = _without(env, environ)
    if started and masks & environ.keys():
        env = _without(env, masks)
    if masks & env.keys():
        for name in masks:
            environ.pop(name, None)

    environ.update({**_without(assignment.env_defaults, environ), **env})


def _without(variables: Mapping[str, str], names: Container[str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name not in names}
