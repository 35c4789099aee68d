"""One rank's view of a plan, and how a worker gets it."""

from __future__ import annotations

import dataclasses
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypedDict
from urllib.parse import quote

from . import _environ, _mesh
from ._agent import DEFAULT_ADDRESS, Agent, NotYetError, retry
from ._error import Error

_log = logging.getLogger("rankcoord")


class Group(TypedDict):
    """One communicator as a member sees it: global_ranks[group_rank] is that member."""

    group_name: str
    group_rank: int
    global_ranks: list[int]


@dataclass(frozen=True)
class Device:
    """A device as its worker sees it. What the vendor does not tell is empty."""

    kind: str
    index: int = 0
    """The device's number on the machine."""
    ordinal: int = 0
    """The device's place in the visible list: the number to give a framework."""
    vendor: str = ""
    uuid: str = ""
    name: str = ""
    memory_total_mib: int = 0
    cpus: str = ""
    """The nearest cores, as in "0-23,48-71"."""
    interface: str = ""
    rdma: str = ""
    luid: str = ""
    mig: bool = False
    tf32: bool = False
    simulated: bool = False


@dataclass(frozen=True)
class Assignment:
    """One rank's view of a plan, as fetch returns it."""

    agent: str
    """The address at which this process reached the agent."""
    job: str
    uid: str
    generation: int
    rank: int
    world_size: int
    local_rank: int
    local_world_size: int
    node: str
    node_rank: int
    nodes: int
    master_addr: str
    master_port: int
    backend: str
    device: Device
    secondary_device: Device
    """The rank's second device, else its first."""
    devices: tuple[Device, ...]
    """All of the rank's devices."""
    threads: int
    interop_threads: int
    coordinates: Mapping[str, int] = field(default_factory=dict)
    meshes: tuple[_mesh.Mesh, ...] = ()
    """The layout's axes, with their order and sizes."""
    # A job's env may hold credentials, and assignments get logged.
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    env_defaults: Mapping[str, str] = field(default_factory=dict, repr=False)

    def apply(self) -> None:
        """Sets os.environ: env always, env_defaults where unset.

        Call it before anything starts a device runtime, which reads its mask
        once. A process that already has this generation's environment keeps
        its device mask, which `coordctl env` may have rewritten for a
        container. Otherwise inherited masks that would apply on top of the
        new one are removed. Nothing is rewritten here, so in a container start
        under `coordctl env --`, or give the job `device_ids: uuid`.

        Raises:
            Error: The process has another generation's environment.
        """
        _environ.apply(os.environ, self)
        # The agent's name for itself may mean nothing inside a container.
        os.environ["COORD_AGENT"] = self.agent

    def groups(self, *, timeout: float = 60) -> dict[str, Group]:
        """Fetches this rank's groups by communicator name, in creation order.

        Raises:
            Error: The generation is over, or timeout seconds have passed.
        """
        return groups_of(self, self.rank, timeout)

    def report_exit(self, status: int, *, timeout: float = 60) -> None:
        """Reports this worker's end. Any status but 0 ends the generation.

        `coordctl run` and `coordctl env -- COMMAND` do this for their workers.

        Raises:
            Error: The agent refused, or timeout seconds have passed.
        """
        _ask(self, "POST", "exit", {"rank": self.rank, "status": status}, timeout)


