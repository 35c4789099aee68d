"""Tells the supervisor, whenever it asks, what this worker is doing.

It only reads, and judges nothing: launcher/watch does, and describes the lines that are sent.
It imports nothing but what is built into Python, since a script may have a `signal.py` of its own.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _socket
import atexit
import faulthandler
import gc
import os
import sys

# By name, since gevent replaces these in their modules, and a greenlet would block the script.
from _thread import LockType, allocate_lock, get_ident, get_native_id, start_new_thread
from time import sleep

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType, FrameType
    from typing import Any

MOST_FRAMES = 100
# PyTorch has a flight recorder for each backend.
RECORDERS = {"gloo": "_dump_fr_trace_json", "nccl": "_dump_nccl_trace_json"}


def start(value: str) -> None:
    """Starts answering the supervisor whose address, dump signal and greeting are in value."""
    if not faulthandler.is_enabled():
        faulthandler.enable(2)  # so that a segmentation fault shows its stack
    address, signal, greeting = value.split(" ", 2)
    watch = Watch(address, int(signal), greeting)
    watch.open()
    # A thread that wakes while Python shuts down is ended by force. Being first, this runs last.
    atexit.register(watch.close)
    os.register_at_fork(
        before=watch.before_fork, after_in_parent=watch.after_fork, after_in_child=watch.disown
    )


class Watch:
    """A connection to the supervisor, and the thread that serves it.

    The thread is unknown to `threading`, so a script that joins all of its threads does not wait.
    """

    def __init__(self, address: str, signal: int, greeting: str) -> None:
        """Makes a watch that is not yet open."""
        self.address, self.signal, self.greeting = address, signal, greeting
        self.main = get_ident()
        self.socket: _socket.socket | None = None
        self.inode = self.thread = 0
        self.reopen = False

    def open(self) -> None:
        """Connects, and starts the thread."""
        socket = _socket.socket(_socket.AF_UNIX)
        socket.settimeout(None)  # whatever default the script has set
        socket.connect("\0" + self.address)
        self.socket, self.inode = socket, os.fstat(socket.fileno()).st_ino
        greeted = allocate_lock()
        greeted.acquire()
        # This handler needs no GIL. Its signal is sent to our thread, and interrupts no other.
        faulthandler.register(self.signal, socket.fileno())
        # The thread inherits a mask that leaves every other signal to the script.
        mask = _signal.pthread_sigmask(_signal.SIG_SETMASK, _signal.valid_signals() - {self.signal})
        try:
            start_new_thread(self.serve, (socket, greeted))
        finally:
            _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)
        greeted.acquire(timeout=1)  # a script may keep the GIL from its first line

    def close(self) -> None:
        """Ends the thread, and waits a moment for it to be gone."""
        if self.socket and self.intact():
            self.socket.shutdown(_socket.SHUT_RDWR)
            for _ in range(1000):
                if not os.access(f"/proc/self/task/{self.thread}", os.F_OK):
                    break
                sleep(0.0002)
        self.disown()

    def disown(self) -> None:
        """Lets go of the connection, as a forked child must."""
        if self.socket:
            faulthandler.unregister(self.signal)
            if self.intact():
                self.socket.close()
            else:
                self.socket.detach()
        self.socket, self.reopen = None, False

    def intact(self) -> bool:
        """Whether the descriptor is still the connection. A script may close any, and reuse it."""
        try:
            return self.socket is not None and os.fstat(self.socket.fileno()).st_ino == self.inode
        except OSError:
            return False

    def before_fork(self) -> None:
        """Lets a script with one thread fork as such. Python would warn of a second."""
        # The folder has a link for each thread, and two more.
        if self.socket and os.stat("/proc/self/task").st_nlink == 4:  # noqa: PTH116
            self.close()
            self.reopen = True

    def after_fork(self) -> None:
        """Undoes before_fork."""
        if self.reopen:
            self.reopen = False
            self.open()

    def serve(self, socket: _socket.socket, greeted: LockType) -> None:
        """Answers each request, which is one byte, until the connection ends."""

        def send(*lines: str) -> None:
            socket.sendall("\n".join([*lines, ""]).encode(errors="replace"), _socket.MSG_NOSIGNAL)

        self.thread = get_native_id()
        reader = Reader(self.main)
        try:
            send(f"{self.greeting} {self.thread} {self.main}")
            greeted.release()
            while self.intact() and (request := socket.recv(1)) and self.intact():
                handled = ["handled"] if callable(_signal.getsignal(self.signal)) else []
                send(*handled, *reader.read(request), "end")
        except OSError:
            pass  # the supervisor has gone, or close has been called


class Reader:
    """Reads the stacks, and PyTorch's own account of its process groups."""

    def __init__(self, main: int) -> None:
        """Makes a reader for a process with that main thread."""
        self.main = main
        self.names: list[str] = []
        self.waits: dict[CodeType, set[int]] = {}

    def read(self, request: bytes) -> list[str]:
        """Returns the lines that answer a request. Those before an error are still of use."""
        lines: list[str] = []
        try:
            lines.extend(self.stacks(thorough=request != b"p"))
            lines.extend(self.groups(entries=request == b"e"))
        except Exception as error:  # noqa: BLE001
            lines.append(f"error {error!r}")
        return lines

    def stacks(self, *, thorough: bool) -> Iterator[str]:
        """Yields the main thread's stack, or every thread's, as faulthandler words them."""
        if guarded := sys.version_info < (3, 12) and gc.isenabled():
            gc.disable()  # a collection within the next call could deadlock
        frames = sys._current_frames()
        if guarded:
            gc.enable()
        del frames[get_ident()]
        for ident in frames if thorough else {self.main} & frames.keys():
            yield f"Thread {ident:#x}"
            frame: FrameType | None = frames[ident]
            for _ in range(MOST_FRAMES):
                if frame is None:
                    break
                code = frame.f_code
                file = code.co_filename.replace("\n", " ")
                yield f'  File "{file}", line {frame.f_lineno or 0} in {code.co_name}'
                frame = frame.f_back
        if innermost := frames.get(self.main):
            if self.calls_wait(innermost):
                yield "waits"
            if thorough and (peer := peer_of(innermost)) is not None:
                yield f"peer {peer}"

    def calls_wait(self, frame: FrameType) -> bool:
        """Whether a frame is in a call of a method `wait`. After irecv, gloo shows no more."""
        code, dis = frame.f_code, sys.modules.get("dis")
        if "wait" not in code.co_names or not hasattr(dis, "get_instructions"):
            return False
        if code not in self.waits:
            offsets, name = set(), None
            for instruction in dis.get_instructions(code):  # type: ignore[union-attr]
                if instruction.opcode in dis.hasname:  # type: ignore[union-attr]
                    method = instruction.opname == "LOAD_METHOD" or "|self" in instruction.argrepr
                    name = instruction.argval if method else None
                elif name == "wait" and "CALL" in instruction.opname:
                    offsets.add(instruction.offset)
                    name = name if instruction.opname == "PRECALL" else None
            self.waits[code] = offsets
        return frame.f_lasti in self.waits[code]

    def groups(self, *, entries: bool) -> Iterator[str]:
        """Yields the process groups if they have changed, and their counters."""
        c10d = sys.modules.get("torch.distributed.distributed_c10d")
        if not hasattr(c10d, "_world"):
            return
        world: Any = c10d._world  # type: ignore[union-attr]
        names, members = world.pg_names.copy(), world.pg_group_ranks.copy()
        built = [group for group in names if group in members]
        if (current := [f"{names[group]} {id(group)}" for group in built]) != self.names:
            yield "groups"
            for group in built:
                label = " ".join(getattr(group, "group_desc", "").split())
                yield f"group {names[group]}\t{label}\t{','.join(map(str, members[group]))}"
            self.names = current
        for group in built:
            try:
                issued = group._get_sequence_number_for_group()
            except RuntimeError:
                continue  # only gloo, NCCL and UCC count
            yield f"issued {names[group]}\t{issued}"
        for backend, function in RECORDERS.items() if built else ():
            if dump := getattr(sys.modules["torch._C._distributed_c10d"], function, None):
                # Without entries this reads a few numbers, and makes no call to CUDA.
                yield f"{backend} {dump(entries, not entries).decode(errors='replace')}"


def peer_of(frame: FrameType) -> int | None:
    """Returns the rank that a frame waits for, if it is one of PyTorch's send or recv."""
    side = {"send": "dst", "recv": "src"}.get(frame.f_code.co_name)
    if not side or frame.f_globals.get("__name__") != "torch.distributed.distributed_c10d":
        return None
    arguments = frame.f_locals
    peer, within = arguments.get(side), arguments.get(f"group_{side}")
    if peer is None and within is not None:
        world = frame.f_globals["_world"]
        peer = list(world.pg_group_ranks[arguments.get("group") or world.default_pg])[within]
    return peer
