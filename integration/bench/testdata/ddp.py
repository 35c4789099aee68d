import itertools
import os
from pathlib import Path

import progress
import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("gloo")
torch.manual_seed(0)
width = int(os.environ.get("BENCH_WIDTH", "32"))
model = DistributedDataParallel(
    nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))
)
optimizer = torch.optim.AdamW(model.parameters())
checkpoint, first = Path(progress.FOLDER, "checkpoint.pt"), 1
if checkpoint.exists():
    state = torch.load(checkpoint)
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    first = state["step"] + 1

for step in itertools.count(first):
    optimizer.zero_grad()
    model(torch.randn(width, width)).square().mean().backward()
    optimizer.step()
    progress.finished(step)
    if step % progress.SAVE_EVERY == 0 and dist.get_rank() == 0:
        state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "step": step}
        torch.save(state, checkpoint.with_suffix(".new"))
        checkpoint.with_suffix(".new").replace(checkpoint)
