"""A two-stage pipeline that knows nothing of rankcoord, and misbehaves as the file `order` says.

An order is "KIND RANK". A fault lasts until the order changes and the pipe `release` is opened.
"""

import ctypes
import os
import signal
import time
from pathlib import Path

import torch
import torch.distributed as dist

RANK, WORLD, TP = (int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "TP"))
DIR = Path(os.environ["DIR"])
RELEASE = str(DIR / "release")
STAGE = WORLD // 2
wait = 0.5  # a name that must not be taken for a call of Work.wait


def current():
    return (DIR / "order").read_text()


def asleep(order):
    while current() == order:
        time.sleep(wait)


def gil(_):
    os.close(ctypes.PyDLL(None).open(RELEASE.encode(), os.O_RDONLY))


def stopped(order):
    (DIR / "stop-me").write_text(str(os.getpid()))
    asleep(order)


def uninterruptible(_):
    opening = (os.POSIX_SPAWN_OPEN, 0, RELEASE, os.O_RDONLY, 0)
    os.waitpid(os.posix_spawnp("true", ["true"], os.environ, file_actions=[opening]), 0)


def saving(order):
    while current() == order:
        torch.save(torch.zeros(1 << 14), DIR / "checkpoint")
        time.sleep(0.2)


def compiling(order):
    def backend(graph, _):
        compute(order)
        return graph

    torch.compile(lambda x: x + 1, backend=backend)(torch.ones(1))


def evaluating(order):
    compute(order)


def compute(order):
    while current() == order:
        torch.ones(256, 256) @ torch.ones(256, 256)


def loading(order):
    list(torch.utils.data.DataLoader([0], num_workers=1, collate_fn=lambda _: asleep(order)))


def debugging(_):
    os.dup2(os.open(RELEASE, os.O_RDWR), 0)
    breakpoint()


def group_of(label, members):
    groups = [(ranks, dist.new_group(ranks, group_desc=label)) for ranks in members]
    return next(group for ranks, group in groups if RANK in ranks)


def next_order():
    order = [current()]
    dist.broadcast_object_list(order)
    return order[0]


def pause():
    """Follows this rank's orders, one after another, for as long as it is given any."""
    while (order := current()).endswith(f" {RANK}") and (fault := globals().get(order.split()[0])):
        fault(order)


def step(order):
    kind, _, culprit = order.partition(" ")
    mine, x = culprit == str(RANK), torch.ones(8)
    # The second stage has more work, which makes it no straggler.
    time.sleep(0.1 if RANK >= STAGE else 0.02)
    if mine and kind == "slow":
        time.sleep(0.1)
    elif mine:
        pause()
    dist.all_reduce(x, group=tp)
    if RANK < STAGE:
        dist.send(x, RANK + STAGE)
    elif kind == "asleep":
        dist.recv(x, RANK - STAGE)
    else:
        dist.irecv(x, RANK - STAGE).wait()
    if mine and kind == "deadlock":
        dist.recv(x, (RANK + STAGE) % WORLD)  # which sends nothing more, and goes on to a barrier
    dist.all_reduce(x, group=dp)
    if not (mine and kind == "skip"):
        dist.all_reduce(x)
    dist.barrier()


signal.signal(signal.SIGTERM, lambda *_: None)
if current() == f"absent {RANK}":
    asleep(current())
dist.init_process_group("gloo")
tp = group_of("tp", [list(range(r, r + TP)) for r in range(0, WORLD, TP)])
dp = group_of(None, [list(range(s + t, s + STAGE, TP)) for s in (0, STAGE) for t in range(TP)])
while True:
    step(next_order())
