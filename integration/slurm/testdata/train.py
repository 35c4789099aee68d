"""Trains until there is a file named finish. With --gloo, every step is an all-reduce."""

import os
import signal
import sys
import time
from pathlib import Path

RANK, WORLD = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
NODE, GENERATION = os.environ["SLURMD_NODENAME"], os.environ["COORD_GENERATION"]


def say(text: str) -> None:
    line = f"rank {RANK} of {WORLD} on {NODE} {text}\n".encode()
    os.write(1, line)
    with Path("said").open("ab") as said:  # the output is lost with the node that runs srun
        said.write(line)


def all_reduce(value: int) -> int:
    total = torch.tensor([value])
    torch.distributed.all_reduce(total)
    return int(total)


def tell(number: int, _: object) -> None:
    say(f"got {signal.Signals(number).name}")
    if number == signal.SIGTERM:
        time.sleep(3)  # a save, which outlasts whatever the launcher does first
        say("has saved")
        sys.exit(0)


if "--signals" in sys.argv:
    for caught in (signal.SIGUSR1, signal.SIGUSR2, signal.SIGTERM):
        signal.signal(caught, tell)

gloo = "--gloo" in sys.argv
if gloo:
    import torch

    torch.distributed.init_process_group("gloo")
    say(f"sums to {all_reduce(RANK + 1)} in generation {GENERATION}")

say(f"trains in generation {GENERATION} of try {os.environ.get('SLURM_RESTART_COUNT', 0)}")
while not (all_reduce if gloo else int)(Path("finish").exists()):
    time.sleep(0.05)
say("has finished")
if gloo:
    torch.distributed.destroy_process_group()
