from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

import pytest

import rankcoord
from conftest import Clock
from fake_agent import FakeAgent, Request, refusal

STARTED_IN_GENERATION_1 = {"COORD_JOB_UID": "u1", "COORD_GENERATION": "1", "RANK": "1"}
NVIDIA = {"device": {"kind": "gpu", "vendor": "nvidia"}}
AMD = {"device": {"kind": "gpu", "vendor": "amd"}}


def test_import_loads_no_framework() -> None:
    code = "import rankcoord, sys; rankcoord.torch.init; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=Path(rankcoord.__path__[0]).parent, check=True)


def test_fetch_ignores_unknown_fields_and_changes_nothing(agent: FakeAgent) -> None:
    before = dict(os.environ)
    assignment = rankcoord.fetch()
    assert (assignment.rank, assignment.world_size, assignment.coordinates) == (1, 3, {"pp": 1})
    assert assignment.devices == (rankcoord.Device(kind="cpu", name="CPU"),)
    assert os.environ == before


def test_all_devices_are_listed(agent: FakeAgent) -> None:
    agent.overrides["devices"] = [{"kind": "gpu", "index": 4 + n, "ordinal": n} for n in (2, 3)]
    assert [(d.index, d.ordinal) for d in rankcoord.fetch().devices] == [(6, 2), (7, 3)]


def test_warnings_are_logged(agent: FakeAgent, caplog: pytest.LogCaptureFixture) -> None:
    agent.overrides["warnings"] = ["the endpoints were left out"]
    rankcoord.fetch()
    assert caplog.messages == ["rankcoord: the endpoints were left out"]


def test_local_rank_sources_in_order(agent: FakeAgent) -> None:
    os.environ.update(LOCAL_RANK="1", OMPI_COMM_WORLD_LOCAL_RANK="2", SLURM_LOCALID="3")
    assert rankcoord.fetch(local_rank=0).local_rank == 0
    for name in ("LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"):
        assert rankcoord.fetch().local_rank == int(os.environ.pop(name))
    with pytest.raises(rankcoord.Error, match="no local rank"):
        rankcoord.fetch()


def test_a_virtual_local_rank_is_not_the_identity(agent: FakeAgent) -> None:
    os.environ.update(COORD_LOCAL_RANK="1", LOCAL_RANK="0")
    assert rankcoord.fetch().local_rank == 1


def test_bad_identity_asks_nothing(agent: FakeAgent) -> None:
    os.environ["LOCAL_RANK"] = "-1"
    with pytest.raises(rankcoord.Error, match="LOCAL_RANK is '-1'"):
        rankcoord.fetch()
    with pytest.raises(rankcoord.Error, match="not both"):
        rankcoord.fetch(local_rank=0, worker_id="a")
    with pytest.raises(rankcoord.Error, match="worker_id is empty"):
        rankcoord.fetch(worker_id="")
    assert not agent.requests


def test_names_stay_inside_their_path_segment(agent: FakeAgent) -> None:
    assert rankcoord.fetch("a/b", worker_id="pod 1?x", timeout=0).local_rank == 2
    assert agent.requests == [Request("PUT", "/v1/jobs/a%2Fb/workers/pod%201%3Fx", {}, None)]


def test_waits_for_the_only_job(agent: FakeAgent, clock: Clock) -> None:
    del os.environ["COORD_JOB"]
    agent.jobs = []
    clock.on_sleep = lambda: agent.jobs.append("bert")
    rankcoord.fetch()
    assert [r.path for r in agent.requests] == ["/v1/jobs", "/v1/jobs", "/v1/jobs/bert/assignment"]


def test_unknown_job_is_waited_for_unless_it_started_this_worker(agent: FakeAgent) -> None:
    unknown = refusal(404, "not_found", "no job named llama")
    agent.script = [unknown]
    rankcoord.fetch().apply()
    agent.script = [unknown]
    with pytest.raises(rankcoord.Error, match=r"^no job named llama$"):
        rankcoord.fetch()


def test_several_jobs_are_named(agent: FakeAgent) -> None:
    del os.environ["COORD_JOB"]
    agent.jobs = ["bert", "llama"]
    with pytest.raises(rankcoord.Error, match=r"2 jobs \(bert, llama\).*COORD_JOB"):
        rankcoord.fetch()


