"""Runs a training script as it is, and kills its rank 1 in one step of the first generation.

After every step it prints a digest of the weights.
"""

import hashlib
import itertools
import os
import runpy
import signal
import sys

from torch.optim.optimizer import register_optimizer_step_post_hook

FATAL_STEP = int(sys.argv[1])
generation, rank = os.environ["COORD_GENERATION"], os.environ["RANK"]
steps = itertools.count(1)


def after_step(optimizer, *_):
    weights = (p.detach().numpy() for group in optimizer.param_groups for p in group["params"])
    digest = hashlib.sha256(b"".join(w.tobytes() for w in weights)).hexdigest()[:12]
    print(f"generation {generation} rank {rank} weights {digest}", flush=True)
    if (generation, rank, next(steps)) == ("1", "1", FATAL_STEP):
        os.kill(os.getpid(), signal.SIGKILL)


register_optimizer_step_post_hook(after_step)
del sys.argv[:2]
runpy.run_path(sys.argv[0], run_name="__main__")
