"""Two ranks that end each generation in another way. Both have a handler for SIGTERM."""

import datetime
import os
import signal
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch.distributed.elastic import timer

RANK, GENERATION = int(os.environ["RANK"]), int(os.environ["COORD_GENERATION"])


def save(*_):
    with (Path(os.environ["DIR"]) / "partial").open("wb", buffering=0) as file:
        for _ in range(3):
            file.write(bytes(1 << 16))
            time.sleep(1)
    Path(file.name).rename(Path(file.name).with_name("saved"))
    os._exit(1)


def read_next_batch():
    time.sleep(3600)


signal.signal(signal.SIGTERM, lambda *_: None)
dist.init_process_group("gloo")
impatient = dist.new_group(timeout=datetime.timedelta(seconds=7))
dist.barrier()
if GENERATION == 1:  # for the hang timeout
    if RANK == 1:
        read_next_batch()
    dist.all_reduce(torch.ones(1))
elif GENERATION == 2:  # a collective times out, and the culprit saves on being stopped
    if RANK == 0:
        signal.signal(signal.SIGTERM, save)
        read_next_batch()
    dist.all_reduce(torch.ones(1), group=impatient)
else:
    timer.configure(timer.FileTimerClient(os.environ["TORCHELASTIC_TIMER_FILE"]))
    with timer.expires(after=0.1, scope="released"):
        pass
    if RANK == 1:
        with timer.expires(after=1, scope="overrun"):
            read_next_batch()
    dist.barrier()
