from pathlib import Path

import progress
import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainerCallback, TrainingArguments


class Progress(TrainerCallback):
    def on_step_end(self, args, state, control, **_):
        progress.finished(state.global_step)


torch.manual_seed(0)
config = GPT2Config(
    vocab_size=64, n_positions=8, n_embd=16, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0
)
data = [{"input_ids": row, "labels": row} for row in torch.randint(64, (256, 8))]
arguments = TrainingArguments(
    progress.FOLDER,
    max_steps=10**6,
    save_steps=progress.SAVE_EVERY,
    use_cpu=True,
    ddp_backend="gloo",
    disable_tqdm=True,
    report_to="none",
)
# With several ranks on the CPU, the Trainer resumes onto "cpu:0", which torch.load lacks.
torch.serialization.register_package(19, lambda _: None, lambda s, to: s if to == "cpu:0" else None)
# The last but one is whole, whenever the workers were killed.
saved = sorted(Path(progress.FOLDER).glob("checkpoint-*"), key=lambda p: int(p.name.split("-")[1]))
trainer = Trainer(GPT2LMHeadModel(config), arguments, train_dataset=data, callbacks=[Progress()])
trainer.train(resume_from_checkpoint=str(saved[-2]) if len(saved) > 1 else None)
