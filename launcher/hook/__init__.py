"""What rankcoord runs inside a Python worker, before its script. It needs Python 3.8."""

from __future__ import annotations

import os
import sys


def start() -> None:
    """Starts each part that the environment asks for.

    A standby returns once it is released, with the environment that the later parts must see.
    """
    for part in ("standby", "store", "watch"):
        value = os.environ.pop(f"COORD_HOOK_{part.upper()}", "")
        if not value:
            continue
        try:
            __import__(f"{__name__}.{part}", fromlist=["start"]).start(value)
        except Exception as error:  # noqa: BLE001
            print(f"rankcoord: this worker runs without its {part}: {error!r}", file=sys.stderr)
