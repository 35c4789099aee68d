"""Best-effort answers for profilers and loggers, which must never stop a worker."""

from __future__ import annotations

import json
import logging
import os
import warnings
from collections.abc import Callable, Mapping
from typing import TypeVar

from . import _live
from ._assignment import fetch
from ._environ import whole_number

_log = logging.getLogger("rankcoord")

_T = TypeVar("_T")


def get_rank_id() -> int:
    """Returns this process's rank, or warns and returns -1.

    It tries RANK, live PyTorch, RANK_ID, live MindSpore and then the agent,
    for which it does not wait. It never raises.
    """
    rank = _first(
        "this process's rank",
        {
            "RANK": lambda: whole_number(os.environ, "RANK"),
            "PyTorch": _live.torch_rank,
            "RANK_ID": lambda: whole_number(os.environ, "RANK_ID"),
            "MindSpore": _live.mindspore_rank,
            "the agent": lambda: fetch(timeout=0).rank,
        },
    )
    return -1 if rank is None else rank


def get_parallel_group_info() -> str:
    """Returns this rank's groups as a JSON object, or warns and returns "".

    They are the groups that live PyTorch or MindSpore really holds, else
    those that the agent has planned. It never raises. A live group's key is the
    framework's own name for it, and its label is PyTorch's group_desc or
    MindSpore's name. `coordctl groups --check` reads the result.
    """
    info = _first(
        "this rank's groups",
        {
            "PyTorch": _live.torch_groups,
            "MindSpore": _live.mindspore_groups,
            "the agent": lambda: fetch(timeout=0).groups(timeout=0),
        },
    )
    return "" if info is None else json.dumps(info)


def _first(what: str, sources: Mapping[str, Callable[[], _T | None]]) -> _T | None:
    """Returns the first answer, with a warning for each source that fails before it."""
    for name, source in sources.items():
        try:
            answer = source()
        except Exception as err:  # noqa: BLE001 (a framework may raise anything)
            _warn(f"rankcoord: cannot get {what} from {name}: {err}")
            continue
        if answer is not None:
            return answer
    return None


def _warn(message: str) -> None:
    try:
        warnings.warn(message, RuntimeWarning, stacklevel=4)
    except RuntimeWarning:  # under -W error
        _log.warning("%s", message)
