"""Trains a small model with DDP on the CPU, and resumes from its checkpoints.

    coordctl run --nproc-per-node 3 --max-restarts 3 examples/ddp.py --checkpoint-dir ckpt

It is plain PyTorch, and runs under torchrun too. However often it is interrupted,
the same number of ranks ends with the same weights, bit for bit.
"""

import argparse
import hashlib
import os
import sys
import time
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

Checkpoint = dict[str, Any]


def current_generation() -> int:
    """Returns rankcoord's generation, or what comes closest under torchrun."""
    restarts = int(os.environ.get("TORCHELASTIC_RESTART_COUNT", "0"))
    return int(os.environ.get("COORD_GENERATION", restarts + 1))


def save(folder: Path, checkpoint: Checkpoint) -> None:
    """Replaces this generation's checkpoint, atomically.

    A lost node's rank 0 may still be running beside the next generation.
    With a file for each, it cannot overwrite newer work.
    """
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"generation-{checkpoint['generation']}.pt"
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        torch.save(checkpoint, file)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def load(folder: Path) -> Checkpoint:
    """Returns the furthest checkpoint, or {}. Rank 0 chooses, so that all ranks agree."""
    chosen: list[Checkpoint] = [{}]
    if dist.get_rank() == 0:
        found = (torch.load(path, weights_only=True) for path in folder.glob("generation-*.pt"))
        chosen = [max(found, key=lambda c: (c["step"], c["generation"]), default={})]
    dist.broadcast_object_list(chosen)
    return chosen[0]


def average_in_rank_order(_: None, bucket: dist.GradBucket) -> torch.futures.Future[torch.Tensor]:
    """Averages gradients so that their place in a bucket cannot change the rounding.

    DDP rearranges its buckets after a process's first step, and an all-reduce adds
    each part of a bucket in another order. A resumed run would differ in the last bit.
    """
    parts = [torch.empty_like(bucket.buffer()) for _ in range(dist.get_world_size())]
    gathered = dist.all_gather(parts, bucket.buffer(), async_op=True).get_future()

    def average(done: torch.futures.Future[Any]) -> torch.Tensor:
        done.wait()  # raises if a peer has gone
        return sum(parts[1:], parts[0]) / len(parts)

    return gathered.then(average)


def batch(step: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Makes this rank's data from the step alone, so there is no loader to restore."""
    seed = step * dist.get_world_size() + dist.get_rank()
    inputs = torch.randn(32, 16, generator=torch.Generator().manual_seed(seed))
    return inputs, inputs.sin().sum(dim=1, keepdim=True)


def digest(model: torch.nn.Module) -> str:
    """Hashes every bit of the weights."""
    weights = torch.nn.utils.parameters_to_vector(model.parameters()).detach()
    return hashlib.sha256(bytes(weights.view(torch.uint8).tolist())).hexdigest()


def say(message: str) -> None:
    """Prints a line in one write, since ranks may share a terminal."""
    sys.stdout.write(f"rank {dist.get_rank()} generation {current_generation()}: {message}\n")
    sys.stdout.flush()


def main() -> None:
    """Trains from the furthest checkpoint to the last step."""
    parser = argparse.ArgumentParser(description="Train a small model with DDP and checkpoints.")
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--checkpoint-dir", type=Path, help="a folder that every node shares")
    parser.add_argument("--pause", type=float, default=0, help="seconds to sleep after each step")
    args = parser.parse_args()

    dist.init_process_group("gloo")
    torch.set_num_threads(1)  # a replacement node with more cores must round the same way
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(16, 64), torch.nn.Tanh(), torch.nn.Linear(64, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

    done = 0
    if args.checkpoint_dir and (checkpoint := load(args.checkpoint_dir)):
        model.load_state_dict(checkpoint["model"])
        optimizer.load_state_dict(checkpoint["optimizer"])
        done = checkpoint["step"]
    if done > args.steps:
        sys.exit(f"{args.checkpoint_dir} is already at step {done}: raise --steps, or empty it")
    say(f"starting after step {done} with {dist.get_world_size()} ranks, pid {os.getpid()}")

    ddp = DistributedDataParallel(model)
    ddp.register_comm_hook(None, average_in_rank_order)
    for step in range(done + 1, args.steps + 1):
        inputs, targets = batch(step)
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(ddp(inputs), targets)
        loss.backward()
        optimizer.step()
        if dist.get_rank() == 0:
            if args.checkpoint_dir:
                state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
                save(
                    args.checkpoint_dir, {"generation": current_generation(), "step": step, **state}
                )
            say(f"step {step} of {args.steps}, loss {loss.item():.4f}")
        time.sleep(args.pause)

    say(f"final weights {digest(model)}")
    dist.barrier()


if __name__ == "__main__":
    main()
    # Not inside main: gloo can deadlock if a model is the last to let go of its process group.
    dist.destroy_process_group()
