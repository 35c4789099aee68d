"""Fits a worker to the TCPStore that rank 0's supervisor serves."""

from __future__ import annotations

import _socket
import contextlib
import errno
import functools
import os
import socket
import sys
import time
from typing import Any

# These may serve MASTER_PORT from compiled code, where no bind can be seen.
NATIVE_SERVERS = frozenset(("jax", "paddle", "mindspore", "tensorflow", "grpc", "zmq"))
# TCPStore exists by the time that this is imported, and nothing has used it.
AFTER_TCPSTORE = "torch.distributed.distributed_c10d"
PARAMETERS = (
    *("host_name", "port", "world_size", "is_master", "timeout"),
    *("wait_for_workers", "multi_tenant", "master_listen_fd", "use_libuv"),
)
# The seconds for which a client looks for the store, before PyTorch's slower search takes over.
EAGER_WAIT = 5.0
ANSWER_WAIT = 10.0
# The requests for the port, which tcpstore/lend.go describes.
BORROW, BORROW_IF_UNUSED = b"\xffborrow", b"\xffborrow if unused"


class Store:
    """The supervisor's store as one worker sees it, and an import hook that finds nothing."""

    def __init__(self, setting: str) -> None:
        """Takes the ports that lead to the store on this node, with commas between them."""
        self.host, self.port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
        self.ports = {int(port) for port in setting.split(",")} - {0}
        self.is_first = os.environ["RANK"] == "0"
        self.loan: _socket.socket | None = None
        self.patched = False

    def find_spec(self, name: str, *_: object) -> None:
        """Takes note of an import that is about to happen."""
        if name == AFTER_TCPSTORE:
            self.patch_tcpstore()
        elif name in NATIVE_SERVERS and self.is_first:
            self.borrow(BORROW_IF_UNUSED)

    def patch_tcpstore(self) -> None:
        """Makes a client of whoever would host at one of the ports, and lets none come early."""
        if self.patched:
            return
        self.patched = True
        try:
            tcpstore = sys.modules["torch.distributed"].TCPStore
            original = tcpstore.__init__
        except (KeyError, AttributeError) as error:
            print(f"rankcoord: this worker runs without its store: {error!r}", file=sys.stderr)
            return

        @functools.wraps(original)
        def init(store: object, *args: Any, **named: Any) -> None:  # noqa: ANN401
            options = dict(zip(PARAMETERS, args), **named)
            port = options.get("port")
            if isinstance(port, int) and options.get("master_listen_fd") is None:
                self.adjust(options, port)
            original(store, **options)

        tcpstore.__init__ = init

    def adjust(self, options: dict[str, Any], port: int) -> None:
        """Changes the arguments of a TCPStore that is about to be made."""
        if port in self.ports:
            self.give_back()
            if options.get("is_master"):
                options["is_master"] = False
            if port == self.port and os.environ.get("GROUP_WORLD_SIZE") == "1":
                options["host_name"] = self.host  # a lone node's store is not at its other names
        at_master = (options.get("host_name"), port) == (self.host, self.port)
        if at_master and not options.get("is_master"):
            self.await_listener()

    def await_listener(self) -> None:
        """Waits a little for the store. PyTorch would try again only after half a second."""
        deadline, pause = time.monotonic() + EAGER_WAIT, 0.002
        while time.monotonic() < deadline:
            try:
                self.connect().close()
            except ConnectionRefusedError:
                time.sleep(pause)
                pause = min(pause * 1.2, 0.2)
                continue
            except OSError:
                pass
            return

    def connect(self) -> _socket.socket:
        """Uses the bare socket, which libraries such as gevent leave alone."""
        peer = _socket.socket(socket.AF_INET6 if ":" in self.host else socket.AF_INET)
        try:
            peer.settimeout(ANSWER_WAIT)
            peer.connect((self.host.encode(), self.port))
        except OSError:
            peer.close()
            raise
        return peer

    def patch_bind(self) -> None:
        """Lets a script that binds MASTER_PORT have it."""
        original = socket.socket.bind

        @functools.wraps(original)
        def bind(sock: socket.socket, address: Any) -> None:  # noqa: ANN401
            try:
                return original(sock, address)
            except OSError as error:
                taken = error.errno == errno.EADDRINUSE and sock.type == socket.SOCK_STREAM
                if not (taken and address[1:2] == (self.port,) and self.borrow(BORROW)):
                    raise
            try:
                return original(sock, address)
            except OSError:
                self.give_back()
                raise

        socket.socket.bind = bind  # type: ignore[method-assign,assignment]

    def borrow(self, request: bytes) -> bool:
        """Has the supervisor stop listening, until give_back or the end of this process."""
        if self.loan or self.port not in self.ports:
            return False
        with contextlib.suppress(OSError):
            self.loan = self.connect()
            self.loan.sendall(request)
            if self.loan.recv(1):
                return True
        self.give_back()
        return False

    def give_back(self) -> None:
        """Returns once the supervisor listens again, or has found that it cannot."""
        loan, self.loan = self.loan, None
        if loan:
            with contextlib.suppress(OSError):
                loan.shutdown(socket.SHUT_WR)
                loan.recv(1)
            loan.close()


def start(setting: str) -> None:
    """Hooks what is yet to be imported, and deals with what a standby has imported already."""
    store = Store(setting)
    if store.port in store.ports:
        store.patch_bind()
    sys.meta_path.insert(0, store)
    for name in (AFTER_TCPSTORE, *NATIVE_SERVERS):
        if name in sys.modules:
            store.find_spec(name)
