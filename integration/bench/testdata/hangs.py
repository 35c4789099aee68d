"""Steps of about 10 ms. In the first generation the last rank stalls when the file `stall` appears.

With the argument `cost`, it times steps with the hook's watch closed and open by turns.
"""

import gc
import os
import statistics
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist

DIR, GENERATION = Path(os.environ["DIR"]), os.environ["COORD_GENERATION"]
torch.set_num_threads(1)
dist.init_process_group("gloo")
RANK, LAST = dist.get_rank(), dist.get_world_size() - 1
x, gradient = torch.rand(128, 128), torch.zeros(1024)


def publish(name, value):
    (DIR / f".{name}").write_text(str(value))
    (DIR / f".{name}").rename(DIR / name)


def step(products):
    for _ in range(products):
        x @ x
    dist.all_reduce(gradient)


def timed(steps, products):
    began = time.perf_counter()
    for _ in range(steps):
        step(products)
    return (time.perf_counter() - began) / steps


step(1)
publish(f"stepped-{GENERATION}-{RANK}", time.time())
products = [round(200 * 0.01 / timed(20, 200))]
dist.broadcast_object_list(products)

if sys.argv[1] == "cost":
    watch = next(o for o in gc.get_objects() if type(o).__name__ == "Watch")
    watched, unwatched = [], []
    for _ in range(int(sys.argv[2])):
        watch.close()
        unwatched.append(timed(50, *products))
        watch.open()
        watched.append(timed(50, *products))
    if RANK == 0:
        base = statistics.median(unwatched)
        ratio = statistics.median(w / u for w, u in zip(watched, unwatched))
        publish("cost", f"{base} {base * ratio}")
    sys.exit()

while True:
    if GENERATION == "1" and RANK == LAST and (DIR / "stall").exists():
        publish("stalled", time.time())
        time.sleep(3600)
    step(0)
    time.sleep(0.01)
