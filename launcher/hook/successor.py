"""A standby's life: it follows a worker's record, waits, and then becomes the next worker."""

from __future__ import annotations

import array
import ast
import contextlib
import importlib
import os
import select
import socket
import sys
from typing import NoReturn

from . import origins, script
from .learn import Journal
from .preload import Preloaded, stamp

# The supervisor releases a standby through this descriptor.
_CONTROL = 3
# How often a standby looks for more in the record, in seconds.
_POLL = 1.0
# Where it has no idle priority, it rests this many times as long as it has queued for a CPU.
_COURTESY = 20


def _released(within: float) -> bool:
    return bool(select.select([_CONTROL], [], [], within)[0])


def _queued() -> float:
    """Returns the seconds for which this thread has waited for a CPU."""
    return int((origins.read("/proc/thread-self/schedstat") or b"0 0").split()[1]) / 1e9


def _descriptors() -> set[int]:
    folder = "/proc/self/fd"
    return {int(fd) for fd in origins.listing(folder) if os.path.lexists(f"{folder}/{fd}")}


class Successor:
    """A process that waits to be a worker."""

    def __init__(
        self, journal: Journal, path: str, record: str, unknown: str, limit: str = ""
    ) -> None:
        """Will do the imports in record that read no variable in unknown, up to a limit."""
        self._journal, self._path, self._orders = journal, path, f"{path} {record} {unknown}"
        self._record, self._unknown = record, set(unknown.split(","))
        self._limit = int(limit or sys.maxsize)
        self._pid, self._folder, self._command = os.getpid(), os.getcwd(), origins.command_line()
        entries = os.fsdecode(origins.read("/proc/self/environ")).split("\0")
        self._environ = dict(entry.split("=", 1) for entry in entries if "=" in entry[1:])
        self._folders = {entry: set(origins.listing(entry)) for entry in sys.path}
        self._inherited = _descriptors() - {_CONTROL}
        self._queued = _queued()

        self._position = 0
        self._ahead: list[Preloaded] = []
        self._withheld: set[str] = set()
        self._files: dict[str, str] = {}

    def await_release(self) -> list[Preloaded]:
        """Returns the imports that were done, out of sight, once this process is a worker."""
        while not _released(0):
            if not self._follow():
                _released(_POLL)
        terminals = [os.isatty(fd) for fd in (1, 2)]
        changes = self._take_over()
        try:
            for done in reversed(self._ahead):
                done.hide()
            origins.set_variables(os.environ, changes)
            why = self._objection(set(changes))
            if terminals != [os.isatty(fd) for fd in (1, 2)]:
                why = "the output goes elsewhere"
        except Exception as error:
            why = f"the standby failed with {error!r}"
        if why:
            self.go_cold(why)
        importlib.invalidate_caches()
        return self._ahead

    def _follow(self) -> bool:
        """Does the imports that are new in the record, and reports whether there were any."""
        lines = origins.read(self._record).decode().split("\n")[:-1]
        entries = [
            line.split(" ", 2)[1:] for line in lines if line.startswith(("import ", "withheld "))
        ]
        fresh = entries[self._position :]
        for size, text in fresh:
            if _released(0):
                return True
            if self._position < self._limit:
                self._preload(ast.literal_eval(text), int(size))
            self._position += 1
        if fresh:
            self._journal.write("ready", str(self._position))
        return bool(fresh)

    def _preload(self, entry: dict, size: int) -> None:  # type: ignore[type-arg]
        name = entry["name"]
        if name in sys.modules or name.endswith("__main__"):
            return
        if entry["withheld"] or any(name.startswith(other + ".") for other in self._withheld):
            self._withheld.add(name)
            return

        def stop(why: str) -> None:
            self._journal.write("note", f"standbys stop short of importing {name}: it {why}")
            self._limit = self._position

        def refuse(why: str) -> NoReturn:
            stop(why)
            self._start_over(f"{self._orders} {self._limit}", {_CONTROL})

        self._files.update(entry["files"])
        if unknown := self._unknown.intersection(entry["reads"]):
            stop(f"depends on {min(unknown)}, which is not known yet")
        elif changed := self._edited(entry["files"]):
            stop(f"was imported by another version of {changed}")
        else:
            done = Preloaded(entry, size)
            done.load(self._withheld, self._pace, refuse)
            self._ahead.append(done)

    def _pace(self) -> None:
        if os.sched_getscheduler(0) == os.SCHED_BATCH:
            _released(min((_queued() - self._queued) * _COURTESY, _POLL))
            self._queued = _queued()

    def _take_over(self) -> dict[str, str | None]:
        """Takes the worker's streams, and returns the variables to set, or with None unset."""
        with socket.socket(fileno=_CONTROL) as control:
            streams = array.array("i")
            _, rights, _, _ = control.recvmsg(1, socket.CMSG_SPACE(2 * streams.itemsize))
            message = b"".join(iter(lambda: control.recv(1 << 16), b""))
        if not message.endswith(b"\0\0"):
            os._exit(0)  # the supervisor has no more use for it
        streams.frombytes(rights[0][2])
        for fd, stream in enumerate(streams, 1):
            os.dup2(stream, fd)
            os.close(stream)
        changes: dict[str, str | None] = {}
        for entry in filter(None, os.fsdecode(message).split("\0")):
            name, is_set, value = entry.partition("=")
            changes[name] = value if is_set else None
        origins.set_variables(self._environ, changes)
        return changes

    @staticmethod
    def _edited(files: dict[str, str]) -> str:
        return next((f for f, was in files.items() if script.digest(origins.read(f)) != was), "")

    def _objection(self, changed: set[str]) -> str:
        """Says why the imports are not what they would be if they were done now."""
        if not self._ahead:
            return "nothing had been imported ahead"
        for done in self._ahead:
            for name in filter(done.trace.reads, sorted(changed - done.variables.keys())):
                return f"{name} has changed, which {done.name} reads when it is imported"
            for path, was in done.stamps.items():
                if stamp(path) != was:
                    return f"{path} has changed"
        if path := self._edited(self._files):
            return f"{path} has changed"
        sought = {name for done in self._ahead for name in done.trace.sought}
        for folder, was_there in self._folders.items():
            for entry in was_there.symmetric_difference(origins.listing(folder)):
                if entry.partition(".")[0] in sought or entry.endswith((".dist-info", ".pth")):
                    return f"{entry} has come or gone in {folder}"
        beside = (
            "." if sys.argv[0] in ("-m", "-c") else os.path.dirname(os.path.realpath(sys.argv[0]))
        )
        for name in sys.modules.keys() & {
            e[:-3] if e.endswith(".py") else e for e in origins.listing(beside)
        }:
            if (
                any(os.path.isfile(f"{beside}/{name}{end}") for end in (".py", "/__init__.py"))
                and name != "__main__"
            ):
                return f"the script has its own {name}, and a standby has Python's"
        return ""

    def go_cold(self, why: str) -> NoReturn:
        """Becomes an ordinary worker, in a fresh interpreter."""
        if os.getpid() != self._pid:
            raise ImportError(f"rankcoord: {why}; run with --warm off")
        self._journal.write("cold", why)
        self._start_over(self._path, set())

    def _start_over(self, orders: str, keep: set[int]) -> NoReturn:
        with contextlib.suppress(OSError):
            os.chdir(self._folder)
        for fd in _descriptors() - self._inherited - keep:
            os.set_inheritable(fd, False)
        os.execve(sys.executable, self._command, {**self._environ, "COORD_HOOK_STANDBY": orders})
