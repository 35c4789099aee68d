"""Follows one import of a library, to find what it depends on and what it leaves behind."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import os
import sys

from . import origins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# These copy the environment only to run a tool in it.
_RUNS_TOOLS = ("/ctypes/util.py", "/platform.py", "/subprocess.py")
_CAPITALS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"
_HARMLESS_DEVICES = ("/dev/null", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/pts/")


def ask(module: str, question: Callable[[Any], object], unloaded: object = None) -> object:
    """Puts a question to a module, if it is loaded."""
    try:
        return question(sys.modules[module])
    except (KeyError, AttributeError):
        return unloaded


def settings() -> dict[str, object]:
    """Returns what the whole process shares, and an import therefore must not change early."""
    return {
        "the working folder": os.readlink("/proc/self/cwd"),
        "the arguments": sys.argv[1:],
        "the standard streams": (sys.stdout, sys.stderr),
        "the CPU binding": os.sched_getaffinity(0),
        "logging": ask("logging", lambda m: (m.root.level, m.root.handlers[:]), (30, [])),
        "the start method": ask("multiprocessing", lambda m: m.get_start_method(True)),
        "the default dtype": ask("torch", lambda m: str(m.get_default_dtype()), "torch.float32"),
        "the process group": ask("torch.distributed", lambda m: m.is_initialized(), False),
    }


def generators() -> dict[str, object]:
    """Returns the state of each shared generator of random numbers."""
    return {
        "random": ask("random", lambda m: m.getstate()),
        "numpy": ask("numpy.random", lambda m: [bytes(m.get_state()[1]), m.get_state()[2]]),
        "torch": ask("torch", lambda m: m.default_generator.get_state().tolist()),
    }


def handlers() -> dict[str, object]:
    """Returns what an import may wrap or build on, so that it matters who sets it first."""
    return {
        "sys.excepthook": sys.excepthook,
        "the recursion limit": sys.getrecursionlimit(),
        **{f"the handler of signal {n}": _signal.getsignal(n) for n in _signal.valid_signals()},
    }


def _held(kinds: tuple[str, ...]) -> set[str]:
    """Describes what the process holds that another could miss, or that could act by itself."""
    held = set()
    for fd in origins.listing("/proc/self/fd"):
        try:
            target = os.readlink(f"/proc/self/fd/{fd}")
            writable = os.lstat(f"/proc/self/fd/{fd}").st_mode & 0o200
        except OSError:
            continue
        # NVML opens NVIDIA's other devices, and holds no memory on them. Only CUDA opens this one.
        if target.startswith("/dev/nvidia") and target != "/dev/nvidia-uvm":
            continue
        if writable and target.startswith(kinds) and not target.startswith(_HARMLESS_DEVICES):
            held.add(f"keeps {target} open")
    if ask("torch.cuda", lambda m: m.is_initialized()):
        held.add("starts CUDA")
    threads: Any = ask("threading", lambda m: set(m.enumerate()) - {m.main_thread()}, ())
    held.update(f"starts the thread {thread.name}" for thread in threads)
    children = origins.read("/proc/thread-self/children").split()
    held.update(f"starts the process {int(child)}" for child in children)
    return held


class Trace:
    """Watches from its making until `end`."""

    def __init__(self, *, sockets: bool) -> None:
        """Starts to watch. In a worker, sockets may be those of the hook's other parts."""
        self._kinds = ("/", "socket:") if sockets else ("/",)
        # sought has the top-level modules that were looked for.
        self.sought: set[str] = set()
        # modules names what was loaded, and native is set if that has a library's machine code.
        self.modules: list[str] = []
        self.native = False
        self.uses_logging = False
        # draws names the generators that it has used.
        self.draws: set[str] = set()
        # handlers and variables name those that it has changed.
        self.handlers: set[str] = set()
        self.variables: set[str] = set()
        # objection says why the import cannot be done ahead of time.
        self.objection = ""

        self._spies: list[tuple[Any, str, Any]] = []
        self._before = (set(sys.modules), settings(), generators(), _held(self._kinds))
        self._handlers, self._environ = handlers(), dict(os.environ)
        self._scans: set[object] = set()
        self._copied: list[str | bytes] = []
        self._names: set[str] = set()
        self._prefixes: tuple[str, ...] = ()
        self._spy(type(os.environ), "__getitem__", self._note_read)
        self._spy(type(os.environ), "__iter__", self._note_scan)
        if "logging" in sys.modules:
            for method in ("hasHandlers", "callHandlers"):
                self._spy(sys.modules["logging"].Logger, method, self._note_logging)
        sys.meta_path.insert(0, self)

    def _spy(self, holder: Any, name: str, note: Callable[..., None]) -> None:
        real = getattr(holder, name)

        @origins.hidden
        def spy(*args: Any, **keywords: Any) -> Any:
            note(*args, *keywords.values())
            return real(*args, **keywords)

        self._spies.append((holder, name, real))
        setattr(holder, name, spy)

    def _note_read(self, _: object, name: object) -> None:
        if isinstance(name, (str, bytes)) and (frame := origins.caller(unless=_RUNS_TOOLS)):
            if (frame.f_code, frame.f_lineno) in self._scans:
                self._copied.append(name)
            else:
                self._names.add(os.fsdecode(name))

    def _note_scan(self, _: object) -> None:
        """Takes code that goes through all variables to be after those that start as it spells."""
        if frame := origins.caller(unless=_RUNS_TOOLS):
            self._scans.add((frame.f_code, frame.f_lineno))
            texts = [v for v in frame.f_locals.values() if type(v) is str]
            texts += origins.literals(frame.f_code)
            heads = (text[: len(text) - len(text.lstrip(_CAPITALS))] for text in texts)
            self._prefixes += tuple(head for head in heads if len(head) > 2) or ("",)

    def reads(self, name: str) -> bool:
        """Reports whether the import's Python has read a variable, or would have if it were set."""
        return name in self._names or name.startswith(self._prefixes)

    def _note_logging(self, logger: Any, *_: object) -> None:
        while logger.propagate and logger.parent:
            logger = logger.parent
        self.uses_logging = self.uses_logging or logger is logger.root

    def find_spec(self, name: str, *_: object) -> None:
        """Notes a search, and leaves the finding to others."""
        self.sought.add(name.partition(".")[0])

    def end(self) -> None:
        """Stops watching, and fills in the results."""
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        for holder, name, real in self._spies:
            setattr(holder, name, real)
        # Each name in a copy is a new object, whose references show whether the copy is kept.
        counts = [sys.getrefcount(name) for name in self._copied]
        self._names.update(os.fsdecode(n) for n, count in zip(self._copied, counts) if count > 3)
        modules, shared, states, held = self._before
        self.draws = {whose for whose, now in generators().items() if states[whose] != now}
        self.handlers = {what for what, now in handlers().items() if self._handlers[what] != now}
        self.variables = origins.changed_variables(self._environ)
        self.modules = [name for name in list(sys.modules) if name not in modules]
        for name in self.modules:
            file = str(origins.namespace(sys.modules.get(name)).get("__file__"))
            self.native |= file.endswith(".so") and origins.of_file(file) != origins.PYTHON
        objections = [
            self.objection,
            *sorted(_held(self._kinds) - held),
            *(f"changes {what}" for what, now in settings().items() if now != shared[what]),
        ]
        self.objection = next(filter(None, objections), "")
