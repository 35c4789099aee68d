"""Trains with tensor parallelism and FSDP2 on the job's mesh, with a distributed checkpoint.

    coordctl run --nproc-per-node 4 --mesh dp=-1,tp=2 examples/fsdp_tp.py

The losses are the same in every layout, and a checkpoint loads into any other.
"""

import argparse
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

import rankcoord


def main() -> None:
    """Prints the loss of every step."""
    parser = argparse.ArgumentParser(description="Fit a sharded network to random data.")
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--checkpoint-dir", type=Path, help="load the weights, and save them, here")
    args = parser.parse_args()

    mesh = rankcoord.torch.device_mesh("dp", "tp")

    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(8, 32), torch.nn.Tanh(), torch.nn.Linear(32, 8))
    parallelize_module(model, mesh["tp"], {"0": ColwiseParallel(), "2": RowwiseParallel()})
    fully_shard(model, mesh=mesh["dp"])
    if args.checkpoint_dir and (args.checkpoint_dir / ".metadata").exists():
        dcp.load(model.state_dict(), checkpoint_id=args.checkpoint_dir)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)

    # The ranks of a tensor-parallel group work on the same part of the batch.
    batch = torch.randn(48, 8).to(mesh.device_type)
    x = batch.tensor_split(mesh["dp"].size())[mesh["dp"].get_local_rank()]
    for step in range(1, args.steps + 1):
        loss = torch.nn.functional.mse_loss(model(x), x)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        mean = loss.detach() / mesh["dp"].size()
        dist.all_reduce(mean, group=mesh.get_group("dp"))
        if dist.get_rank() == 0:
            print(f"step {step}: loss {mean.item():.6f}")

    if args.checkpoint_dir:
        dcp.save(model.state_dict(), checkpoint_id=args.checkpoint_dir)
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
