"""Fits a small network with Accelerate, resuming from its last checkpoint.

It knows nothing of rankcoord:

    coordctl run --nproc-per-node 2 --max-restarts 3 examples/accelerate_train.py
"""

import argparse
from pathlib import Path

import torch
from accelerate import Accelerator
from accelerate.utils import set_seed


def main() -> None:
    """Prints the loss of every step."""
    parser = argparse.ArgumentParser(description="Fit a small network to random data.")
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--save-every", type=int, default=4, metavar="STEPS")
    parser.add_argument("--checkpoint-dir", type=Path, default=Path("checkpoints/accelerate"))
    args = parser.parse_args()

    accelerator = Accelerator(cpu=not torch.cuda.is_available())
    set_seed(0, device_specific=True)
    model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1))
    model, optimizer = accelerator.prepare(model, torch.optim.AdamW(model.parameters()))

    done = max((int(path.name) for path in args.checkpoint_dir.glob("[0-9]*")), default=0)
    if done:
        accelerator.load_state(args.checkpoint_dir / str(done))

    for step in range(done + 1, args.steps + 1):
        x = torch.randn(32, 8, device=accelerator.device)
        loss = torch.nn.functional.mse_loss(model(x), x.sum(1, keepdim=True))
        accelerator.backward(loss)
        optimizer.step()
        optimizer.zero_grad()
        accelerator.print(f"step {step}: loss {loss.item():.4f}")
        if step % args.save_every == 0:
            # A checkpoint gets its name only once every rank has written its part.
            partial = args.checkpoint_dir / f"partial-{step}"
            accelerator.save_state(partial)
            accelerator.wait_for_everyone()
            if accelerator.is_main_process:
                partial.rename(args.checkpoint_dir / str(step))


if __name__ == "__main__":
    main()
    # Not inside main: gloo can deadlock if a model is the last to let go of its process group.
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
