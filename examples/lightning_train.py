"""Fits a small network with Lightning's Trainer, resuming from its last checkpoint.

It knows nothing of rankcoord:

    coordctl run --nproc-per-node 2 --max-restarts 3 examples/lightning_train.py
"""

import argparse
import math
import os
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint


class Regression(lightning.LightningModule):  # type: ignore[misc]
    """Learns the sum of its inputs."""

    def __init__(self) -> None:
        """Makes the layers."""
        super().__init__()
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(8, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1)
        )

    def training_step(self, x: torch.Tensor) -> torch.Tensor:
        """Prints and returns the loss."""
        loss = torch.nn.functional.mse_loss(self.layers(x), x.sum(1, keepdim=True))
        self.print(f"step {self.global_step + 1}: loss {loss.item():.4f}")
        return loss

    def configure_optimizers(self) -> torch.optim.Optimizer:
        """Returns AdamW."""
        return torch.optim.AdamW(self.parameters())


def main() -> None:
    """Saves after every epoch, since Lightning does not restore its place within one."""
    parser = argparse.ArgumentParser(description="Fit a small network to random data.")
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--save-every", type=int, default=4, metavar="STEPS")
    parser.add_argument("--checkpoint-dir", type=Path, default=Path("checkpoints/lightning"))
    args = parser.parse_args()

    lightning.seed_everything(0)
    trainer = lightning.Trainer(
        strategy="ddp",
        devices=int(os.environ.get("LOCAL_WORLD_SIZE", "1")),
        num_nodes=int(os.environ.get("GROUP_WORLD_SIZE", "1")),
        # With max_steps, Lightning cuts the first epoch after a restart short.
        max_epochs=math.ceil(args.steps / args.save_every),
        callbacks=ModelCheckpoint(args.checkpoint_dir, save_last=True),
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    batch = 32
    data = torch.randn(args.save_every * batch * trainer.world_size, 8)
    trainer.fit(Regression(), torch.utils.data.DataLoader(data, batch), ckpt_path="last")


if __name__ == "__main__":
    main()