def fetch(
    job: str | None = None,
    *,
    local_rank: int | None = None,
    worker_id: str | None = None,
    agent: str | None = None,
    timeout: float = 600,
) -> Assignment:
    """Asks the node's agent for this worker's assignment, waiting until there is one.

    It logs each new reason for waiting to the "rankcoord" logger, and uses no
    proxy. It sends the token in COORD_TOKEN, and for HTTPS trusts the CA file
    that COORD_CACERT names.

    Args:
        job: By default COORD_JOB, else the only job that the agent holds.
        local_rank: By default the first of COORD_LOCAL_RANK, LOCAL_RANK,
            OMPI_COMM_WORLD_LOCAL_RANK and SLURM_LOCALID.
        worker_id: In place of a local rank, a name that always gets the same free one.
        agent: A URL, HOST[:PORT] or a socket's path. By default COORD_AGENT,
            else 127.0.0.1:7480. A HOST beyond loopback is asked over HTTPS,
            and a path must have a "/" in it.
        timeout: Seconds to wait for the agent to start and the job to form.
            With 0 it asks once.

    Raises:
        Error: The agent refused, the time ran out, or this process has the
            environment of another generation than the current one.
    """
    server = Agent.at(agent or os.environ.get("COORD_AGENT") or DEFAULT_ADDRESS)
    method, route, query = _worker_route(local_rank, worker_id)

    def attempt(left: float) -> Assignment:
        name = job or os.environ.get("COORD_JOB") or _only_job(server)
        origin = _environ.Origin.of(os.environ, name)
        uid = {"uid": origin.uid} if origin.uid else {}
        try:
            body = server.request(method, _path(name, route), {**query, **uid}, wait=left)
        except Error as err:
            if err.code == "not_found" and not uid:  # a worker may start before its job exists
                raise NotYetError(str(err), err.code) from err
            raise
        assignment = _decode(server, body)
        origin.check(assignment)
        for warning in body.get("warnings") or ():
            _log.warning("rankcoord: %s", warning)
        return assignment

    return retry(attempt, timeout)


def groups_of(assignment: Assignment, rank: int, timeout: float) -> dict[str, Group]:
    """Fetches any rank's map in the generation of assignment."""
    return _ask(assignment, "GET", "groups", {"rank": rank}, timeout)


def _ask(
    assignment: Assignment, method: str, route: str, query: Mapping[str, int], timeout: float
) -> dict[str, Any]:
    server, path = Agent.at(assignment.agent), _path(assignment.job, route)
    bound = {"uid": assignment.uid, "generation": assignment.generation, **query}
    return retry(lambda _: server.request(method, path, bound), timeout)


def _path(job: str, route: str) -> str:
    return f"/v1/jobs/{quote(job, safe='')}/{route}"


def _worker_route(local_rank: int | None, worker_id: str | None) -> tuple[str, str, dict[str, int]]:
    if worker_id is None:
        rank = _environ.local_rank(os.environ) if local_rank is None else local_rank
        return "GET", "assignment", {"local_rank": rank}
    if local_rank is not None:
        raise Error("pass local_rank or worker_id, not both")
    if not worker_id:
        raise Error("worker_id is empty: pass a name that is unique on this node")
    return "PUT", f"workers/{quote(worker_id, safe='')}", {}


def _only_job(server: Agent) -> str:
    jobs = server.request("GET", "/v1/jobs", {}).get("jobs") or ()
    names: list[str] = [job["name"] for job in jobs]
    if not names:
        raise NotYetError(f"the agent at {server.address} holds no job", "waiting")
    if len(names) > 1:
        raise Error(
            f"the agent at {server.address} holds {len(names)} jobs ({', '.join(names)}): "
            "name one, or set COORD_JOB"
        )
    return names[0]


def _decode(server: Agent, body: Mapping[str, Any]) -> Assignment:
    try:
        fields = _known(Assignment, body)
        fields["agent"] = server.address
        for name in ("device", "secondary_device"):
            fields[name] = Device(**_known(Device, body[name]))
        listed = body.get("devices") or [body["device"]]
        fields["devices"] = tuple(Device(**_known(Device, device)) for device in listed)
        fields["meshes"] = tuple(map(_mesh.decode, fields.get("meshes", ())))
        return Assignment(**fields)
    except (AttributeError, KeyError, TypeError, ValueError) as err:
        raise Error(
            f"the answer from {server.address} is not an assignment: {err!r}", "unavailable"
        ) from err


def _known(cls: type[Assignment | Device], body: Mapping[str, Any]) -> dict[str, Any]:
    """Picks the fields of cls, so that a newer agent may send more."""
    return {f.name: body[f.name] for f in dataclasses.fields(cls) if body.get(f.name) is not None}