def test_started_worker_refuses_another_generation(agent: FakeAgent) -> None:
    os.environ.update(STARTED_IN_GENERATION_1)
    assert rankcoord.fetch().generation == 1
    agent.generation = 2
    with pytest.raises(rankcoord.Error, match=r"generation 1 of job llama, not to generation 2"):
        rankcoord.fetch()


def test_started_worker_refuses_another_job_of_its_name(agent: FakeAgent) -> None:
    os.environ.update(STARTED_IN_GENERATION_1, COORD_JOB_UID="u0")
    with pytest.raises(rankcoord.Error, match="now means another job"):
        rankcoord.fetch()


def test_started_worker_may_ask_about_another_job(agent: FakeAgent) -> None:
    os.environ.update(COORD_JOB="bert", COORD_JOB_UID="u0", COORD_GENERATION="7")
    assert rankcoord.fetch("llama").generation == 1


def test_apply_sets_identity_and_yields_on_tuning(agent: FakeAgent) -> None:
    agent.overrides.update(NVIDIA)
    os.environ.update(RANK="9", CUDA_VISIBLE_DEVICES="0", OMP_NUM_THREADS="7")
    rankcoord.fetch().apply()
    assert os.environ["RANK"] == "1"
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "4,5,6"
    assert os.environ["OMP_NUM_THREADS"] == "7"
    assert os.environ["NCCL_SOCKET_IFNAME"] == "eth0"
    assert os.environ["COORD_AGENT"] == agent.address


def test_apply_keeps_a_translated_environment(agent: FakeAgent) -> None:
    agent.overrides.update(NVIDIA)
    translated = {"CUDA_VISIBLE_DEVICES": "0,1,2", "RANK_TABLE_FILE": "/in/the/container"}
    os.environ.update(STARTED_IN_GENERATION_1, **translated)
    rankcoord.fetch().apply()
    assert translated.items() <= os.environ.items()


def test_child_with_another_rank_keeps_the_mask(agent: FakeAgent) -> None:
    agent.overrides.update(NVIDIA)
    os.environ.update(STARTED_IN_GENERATION_1, CUDA_VISIBLE_DEVICES="0,1,2")
    rankcoord.fetch(local_rank=2).apply()
    assert (os.environ["RANK"], os.environ["CUDA_VISIBLE_DEVICES"]) == ("2", "0,1,2")


def test_apply_removes_inherited_layers_of_mask(agent: FakeAgent) -> None:
    agent.overrides.update(AMD, env={"ROCR_VISIBLE_DEVICES": "4,5,6"})
    os.environ.update(HIP_VISIBLE_DEVICES="1", CUDA_VISIBLE_DEVICES="1")
    rankcoord.fetch().apply()
    masks = {name: value for name, value in os.environ.items() if "VISIBLE" in name}
    assert masks == {"ROCR_VISIBLE_DEVICES": "4,5,6"}


def test_apply_adds_no_layer_to_a_translated_mask(agent: FakeAgent) -> None:
    agent.overrides.update(AMD)
    os.environ.update(STARTED_IN_GENERATION_1, ROCR_VISIBLE_DEVICES="0,1,2")
    rankcoord.fetch().apply()
    assert "CUDA_VISIBLE_DEVICES" not in os.environ


def test_apply_never_mixes_generations(agent: FakeAgent) -> None:
    old = rankcoord.fetch()
    agent.generation = 2
    rankcoord.fetch().apply()
    before = dict(os.environ)
    with pytest.raises(rankcoord.Error, match="generation 2"):
        old.apply()
    assert os.environ == before


def test_groups_keep_their_order_and_generation(agent: FakeAgent) -> None:
    assignment = rankcoord.fetch()
    assert list(assignment.groups()) == ["default_group", "tp_1", "pp_0", "mp_0"]
    agent.generation = 2
    with pytest.raises(rankcoord.Error, match="in generation 2"):
        assignment.groups()


def test_report_exit(agent: FakeAgent) -> None:
    rankcoord.fetch().report_exit(3)
    query = {"uid": "u1", "generation": "1", "rank": "1", "status": "3"}
    assert agent.requests[-1] == Request("POST", "/v1/jobs/llama/exit", query, None)
