from __future__ import annotations

import contextlib
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import rankcoord
from fake_agent import FakeAgent

WORKER = """
import datetime, json, rankcoord
limit = datetime.timedelta(minutes=4)
groups = rankcoord.torch.init(timeout=limit)
held = json.loads(rankcoord.get_parallel_group_info())

import torch, torch.distributed as dist
groups["later"] = dist.new_group([0, 1, 2], limit)
groups["later, local"] = dist.new_group([0, 1, 2], limit, use_local_synchronization=True)
sums = {}
for kind, group in groups.items():
    total = torch.tensor(10 ** dist.get_rank())
    dist.all_reduce(total, group=group)
    sums[kind] = total.item()
again = list(rankcoord.torch.init(kinds=["pp"]))
print(json.dumps({"sums": sums, "held": list(held.values()), "again": again}))
dist.barrier()
dist.destroy_process_group()
"""


@pytest.mark.frameworks
def test_groups_that_leave_ranks_out_spoil_no_later_group(agent: FakeAgent) -> None:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    agent.overrides.update(
        env={"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)},
        env_defaults={"OMP_NUM_THREADS": "1"},
    )
    with contextlib.ExitStack() as stack:
        workers = []
        for rank in range(3):
            worker = subprocess.Popen(
                [sys.executable, "-c", WORKER],
                cwd=Path(rankcoord.__path__[0]).parent,
                env={**os.environ, "LOCAL_RANK": str(rank)},
                stdout=subprocess.PIPE,
            )
            workers.append(stack.enter_context(worker))
            stack.callback(worker.kill)
        results = [json.loads(worker.communicate(timeout=300)[0]) for worker in workers]

    for rank, result in enumerate(results):
        planned = list(agent.groups(rank).values())
        sums = {g["group_name"]: sum(10**member for member in g["global_ranks"]) for g in planned}
        assert result["sums"] == {**sums, "later": 111, "later, local": 111}
        assert result["held"] == planned
        assert result["again"] == ["default_group", "pp"]
