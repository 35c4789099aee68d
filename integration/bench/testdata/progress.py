"""Tells the benchmark of each finished step, and gives it time to act between them."""

import os
import time

FOLDER = os.environ["BENCH_FOLDER"]
SAVE_EVERY = 5


def finished(step):
    line = f"{os.environ['RANK']} {os.getpid()} {step} {time.time_ns()}\n"
    with open(f"{FOLDER}/steps", "a") as steps:  # noqa: PTH123
        steps.write(line)
    if not os.path.exists(f"{FOLDER}/hurry"):  # noqa: PTH110
        time.sleep(0.2)  # as if for an accelerator
