"""Trains to the end and waits to be killed. The next generation repeats the second half."""

import hashlib
import os
import signal
import sys
import time
from pathlib import Path

assert "torch" not in sys.modules
began = time.process_time()
import torch  # noqa: E402
import torch.distributed as dist  # noqa: E402

if time.process_time() - began < began:  # most of this process's work came before the script
    print("torch was imported ahead")
dist.init_process_group("gloo")
rank = dist.get_rank()
print(f"rank {rank} has pid {os.getpid()}")
torch.manual_seed(rank)
layers = torch.nn.Linear(8, 8), torch.nn.Dropout(), torch.nn.Linear(8, 1)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers))
optimizer = torch.optim.AdamW(model.parameters())


def train():
    for _ in range(10):
        optimizer.zero_grad()
        model(torch.randn(4, 8)).square().mean().backward()
        optimizer.step()


checkpoint = Path(os.environ["DIR"], f"{rank}.pt")
resumed = checkpoint.exists()
if not resumed:
    train()
    torch.save((model.state_dict(), optimizer.state_dict(), torch.get_rng_state()), checkpoint)
else:
    weights, moments, generator = torch.load(checkpoint)
    model.load_state_dict(weights)
    optimizer.load_state_dict(moments)
    torch.set_rng_state(generator)
train()
dist.barrier()
if rank == 0:
    digest = hashlib.sha256(b"".join(p.detach().numpy().tobytes() for p in model.parameters()))
    print("resumed" if resumed else "undisturbed", "weights", digest.hexdigest())
if not resumed:
    signal.pause()
dist.destroy_process_group()
