from __future__ import annotations

import os
import sys
from unittest import mock

import pytest

import rankcoord
from fake_agent import FakeAgent
from rankcoord import _launch


def environ(text: str) -> dict[str, str]:
    return dict(entry.split("=") for entry in text.split())


@pytest.mark.parametrize(
    ("variables", "has_job"),
    [
        ("", False),
        ("COORD_AGENT=a", False),
        ("RANK=1 WORLD_SIZE=2 LOCAL_RANK=1 COORD_AGENT=a", False),
        ("SLURM_LOCALID=0 SLURM_NTASKS=8", False),
        ("SLURM_LOCALID=0 SLURM_STEP_NUM_TASKS=1", False),
        ("SLURM_LOCALID=0 SLURM_STEP_NUM_TASKS=8", True),
        ("SLURM_LOCALID=0 COORD_AGENT=a", True),
        ("OMPI_COMM_WORLD_LOCAL_RANK=0 SLURM_LOCALID=0", True),
        ("LOCAL_RANK=0", True),
        ("RANK=1 WORLD_SIZE=2 COORD_JOB=llama", True),
    ],
)
def test_who_asks_an_agent(variables: str, has_job: bool) -> None:
    assert _launch.has_job(environ(variables)) == has_job


@pytest.mark.parametrize(
    "variables", ["RANK=1", "WORLD_SIZE=2", "RANK=2 WORLD_SIZE=2", "RANK=0 WORLD_SIZE=0"]
)
def test_half_a_place_is_not_a_world_of_one(variables: str) -> None:
    with pytest.raises(rankcoord.Error, match="set both"):
        _launch.place(environ(variables))


@pytest.fixture
def initialize(monkeypatch: pytest.MonkeyPatch) -> mock.Mock:
    jax = mock.Mock()
    monkeypatch.setitem(sys.modules, "jax", jax)
    return jax.distributed.initialize


def test_jax_gets_the_assignment(agent: FakeAgent, initialize: mock.Mock) -> None:
    env = environ("RANK=1 WORLD_SIZE=3 MASTER_ADDR=::1 MASTER_PORT=9")
    agent.overrides.update(env=env, device={"kind": "gpu", "index": 6, "ordinal": 2})
    rankcoord.jax.initialize(initialization_timeout=5)
    initialize.assert_called_once_with(
        coordinator_address="[::1]:9",
        process_id=1,
        num_processes=3,
        local_device_ids=[2],
        cluster_detection_method="deactivate",
        initialization_timeout=5,
    )


def test_jax_alone_joins_nothing(initialize: mock.Mock) -> None:
    rankcoord.jax.initialize()
    initialize.assert_not_called()


def test_jax_keeps_off_the_port_of_pytorchs_store(initialize: mock.Mock) -> None:
    os.environ.update(environ("RANK=1 WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 MASTER_PORT=9"))
    os.environ["TORCHELASTIC_USE_AGENT_STORE"] = "True"
    with pytest.raises(rankcoord.Error, match="--framework jax"):
        rankcoord.jax.initialize()
    initialize.assert_not_called()
