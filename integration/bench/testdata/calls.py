"""Times each call of the Python package, as one rank of a job whose other ranks are not there."""

import dataclasses
import json
import time

import rankcoord

timed = []


def measure(name, call):
    began = time.perf_counter_ns()
    result = call()
    timed.append({"name": f"Python: {name}", "took": time.perf_counter_ns() - began})
    return result


assignment = measure("fetch()", rankcoord.fetch)
measure("groups()", assignment.groups)
measure("get_rank_id()", rankcoord.get_rank_id)
measure("get_parallel_group_info() from the agent", rankcoord.get_parallel_group_info)
measure("apply()", assignment.apply)

import torch.distributed as dist  # noqa: E402
from torch.testing._internal.distributed.fake_pg import FakeStore  # noqa: E402

dist.init_process_group(
    "fake", rank=assignment.rank, world_size=assignment.world_size, store=FakeStore()
)
on_cpu = dataclasses.replace(assignment, device=rankcoord.Device("cpu"))
measure("torch.init()", lambda: rankcoord.torch.init(on_cpu))
measure("torch.device_mesh()", lambda: rankcoord.torch.device_mesh("dp", "tp", assignment=on_cpu))
measure("torch.device()", lambda: rankcoord.torch.device(on_cpu))
measure("get_parallel_group_info() from PyTorch", rankcoord.get_parallel_group_info)
measure("report_exit()", lambda: assignment.report_exit(0))
print(json.dumps(timed))
