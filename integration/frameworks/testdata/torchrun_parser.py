"""Says what torchrun would do with each command line of standard input, and starts nothing."""

from __future__ import annotations

import contextlib
import io
import json
import logging
import os
import sys
from collections.abc import Callable
from typing import Any
from unittest import mock

from torch.distributed import run
from torch.distributed.elastic.multiprocessing.api import to_map
from torch.distributed.elastic.rendezvous.utils import parse_rendezvous_endpoint
from torch.distributed.elastic.utils import macros


def describe(config: Any, program: Any, args: list[str]) -> dict[str, Any]:
    """Returns what a launch comes to, or raises if its rendezvous could never end."""
    static = config.rdzv_backend == "static"
    host, port = parse_rendezvous_endpoint(config.rdzv_endpoint, -1 if static else 29400)
    rank = config.rdzv_configs["rank"] if static else None
    fewest = config.max_nodes if static else config.min_nodes
    if port < 0 or (port == 0 and fewest > 1) or (static and not 0 <= rank < fewest):
        raise ValueError("the nodes would never meet")
    if program is run.run_script_path:
        program, args = "python3", ["-u", *args]
    logs = config.logs_specs
    return {
        "Fewest": fewest,
        "Most": fewest if port == 0 else config.max_nodes,
        "Endpoint": f"{host}:{port}",
        "NodeRank": rank,
        "RunID": config.run_id,
        "Procs": config.nproc_per_node,
        "Role": config.role,
        "MaxRestarts": config.max_restarts,
        "Grace": config.shutdown_timeout,
        "Virtual": config.virtual_local_rank,
        "Redirects": [int(s) for s in to_map(logs._redirects, 3).values()],
        "Tee": [int(s) for s in to_map(logs._tee, 3).values()],
        "Shown": sorted(logs._local_ranks_filter or []),
        "Duplicate": config.duplicate_stdout_filters,
        "Argv": [program, *macros.substitute(args, "1")],
    }


def answer(line: dict[str, Any]) -> dict[str, Any] | None:
    """Returns None for a line that does not work under torchrun."""
    launches = []

    def launch(config: Any, entrypoint: Any) -> Callable[..., None]:
        return lambda *args: launches.append(describe(config, entrypoint, list(args)))

    with (
        mock.patch.dict(os.environ, line["Env"]),
        mock.patch.object(run, "elastic_launch", launch),
        contextlib.redirect_stderr(io.StringIO()),
        contextlib.suppress(SystemExit, ValueError, AssertionError, RuntimeError),
    ):
        run.run(run.parse_args(line["Args"]))
    return launches[0] if launches else None


logging.disable()
json.dump([answer(line) for line in json.load(sys.stdin)], sys.stdout)
