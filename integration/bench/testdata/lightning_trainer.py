import os
from pathlib import Path

import lightning
import progress
import torch
from lightning.pytorch.callbacks import ModelCheckpoint


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(32, 1)

    def training_step(self, batch):
        return self.layer(batch).square().mean()

    def on_train_batch_end(self, *_):
        progress.finished(self.global_step)

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


lightning.seed_everything(0)
trainer = lightning.Trainer(
    accelerator="cpu",
    strategy="ddp",
    devices=int(os.environ["LOCAL_WORLD_SIZE"]),
    num_nodes=int(os.environ["GROUP_WORLD_SIZE"]),
    max_epochs=-1,
    logger=False,
    enable_progress_bar=False,
    callbacks=[
        ModelCheckpoint(
            progress.FOLDER, "{step:06}", save_top_k=-1, every_n_train_steps=progress.SAVE_EVERY
        )
    ],
)
# The last but one is whole, whenever the workers were killed.
saved = sorted(Path(progress.FOLDER).glob("*.ckpt"))
data = torch.utils.data.DataLoader(torch.randn(4096, 32), batch_size=8)
trainer.fit(Model(), data, ckpt_path=saved[-2] if len(saved) > 1 else None)
