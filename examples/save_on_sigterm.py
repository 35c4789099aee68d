"""DDP that saves when it is told to stop, and so repeats no step when its ranks are moved.

    coordctl run --nnodes 2 --rdzv-endpoint gpu01 save_on_sigterm.py /shared/checkpoint.pt

Start it on three nodes, and then drain one of them or send its launcher SIGTERM.
"""

import argparse
import signal
import threading
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel


def main() -> None:
    """Train until the last step, or until SIGTERM."""
    parser = argparse.ArgumentParser()
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--pause", type=float, default=0.1, help="seconds to add to each step")
    args = parser.parse_args()

    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())

    dist.init_process_group("gloo")
    rank = dist.get_rank()
    torch.manual_seed(0)
    model = DistributedDataParallel(torch.nn.Linear(8, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    done = 0
    if args.checkpoint.exists():
        state = torch.load(args.checkpoint)
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        done = state["step"]

    for step in range(done + 1, args.steps + 1):
        torch.manual_seed(step * dist.get_world_size() + rank)
        batch = torch.randn(16, 8)
        optimizer.zero_grad()
        (model(batch) - batch.sum(1, keepdim=True)).square().mean().backward()
        optimizer.step()
        print(f"rank {rank} took step {step}", flush=True)
        time.sleep(args.pause)

        # The signal reaches the ranks a moment apart, so they agree on which step is the last.
        stop = torch.tensor(int(stopping.is_set()))
        dist.all_reduce(stop, dist.ReduceOp.MAX)
        if stop:
            if rank == 0:
                partial = args.checkpoint.with_suffix(".partial")
                state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
                torch.save({**state, "step": step}, partial)
                partial.replace(args.checkpoint)
            break


if __name__ == "__main__":
    main()
    # Not inside main: gloo can deadlock if a model is the last to let go of its process group.
    dist.destroy_process_group()
