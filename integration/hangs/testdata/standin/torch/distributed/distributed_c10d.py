"""A stand-in for PyTorch, in which no peer ever comes and no handler ever runs."""

import os
import signal
from pathlib import Path


def init_process_group():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    (Path(os.environ["DIR"]) / f"in-{os.environ['COORD_GENERATION']}-{os.environ['RANK']}").touch()
    os.read(os.pipe()[0], 1)
