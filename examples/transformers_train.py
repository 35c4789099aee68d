"""Trains a tiny GPT-2 with Transformers' Trainer, resuming from its last checkpoint.

It knows nothing of rankcoord, and downloads nothing:

    coordctl run --nproc-per-node 2 --max-restarts 3 examples/transformers_train.py
"""

from __future__ import annotations

import argparse
from pathlib import Path

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments, set_seed


def last_checkpoint(folder: Path) -> str | None:
    """Passes over a checkpoint that a crash cut short: the Trainer writes its state last."""
    states = folder.glob("checkpoint-*/trainer_state.json")
    whole = [str(state.parent) for state in states if state.stat().st_size]
    return max(whole, key=lambda path: int(path.rpartition("-")[2]), default=None)


def main() -> None:
    """Logs the loss of every step."""
    parser = argparse.ArgumentParser(description="Train a tiny GPT-2 on random tokens.")
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--save-every", type=int, default=4, metavar="STEPS")
    parser.add_argument("--checkpoint-dir", type=Path, default=Path("checkpoints/transformers"))
    args = parser.parse_args()

    set_seed(0)
    config = GPT2Config(
        vocab_size=64,
        n_positions=16,
        n_embd=16,
        n_layer=1,
        n_head=2,
        bos_token_id=0,
        eos_token_id=0,
    )
    texts = torch.randint(config.vocab_size, (256, config.n_positions))
    # With several ranks on the CPU, the Trainer resumes onto "cpu:0", which torch.load lacks.
    torch.serialization.register_package(
        19, lambda _: None, lambda storage, device: storage if device == "cpu:0" else None
    )
    trainer = Trainer(
        model=GPT2LMHeadModel(config),
        train_dataset=[{"input_ids": text, "labels": text} for text in texts],
        args=TrainingArguments(
            output_dir=str(args.checkpoint_dir),
            max_steps=args.steps,
            save_steps=args.save_every,
            save_total_limit=2,
            logging_steps=1,
            disable_tqdm=True,
            report_to="none",
            use_cpu=not torch.cuda.is_available(),
            ddp_find_unused_parameters=False,
        ),
    )
    trainer.train(resume_from_checkpoint=last_checkpoint(args.checkpoint_dir))


if __name__ == "__main__":
    main()
    # Not inside main: gloo can deadlock if a model is the last to let go of its process group.
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
