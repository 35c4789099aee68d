import itertools
from pathlib import Path

import progress
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch import nn
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.distributed.fsdp import fully_shard

dist.init_process_group("gloo")
torch.manual_seed(0)
model = nn.Sequential(nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 4))
fully_shard(model[0])
fully_shard(model)
optimizer = torch.optim.AdamW(model.parameters())


def state():
    return dict(zip(("model", "optimizer"), get_state_dict(model, optimizer)))


last = max((int(p.parent.name) for p in Path(progress.FOLDER).glob("*/.metadata")), default=0)
if last:
    loaded = state()
    dcp.load(loaded, checkpoint_id=f"{progress.FOLDER}/{last}")
    set_state_dict(
        model, optimizer, model_state_dict=loaded["model"], optim_state_dict=loaded["optimizer"]
    )

for step in itertools.count(last + 1):
    optimizer.zero_grad()
    model(torch.randn(32, 32)).square().mean().backward()
    optimizer.step()
    progress.finished(step)
    if step % progress.SAVE_EVERY == 0:
        dcp.save(state(), checkpoint_id=f"{progress.FOLDER}/{step}")
