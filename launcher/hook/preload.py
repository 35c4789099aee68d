"""Does one of a worker's recorded imports ahead of time."""

from __future__ import annotations

import builtins
import importlib
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial, wraps
from importlib.machinery import ModuleSpec
from typing import Any, Callable, NoReturn

from . import origins, script, trace
from .effects import Effects

# These are PyTorch's ways into CUDA's driver.
_CUDA_CALLS = ("_cuda_init", "_cuda_getDeviceCount")


def stamp(path: str) -> tuple[int, ...]:
    """Returns what differs once a file has been written or replaced."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns


@contextmanager
def _stamping_reads(stamps: dict[str, tuple[int, ...]]) -> Iterator[None]:
    """Adds the files that are opened for reading meanwhile, such as a library's settings."""
    real, paths = builtins.open, set()

    @origins.hidden
    def noting_open(file: Any, mode: str = "r", *args: Any, **keywords: Any) -> Any:
        if builtins.open is spy and "r" in mode and isinstance(file, (str, os.PathLike)):
            paths.add(os.path.abspath(os.fsdecode(file)))
        return real(file, mode, *args, **keywords)

    # A library may keep it in a class, where a function would become a method.
    spy: Any = wraps(real)(partial(noting_open))
    builtins.open = io.open = spy
    yield
    for module in (builtins, io):
        if module.open is spy:
            vars(module)["open"] = real
    for path in paths:
        if not path.startswith(("/proc/", "/sys/", "/dev/")):
            stamps.setdefault(path, stamp(path))


def _literal(path: str, wanted: str) -> str:
    """Finds a value in the file that sets it. The record has only its digest."""
    code = compile(origins.read(path), path, "exec")
    return next(value for value in origins.literals(code) if script.digest(value) == wanted)


class Preloaded:
    """An import that a standby has done, and that the script has yet to ask for."""

    def __init__(self, entry: dict[str, Any], size: int) -> None:
        """Prepares for an entry of a worker's record."""
        self.name: str = entry["name"]
        self.by_user: bool = entry["by_user"]
        self.size = size
        self.waiting = True
        self.variables = {name: _literal(*source) for name, source in entry["variables"].items()}
        # needs has every top-level package that the import used, and stamps its files.
        self.needs: set[str] = set()
        self.stamps: dict[str, tuple[int, ...]] = {}

    def load(
        self, withheld: set[str], pace: Callable[[], None], refuse: Callable[[str], NoReturn]
    ) -> None:
        """Imports. It calls pace between modules, and refuse at what must not be done early."""
        real_import, guarded = builtins.__import__, {}

        @origins.hidden
        def noting_import(name: str, *args: Any, **keywords: Any) -> Any:
            self.needs.add(name.partition(".")[0])
            return real_import(name, *args, **keywords)

        def guard_cuda() -> None:
            native = origins.namespace(sys.modules.get("torch._C"))
            for call in [c for c in _CUDA_CALLS if c in native and c not in guarded]:
                guarded[call], native[call] = native[call], lambda: refuse("starts CUDA")

        def begin(spec: ModuleSpec) -> tuple[bool, Any]:
            if spec.name in withheld:
                refuse(f"needs {spec.name}")
            whose = origins.of_spec(spec)
            if whose == origins.USER or (spec.name == self.name and whose != origins.LIBRARY):
                refuse(f"runs your {spec.name}")
            if spec.has_location:
                self.stamps[str(spec.origin)] = stamp(str(spec.origin))
            guard_cuda()
            pace()
            if whose == origins.PYTHON:
                return False, lambda _: self._effects.watch(sys.modules.get(spec.name))
            return False, None

        outside = {name: os.environ.get(name) for name in self.variables}
        os.environ.update(self.variables)
        self._environ = dict(os.environ)
        self._effects, self.trace = Effects(), trace.Trace(sockets=True)
        builtins.__import__, stop = noting_import, origins.around_imports(begin)
        try:
            with _stamping_reads(self.stamps):
                importlib.import_module(self.name)
        except BaseException as error:
            refuse(f"fails with {error!r}")
        stop()
        if builtins.__import__ is noting_import:
            builtins.__import__ = real_import
        origins.namespace(sys.modules.get("torch._C")).update(guarded)
        self.trace.end()
        if self.trace.objection:
            refuse(self.trace.objection)

        # Python's own modules stay in sight, as the hook's do. So does an alias of __main__.
        names = [name for name in self.trace.modules if name != "__mp_main__"]
        self.modules = {n: sys.modules[n] for n in names if origins.of_module(n) != origins.PYTHON}
        self.packages = {name.partition(".")[0] for name in self.modules}
        self.needs |= self.packages
        self._effects.end(self.modules)
        origins.set_variables(os.environ, outside)

    def differing(self) -> list[str]:
        """Lists the variables that are not what they were during the import."""
        return sorted(origins.changed_variables(self._environ))

    def is_from(self, spec: ModuleSpec) -> bool:
        """Reports whether the script's search has led to a file that was loaded."""
        loaded = origins.namespace(self.modules[spec.name]).get("__file__")
        return not spec.has_location or spec.origin in self.stamps or spec.origin == loaded

    def hide(self) -> None:
        """Makes it look as if the import had not happened. Later imports go first."""
        self._effects.undo()

    def reveal(self) -> None:
        """Makes the import happen, as far as the script can tell."""
        self.waiting = False
        self._effects.redo()
