"""The socket on which the build's programs reach us. `guest.client` is the other end."""

from __future__ import annotations

import contextlib
import marshal
import os
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rules_torch.projects.calls.steps import Reply
from rules_torch.projects.guest.client import SOCKET


@contextlib.contextmanager
def serve(folder: Path, answer: Callable[[Any, int], Reply]) -> Iterator[None]:
    """`answer` gets each message with its sender's standard input, in a thread of its own."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            with contextlib.suppress(ConnectionError, EOFError):  # The caller was stopped.
                for stdin in socket.recv_fds(self.connection, 1, 1)[1]:
                    try:
                        reply = answer(marshal.loads(self.rfile.read()), stdin)
                    finally:
                        os.close(stdin)
                    self.wfile.write(marshal.dumps((reply.status, reply.output, reply.errors), 4))

    class Server(socketserver.ThreadingUnixStreamServer):
        request_queue_size = socket.SOMAXCONN

    with contextlib.ExitStack() as stack:
        # A socket's own path may have only about 100 bytes.
        handle = os.open(folder, os.O_PATH)
        stack.callback(os.close, handle)
        server = stack.enter_context(Server(f"/proc/self/fd/{handle}/{SOCKET}", Handler))
        stack.callback((folder / SOCKET).unlink)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        stack.callback(server.shutdown)
        yield
