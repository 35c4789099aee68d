"""Accelerators are played by a stand-in for PyTorch; test_torch_real.py runs the real one."""

from __future__ import annotations

import os
import sys
from collections import namedtuple
from unittest import mock

import pytest

import rankcoord
from fake_agent import FakeAgent

TorchDevice = namedtuple("TorchDevice", ["type", "index"], defaults=[None])

H100 = {"kind": "gpu", "vendor": "nvidia", "index": 5, "ordinal": 1, "uuid": "GPU-a1", "tf32": True}


@pytest.fixture
def torch(monkeypatch: pytest.MonkeyPatch, agent: FakeAgent) -> mock.Mock:
    """A CUDA build that sees three GPUs, of which the agent assigns the second."""
    agent.overrides.update(device=H100, backend="nccl")
    torch = mock.Mock(device=TorchDevice)
    torch.version = mock.Mock(cuda="13.0", hip=None)
    torch.cuda.device_count.return_value = 3
    torch.cuda.get_device_properties = lambda ordinal: mock.Mock(uuid=f"a{ordinal}")
    torch.backends.cuda.matmul.fp32_precision = "none"
    torch.get_float32_matmul_precision.return_value = "highest"
    torch.distributed.is_initialized.return_value = False
    torch.distributed.get_rank.return_value = 1
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setitem(sys.modules, "torch.distributed", torch.distributed)
    return torch


def test_sets_device_threads_and_backend(torch: mock.Mock) -> None:
    rankcoord.torch.init()
    torch.cuda.set_device.assert_called_once_with(("cuda", 1))
    torch.set_num_threads.assert_called_once_with(4)
    torch.set_num_interop_threads.assert_called_once_with(2)
    torch.distributed.init_process_group.assert_called_once_with(
        "nccl", rank=1, world_size=3, timeout=None
    )


@pytest.mark.parametrize(("value", "threads"), [("7", 7), ("6,2", 6), ("0", 4), ("many", 4)])
def test_threads_yield_to_the_user(torch: mock.Mock, value: str, threads: int) -> None:
    os.environ["OMP_NUM_THREADS"] = value
    torch.set_num_interop_threads.side_effect = RuntimeError("already set")
    rankcoord.torch.init()
    torch.set_num_threads.assert_called_once_with(threads)


@pytest.mark.parametrize(
    ("rank", "returned", "created"),
    [
        (0, ["default_group", "pp", "embd"], [[0, 1, 2], [0, 2]]),
        (1, ["default_group", "pp"], [[0, 1, 2], [1]]),
    ],
)
def test_creates_only_the_kinds_asked_for_in_the_plans_order(
    torch: mock.Mock, rank: int, returned: list[str], created: list[list[int]]
) -> None:
    assert (
        list(rankcoord.torch.init(rankcoord.fetch(local_rank=rank), kinds=["embd", "pp"]))
        == returned
    )
    assert [call.args[0] for call in torch.distributed.new_group.call_args_list] == created


def test_unknown_kind_changes_nothing(torch: mock.Mock) -> None:
    with pytest.raises(rankcoord.Error, match=r"kind 'tpp': it has default_group, tp, .*pos_embd"):
        rankcoord.torch.init(kinds="tpp")
    assert "RANK" not in os.environ
    assert not torch.mock_calls


@pytest.mark.parametrize(
    ("device", "reason"),
    [
        ({**H100, "vendor": "amd"}, "built for CUDA: install a ROCm build"),
        ({**H100, "simulated": True}, "simulated"),
        ({**H100, "ordinal": 3}, "PyTorch sees 3"),
        ({**H100, "ordinal": 2}, "cuda:2 is GPU-a2, not GPU-a1"),
        ({"kind": "xpu", "vendor": "kunlunxin"}, "no device type for kunlunxin"),
        ({"kind": "npu", "vendor": "ascend"}, "install torch_npu"),
    ],
)
def test_wrong_device_is_refused(
    agent: FakeAgent, torch: mock.Mock, device: dict[str, object], reason: str
) -> None:
    agent.overrides["device"] = device
    with mock.patch.dict(sys.modules, torch_npu=None), pytest.raises(rankcoord.Error, match=reason):
        rankcoord.torch.init()
    torch.distributed.init_process_group.assert_not_called()


def test_gpu_is_refused_by_a_cpu_build(torch: mock.Mock) -> None:
    torch.version.cuda = None
    with pytest.raises(rankcoord.Error, match=r"gpu:5 .*built for the CPU"):
        rankcoord.torch.init()


@pytest.mark.parametrize("kind", ["npu", "mlu"])
def test_plugin_device(agent: FakeAgent, torch: mock.Mock, kind: str) -> None:
    agent.overrides["device"] = {"kind": kind, "index": 6, "ordinal": 2}
    runtime = getattr(torch, kind)
    runtime.device_count.return_value = 3
    with mock.patch.dict(sys.modules, {f"torch_{kind}": mock.Mock()}):
        rankcoord.torch.init()
    runtime.set_device.assert_called_once_with((kind, 2))


