"""How this process was started: as a worker of rankcoord's, by another launcher, or by hand."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ._environ import LOCAL_RANKS, whole_number
from ._error import Error


class Place(NamedTuple):
    """A process's place in a world that rankcoord did not plan."""

    rank: int
    world_size: int


def has_job(environ: Mapping[str, str]) -> bool:
    """Tells whether to ask an agent who this process is.

    The environment alone decides. If it depended on whether an agent answers,
    each worker that started before its agent would train alone.
    """
    if environ.get("COORD_JOB"):
        return True
    if environ.get("RANK") and environ.get("WORLD_SIZE"):
        return False
    given = [name for name in LOCAL_RANKS if environ.get(name)]
    if given == ["SLURM_LOCALID"] and not environ.get("COORD_AGENT"):
        # Slurm also gives one to a batch script and to an interactive shell.
        return (whole_number(environ, "SLURM_STEP_NUM_TASKS") or 1) > 1
    return bool(given)


def place(environ: Mapping[str, str]) -> Place:
    """Reads RANK and WORLD_SIZE. With neither, the process is a world of one."""
    rank, size = whole_number(environ, "RANK"), whole_number(environ, "WORLD_SIZE")
    if not rank and size in (None, 1):
        return Place(0, 1)
    if rank is None or size is None or rank >= size:
        raise Error(
            f"RANK is {environ.get('RANK')!r} and WORLD_SIZE {environ.get('WORLD_SIZE')!r}: "
            "set both, with RANK the smaller, or neither to run alone"
        )
    return Place(rank, size)
