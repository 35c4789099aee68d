"""Checks device_mesh() and init() after Accelerator(), on pp=2,dp=1,cp=2 with fsdp=dp+cp."""

import pytest
import torch
import torch.distributed as dist
from accelerate import Accelerator
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.pipelining import PipelineStage, ScheduleGPipe

import rankcoord
from rankcoord.torch import device_mesh

accelerator = Accelerator(cpu=True)
rank = dist.get_rank()
dist.new_group([0, 1, 3])  # leaves the ranks with unequal numbers of groups


def members(group):
    """Returns the ranks that really take part in a group's collectives."""
    ranks = [None] * group.size()
    dist.all_gather_object(ranks, rank, group)
    return ranks


def expect(mesh, names, ranks):
    assert (mesh.mesh_dim_names, mesh.mesh.tolist()) == (names, ranks), mesh
    for name in names:
        assert members(mesh.get_group(name)) == mesh[name].mesh.tolist(), name


pp, cp = [rank % 2, rank % 2 + 2], [rank // 2 * 2, rank // 2 * 2 + 1]
groups = rankcoord.torch.init()
assert (members(groups["pp"]), members(groups["fsdp"])) == (pp, cp)

with torch.device("meta"):
    whole = device_mesh()
assert whole == init_device_mesh("cpu", (2, 1, 2), mesh_dim_names=("pp", "dp", "cp"))
expect(whole, ("pp", "dp", "cp"), [[[0, 1]], [[2, 3]]])
expect(device_mesh("pp"), ("pp",), pp)
expect(device_mesh("cp", "pp"), ("cp", "pp"), [[0, 2], [1, 3]])
expect(device_mesh("pp", "fsdp"), ("pp", "fsdp"), [[0, 1], [2, 3]])
expect(device_mesh("ep"), ("ep",), [0, 1, 2, 3])
with pytest.raises(rankcoord.Error, match="--mesh dp=-1,tp=N"):
    device_mesh("dp", "tp")

stage = whole["pp"].get_local_rank()
layer = torch.nn.Linear(1, 1, bias=False)
torch.nn.init.constant_(layer.weight, 2 + rank)
pipeline = ScheduleGPipe(
    PipelineStage(layer, stage, 2, torch.device("cpu"), group=whole.get_group("pp")), 2
)
if stage == 0:
    pipeline.step(torch.ones(2, 1))
else:
    assert pipeline.step().tolist() == [[(2 + pp[0]) * (2 + pp[1])]] * 2

dist.barrier()
accelerator.end_training()
print(f"rank {rank} has right meshes")
