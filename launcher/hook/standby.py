"""Warm restarts: a worker records its imports, and its successor does them ahead of time."""

from __future__ import annotations

import os

from .learn import Journal, Learner


def start(value: str) -> None:
    """Takes the path of this process's journal and, for a standby, the rest of its orders."""
    path, *orders = value.split(" ")
    journal = Journal(path)
    if orders:
        try:
            from .successor import Successor

            successor = Successor(journal, path, *orders)
            ahead = successor.await_release()
        except BaseException as error:
            # Were this to return, the script would run before its time.
            journal.write("note", f"a standby has failed: {error!r}")
            os._exit(1)
        Learner(journal, ahead, successor.go_cold)
    elif os.getpid() == os.getsid(0):  # and so not a helper that a wrapper of Python runs
        Learner(journal, [], None)