def test_groups_on_ascend_carry_their_labels(agent: FakeAgent, torch: mock.Mock) -> None:
    agent.overrides["device"] = {"kind": "npu", "ordinal": 0}
    torch.npu.device_count.return_value = 1
    plugin = mock.Mock()
    plugin._C._distributed_c10d.ProcessGroupHCCL.Options = mock.Mock
    with mock.patch.dict(sys.modules, torch_npu=plugin):
        rankcoord.torch.init(rankcoord.fetch(local_rank=0), kinds=["pp", "embd"])
    options = [call.kwargs["pg_options"] for call in torch.distributed.new_group.call_args_list]
    assert [each.hccl_config for each in options] == [{"group_name": "pp"}, {"group_name": "embd"}]


@pytest.mark.parametrize(("name", "index", "found"), [("Arc", 2, 0), ("Radeon", 2, 2)])
def test_directml_adapter_is_found_by_name(
    agent: FakeAgent, torch: mock.Mock, name: str, index: int, found: int
) -> None:
    names = ["Arc\0", "Radeon\0", "Radeon\0"]
    directml = mock.Mock(device_count=names.__len__, device_name=names.__getitem__, device=int)
    agent.overrides["device"] = {"kind": "directml", "name": name, "index": index}
    with mock.patch.dict(sys.modules, torch_directml=directml):
        assert rankcoord.torch.device(rankcoord.fetch()) == found


def test_tf32_hint_is_given_once_in_a_job(
    torch: mock.Mock, caplog: pytest.LogCaptureFixture
) -> None:
    for rank in range(3):
        rankcoord.torch.init(rankcoord.fetch(local_rank=rank))
    assert caplog.text.count("TF32") == 1


@pytest.mark.parametrize("chosen_by", ["new setting", "old setting", "variable", "hardware"])
def test_no_tf32_hint_when_there_is_no_choice_left(
    agent: FakeAgent, torch: mock.Mock, caplog: pytest.LogCaptureFixture, chosen_by: str
) -> None:
    if chosen_by == "new setting":
        torch.backends.cuda.matmul.fp32_precision = "ieee"
    elif chosen_by == "old setting":
        del torch.backends.cuda.matmul.fp32_precision
        torch.get_float32_matmul_precision.return_value = "high"
    elif chosen_by == "variable":
        os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
    else:
        agent.overrides["device"] = {**H100, "tf32": False}
    rankcoord.torch.init(rankcoord.fetch(local_rank=0))
    assert not caplog.messages


def test_an_absent_group_says_why(torch: mock.Mock) -> None:
    groups = rankcoord.torch.init(kinds=["embd"])
    for kind, why in {"embd": "in no group", "tp": "add it to `kinds`", "x": "dp=-1,x=N"}.items():
        assert groups.get(kind) is None
        with pytest.raises(KeyError, match=why):
            groups[kind]


def test_under_torchrun_the_local_rank_picks_the_gpu(agent: FakeAgent, torch: mock.Mock) -> None:
    del os.environ["COORD_JOB"]
    os.environ.update(RANK="5", WORLD_SIZE="6", LOCAL_RANK="2")
    assert list(rankcoord.torch.init()) == ["default_group"]
    torch.cuda.set_device.assert_called_once_with(("cuda", 2))
    torch.distributed.init_process_group.assert_called_once_with(
        "nccl", store=None, rank=5, world_size=6, timeout=None
    )
    assert not agent.requests


def test_under_device_none_the_local_rank_picks_the_gpu(torch: mock.Mock) -> None:
    os.environ.update(COORD_NO_DEVICE="1", WORLD_SIZE="3")
    rankcoord.torch.init()
    torch.cuda.set_device.assert_called_once_with(("cuda", 1))
    torch.distributed.init_process_group.assert_called_once_with(
        "nccl", store=None, rank=1, world_size=3, timeout=None
    )


def test_an_existing_group_must_have_the_jobs_ranks(torch: mock.Mock) -> None:
    torch.distributed.is_initialized.return_value = True
    torch.distributed.get_rank.return_value = 0
    torch.distributed.get_world_size.return_value = 1
    with pytest.raises(rankcoord.Error, match=r"rank 0 of 1 in PyTorch's .* rank 1 of 3 in job"):
        rankcoord.torch.init()


@pytest.mark.parametrize(
    ("backend", "assigned", "chosen"),
    [("nccl", H100, [("cuda", 1)]), ("nccl", {"kind": "cpu"}, [("cuda", 2)]), ("gloo", H100, [])],
)
def test_the_device_follows_an_existing_group(
    agent: FakeAgent, torch: mock.Mock, backend: str, assigned: object, chosen: list[object]
) -> None:
    agent.overrides["device"] = assigned
    os.environ.update(COORD_LOCAL_RANK="1", LOCAL_RANK="2", RANK="1", COORD_GENERATION="1")
    dist = torch.distributed
    dist.is_initialized.return_value = True
    dist.get_world_size.return_value = 3
    dist.get_backend.return_value = backend
    dist.distributed_c10d._world.pg_names = {}
    torch.tensor.return_value = 0
    rankcoord.torch.init()
    assert [call.args[0] for call in torch.cuda.set_device.call_args_list] == chosen
    dist.init_process_group.assert_not_called()
